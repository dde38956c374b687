"""What a view passes on: which of its columns expose denied ones, and where a write to it goes."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from pglast import ast

from gateway.catalog.objects import Relation
from gateway.catalog.snapshot import Catalog
from gateway.policy.columns import denied_reads
from gateway.sql.binding import Usage, bind
from gateway.sql.parse import ParseError, parse
from gateway.sql.statement import Name, Reference, Statement
from gateway.sql.tree import children, parse_select, parse_statement, walk

Why = TypeVar("Why")


@lru_cache(maxsize=8192)
def read_definition(definition: str | None) -> Statement | None:
    try:
        return parse(definition)[0] if definition else None
    except ParseError:
        return None


def is_updatable_through(statement: Statement, reference: Reference, catalog: Catalog) -> bool:
    """Whether Postgres passes writes on to this relation, from a view that the statement defines."""
    tree = parse_statement(statement.text, skim=True)
    queries: list[Any] = [node.query for node in walk(tree) if isinstance(node, ast.ViewStmt)] or [tree]
    for query in queries:
        (source, *others) = getattr(query, "fromClause", None) or [None]
        if not others and isinstance(source, ast.RangeVar) and source.location == reference.start:
            aggregates = _aggregates(query.targetList, catalog)
            return not (aggregates or query.groupClause or query.distinctClause or query.withClause)
    return False


def _aggregates(outputs: Sequence[ast.Node] | None, catalog: Catalog) -> bool:
    pending = list(outputs or ())
    while pending:
        node = pending.pop()
        name = node.funcname[-1].sval if isinstance(node, ast.FuncCall) and node.funcname else ""
        if {function.kind for function in catalog.functions_named(name)} == {"a"}:
            return True
        if not isinstance(node, ast.SubLink):
            pending += children(node)
    return False


def exposed_columns(
    view: Relation,
    definition: str,
    catalog: Catalog,
    resolve: Callable[[Name], Relation | None],
    denied: Mapping[int, Mapping[str, Why]],
) -> tuple[dict[str, Why], Why | None]:
    """The view's columns that are made from denied ones, and a reason if its very rows depend on one.

    `denied` has the denied columns of the tables in its definition, by where each table is named.
    """
    query: Any = parse_select(definition)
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
    """Postgres may compute such an output, or sort for it, even when nobody selects it."""
    for node in walk(output):
        if isinstance(node, ast.FuncCall):
            schema, name = ["pg_catalog", *(part.sval for part in node.funcname or ())][-2:]
            functions = (each for each in catalog.functions_named(name) if each.schema == schema)
            if node.over or any(each.returns_set or each.volatility == "v" for each in functions):
                return True
    return False
