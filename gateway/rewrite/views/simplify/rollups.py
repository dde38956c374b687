"""Says a definition that builds on a rollup as one rollup of the rows beneath."""

from collections.abc import Iterator
from dataclasses import replace

from gateway.rewrite.views.algebra.expressions import (
    UNRULY,
    ZERO,
    Aggregate,
    Change,
    Column,
    Expr,
    Operator,
    Trait,
    UnsupportedError,
    operator,
    substitution,
    traits_of,
)
from gateway.rewrite.views.algebra.inference import coerced, type_of
from gateway.rewrite.views.algebra.queries import Block, Join, Output, Source
from gateway.rewrite.views.proofs.encoding import literal_number
from gateway.rewrite.views.proofs.keys import Closure, equalities, filled_keys, is_to_one
from gateway.rewrite.views.proofs.nulls import of, vanishes
from gateway.rewrite.views.simplify.merge import IGNORE_REPEATS, output_values, reads_whole_row


def unnest_rollup(block: Block) -> Block | None:
    """None if it reads no rollup, or not in a way that can be said so. Outputs that cannot are left out."""
    for source in block.required:
        inner = _rollup_in(block, source)
        if inner is None:
            continue
        values = output_values(block, source, inner)
        measures = {column for column, value in values.items() if value.traits & Trait.AGGREGATE}
        others = [each for each in block.sources if each.id != source.id]
        on_rows = [*block.conditions, *block.keys]
        if any(each.columns & measures for each in on_rows) or any(each.lateral for each in block.sources):
            continue
        spliced = replace(block.with_source(source, *inner.sources), where=(*inner.where, *block.where))
        if block.group and not inner.having and not block.having:
            return _regrouped(spliced, values, measures)
        if block.group is None and not block.traits & Trait.SUBQUERY and _only_look_up(block, source, others):
            looked_up = sorted(
                (c for each in others for c in block.used(each)), key=lambda c: (c.source, c.name)
            )
            merged = spliced.map(substitution(values))
            return replace(merged, group=(*inner.keys, *looked_up), having=inner.having)
    return None


def _only_look_up(block: Block, rollup: Source, others: list[Source]) -> bool:
    """Each of the other sources adds at most one row to a row of the rollup."""
    reached, waiting = {rollup.id}, list(others)
    while waiting:
        for source in waiting:
            conditions = source.on if source.optional else block.where
            if is_to_one(source, [each for each in conditions if each.sources <= {*reached, source.id}]):
                reached.add(source.id)
                waiting.remove(source)
                break
        else:
            return False
    return True


def _regrouped(block: Block, values: dict[Column, Expr], measures: set[Column]) -> Block:
    change = substitution(values)
    outputs = []
    for output in block.outputs:
        try:
            outputs.append(output._replace(value=_over_rows(output.value, change, measures)))
        except UnsupportedError:
            continue
    return replace(replace(block, outputs=(), order=()).map(change), outputs=tuple(outputs))


def _over_rows(expression: Expr, change: Change, measures: set[Column]) -> Expr:
    if not expression.traits & Trait.AGGREGATE:
        return change(expression)
    if not isinstance(expression, Aggregate):
        return expression.map(lambda part: _over_rows(part, change, measures))
    if expression.columns.isdisjoint(measures) and (expression.distinct or expression.name in IGNORE_REPEATS):
        return change(expression)
    match expression.name, expression.map(change):
        case name, Aggregate(
            args=(Aggregate(distinct=False, template=None) as inner,), distinct=False
        ) as outer:
            adds_up = name == "sum" and inner.name in ("sum", "count")
            if not outer.conditions and (adds_up or (name == inner.name and name in IGNORE_REPEATS)):
                return coerced(inner, type_of(expression))
    raise UnsupportedError("a measure that does not add up")


def outer_joined_rollups(block: Block) -> Iterator[Block]:
    """For each rollup that a block looks up by a left join, the block as a rollup of that join."""
    if block.group is not None or block.distinct is not None or block.traits or block.limit:
        return
    for source in block.sources:
        inner = _rollup_in(block, source)
        if source.join is not Join.LEFT or inner is None:
            continue
        others = replace(block.with_source(source), outputs=())
        keys = [column for each in others.required for key in filled_keys(each)[:1] for column in key]
        if inner.having or inner.sources[1:] or others.used(source) or not is_to_one(source, source.on):
            continue
        values, table = output_values(block, source, inner), inner.sources[0]
        on = tuple(map(substitution(values), source.on))
        witness = next(
            (own for own, _ in equalities(on) if own in inner.keys and isinstance(own, Column)), None
        )
        if witness and not traits_of(on) & Trait.AGGREGATE and Closure(others, keys).rows == others.ids:
            kept = {c: found for c, value in values.items() if (found := _null_if_absent(value, witness))}
            outputs = [
                each for each in block.outputs if each.value.columns.isdisjoint(values.keys() - kept.keys())
            ]
            yield replace(
                block.with_source(source, replace(table, join=Join.LEFT, on=(*on, *inner.where))),
                outputs=tuple(
                    Output(name, _plain_count(substitution(kept)(value))) for name, value in outputs
                ),
                group=tuple(keys),
                order=(),
            )


def _rollup_in(block: Block, source: Source) -> Block | None:
    inner = source.body
    if not isinstance(inner, Block) or not inner.group or inner.has_grouping_sets or inner.has_full_join:
        return None
    plain = inner.distinct is None and not inner.limit and not inner.traits & (UNRULY | Trait.WINDOW)
    return inner if plain and not inner.columns and not reads_whole_row(block, source) else None


def _null_if_absent(value: Expr, witness: Column) -> Expr | None:
    """An output of the rollup, computed so that the join's row of NULLs makes it NULL."""
    absent = of(witness.source)
    match value:
        case Aggregate("count", (), conditions=()):
            return operator("NULLIF", Aggregate("count", (witness,)), ZERO)
        case Aggregate("sum" | "avg" | "min" | "max", (arg,), template=None) if vanishes(arg, absent):
            return value
        case Column():
            return value
    return None


def _plain_count(value: Expr) -> Expr:
    match value:
        case Operator("COALESCE", (Operator("NULLIF", (Aggregate("count") as count, _)), zero)):
            return count if literal_number(zero) == 0 else value
    return value
