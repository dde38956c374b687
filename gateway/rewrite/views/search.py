"""Chooses the substitutes for one SELECT: as few as will do, the surest first."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gateway.policy.rules import Grade
from gateway.rewrite.views.algebra.expressions import Column, not_null
from gateway.rewrite.views.algebra.queries import Block
from gateway.rewrite.views.matching.assemble import assemble
from gateway.rewrite.views.matching.fit import fit
from gateway.rewrite.views.matching.match import Match
from gateway.rewrite.views.matching.translate import UnavailableError
from gateway.rewrite.views.matching.unions import unions
from gateway.rewrite.views.misses import Misses
from gateway.rewrite.views.patterns.pattern import MismatchError, Pattern
from gateway.rewrite.views.proofs.prover import Facts, Prover
from gateway.rewrite.views.simplify.narrow import drop_unread

ALTERNATIVES = 3
BEAM = 32
MAX_ATTEMPTS = 96


@dataclass(frozen=True)
class Plan:
    block: Block
    matches: tuple[Match, ...]
    grade: Grade
    confidence: float
    evidence: tuple[str, ...]


class Search:
    def __init__(self, block: Block, needy: frozenset[int], prover: Prover, as_set: bool) -> None:
        self.block = block
        self.needy = needy
        self.prover = prover
        self.as_set = as_set
        self.misses = Misses(block)

    def plans(self, patterns: Sequence[Pattern], originals: Sequence[Match]) -> list[Plan]:
        """`originals` stand for the sources themselves, as far as they may be read."""
        matches = [*originals, *self._matches(patterns)]
        if declared := [match for match in matches if any(pattern.declared for pattern in match.patterns)]:
            # The admin's word comes before a view that might also serve.
            others = [match for match in matches if not any(match.covers <= each.covers for each in declared)]
            if plans := self._search([*declared, *others]):
                return plans
        certain = [match for match in matches if (match.grade, match.confidence) == (Grade.EXACT, 1)]
        plans = self._search(certain)
        if len(certain) < len(matches):
            known = {frozenset(plan.matches) for plan in plans}
            plans += [plan for plan in self._search(matches) if frozenset(plan.matches) not in known]
        best = max((plan.confidence for plan in plans), default=1.0)
        if plans and any(match.confidence > best and _doubtful(match, best) for match in matches):
            surer = [replace(each, offer=each.offer.without(_doubtful(each, best))) for each in matches]
            plans += [plan for plan in self._search(surer) if plan.confidence > best]
        plans.sort(key=lambda plan: (-plan.grade, -plan.confidence, len(plan.matches)))
        return plans[:ALTERNATIVES]

    def _matches(self, patterns: Iterable[Pattern]) -> list[Match]:
        found: list[Match] = []
        for pattern in patterns:
            results = list(fit(pattern, self.block, self.needy, self.prover))
            matches = [each for each in results if isinstance(each, Match)]
            self.misses.note_fit(pattern, results)
            found += matches
        partial = [match for match in found if match.unmet]
        whole = [*(match for match in found if not match.unmet), *unions(partial, self.block, self.prover)]
        return [self._after_its_join(match) for match in whole]

    def _after_its_join(self, match: Match) -> Match:
        if match.anchor is None:
            return match
        facts = Facts(match.enforced, match.present)
        columns = (
            (key, value)
            for key, value in match.offer.values.items()
            if isinstance(key, Column) and value.columns
        )
        on = self.block.source(match.anchor).on
        witness = next(
            (value for key, value in columns if self.prover.implies(facts.given(*on), not_null(key))), None
        )
        return replace(match, offer=match.offer.after_outer_join(match.covers, witness))

    def _search(self, matches: Sequence[Match]) -> list[Plan]:
        plans: list[Plan] = []
        choices: list[tuple[Match, ...]] = [()]
        attempts = 0
        while choices and attempts < MAX_ATTEMPTS and not any(plan.confidence == 1 for plan in plans):
            longer: dict[frozenset[Match], tuple[Match, ...]] = {}
            for chosen in choices:
                if len(plans) >= ALTERNATIVES or any(set(plan.matches) <= set(chosen) for plan in plans):
                    continue
                uncovered = self.needy.difference(*(match.covers for match in chosen))
                if uncovered:
                    options = [match for match in matches if min(uncovered) in match.covers]
                    self.misses.note_cover(min(uncovered), bool(options))
                else:
                    attempts += 1
                    lacking = self._attempt(chosen, plans)
                    options = [match for match in matches if match.mentions & lacking and match not in chosen]
                longer.update((frozenset([*chosen, match]), (*chosen, match)) for match in options)
            choices = sorted(longer.values(), key=self._promise, reverse=True)[:BEAM]
        return plans

    def _attempt(self, chosen: tuple[Match, ...], plans: list[Plan]) -> frozenset[Column]:
        """Adds a plan, or gives the columns that one more substitute might bring."""
        try:
            plans.append(_plan(assemble(self.block, chosen, self.prover, self.as_set), chosen))
        except UnavailableError as error:
            self.misses.note_gap(chosen, error)
            return error.expression.columns
        except MismatchError as error:
            self.misses.note(chosen, str(error))
        return frozenset()

    def _promise(self, chosen: tuple[Match, ...]) -> tuple[object, ...]:
        covered = frozenset().union(*(match.covers for match in chosen))
        known = frozenset().union(*(match.mentions for match in chosen))
        lacking = [column for column in self.block.read_columns - known if column.source in covered]
        hopeless = self.block.group is None and any(match.rollup for match in chosen)
        rating = min((match.grade, match.confidence) for match in chosen)
        tables = (table for match in chosen for pattern in match.patterns for table in pattern.relations)
        rows = sum(math.inf if table.row_estimate is None else table.row_estimate for table in tables)
        return -len(lacking), not hopeless, len(covered & self.needy), rating, -rows


def _doubtful(match: Match, limit: float) -> set[str]:
    return {
        name for each in match.patterns for name, value in each.column_confidence.items() if value <= limit
    }


def _plan(block: Block, matches: tuple[Match, ...]) -> Plan:
    read = {column for query in drop_unread(block).descend() for column in query.read_columns}
    confidence, evidence = min(match.confidence for match in matches), []
    for match in matches:
        for identity, pattern in match.parts:
            names = sorted(column.name for column in read if column.source == identity)
            confidence = min(confidence, pattern.confidence_in(names))
            evidence += [*pattern.evidence, *filter(None, map(pattern.column_evidence.get, names))]
        if len(match.parts) > 1:
            evidence.append(f"{match.label} holds each row that the query asks for once")
        evidence += [f"row security on {name} may give this role other rows" for name in match.guarded_rows]
    grade = min(Grade.EXACT if confidence == 1 else Grade.MATCHED, *(match.grade for match in matches))
    return Plan(block, matches, grade, confidence, tuple(evidence))
