"""The order in which the simplifications are applied."""

from collections.abc import Callable
from dataclasses import replace

from gateway.rewrite.views.algebra.expressions import Subquery
from gateway.rewrite.views.algebra.queries import Block, Query, Shared, Source, With, all_sources
from gateway.rewrite.views.simplify.joins import drop_idle_joins, tighten
from gateway.rewrite.views.simplify.merge import merge_subqueries
from gateway.rewrite.views.simplify.narrow import drop_unread, filter_early, for_existence, narrowed


def simplify(query: Query, droppable: Callable[[Source], bool] = lambda _: False) -> Query:
    """`droppable` chooses the tables whose joins are removed if they change nothing."""

    def visit(inner: Query, holder: Subquery | None = None) -> Query:
        if holder and holder.name == "EXISTS":
            inner = for_existence(inner)
        if not isinstance(inner, Block):
            return inner.map_queries(visit)
        block = drop_unread(filter_early(tighten(merge_subqueries(inner)))).map_queries(visit)
        merged = merge_subqueries(block)
        return drop_idle_joins(block, droppable) if merged is block else visit(merged)

    if not isinstance(query, With):
        return visit(query)
    result = With((), visit(query.query))
    for table in reversed(query.tables):
        recursive = any(source.body == Shared(table.id) for source in all_sources(table.query))
        names = _names_read(result, Shared(table.id))
        inner = visit(table.query if recursive else narrowed(table.query, names))
        result = replace(result, tables=(table._replace(query=inner), *result.tables))
    return result


def _names_read(query: Query, table: Shared) -> set[str]:
    blocks = [each for each in query.descend() if isinstance(each, Block)]
    return {c.name for block in blocks for s in block.sources if s.body == table for c in block.used(s)}
