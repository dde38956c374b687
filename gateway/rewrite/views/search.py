"""Chooses the substitutes for one SELECT: as few as will do, the surest first."""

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
BEAM = 16
MAX_ATTEMPTS = 64
# Below the default threshold: the rewrite is offered, but does not run.
ROW_SECURITY_CONFIDENCE = 0.6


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
        if declared := [match for match in matches if any(pattern.declared for _, pattern in match.parts)]:
            # The admin's word comes before a view that might also serve.
            others = [match for match in matches if not any(match.covers <= each.covers for each in declared)]
            if plans := self._search([*declared, *others]):
                return plans
        certain = [match for match in matches if _best_rating(match) == (Grade.EXACT, 1.0)]
        plans = self._search(certain)
        if len(certain) < len(matches):
            known = {frozenset(plan.matches) for plan in plans}
            plans += [plan for plan in self._search(matches) if frozenset(plan.matches) not in known]
        doubt = max((plan.confidence for plan in plans), default=1.0)
        if any(
            min(pattern.column_confidence.values(), default=1) <= doubt < pattern.confidence
            for pattern in patterns
        ):
            surer = self._search([_without_doubtful_columns(match, doubt) for match in matches])
            plans += [plan for plan in surer if plan.confidence > doubt]
        return sorted(plans, key=lambda plan: (-plan.grade, -plan.confidence, len(plan.matches)))[
            :ALTERNATIVES
        ]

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
        return -len(lacking), len(covered & self.needy), min(map(_best_rating, chosen))


def _without_doubtful_columns(match: Match, doubt: float) -> Match:
    names = {
        name for _, each in match.parts for name, value in each.column_confidence.items() if value <= doubt
    }
    return replace(match, offer=match.offer.without(names))


def _best_rating(match: Match) -> tuple[Grade, float]:
    ratings = [(pattern.grade, pattern.confidence) for _, pattern in match.parts]
    return min(
        [
            (Grade.EXACT, 1.0),
            *ratings,
            *([(Grade.MATCHED, ROW_SECURITY_CONFIDENCE)] if match.guarded_rows else []),
        ]
    )


def _plan(block: Block, matches: tuple[Match, ...]) -> Plan:
    read = {column for query in drop_unread(block).descend() for column in query.read_columns}
    grade, confidence, evidence = Grade.EXACT, 1.0, []
    for match in matches:
        for identity, pattern in match.parts:
            names = sorted(column.name for column in read if column.source == identity)
            grade, confidence = min(grade, pattern.grade), min(confidence, pattern.confidence_in(names))
            evidence += [*pattern.evidence, *filter(None, map(pattern.column_evidence.get, names))]
        if len(match.parts) > 1:
            evidence.append(f"{match.label} holds each row that the query asks for once")
        for name in match.guarded_rows:
            confidence = min(confidence, ROW_SECURITY_CONFIDENCE)
            evidence.append(f"row security on {name} may give this role other rows")
    return Plan(
        block, matches, grade if confidence == 1 else min(grade, Grade.MATCHED), confidence, tuple(evidence)
    )
