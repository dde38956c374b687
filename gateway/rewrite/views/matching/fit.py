"""Finds the ways in which a pattern can take the place of some of a SELECT's sources."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product

from gateway.rewrite.views.algebra.expressions import (
    ZERO,
    Aggregate,
    Column,
    Expr,
    Operator,
    Trait,
    conjunction,
    not_null,
    operator,
    renumbering,
)
from gateway.rewrite.views.algebra.queries import Block, Join, Output, Source, all_sources, new_id
from gateway.rewrite.views.algebra.shapes import columns_of
from gateway.rewrite.views.matching.match import Match, Rollup
from gateway.rewrite.views.matching.measures import IGNORE_NULLS, call_of
from gateway.rewrite.views.matching.offer import build_offer
from gateway.rewrite.views.matching.reduce import Reduced, reduce
from gateway.rewrite.views.patterns.pattern import MismatchError, Pattern
from gateway.rewrite.views.proofs.keys import Closure, filled_keys, unique_keys
from gateway.rewrite.views.proofs.nulls import of, rejects
from gateway.rewrite.views.proofs.prover import Facts, Prover
from gateway.rewrite.views.simplify.joins import tighten

MAX_PAIRINGS = 512
_OTHER_JOIN = "it joins its tables in another way than the query does"


def fit(pattern: Pattern, block: Block, needy: frozenset[int], prover: Prover) -> Iterator[Match | str]:
    """Each is a match or says why not. Of the pairings within one that fits, only single tables are tried."""
    fitted: list[set[tuple[int, int]]] = []
    for pairing in _pairings(pattern.block, block, needy):
        if len(pairing) == 1 or not any(larger.issuperset(pairing.items()) for larger in fitted):
            try:
                match = _match(pattern, pairing, block, prover)
            except MismatchError as error:
                yield str(error)
            else:
                fitted += [] if match.unmet else [set(pairing.items())]
                yield match


def _pairings(view: Block, block: Block, needy: frozenset[int]) -> list[dict[int, int]]:
    options = [
        [*(s.id for s in block.sources if own.relation and (s.body, s.only) == (own.body, own.only)), None]
        for own in view.sources
    ]
    found = []
    for chosen in islice(product(*options), MAX_PAIRINGS):
        pairing = {own.id: other for own, other in zip(view.sources, chosen, strict=True) if other}
        if len(set(pairing.values())) == len(pairing) and not needy.isdisjoint(pairing.values()):
            found.append(pairing)
    return sorted(found, key=len, reverse=True)


def scope_of(block: Block, covers: frozenset[int]) -> tuple[Block, int | None]:
    """Sources that are all outer-joined are matched as a query of their own, joined by the first of them."""
    first, *others = covered = [source for source in block.sources if source.id in covers]
    if not all(source.optional for source in covered):
        return block, None
    if not all(source.needs <= covers and rejects(source.on, of(*source.needs)) for source in others):
        raise MismatchError(_OTHER_JOIN)
    return tighten(Block((replace(first, join=Join.INNER, on=()), *others), first.on)), first.id


def facts_of(block: Block) -> Facts:
    """What holds for each row that matters. Without groups, those that every aggregate skips do not."""
    facts = Facts(block.where, block.required)
    calls = [call_of(each) for each in block.aggregates()] if block.group == () else []
    read = [(*call.conditions, *map(not_null, call.args[: call.name in IGNORE_NULLS])) for call in calls]
    return facts.given(Operator("OR", tuple(map(conjunction, read)))) if read and all(read) else facts


def _match(pattern: Pattern, pairing: Mapping[int, int], block: Block, prover: Prover) -> Match:
    covers = frozenset(pairing.values())
    scope, anchor = scope_of(block, covers)
    required = frozenset(own for own, other in pairing.items() if not scope.source(other).optional)
    reduced = reduce(pattern, frozenset(pairing), required)
    if isinstance(reduced, str):
        raise MismatchError(reduced)
    view = _renumbered(reduced.block, pairing, block)
    _require_same_outer_joins(view, scope, prover)
    source = Source(new_id(), _alias(block.source(min(covers)), pattern), pattern.read())
    columns = {name: Column(source.id, name, result) for name, result in pattern.types.items()}
    inside = Facts(view.where, view.required)
    guards = [
        _guard(
            [(renumbering(pairing)(value), columns[name]) for name, value in outputs], inside, scope, prover
        )
        for outputs in reduced.witnesses.values()
    ]
    asked = facts_of(scope)
    values = dict(reversed(view.outputs))
    key = tuple(column for name in pattern.key if isinstance(column := values.get(name), Column))
    read = [*pattern.relations, *(each.relation for each in all_sources(view))]
    match = Match(
        pattern.label,
        source,
        covers,
        build_offer([(value, columns[name]) for name, value in view.outputs], view.where),
        ((source.id, pattern),),
        anchor,
        view.required,
        view.where,
        tuple(guards),
        tuple(condition for condition in view.where if not prover.implies(asked, condition)),
        _rollup(view, reduced, pattern, pairing),
        (key,) if key and len(key) == len(pattern.key) and len(view.sources) == 1 else (),
        tuple(each.full_name for each in read if each and each.row_security and not pattern.declared),
    )
    plain = match.rollup and not (match.offer.totals or view.having or match.rollup.scalar)
    return _one_row_each(match, view) if plain else match


def _alias(replaced: Source, pattern: Pattern) -> str:
    own = replaced.relation and replaced.alias != replaced.relation.name
    return replaced.alias if own or not pattern.relations else pattern.relations[0].name


def _renumbered(view: Block, pairing: Mapping[int, int], block: Block) -> Block:
    """Outputs that cannot matter to the query are left out, as a view may have hundreds."""
    wanted = {column.name for column in block.read_columns}
    wanted.update(column.name for each in view.conditions for column in each.columns)
    wanted.update(column.name for source in view.sources for key in unique_keys(source) for column in key)
    keyless = not all(map(unique_keys, view.sources))
    outputs = [
        Output(name, value)
        for name, value in view.outputs
        if keyless or value.traits & Trait.AGGREGATE or any(column.name in wanted for column in value.columns)
    ]
    view = replace(view, outputs=tuple(outputs)).map(renumbering(pairing))
    return replace(view, sources=tuple(replace(source, id=pairing[source.id]) for source in view.sources))


def _require_same_outer_joins(view: Block, scope: Block, prover: Prover) -> None:
    optional = {source.id for source in scope.sources if source.optional}
    settled = tuple(condition for condition in scope.where if condition.sources.isdisjoint(optional))
    for own in view.sources:
        other = scope.source(own.id)
        if own.optional != other.optional:
            raise MismatchError("its inner join loses the rows without a partner, which the query keeps")
        if own.optional and not prover.equivalent(Facts(settled, (*scope.required, other)), own.on, other.on):
            raise MismatchError(_OTHER_JOIN)


def _guard(witnesses: Sequence[tuple[Expr, Column]], inside: Facts, scope: Block, prover: Prover) -> Expr:
    """A condition that keeps just the rows in which an outer join found a partner."""
    for facts in (inside, Facts(scope.where, scope.required)):
        for value, column in witnesses:
            if isinstance(value, Aggregate) and prover.implies(inside, not_null(value.args[0])):
                return operator(">", column, ZERO)
            if isinstance(value, Column) and prover.implies(facts, not_null(value)):
                return not_null(column)
    raise MismatchError("no column shows whether its left join found a row: publish the joined table's key")


def _rollup(view: Block, reduced: Reduced, pattern: Pattern, pairing: Mapping[int, int]) -> Rollup | None:
    if view.group is None:
        return Rollup() if reduced.repeats else None
    grain = None if reduced.grain is None else (*view.group, *map(renumbering(pairing), reduced.grain))
    return Rollup(grain, view.having, pattern.block.group == ())


def _one_row_each(match: Match, view: Block) -> Match:
    """A rollup without measures serves as the table itself if it shows the table's key."""
    assert match.rollup
    if match.rollup.grain and view.group and view.ids <= Closure(view, view.group).rows:
        return replace(match, rollup=None)
    keys = {column for source in view.sources for key in filled_keys(source) for column in key}
    shown = {key: value for key, value in match.offer.values.items() if key in keys}
    if not view.ids <= Closure(view, shown).rows or not match.source.relation:
        return match
    inner = replace(match.source, id=new_id())
    move = renumbering({match.source.id: inner.id})
    names = match.parts[0][1].types
    outputs = tuple(Output(column.name, column) for column in columns_of(inner) if column.name in names)
    distinct = tuple(move(value) for value in shown.values() if value.columns)
    if not distinct:
        return match
    body = Block((inner,), tuple(map(move, match.guards)), outputs, distinct=distinct)
    return replace(match, source=replace(match.source, body=body), guards=(), rollup=None)
