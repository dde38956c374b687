"""Another form of a query, in which each look-up of one row by its key is a plain join."""

from collections.abc import Callable
from dataclasses import replace

from gateway.rewrite.views.algebra.expressions import (
    NULL,
    UNRULY,
    Column,
    Expr,
    Subquery,
    Trait,
    conjunction,
    not_null,
    operator,
    substitution,
)
from gateway.rewrite.views.algebra.queries import Block, Join, Query, Source, own_level
from gateway.rewrite.views.algebra.shapes import is_plain
from gateway.rewrite.views.proofs.keys import Closure, equalities, is_to_one, reference_to
from gateway.rewrite.views.proofs.nulls import of, vanishes
from gateway.rewrite.views.simplify.joins import in_dependency_order
from gateway.rewrite.views.simplify.merge import reads_whole_row


def as_joins(query: Query, wanted: Callable[[Source], bool]) -> Query:
    """For look-ups in the tables that are `wanted`."""
    query = query.map_queries(lambda inner, _: as_joins(inner, wanted))
    if not isinstance(query, Block) or not query.sources or query.has_full_join or query.has_grouping_sets:
        return query
    block = query
    for subquery in dict.fromkeys(own_level(block.own_parts(), Trait.SUBQUERY)):
        if not isinstance(subquery, Subquery) or not isinstance(inner := subquery.query, Block):
            continue
        if is_plain(inner) and any(map(wanted, inner.sources)) and inner.ids.isdisjoint(block.ids):
            joined = _semi_join(block, subquery, inner) or _outer_join(block, subquery, inner)
            if joined and (sources := in_dependency_order(joined.sources)):
                block = replace(joined, sources=sources)
    for source in filter(wanted, block.sources):
        block = _unconditional(block, block.source(source.id))
    return block


def _unconditional(block: Block, source: Source) -> Block:
    """A left join along a foreign key with further conditions: these move to where its columns are read."""
    by_key = [each for each in source.on if len(each.sources) == 2 and any(equalities([each]))]
    further = [each for each in source.on if each not in by_key]
    if not further or any(each.traits & (UNRULY | Trait.SUBQUERY) for each in further):
        return block
    plain = replace(source, on=tuple(by_key))
    if reads_whole_row(block, source) or not reference_to(block.with_source(source, plain), plain):
        return block
    values = {column: operator("CASE", conjunction(further), column, NULL) for column in block.used(source)}
    return block.map(substitution(values)).with_source(source, plain)


def _semi_join(block: Block, subquery: Subquery, inner: Block) -> Block | None:
    where = inner.where
    if subquery.name in ("IN", "= ANY") and len(inner.outputs) == 1 and not subquery.traits & UNRULY:
        where = (*where, operator("=", subquery.args[0], inner.outputs[0].value))
    elif subquery.name != "EXISTS":
        return None
    if subquery not in block.where or Closure(replace(inner, where=where), ()).rows != inner.ids:
        return None
    rest = replace(block, where=tuple(each for each in block.where if each != subquery))
    if subquery in own_level(rest.own_parts(), Trait.SUBQUERY):
        return None
    return replace(rest, sources=(*block.sources, *inner.sources), where=(*rest.where, *where))


def _outer_join(block: Block, subquery: Subquery, inner: Block) -> Block | None:
    source, *others = inner.sources
    keys = [own for own, _ in equalities(inner.where) if isinstance(own, Column) and own.source == source.id]
    if others or not keys or not is_to_one(source, inner.where) or block.group == ():
        return None
    value: Expr = not_null(keys[0])
    if subquery.name == "" and vanishes(inner.outputs[0].value, of(source.id)):
        value = inner.outputs[0].value
    elif subquery.name != "EXISTS":
        return None

    def change(expression: Expr) -> Expr:
        return value if expression == subquery else expression.map(change)

    changed = block.map(change)
    return replace(changed, sources=(*changed.sources, replace(source, join=Join.LEFT, on=inner.where)))
