"""Turns a read of a summary table that does not exist into the grouped query that would fill it."""

from collections.abc import Iterator, Sequence

from pglast import ast, enums

from gateway.rewrite.mapping.demand import UnmappableError
from gateway.rewrite.mapping.rollups import is_aggregate
from gateway.rewrite.mapping.usage import conjuncts, last_name
from gateway.sql.tree import children, copy

# An aggregate over a summary's column that gives the same whatever the summary was grouped by.
_COLLAPSING = {("sum", "sum"), ("sum", "count"), ("min", "min"), ("max", "max")}


def regroup(select: ast.SelectStmt, summaries: set[int]) -> ast.SelectStmt:
    """`summaries` are the ids of the aggregates that stand where the query had plain columns."""

    def has_summary(node: ast.Node | None) -> bool:
        return any(id(each) in summaries for each in _level(node))

    parts = children(select)
    if not any(map(has_summary, parts)):
        return select
    if any(map(has_summary, select.fromClause or ())):
        raise UnmappableError("it joins on a column that would have to be aggregated")
    filters = conjuncts(select.whereClause)
    calls = [
        node
        for part in parts
        for node in _level(part)
        if isinstance(node, ast.FuncCall) and is_aggregate(node) and id(node) not in summaries
    ]
    keys = [key for key in select.groupClause or () if not has_summary(_grouped(select, key))]
    if calls:
        free = {id(node) for part in parts for node in _level(part)} & summaries
        for call in calls:
            free.discard(_collapse(call, summaries))
        if free:
            raise UnmappableError("the answer depends on what the summary table was grouped by")
        return select

    # The summary is taken to have one row for each combination of the plain columns that are shown.
    shown = [*(select.targetList or ()), *(select.sortClause or ()), *filter(has_summary, filters)]
    outputs = {target.name for target in select.targetList or ()}
    for node in (each for part in shown for each in _level(part, skip=summaries)):
        if isinstance(node, ast.ColumnRef) and node.fields and node not in keys:
            if isinstance(node.fields[-1], ast.A_Star):
                raise UnmappableError("the columns of the summary table are not known")
            if len(node.fields) > 1 or last_name(node.fields) not in outputs:
                keys.append(copy(node))
    select.groupClause = tuple(keys) or None
    select.whereClause = _all_of([each for each in filters if not has_summary(each)])
    select.havingClause = _all_of([*conjuncts(select.havingClause), *filter(has_summary, filters)])
    return select


def _grouped(select: ast.SelectStmt, key: ast.Node) -> ast.Node:
    """What a key of GROUP BY means, which may be a position."""
    targets = select.targetList or ()
    match key:
        case ast.A_Const(val=ast.Integer(ival=int(position))) if 0 < position <= len(targets):
            target: ast.Node = targets[position - 1]
            return target
    return key


def _collapse(call: ast.FuncCall, summaries: set[int]) -> int:
    """Makes `sum(sum(x))` `sum(x)`. Returns the id of the inner aggregate."""
    inner = call.args[0] if call.args else None
    if (
        not isinstance(inner, ast.FuncCall)
        or id(inner) not in summaries
        or call.agg_distinct
        or (last_name(call.funcname), last_name(inner.funcname)) not in _COLLAPSING
    ):
        raise UnmappableError("the answer depends on what the summary table was grouped by")
    call.funcname, call.args, call.agg_star = inner.funcname, inner.args, inner.agg_star
    summaries.discard(id(inner))
    return id(inner)


def _level(root: ast.Node | None, skip: set[int] | None = None) -> Iterator[ast.Node]:
    """The nodes of one query level, without those of its subqueries."""
    pending = [root] if root else []
    while pending:
        node = pending.pop()
        if not isinstance(node, ast.SelectStmt) and id(node) not in (skip or ()):
            yield node
            pending += reversed(children(node))


def _all_of(conditions: Sequence[ast.Node]) -> ast.Node | None:
    if len(conditions) > 1:
        return ast.BoolExpr(boolop=enums.BoolExprType.AND_EXPR, args=tuple(conditions))
    return conditions[0] if conditions else None
