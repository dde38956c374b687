"""Build, search, copy and print pglast's trees.

Building and walking take any depth. `transform`, `copy` and `to_sql` recurse, so they may raise
RecursionError.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar, cast

from pglast import ast, enums
from pglast.stream import RawStream

from gateway.sql.grammar import Json, ParseError, character_offsets, raw_statements
from gateway.sql.naming import UNNAMED, known_name

AnyNode = TypeVar("AnyNode", bound=ast.Node)

_set = object.__setattr__  # pglast's own checks each value's type, which is most of the cost of a tree
_CONSTANT_KINDS = {
    "ival": "Integer",
    "fval": "Float",
    "boolval": "Boolean",
    "sval": "String",
    "bsval": "BitString",
}


def parse_statement(sql: str, *, skim: bool = False) -> ast.Node:
    """The tree of one statement. pglast's `parse_sql` crashes on deep text, and is quadratic beyond ASCII."""
    statements = raw_statements(sql, skim=skim)
    if len(statements) != 1:
        raise ParseError(f"expected one statement, found {len(statements)}")
    return _build(statements[0]["stmt"], character_offsets(sql))


def parse_select(sql: str) -> ast.SelectStmt:
    node = parse_statement(sql)
    if not isinstance(node, ast.SelectStmt):
        raise ParseError("expected a SELECT")
    return node


def to_sql(node: ast.Node) -> str:
    return RawStream()(node)


def children(node: ast.Node) -> list[ast.Node]:
    found = []
    pending = [getattr(node, slot) for slot in reversed(_child_slots(type(node).__name__))]
    while pending:
        value = pending.pop()
        if isinstance(value, ast.Node):
            found.append(value)
        elif isinstance(value, tuple):
            pending.extend(reversed(value))
    return found


def walk(node: ast.Node) -> Iterator[ast.Node]:
    """The node and all below it, each parent before its children."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(children(node)))


def transform(node: AnyNode, replace: Callable[[ast.Node], ast.Node | None]) -> AnyNode:
    """A copy with replacements. `replace` sees the original's nodes, parents first.

    If it returns another node, that goes into the copy as it is. If it returns None or the same node,
    the node is copied and its children are visited.
    """

    def visit(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple([visit(item) for item in value])
        if not isinstance(value, ast.Node):
            return value
        replacement = replace(value)
        if replacement is not None and replacement is not value:
            return replacement
        twin = object.__new__(type(value))
        for slot in value:
            _set(twin, slot, visit(getattr(value, slot)))
        return twin

    return cast(AnyNode, visit(node))


def copy(node: AnyNode) -> AnyNode:
    return transform(node, lambda _: None)


def output_name(target: ast.ResTarget) -> str:
    """The name that Postgres gives to an item of a select list."""
    return known_name(target) or UNNAMED


@cache
def _child_slots(tag: str) -> tuple[str, ...]:
    return tuple(
        slot
        for slot, (c_type, *_) in getattr(ast, tag).__slots__.items()
        if c_type in ("ValUnion", "CreateStmt") or (c_type.endswith("*") and c_type != "char*")
    )


@cache
def _layout(tag: str) -> tuple[type[ast.Node], Json, dict[str, tuple[str, str]]]:
    """A node's class, the values that JSON leaves out, and the slot and C type of each JSON key."""
    kind = getattr(ast, tag)
    defaults: Json = {}
    for slot, (c_type, python_type, _) in kind.__slots__.items():
        if c_type == "bool":
            defaults[slot] = False
        elif c_type == "char":
            defaults[slot] = "\0"
        else:
            defaults[slot] = 0 if python_type is int else "" if tag == "String" else None
    return kind, defaults, {slot.rstrip("_"): (slot, info.c_type) for slot, info in kind.__slots__.items()}


def _build(root: Json, to_characters: Callable[[int], int]) -> ast.Node:
    unfilled: list[tuple[ast.Node, str, Json]] = []

    def create(tag: str, fields: Json) -> ast.Node:
        node = object.__new__(_layout(tag)[0])
        unfilled.append((node, tag, fields))
        return node

    def convert(value: Any, c_type: str = "Node*") -> Any:
        if isinstance(value, list):
            return tuple([convert(item) for item in value])
        if isinstance(value, dict):
            if c_type not in ("Node*", "Expr*"):
                return create(c_type.rstrip("*"), value)
            for tag, fields in value.items():
                return convert(fields.get("items", [])) if tag == "List" else create(tag, fields)
            return None
        if c_type == "ParseLoc":
            return None if value < 0 else to_characters(value)
        enum = getattr(enums, c_type, None)
        return enum[value] if enum else value

    tree: ast.Node = convert(root)
    while unfilled:
        node, tag, fields = unfilled.pop()
        _, defaults, slots = _layout(tag)
        for slot, default in defaults.items():
            _set(node, slot, default)
        for key, value in fields.items():
            if tag == "A_Const" and key in _CONSTANT_KINDS:
                _set(node, "val", create(_CONSTANT_KINDS[key], value))
            elif key in slots:
                _set(node, slots[key][0], convert(value, slots[key][1]))
    return tree
