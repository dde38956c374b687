"""Prints a tree as SQL that is known to mean the same, and other small steps between text and trees."""

from enum import Enum
from typing import Any

from pglast import ast, enums

from gateway.sql.grammar import ParseError
from gateway.sql.statement import Edit
from gateway.sql.text import apply_edits, quote_literal, tokens
from gateway.sql.tree import parse_select, to_sql, walk

# They say how something was spelt, not what it means.
_SPELLING = {"location", "funcformat", "row_format", "typemod", "rexpr_list_start", "rexpr_list_end"}
_SPELLING |= {"list_start", "list_end", "relpersistence", "name_location", "isnull"}


class Unprintable(Exception):
    """The printed text would not be read back as the tree."""


def parse_expression(sql: str) -> ast.Node:
    query: Any = parse_select(f"SELECT {sql}")
    expression: ast.Node = query.targetList[0].val
    return expression


def print_faithfully(query: ast.SelectStmt) -> tuple[str, ast.SelectStmt]:
    """The text, and its tree."""
    try:
        sql = _with_safe_backslashes(to_sql(query))
        tree = parse_select(sql)
    except (ParseError, NotImplementedError, RecursionError) as error:
        raise Unprintable from error
    if meaning(tree) != meaning(query):
        raise Unprintable
    return sql, tree


def meaning(value: Any) -> Any:
    """A form that is equal for trees that differ only in spelling, or in defaults left unset."""
    match value:
        case tuple() | list():
            return tuple([meaning(item) for item in value])
        case ast.BoolExpr(boolop=operator) if (
            operator is not None and operator != enums.BoolExprType.NOT_EXPR
        ):
            parts = [meaning(part) for part in operands(value, operator)]
            return parts[0] if len(parts) == 1 else (int(operator), *parts)
        case ast.TypeName():
            names = [part.sval for part in value.names or () if part.sval != "pg_catalog"]
            return ("type", *names, meaning(value.typmods or ()), len(value.arrayBounds or ()))
        case ast.Node():
            slots = ((slot, getattr(value, slot)) for slot in value if slot not in _SPELLING)
            return (type(value).__name__, *[(slot, meaning(each)) for slot, each in slots if each])
        case Enum():
            return value.value
    return value


def operands(node: Any, operator: enums.BoolExprType = enums.BoolExprType.AND_EXPR) -> list[ast.Node]:
    if isinstance(node, ast.BoolExpr) and node.boolop == operator:
        return [part for argument in node.args or () for part in operands(argument, operator)]
    return [] if node is None else [node]


def calls(query: ast.Node) -> list[tuple[str, ...]]:
    """The name of each function that it calls, in parts."""
    found = (node.funcname or () for node in walk(query) if isinstance(node, ast.FuncCall))
    return [tuple(part.sval for part in name) for name in found]


def without_comments(sql: str) -> str:
    return apply_edits(
        sql, [Edit(each.start, each.end, " ") for each in tokens(sql) if each.kind == "comment"]
    )


def _with_safe_backslashes(sql: str) -> str:
    """So that the text reads the same with `standard_conforming_strings` off."""
    if "\\" not in sql:
        return sql
    strings = (each for each in tokens(sql) if each.text.startswith("'") and "\\" in each.text)
    return apply_edits(
        sql,
        [Edit(each.start, each.end, quote_literal(each.text[1:-1].replace("''", "'"))) for each in strings],
    )
