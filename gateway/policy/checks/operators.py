"""Checks whether an operator in a guarded role's statement can mean one that runs an unlisted function.

A user's `=` must not cost every query its `=`, so a shared name is judged by the kinds of its operands.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from pglast import ast

from gateway.catalog.dependencies import Operator
from gateway.policy.checks import refusals
from gateway.policy.checks.inquiry import Inquiry, RefusedError
from gateway.policy.routines import is_visible, possible_types
from gateway.sql.tree import walk

# An operand's kind is a pg_type.typcategory, or one of these.
_ANY = "?"
_LITERAL = "X"
_ABSENT = ""
_COMPARISONS = frozenset({"=", "<>", "<", "<=", ">", ">="})
_PARTS_OF_ARITHMETIC = (ast.A_Expr, ast.String, ast.Integer, ast.Float)
_LONGEST_ARITHMETIC = 200  # nodes
_CONSTANTS = {ast.Integer: "N", ast.Float: "N", ast.Boolean: "B", ast.BitString: "V"}


def check_operators(inquiry: Inquiry) -> None:
    routines, path = inquiry.access.routines, inquiry.search_path
    for name in sorted(inquiry.statement.reach.operators, key=str):
        for operator, function in routines.unlisted_operators.get(name.name, ()):
            if not is_visible(operator.schema, name, path):
                continue
            inquiry.require_lookup()
            if not routines.has_permitted_operator(name, path) or any(
                _may_mean(inquiry, operator, left, right)
                for left, right in set(_operands(inquiry, name.name))
            ):
                raise RefusedError(refusals.unlisted(function))


def _operands(inquiry: Inquiry, symbol: str) -> Iterator[tuple[str, str]]:
    """The kinds of the two sides, wherever the operator is written or implied."""
    node: Any
    tree = inquiry.bind()[0]
    for node in walk(tree):
        if isinstance(node, ast.A_Expr):
            written: Any = node.name
            if written[-1].sval == symbol or ("BETWEEN" in written[-1].sval and symbol[0] in "<>"):
                rights = node.rexpr if isinstance(node.rexpr, tuple) else [node.rexpr]
                is_array = getattr(node.kind, "name", "").startswith("AEXPR_OP_")
                for right in rights or [tree]:  # a long list has been skimmed, and could hold anything
                    yield _kind(inquiry, node.lexpr), _ANY if is_array else _kind(inquiry, right)
        elif isinstance(node, ast.CaseExpr) and node.arg and symbol == "=":
            yield from ((_kind(inquiry, node.arg), _kind(inquiry, when.expr)) for when in node.args or ())
        elif isinstance(node, ast.SubLink) and node.testexpr:
            if symbol == (node.operName[-1].sval if node.operName else "="):
                outputs = getattr(node.subselect, "targetList", None)
                yield _kind(inquiry, node.testexpr), _kind(inquiry, outputs[0].val) if outputs else _ANY
        elif getattr(node, "useOp", None) or (symbol == "=" and _joins_by_name(node)):
            yield _ANY, _ANY


def _joins_by_name(node: ast.Node) -> bool:
    is_join = isinstance(node, ast.JoinExpr) and (node.usingClause or node.isNatural)
    return bool(is_join) or isinstance(node, ast.CTECycleClause)


def _kind(inquiry: Inquiry, node: Any) -> str:
    if isinstance(node, ast.A_Expr):  # arithmetic on numbers gives a number
        parts = list(islice(walk(node), _LONGEST_ARITHMETIC))
        symbols = {each.name[-1].sval for each in parts if isinstance(each, ast.A_Expr) and each.name}
        kinds = {_kind(inquiry, each) for each in parts if not isinstance(each, _PARTS_OF_ARITHMETIC)}
        return (
            "N" if len(parts) < _LONGEST_ARITHMETIC and symbols <= set("+-*/%") and kinds == {"N"} else _ANY
        )
    if node is None:
        return _ABSENT
    if isinstance(node, ast.A_Const):
        return _CONSTANTS.get(type(node.val), _LITERAL)
    if isinstance(node, ast.TypeCast) and node.typeName and not node.typeName.arrayBounds:
        *schema, name = (part.sval for part in node.typeName.names or ())
        types = inquiry.access.catalog.dependencies.types.values()
        found = {each.category for each in types if each.name == name and schema[-1:] in ([], [each.schema])}
        return found.pop() if len(found) == 1 else _ANY
    use = inquiry.bind()[1].use(node) if isinstance(node, ast.ColumnRef) else None
    if use and len(use.fields) == 1 and (relation := use.fields[0].source.relation):
        return next((each.category for each in relation.columns if each.name == use.fields[0].column), _ANY)
    return _ANY


def _may_mean(inquiry: Inquiry, operator: Operator, left: str, right: str) -> bool:
    if operator.name in _COMPARISONS:  # Postgres first takes a literal for the type of the other side
        if left == right == _LITERAL:
            left = right = "S"
        left, right = right if left == _LITERAL else left, left if right == _LITERAL else right
    return _fits(inquiry, operator.left, left) and _fits(inquiry, operator.right, right)


def _fits(inquiry: Inquiry, oid: int, kind: str) -> bool:
    if not oid or kind == _ABSENT:
        return not oid and kind == _ABSENT
    wanted = inquiry.access.catalog.dependencies.types.get(oid)
    if wanted is None or kind == _LITERAL or wanted.category == "P":
        return True
    return kind in (_ANY, wanted.category) and (wanted.built_in or _is_at_hand(inquiry, oid))


def _is_at_hand(inquiry: Inquiry, oid: int) -> bool:
    """Whether the statement can have a value of a user's type."""
    access, statement = inquiry.access, inquiry.statement
    holders = access.catalog.dependencies.types[oid].holders
    called = (
        each for call in statement.reach.calls for each in access.routines.meanings(call.name, call.arguments)
    )
    return (
        access.routines.names_type(oid, [*possible_types(statement.reach), *statement.names], None)
        or any(
            column.type_oid in holders for each in inquiry.names.values() if each for column in each.columns
        )
        or not all(function.built_in for function in called)
    )
