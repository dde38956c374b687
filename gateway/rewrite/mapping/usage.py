"""What the expressions around a column tell about it: its type, its values and what it joins."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pglast import ast
from pglast.enums import A_Expr_Kind, BoolExprType

from gateway.rewrite.mapping.asked import AskedColumn, Comparison, Demand, KnownColumn, Link, Need

End = AskedColumn | KnownColumn

_MIRRORED = {"=": "=", "<>": "<>", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
_PATTERNS = {"~~": "LIKE", "!~~": "LIKE", "~~*": "ILIKE", "!~~*": "ILIKE"}
_FUNCTION_NEEDS = {
    **dict.fromkeys(("sum", "avg", "stddev", "variance", "round", "abs", "floor", "ceil"), Need.NUMBER),
    **dict.fromkeys(("lower", "upper", "length", "btrim", "initcap", "split_part", "string_agg"), Need.TEXT),
    **dict.fromkeys(("date_trunc", "date_part", "extract", "age"), Need.TIME),
    **dict.fromkeys(("bool_and", "bool_or", "every"), Need.BOOLEAN),
}
_TIME_MAKERS = {"date", "timestamp", "timestamptz", "now", "to_timestamp", "to_date", "date_trunc"}


def note_usage(demand: Demand, nodes: Iterable[ast.Node], ends: Mapping[int, End]) -> None:
    def asked(*operands: object) -> list[AskedColumn]:
        return [end for operand in operands if isinstance(end := ends.get(id(operand)), AskedColumn)]

    def link(left: object, right: object) -> None:
        note_link(demand, ends.get(id(left)), ends.get(id(right)))

    for node in nodes:
        if isinstance(node, ast.A_Expr):
            if last_name(node.name) == "=":
                link(node.lexpr, node.rexpr)
            for subject, comparison in comparisons(node):
                for column in asked(subject):
                    _note_comparison(column, comparison)
            if last_name(node.name) in ("*", "/"):
                for column in asked(node.lexpr, node.rexpr):
                    column.needs.add(Need.NUMBER)
        elif isinstance(node, ast.FuncCall):
            function = last_name(node.funcname)
            for column in asked(*node.args or ()):
                column.functions.add(function)
                column.needs.update([_FUNCTION_NEEDS[function]] if function in _FUNCTION_NEEDS else [])
        elif isinstance(node, ast.SortBy):
            use = demand.binding.use(node.node) if isinstance(node.node, ast.ColumnRef) else None
            for column in asked(use.target.val if use and use.target else node.node):
                column.is_sorted = True
        elif isinstance(node, ast.BoolExpr):
            for column in asked(*node.args or ()):
                column.needs.add(Need.BOOLEAN)
        elif isinstance(node, ast.SubLink) and node.testexpr:
            for output in _outputs(node.subselect)[:1]:
                link(node.testexpr, output)
        elif isinstance(node, ast.SelectStmt):
            for left, right in zip(_outputs(node.larg), _outputs(node.rarg), strict=False):
                link(left, right)
            for column in asked(node.whereClause):
                column.needs.add(Need.BOOLEAN)
            for column in asked(*node.groupClause or ()):
                column.is_grouped = True


def note_link(demand: Demand, left: End | None, right: End | None) -> None:
    if not isinstance(left, AskedColumn):
        left, right = right, left
    if not isinstance(left, AskedColumn) or right is None or left is right:
        return
    left.is_linked = True
    if isinstance(right, AskedColumn):
        right.is_linked = True
        if Link(right, left) in demand.links:
            return
    if Link(left, right) not in demand.links:
        demand.links.append(Link(left, right))


def comparisons(node: Any) -> Iterator[tuple[ast.Node, Comparison]]:
    """Each side of a predicate, with what it is compared with."""
    if not isinstance(node, ast.A_Expr) or node.lexpr is None:
        return
    operator, operand = last_name(node.name), node.rexpr
    if node.kind == A_Expr_Kind.AEXPR_IN and isinstance(operand, tuple):
        yield from ((node.lexpr, Comparison(operator, value)) for value in operand)
    elif node.kind == A_Expr_Kind.AEXPR_BETWEEN and isinstance(operand, tuple):
        yield node.lexpr, Comparison(">=", operand[0])
        yield node.lexpr, Comparison("<=", operand[1])
    elif operator in _PATTERNS and isinstance(operand, ast.Node):
        yield node.lexpr, Comparison(_PATTERNS[operator], operand)
    elif node.kind == A_Expr_Kind.AEXPR_OP and operator in _MIRRORED and isinstance(operand, ast.Node):
        yield node.lexpr, Comparison(operator, operand)
        yield operand, Comparison(_MIRRORED[operator], node.lexpr)


def conjuncts(node: ast.Node | None) -> list[ast.Node]:
    if isinstance(node, ast.BoolExpr) and node.boolop == BoolExprType.AND_EXPR:
        return [part for argument in node.args or () for part in conjuncts(argument)]
    return [node] if node else []


def last_name(names: Any) -> str:
    return str(names[-1].sval) if names else ""


def _note_comparison(column: AskedColumn, comparison: Comparison) -> None:
    if comparison.operator in _PATTERNS.values():
        column.needs.add(Need.TEXT)
    if isinstance(comparison.value, ast.A_Const) and isinstance(comparison.value.val, ast.Boolean):
        column.needs.add(Need.BOOLEAN)
    elif _is_time(comparison.value):
        column.needs.add(Need.TIME)
    elif isinstance(comparison.value, ast.A_Const | ast.ParamRef):
        column.comparisons.append(comparison)


def _is_time(node: object) -> bool:
    match node:
        case ast.TypeCast(typeName=ast.TypeName(names=names)) | ast.FuncCall(funcname=names):
            return last_name(names) in _TIME_MAKERS
        case ast.SQLValueFunction(op=kind):
            return kind is not None and ("TIME" in kind.name or "DATE" in kind.name)
        case ast.A_Expr(lexpr=left):
            return last_name(node.name) in ("+", "-") and _is_time(left)
    return False


def _outputs(select: Any) -> list[ast.Node]:
    while select and select.larg:
        select = select.larg
    return [target.val for target in select.targetList or ()] if select else []
