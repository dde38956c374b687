"""Another form of a query, in which each outer-joined table is a subquery of its own.

A table that was split can then be put together again before the join's condition reads it.
"""

from collections.abc import Callable
from dataclasses import replace

from gateway.rewrite.views.algebra.queries import Block, Output, Query, Source, new_id
from gateway.rewrite.views.simplify.merge import reads_whole_row


def enclosed(query: Query, wanted: Callable[[Source], bool]) -> Query:
    query = query.map_queries(lambda inner, _: enclosed(inner, wanted))
    if not isinstance(query, Block):
        return query
    block = query
    for source in query.sources:
        if source.optional and wanted(source) and _can_stand_alone(block, source):
            table = Source(new_id(), source.alias, source.body, only=source.only)
            columns = sorted(block.used(source), key=lambda column: column.name)
            outputs = tuple(Output(column.name, replace(column, source=table.id)) for column in columns)
            block = block.with_source(source, replace(source, body=Block((table,), (), outputs), only=False))
    return block


def _can_stand_alone(block: Block, source: Source) -> bool:
    """Grouping by a table's key lets a query read its other columns, but not a subquery's."""
    is_grouped_by_it = any(source.id in key.sources for key in block.keys)
    return not reads_whole_row(block, source) and not is_grouped_by_it
