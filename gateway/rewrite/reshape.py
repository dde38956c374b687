"""Gives a query's outputs other names and types, and changes nothing else about its result."""

from collections.abc import Sequence
from typing import Any

from pglast import ast

from gateway.rewrite.syntax import parse_expression
from gateway.sql.text import quote_name
from gateway.sql.tree import copy, output_name, parse_select, walk


def cast_to(node: ast.Node, type_name: str) -> ast.Node:
    cast: Any = parse_expression(f"NULL::{type_name}")
    return ast.TypeCast(arg=node, typeName=cast.typeName)


def output_names(query: Any) -> list[str] | None:
    """None if a star hides them."""
    while query.larg:
        query = query.larg
    if not query.targetList or any(map(_is_star, query.targetList)):
        return None
    return [output_name(target) for target in query.targetList]


def reshape(
    query: ast.SelectStmt, old: Sequence[str], new: Sequence[str], types: Sequence[str | None]
) -> ast.SelectStmt:
    """Edits the select list where no other clause would notice, and otherwise selects from the query."""
    edited = copy(query)
    if _can_edit(edited, old, new, types):
        for target, name, type_name in zip(edited.targetList or (), new, types, strict=True):
            if type_name:
                target.val = cast_to(target.val, type_name)
            target.name = None
            if output_name(target) != name:
                target.name = name
        return edited
    columns = [f"c{position}" for position in range(1, len(new) + 1)]
    targets = (
        f"{f'{column}::{type_name}' if type_name else column} AS {quote_name(name)}"
        for column, name, type_name in zip(columns, new, types, strict=True)
    )
    # Postgres keeps a subquery's order through a plain projection.
    outer = parse_select(f"SELECT {', '.join(targets)} FROM (SELECT) AS answer ({', '.join(columns)})")
    (outer.fromClause or ())[0].subquery = edited
    return outer


def _can_edit(query: Any, old: Sequence[str], new: Sequence[str], types: Sequence[str | None]) -> bool:
    if query.larg or output_names(query) is None or (query.distinctClause and any(types)):
        return False
    keys = [*(query.groupClause or ()), *(query.sortClause or ()), *filter(None, query.distinctClause or ())]
    nodes = [node for key in keys for node in walk(key)]
    names = {name for node in nodes if (name := _bare_name(node))}
    positions = {node.ival for node in nodes if isinstance(node, ast.Integer)}
    for index, target in enumerate(query.targetList):
        renamed = old[index] != new[index]
        # Once the output has another name, its old one still means the same input column.
        falls_through = renamed and _bare_name(target.val) == old[index] and old[index] not in new
        if renamed and new[index] in names:
            return False
        if (renamed or types[index]) and old[index] in names and not falls_through:
            return False
        if types[index] and index + 1 in positions:
            return False
    return True


def _bare_name(node: Any) -> str | None:
    is_bare = isinstance(node, ast.ColumnRef) and len(node.fields or ()) == 1
    return getattr(node.fields[0], "sval", None) if is_bare else None


def _is_star(target: Any) -> bool:
    parts = getattr(target.val, "fields", None) or getattr(target.val, "indirection", None)
    return any(isinstance(part, ast.A_Star) for part in parts or ())
