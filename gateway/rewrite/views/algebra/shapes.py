"""A query's columns, and the small queries that give another one new ones."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gateway.catalog.objects import Relation
from gateway.rewrite.views.algebra.expressions import UNRULY, Column, Trait, traits_of
from gateway.rewrite.views.algebra.inference import output_types
from gateway.rewrite.views.algebra.queries import (
    Block,
    Output,
    Query,
    SetOperation,
    Source,
    new_id,
    output_names,
)
from gateway.rewrite.views.algebra.types import column_type


def columns_of(source: Source) -> list[Column]:
    body = source.body
    if isinstance(body, Relation):
        return [Column(source.id, column.name, column_type(column)) for column in body.columns]
    if isinstance(body, Query):
        return [
            Column(source.id, *each) for each in zip(output_names(body), output_types(body), strict=False)
        ]
    return []


def unique_names(names: Iterable[str]) -> list[str]:
    found: dict[str, None] = {}
    for name in names:
        found[free_name(name, found)] = None
    return list(found)


def free_name(wanted: str, taken: Iterable[str]) -> str:
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted.encode()[:55].decode(errors='ignore')}_{number}"  # Postgres keeps 63 bytes
    return name


def named(query: Query, names: Sequence[str]) -> Query:
    """With these names for its first outputs, and none twice."""
    old = output_names(query)
    new = unique_names([*names, *old[len(names) :]])
    if new == old:
        return query
    if isinstance(query, SetOperation):
        return replace(query, arms=(named(query.arms[0], new), *query.arms[1:]))
    block = query if isinstance(query, Block) else select_all(query)
    return replace(
        block, outputs=tuple(Output(n, value) for n, (_, value) in zip(new, block.outputs, strict=False))
    )


def select_all(query: Query) -> Block:
    source = Source(new_id(), "subquery", named(query, ()))
    return Block((source,), (), tuple(map(Output, output_names(query), columns_of(source))))


def is_plain(block: Block) -> bool:
    """It only joins, filters and computes, and gives the same rows each time."""
    simple = block.group is None and block.distinct is None and not block.limit and not block.has_full_join
    steady = not block.traits & (UNRULY | Trait.WINDOW) and not traits_of(block.parts()) & Trait.VOLATILE
    return simple and steady
