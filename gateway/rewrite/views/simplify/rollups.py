"""Says a definition that builds on a rollup as one rollup of the rows beneath."""

from dataclasses import replace

from gateway.rewrite.views.algebra.expressions import (
    UNRULY,
    Aggregate,
    Change,
    Column,
    Expr,
    Trait,
    UnsupportedError,
    substitution,
)
from gateway.rewrite.views.algebra.inference import coerced, type_of
from gateway.rewrite.views.algebra.queries import Block, Source
from gateway.rewrite.views.proofs.keys import is_to_one
from gateway.rewrite.views.simplify.merge import IGNORE_REPEATS, output_values, reads_whole_row


def unnest_rollup(block: Block) -> Block | None:
    """None if it reads no rollup, or not in a way that can be said so. Outputs that cannot are left out."""
    for source in block.required:
        inner = source.body
        if (
            not isinstance(inner, Block)
            or not inner.group
            or inner.has_grouping_sets
            or reads_whole_row(block, source)
        ):
            continue
        if inner.distinct is not None or inner.limit or inner.traits & (UNRULY | Trait.WINDOW):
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
            return replace(merged, group=(*inner.group, *looked_up), having=inner.having)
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
