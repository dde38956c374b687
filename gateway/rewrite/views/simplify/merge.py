"""Merges subqueries in FROM into the query around them."""

from dataclasses import replace

from gateway.rewrite.views.algebra.expressions import (
    UNRULY,
    WHOLE_ROW,
    Cast,
    Change,
    Column,
    Expr,
    Parameter,
    Subquery,
    Trait,
    substitution,
)
from gateway.rewrite.views.algebra.inference import is_untyped
from gateway.rewrite.views.algebra.queries import Block, Source, own_level
from gateway.rewrite.views.algebra.shapes import is_plain
from gateway.rewrite.views.algebra.types import TEXT
from gateway.rewrite.views.proofs.nulls import of, vanishes

MAX_MERGED_SIZE = 500  # or a chain of subqueries could double an expression at each step
IGNORE_REPEATS = frozenset({"min", "max", "bool_and", "bool_or", "every", "bit_and", "bit_or"})
_IGNORE_ORDER = {*IGNORE_REPEATS, "count", "sum", "avg", "grouping", "stddev", "variance"}


def merge_subqueries(block: Block) -> Block:
    """Returns the same object if there is nothing to merge."""
    while not block.has_full_join:
        merged = next(filter(None, (_merged(block, source) for source in block.sources)), None)
        if merged is None:
            break
        block = merged
    return block


def output_values(block: Block, source: Source, inner: Block) -> dict[Column, Expr]:
    """What the block's columns of a subquery stand for."""
    outputs = dict(inner.outputs)
    values = {column: outputs[column.name] for column in block.used(source)}
    return {column: Cast(value, TEXT) if is_untyped(value) else value for column, value in values.items()}


def reads_whole_row(block: Block, source: Source) -> bool:
    return any(column.name == WHOLE_ROW for column in block.used(source))


def _merged(block: Block, source: Source) -> Block | None:
    inner = source.body
    if not isinstance(inner, Block) or reads_whole_row(block, source):
        return None
    if not inner.sources and not _is_row_of_constants(block, source, inner):
        return None
    values = output_values(block, source, inner)
    # As an output, a parameter has a type that its surroundings might change.
    if any(isinstance(value, Parameter) for value in values.values()) or (
        inner.order and _needs_order(block)
    ):
        return None
    keeps_order = (
        len(block.sources) == 1 and block.group is None and block.distinct is None and not block.order
    )
    if is_plain(inner):
        merged = _spliced(block, source, inner, values)
    else:
        merged = _wrapped(block, source, inner, substitution(values))
    if merged is None or _largest(merged) > max(MAX_MERGED_SIZE, _largest(block), _largest(inner)):
        return None
    return replace(merged, order=inner.order) if keeps_order else merged


def _is_row_of_constants(block: Block, source: Source, inner: Block) -> bool:
    """As a WITH query that names a report's settings is."""
    others = [each for each in block.sources if each is not source]
    is_joined = bool(others) and not others[0].optional and not source.optional
    return is_joined and is_plain(inner) and not inner.columns and not inner.traits & Trait.SUBQUERY


def _largest(block: Block) -> int:
    return max((part.size for part in block.own_parts()), default=0)


def _needs_order(block: Block) -> bool:
    """People rely on the order of a sorted subquery, which Postgres keeps."""
    ordered = any(each.name not in _IGNORE_ORDER and not each.template for each in block.aggregates())
    return ordered or bool(block.distinct) or bool(block.traits & Trait.WINDOW)


def _spliced(block: Block, source: Source, inner: Block, values: dict[Column, Expr]) -> Block | None:
    if block.has_grouping_sets:
        keys = [
            values[column]
            for column in {column for key in block.keys for column in key.columns} & values.keys()
        ]
        if len(set(keys)) < len(keys) or not all(isinstance(key, Column) for key in keys):
            return None
    if not source.optional:
        outer = replace(block.with_source(source, *inner.sources), where=(*inner.where, *block.where))
        return outer.map(substitution(values))
    # Where the join finds no row, each of the subquery's outputs must come out as NULL.
    (first, *others) = inner.sources
    if others or not all(vanishes(value, of(first.id)) for value in values.values()):
        return None
    joined = replace(first, join=source.join, on=(*source.on, *inner.where))
    return block.with_source(source, joined).map(substitution(values))


def _wrapped(block: Block, source: Source, inner: Block, change: Change) -> Block | None:
    """A query that only filters and computes on the groups of another."""
    if len(block.sources) > 1 or block.group is not None or inner.group is None:
        return None
    if inner.distinct is not None or inner.limit or inner.traits & (UNRULY | Trait.WINDOW):
        return None
    subqueries = [each for each in own_level(block.own_parts(), Trait.SUBQUERY) if isinstance(each, Subquery)]
    if any(column.source == source.id for each in subqueries for column in each.query.columns):
        return None
    outer = replace(block, sources=(), where=(), having=block.where).map(change)
    return replace(
        outer,
        sources=inner.sources,
        where=inner.where,
        group=inner.group,
        having=(*inner.having, *outer.having),
    )
