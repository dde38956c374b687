"""Hides the literals that a query filters by, and notes which of them anyone has looked at.

In a tree, a hidden literal is a parameter with a number that no client can bind.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from pglast import ast

from gateway.rewrite.syntax import parse_expression
from gateway.sql.grammar import character_offsets, raw_statements
from gateway.sql.markers import marker
from gateway.sql.shape import template_of
from gateway.sql.statement import Edit
from gateway.sql.text import apply_edits, tokens

FIRST_MARKER = 1_000_000

_COMPARISONS = {"=", "<>", "<", ">", "<=", ">="}
_COMPARING = {"AEXPR_IN", "AEXPR_LIKE", "AEXPR_ILIKE", "AEXPR_BETWEEN", "AEXPR_NOT_BETWEEN"}
_TIME_PARSERS = {"to_timestamp", "to_date"}
# `char 'ab'` keeps its length and `CAST('ab' AS char)` does not.
_SIZED_BY_LITERAL = {"bpchar", "bit"}


@dataclass(frozen=True, slots=True)
class Literal:
    start: int  # in characters, within the query
    text: str


class Literals:
    def __init__(self, query: str) -> None:
        self._query = query
        self._pinned: set[int] = set()

    @cached_property
    def hidden(self) -> tuple[Literal, ...]:
        return _compared_literals(self._query)

    @cached_property
    def marked_query(self) -> str:
        edits = [
            Edit(literal.start, literal.start + len(literal.text), f" ${FIRST_MARKER + index} ")
            for index, literal in enumerate(self.hidden)
        ]
        return apply_edits(self._query, edits)

    def is_marker(self, node: object) -> bool:
        return isinstance(node, ast.ParamRef) and self._index(node.number) is not None

    def constant(self, node: object) -> ast.A_Const | None:
        if isinstance(node, ast.A_Const):
            return node
        if not isinstance(node, ast.ParamRef) or (index := self._index(node.number)) is None:
            return None
        self._pinned.add(index)
        return cast(ast.A_Const, parse_expression(self.hidden[index].text))

    def pin_all(self) -> None:
        self._pinned.update(range(len(self.hidden)))

    def reveal(self, sql: str) -> str:
        """With this query's values. The caller pins them if they change its result."""
        return self.replace(sql, lambda index: self.hidden[index].text)

    def reveal_and_pin(self, sql: str) -> str:
        def text(index: int) -> str:
            self._pinned.add(index)
            return self.hidden[index].text

        return self.replace(sql, text)

    def free(self) -> list[int]:
        return [index for index in range(len(self.hidden)) if index not in self._pinned]

    def template(self, sql: str) -> str:
        """With the pinned values, and with `fill`'s markers for the free ones."""
        markers = {index: marker(place) for place, index in enumerate(self.free())}
        return self.replace(sql, lambda index: markers.get(index, self.hidden[index].text))

    def replace(self, sql: str, text: Callable[[int], str]) -> str:
        if "$" not in sql:
            return sql
        return replace_parameters(sql, lambda n: None if (index := self._index(n)) is None else text(index))

    def _index(self, number: int | None) -> int | None:
        index = (number or 0) - FIRST_MARKER
        return index if 0 <= index < len(self.hidden) else None


def parameter_numbers(sql: str) -> set[int]:
    if "$" not in sql:
        return set()
    return {int(token.text[1:]) for token in tokens(sql) if token.kind == "parameter"}


def replace_parameters(sql: str, text: Callable[[int], str | None]) -> str:
    """Replaces each $n for which `text` gives something."""
    found = (token for token in tokens(sql) if token.kind == "parameter")
    edits = [Edit(token.start, token.end, new) for token in found if (new := text(int(token.text[1:])))]
    return apply_edits(sql, edits)


def _compared_literals(query: str) -> tuple[Literal, ...]:
    plain = template_of(query).literals
    if not plain or any(number >= FIRST_MARKER for number in parameter_numbers(query)):
        return ()
    compared = set(map(character_offsets(query), _compared_offsets(raw_statements(query))))
    return tuple(
        Literal(token.start, token.text)
        for token in tokens(query)
        if token.start in compared and plain.get(token.start) == token.text
    )


def _compared_offsets(tree: Any) -> Iterator[int]:
    """Byte offsets of the constants that a WHERE or ON clause compares with columns."""
    pending = [(tree, False)]
    while pending:
        node, filtering = pending.pop()
        if isinstance(node, list):
            pending.extend((item, filtering) for item in node)
        elif isinstance(node, dict):
            if filtering and "A_Expr" in node:
                yield from _operand_offsets(node["A_Expr"])
            for key, value in node.items():
                pending.append(
                    (value, key in ("whereClause", "quals") or (filtering and key != "SelectStmt"))
                )


def _operand_offsets(expression: dict[str, Any]) -> Iterator[int]:
    operator = _last_name(expression["name"])
    if expression["kind"] in _COMPARING or (expression["kind"] == "AEXPR_OP" and operator in _COMPARISONS):
        left, right = expression.get("lexpr", {}), expression["rexpr"]
        for subject, value in ((left, right), (right, left)):
            if '"ColumnRef"' in json.dumps(subject):
                yield from _value_offsets(value)


def _value_offsets(node: dict[str, Any]) -> Iterator[int]:
    match node:
        case {"A_Const": {"location": int(location)}}:
            yield location
        case {"List": {"items": items}}:
            for item in items:
                yield from _value_offsets(item)
        case {"TypeCast": {"arg": argument, "typeName": {"names": names}}}:
            if _last_name(names) not in _SIZED_BY_LITERAL:
                yield from _value_offsets(argument)
        case {"FuncCall": {"funcname": names, "args": [argument, *_]}} if _last_name(names) in _TIME_PARSERS:
            yield from _value_offsets(argument)


def _last_name(names: list[dict[str, Any]]) -> str:
    return str(names[-1]["String"]["sval"])
