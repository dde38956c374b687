"""Which of a view's columns expose a denied column."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

from pglast import ast

from gateway.catalog.objects import Relation
from gateway.catalog.snapshot import Catalog
from gateway.policy.columns import denied_reads
from gateway.sql.binding import Usage, bind
from gateway.sql.parse import ParseError, parse
from gateway.sql.statement import Name, Statement
from gateway.sql.tree import parse_select, walk

Why = TypeVar("Why")


@lru_cache(maxsize=8192)
def read_definition(definition: str | None) -> Statement | None:
    try:
        return parse(definition)[0] if definition else None
    except ParseError:
        return None


def exposed_columns(
    view: Relation,
    catalog: Catalog,
    resolve: Callable[[Name], Relation | None],
    denied: Mapping[int, Mapping[str, Why]],
) -> tuple[dict[str, Why], Why | None]:
    """The view's columns that are made from denied ones, and a reason if its very rows depend on one.

    `denied` has the denied columns of the tables in its definition, by where each table is named.
    """
    query: Any = parse_select(view.definition or "")
    try:
        binding = bind(query, resolve)
    except RecursionError:
        return {}, next(why for columns in denied.values() for why in columns.values())
    outputs = [] if query.distinctClause else query.targetList or []
    keys = [*(query.groupClause or ()), *(sort.node for sort in query.sortClause or ())]
    if any(isinstance(node, ast.Integer) for key in keys for node in walk(key)):
        outputs = []  # a key may be an output's position
    ordered_by = {id(use.target) for use in binding.uses if use.usage is Usage.OUTPUT}
    column_at = {
        id(node): column.name
        for column, output in zip(view.columns, outputs, strict=False)
        if id(output) not in ordered_by and not _may_change_the_rows(output, catalog)
        for node in walk(output)
    }
    exposed = {}
    for use, start, column in denied_reads(binding, denied):
        if id(use.node) not in column_at:
            return {}, denied[start][column]
        exposed[column_at[id(use.node)]] = denied[start][column]
    return exposed, None


def _may_change_the_rows(output: ast.Node, catalog: Catalog) -> bool:
    """Postgres computes such an output even when nobody selects it."""
    return any(
        function.returns_set or function.volatility == "v"
        for node in walk(output)
        if isinstance(node, ast.FuncCall) and node.funcname
        for function in catalog.functions_named(node.funcname[-1].sval)
    )
