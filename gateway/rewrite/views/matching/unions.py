"""Puts together substitutes that each hold some of the rows that a query asks for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gateway.rewrite.views.algebra.expressions import (
    FALSE,
    Column,
    Expr,
    Operator,
    Trait,
    conjunction,
    not_true,
)
from gateway.rewrite.views.algebra.inference import coerced, type_of
from gateway.rewrite.views.algebra.queries import Block, Output, SetOperation, Source, new_id
from gateway.rewrite.views.algebra.shapes import unique_names
from gateway.rewrite.views.matching.fit import facts_of, scope_of
from gateway.rewrite.views.matching.match import Match, Rollup
from gateway.rewrite.views.matching.offer import Offer
from gateway.rewrite.views.matching.translate import Translator
from gateway.rewrite.views.proofs.prover import Facts, Prover

MAX_ARMS = 24


def unions(partial: Sequence[Match], block: Block, prover: Prover) -> Iterator[Match]:
    kinds: dict[object, list[Match]] = {}
    for match in partial:
        if not (match.rollup and (match.rollup.having or match.rollup.scalar)):
            kinds.setdefault((match.covers, bool(match.rollup)), []).append(match)
    for matches in kinds.values():
        if 1 < len(matches) <= MAX_ARMS:
            scope, _ = scope_of(block, matches[0].covers)
            arms = _fewest(matches, facts_of(scope), block, prover)
            if arms and (union := _union(arms, prover)):
                yield union


def _either(matches: Sequence[Match]) -> Expr:
    return Operator("OR", tuple(conjunction(match.enforced) for match in matches)) if matches else FALSE


def _fewest(matches: list[Match], asked: Facts, block: Block, prover: Prover) -> list[Match]:
    """That together hold all the rows. The first to go is that with the fewest of the query's columns."""
    if not prover.implies(asked, _either(matches)):
        return []
    for match in sorted(matches, key=lambda each: len(each.mentions & block.read_columns)):
        rest = [each for each in matches if each is not match]
        if len(rest) > 1 and prover.implies(asked, _either(rest)):
            matches = rest
    return matches


def _translator(arm: Match, prover: Prover) -> Translator:
    return Translator([arm.offer], arm.covers, prover, Facts(arm.enforced, arm.present))


def _in_all(arms: Sequence[Match], prover: Prover) -> dict[Expr, list[Expr]]:
    """What every arm can give, and how each does."""

    def value(key: Expr, arm: Match, translator: Translator) -> Expr | None:
        if key.traits & (Trait.AGGREGATE | Trait.SUBQUERY):
            return arm.offer.totals.get(key) or arm.offer.values.get(key)
        return translator.attempt(key)

    keys = dict.fromkeys(key for arm in arms for key in (*arm.offer.values, *arm.offer.totals))
    pairs = [(arm, _translator(arm, prover)) for arm in arms]
    found = {
        key: [coerced(each, type_of(key)) for pair in pairs if (each := value(key, *pair))] for key in keys
    }
    return {key: values for key, values in found.items() if len(values) == len(arms)}


def _guards(arm: Match, earlier: Sequence[Match], prover: Prover) -> tuple[Expr, ...] | None:
    """With conditions that leave out the rows that earlier arms have."""
    guards = list(arm.guards)
    for other in earlier:
        new = not_true(conjunction(other.enforced))
        if not prover.implies(Facts(arm.enforced, arm.present), new):
            guard = _translator(arm, prover).attempt(new)
            if guard is None or guard.traits & Trait.SUBQUERY:
                return None
            guards.append(guard)
    return tuple(guards)


def _union(arms: list[Match], prover: Prover) -> Match | None:
    rows = _in_all(arms, prover)
    names = unique_names(_name(key, values) for key, values in rows.items())
    queries = []
    for place, arm in enumerate(arms):
        guards = _guards(arm, arms[:place], prover)
        if guards is None:
            return None
        outputs = tuple(
            Output(name, values[place]) for name, values in zip(names, rows.values(), strict=True)
        )
        queries.append(Block((arm.source,), guards, outputs))
    source = Source(new_id(), "combined", SetOperation("UNION ALL", tuple(queries)))
    offer = Offer()
    for name, (key, values) in zip(names, rows.items(), strict=True):
        side = offer.totals if key in arms[0].offer.totals else offer.values
        side[key] = Column(source.id, name, type_of(key) or type_of(values[0]))
    return replace(
        arms[0],
        label=" with ".join(arm.label for arm in arms),
        source=source,
        offer=offer,
        parts=tuple(part for arm in arms for part in arm.parts),
        enforced=(
            *(each for each in arms[0].enforced if all(each in arm.enforced for arm in arms)),
            _either(arms),
        ),
        guards=(),
        unmet=(),
        rollup=arms[0].rollup and Rollup(),
        keys=tuple(key for key in arms[0].keys if all(key in arm.keys for arm in arms)),
        guarded_rows=tuple(name for arm in arms for name in arm.guarded_rows),
    )


def _name(key: Expr, values: Sequence[Expr]) -> str:
    return next((each.name for each in (key, *values) if isinstance(each, Column)), "value")
