"""Checks that a rewrite keeps every output, filter and grouping of a query, on whatever columns.

Both trees must be the same but for their tables, their joins, and what stands for each column.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from pglast import ast, enums

from gateway.rewrite.reshape import output_names
from gateway.rewrite.syntax import meaning, operands
from gateway.sql.tree import output_name, walk

_ROW_LEVEL = (ast.ColumnRef, ast.A_Const, ast.A_Expr, ast.TypeCast, ast.TypeName, ast.FuncCall)
_ROW_LEVEL_PARTS = (*_ROW_LEVEL, ast.String, ast.Integer, ast.Float)
# What may rebuild a column from others, such as a full name or another unit.
_REBUILDING = {"concat", "concat_ws", "make_date", "date"}
_IGNORED = {"location", "funcformat", "name_location", "rexpr_list_start", "rexpr_list_end"}
_IGNORED |= {"list_start", "list_end"}


def lost_part(original: ast.SelectStmt, rewrite: ast.SelectStmt) -> str | None:
    """A phrase for the first difference, or None."""
    return _Comparison().select(original, rewrite)


class _Comparison:
    """Of one SELECT."""

    def __init__(self) -> None:
        self._columns: dict[Any, Any] = {}  # what stands for each column of the original
        self._derived: dict[str, str] = {}  # the same for the outputs of subqueries, by name

    def select(self, ours: Any, theirs: Any) -> str | None:
        if (ours.op, ours.all) != (theirs.op, theirs.all):
            return "a set operation is not kept"
        subqueries = list(_subqueries(ours)), list(_subqueries(theirs))
        if not self._pairwise(*subqueries) or _is_correlated(ours) != _is_correlated(theirs):
            return "a subquery is not kept"
        for pair in reversed([*zip(*subqueries, strict=True)]):  # a set operation has its first arm's names
            if isinstance(pair[0], ast.SelectStmt):
                self._derived.update(zip(*(output_names(each) or () for each in pair), strict=False))
        if not self._pairwise(_outputs(ours), _outputs(theirs)):
            return "an output is not kept"
        for filters in (_row_filters, lambda query: operands(query.havingClause)):
            if len(filters(ours)) < len(filters(theirs)):
                return "a filter is added"
            if not self._in_any_order(filters(ours), filters(theirs)):
                return "a filter is not kept"
        if _outer_joins(ours) != _outer_joins(theirs):
            return "an outer join is not kept"
        if not self._in_any_order(_keys(ours, ours.groupClause), _keys(theirs, theirs.groupClause)):
            return "a grouping is not kept"
        if not self._pairwise(_keys(ours, ours.distinctClause), _keys(theirs, theirs.distinctClause)):
            return "DISTINCT is not kept"
        if not self._pairwise(_order(ours), _order(theirs)):
            return "the order is not kept"
        rest = ("limitCount", "limitOffset", "limitOption", "windowClause", "valuesLists")
        if not all(self._same(getattr(ours, slot), getattr(theirs, slot)) for slot in rest):
            return "a limit or window is not kept"
        return None

    def _same(self, ours: Any, theirs: Any) -> bool:
        if isinstance(ours, ast.ColumnRef) and not _is_star(ours):
            return self._stands_for(ours, theirs)
        if isinstance(theirs, ast.TypeCast) and isinstance(ours, ast.ParamRef):
            theirs = theirs.arg
        if type(ours) is not type(theirs):
            return False
        if isinstance(ours, ast.ColumnRef):
            return _is_star(theirs)
        if isinstance(ours, ast.SelectStmt):
            return lost_part(ours, theirs) is None
        if isinstance(ours, ast.SubLink) and ours.subLinkType == enums.SubLinkType.EXISTS_SUBLINK:
            return theirs.subLinkType == ours.subLinkType and self._exists(ours.subselect, theirs.subselect)
        if isinstance(ours, tuple):
            return self._pairwise(ours, theirs)
        if isinstance(ours, ast.Node):
            return all(
                self._same(getattr(ours, slot), getattr(theirs, slot))
                for slot in ours
                if slot not in _IGNORED
            )
        return bool(ours == theirs)

    def _exists(self, ours: Any, theirs: Any) -> bool:
        """Its outputs do not matter."""
        plain = not any(
            isinstance(node, ast.FuncCall) for each in theirs.targetList or () for node in walk(each)
        )
        twin = ast.SelectStmt(**{slot: getattr(theirs, slot) for slot in theirs})
        twin.targetList = (
            ours.targetList if plain and all(map(_is_constant, ours.targetList or ())) else theirs.targetList
        )
        return lost_part(ours, twin) is None

    def _stands_for(self, column: Any, expression: Any) -> bool:
        nodes = list(walk(expression)) if isinstance(expression, _ROW_LEVEL) else []
        if not any(isinstance(node, ast.ColumnRef) for node in nodes) or not all(map(_is_row_level, nodes)):
            return False
        key, value = _identity(column), _identity(expression)
        if key[-1] in self._derived and value[-1] != self._derived[key[-1]]:
            return False
        if key not in self._columns and any(
            value == other and key[-1] != known[-1] for known, other in self._columns.items()
        ):
            return False  # one column cannot stand for two
        return bool(self._columns.setdefault(key, value) == value)

    def _pairwise(self, ours: Sequence[Any], theirs: Sequence[Any]) -> bool:
        return len(ours) == len(theirs) and all(map(self._same, ours, theirs))

    def _in_any_order(self, ours: Sequence[Any], theirs: Sequence[Any]) -> bool:
        rest = list(theirs)
        for item in ours:
            for position, other in enumerate(rest):
                before = dict(self._columns)
                if self._same(item, other):
                    del rest[position]
                    break
                self._columns = before
            else:
                return False
        return not rest


def _identity(node: Any) -> Any:
    if isinstance(node, ast.ColumnRef) and not _is_star(node):
        return tuple(part.sval for part in node.fields or ())
    return meaning(node)


def _is_star(node: Any) -> bool:
    return isinstance(node, ast.ColumnRef) and isinstance((node.fields or ())[-1], ast.A_Star)


def _is_constant(target: Any) -> bool:
    return _is_star(target.val) or isinstance(target.val, (ast.A_Const, ast.ParamRef))


def _is_row_level(node: Any) -> bool:
    if isinstance(node, ast.FuncCall):
        return (node.funcname or ())[-1].sval in _REBUILDING
    if isinstance(node, ast.A_Expr):
        return (node.name or ())[-1].sval in ("||", "+", "-", "*", "/")
    return isinstance(node, _ROW_LEVEL_PARTS)


def _outputs(query: Any) -> list[Any]:
    return [target.val for target in query.targetList or ()]


def _from_items(query: Any) -> Iterator[Any]:
    pending = list(query.fromClause or ())
    while pending:
        yield (item := pending.pop(0))
        if isinstance(item, ast.JoinExpr):
            pending[:0] = [item.larg, item.rarg]


def _subqueries(query: Any) -> Iterator[Any]:
    """And the FROM items that are neither tables nor joins."""
    yield from (cte.ctequery for cte in (query.withClause.ctes if query.withClause else ()))
    yield from filter(None, (query.larg, query.rarg))
    for item in _from_items(query):
        if not isinstance(item, (ast.RangeVar, ast.JoinExpr)):
            yield item.subquery if isinstance(item, ast.RangeSubselect) else item


def _conditions(query: Any) -> list[Any]:
    joins = (item.quals for item in _from_items(query) if isinstance(item, ast.JoinExpr))
    return [part for clause in (query.whereClause, *joins) for part in operands(clause)]


def _row_filters(query: Any) -> list[Any]:
    """With whether each is part of an outer join, where it filters no row of the other side."""
    outer = (item for item in _from_items(query) if isinstance(item, ast.JoinExpr) and item.jointype)
    in_outer_join = {id(part) for join in outer for part in operands(join.quals)}
    filters, joined = [], []
    for part in _conditions(query):
        tables = _joined_tables(part)
        if tables and tables not in joined:  # any further equality between the two may be a filter
            joined.append(tables)
        else:
            filters.append((id(part) in in_outer_join, part))
    return filters


def _joined_tables(condition: Any) -> set[str]:
    """The two qualifiers of `a.x = b.y`."""
    match condition:
        case ast.A_Expr(
            kind=enums.A_Expr_Kind.AEXPR_OP,
            name=(ast.String(sval="="),),
            lexpr=ast.ColumnRef(fields=(*_, ast.String(sval=str(left)), _)),
            rexpr=ast.ColumnRef(fields=(*_, ast.String(sval=str(right)), _)),
        ) if left != right:
            return {left, right}
    return set()


def _is_correlated(query: Any) -> bool:
    own = {
        item.alias.aliasname if item.alias else getattr(item, "relname", None) for item in _from_items(query)
    }
    return any(_joined_tables(part) - own for part in _conditions(query))


def _outer_joins(query: Any) -> list[int]:
    return [item.jointype for item in _from_items(query) if isinstance(item, ast.JoinExpr) and item.jointype]


def _keys(query: Any, clause: Sequence[Any] | None) -> list[Any]:
    """With positions and output names replaced by the expressions that they mean."""
    targets = query.targetList or ()
    by_name = {(output_name(target),): target.val for target in targets}
    keys = []
    for key in clause or ():
        if isinstance(key, ast.A_Const) and 0 < getattr(key.val, "ival", 0) <= len(targets):
            key = targets[key.val.ival - 1].val  # type: ignore[union-attr]
        elif isinstance(key, ast.ColumnRef) and not _is_star(key):
            key = by_name.get(_identity(key), key)
        keys.append(key)
    return keys


def _order(query: Any) -> list[Any]:
    sorts = query.sortClause or ()
    keys = _keys(query, [sort.node for sort in sorts])
    return [
        (key, sort.sortby_dir == enums.SortByDir.SORTBY_DESC, sort.sortby_nulls, sort.useOp)
        for key, sort in zip(keys, sorts, strict=True)
    ]
