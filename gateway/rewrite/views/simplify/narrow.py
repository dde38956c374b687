"""Moves filters into the subqueries that stay, and drops the outputs that nothing reads."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gateway.rewrite.views.algebra.expressions import (
    ONE,
    UNRULY,
    WHOLE_ROW,
    Cast,
    Column,
    Expr,
    Trait,
    Window,
    substitution,
)
from gateway.rewrite.views.algebra.inference import is_untyped, type_of
from gateway.rewrite.views.algebra.queries import (
    Block,
    Output,
    Query,
    SetOperation,
    Source,
    output_names,
    own_level,
)
from gateway.rewrite.views.algebra.types import TEXT
from gateway.rewrite.views.simplify.merge import MAX_MERGED_SIZE, reads_whole_row

_IMMOVABLE = UNRULY | Trait.SUBQUERY


def filter_early(block: Block) -> Block:
    if block.group and not block.has_grouping_sets:
        early = [each for each in block.having if not each.traits & (_IMMOVABLE | Trait.AGGREGATE)]
        if early:
            having = tuple(each for each in block.having if each not in early)
            block = replace(block, where=(*block.where, *early), having=having)
    for source in block.sources:
        if isinstance(source.body, Query) and not block.has_full_join and not reads_whole_row(block, source):
            block = _pushed_into(block, source, source.body)
    return block


def _pushed_into(block: Block, source: Source, body: Query) -> Block:
    names, kept = output_names(body), []
    for condition in source.on if source.optional else block.where:
        pushed = None
        if condition.sources == {source.id} and not condition.traits & _IMMOVABLE:
            pushed = _filtered(body, condition, {each: names.index(each.name) for each in condition.columns})
        if pushed:
            body = pushed
        else:
            kept.append(condition)
    if source.optional:
        return block.with_source(source, replace(source, body=body, on=tuple(kept)))
    return replace(block.with_source(source, replace(source, body=body)), where=tuple(kept))


def _filtered(query: Query, condition: Expr, places: Mapping[Column, int]) -> Query | None:
    if isinstance(query, SetOperation):
        arms = [arm for each in query.arms if (arm := _filtered(each, condition, places))]
        return replace(query, arms=tuple(arms)) if len(arms) == len(query.arms) else None
    if not isinstance(query, Block) or query.limit or query.traits & UNRULY:
        return None
    values = {}
    for column, place in places.items():
        value = query.outputs[place].value
        values[column] = value = Cast(value, TEXT) if is_untyped(value) else value
        found = type_of(value)
        if not (
            found and column.type and found.acts_as(column.type) and found.collation == column.type.collation
        ):
            return None
    windows = [each for each in own_level(query.upper_parts(), Trait.WINDOW) if isinstance(each, Window)]
    partitions = [each.args[len(each.args) - each.partition :] for each in windows]
    if any(
        value not in keys
        for keys in (*partitions, *filter(None, [query.distinct]))
        for value in values.values()
    ):
        return None
    inner = substitution(values)(condition)
    if inner.size > condition.size + MAX_MERGED_SIZE:
        return None
    if query.group is None:
        return replace(query, where=(*query.where, inner))
    return replace(query, having=(*query.having, inner))


def drop_unread(block: Block) -> Block:
    for source in block.sources:
        if isinstance(source.body, Query):
            body = narrowed(source.body, {column.name for column in block.used(source)})
            block = block if body is source.body else block.with_source(source, replace(source, body=body))
    return block


def narrowed(query: Query, names: set[str]) -> Query:
    """With only the named outputs, if its rows stay the same without the others."""
    every = output_names(query)
    places = [place for place, name in enumerate(every) if name in names]
    return query if WHOLE_ROW in names or len(places) == len(every) else _projected(query, places) or query


def _projected(query: Query, places: Sequence[int]) -> Query | None:
    if isinstance(query, SetOperation) and query.name == "UNION ALL":
        arms = [arm for each in query.arms if (arm := _projected(each, places))]
        return replace(query, arms=tuple(arms)) if len(arms) == len(query.arms) else None
    if not isinstance(query, Block) or query.distinct == () or query.traits & UNRULY:
        return None
    return replace(query, outputs=tuple(query.outputs[place] for place in places))


def for_existence(query: Query) -> Query:
    """What EXISTS needs of a query."""
    if not isinstance(query, Block) or query.traits & UNRULY or (query.limit and query.distinct is not None):
        return query
    return replace(query, outputs=(Output("?column?", ONE),), distinct=None, order=())
