"""Hides the literals that a query filters by, and notes which of them anyone has looked at.

In a tree, a hidden literal is a parameter with a number that no client can bind.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pglast import ast, parser

from gateway.sql.markers import marker
from gateway.sql.statement import Edit
from gateway.sql.text import apply_edits
from gateway.sql.tree import parse_select

FIRST_MARKER = 1_000_000

_PLAIN = re.compile(r"'(?:[^']|'')*'|[0-9]+(?:\.[0-9]+)?")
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
        self.hidden = _compared_literals(query)
        self._pinned: set[int] = set()
        edits = [
            Edit(literal.start, literal.start + len(literal.text), f" ${FIRST_MARKER + index} ")
            for index, literal in enumerate(self.hidden)
        ]
        self.marked_query = apply_edits(query, edits)

    def is_marker(self, node: object) -> bool:
        return isinstance(node, ast.ParamRef) and self._index(node.number) is not None

    def constant(self, node: object) -> ast.A_Const | None:
        if isinstance(node, ast.A_Const):
            return node
        if not isinstance(node, ast.ParamRef) or (index := self._index(node.number)) is None:
            return None
        self._pinned.add(index)
        value: ast.A_Const = parse_select(f"SELECT {self.hidden[index].text}").targetList[0].val
        return value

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
        if not self.hidden:
            return sql
        edits = []
        for token in parser.scan(sql):
            if token.name == "PARAM":
                index = self._index(int(sql[token.start + 1 : token.end + 1]))
                if index is not None:
                    edits.append(Edit(token.start, token.end + 1, text(index)))
        return apply_edits(sql, edits)

    def _index(self, number: int) -> int | None:
        index = number - FIRST_MARKER
        return index if 0 <= index < len(self.hidden) else None


def _compared_literals(query: str) -> tuple[Literal, ...]:
    tokens = parser.scan(query)
    texts = {token.start: query[token.start : token.end + 1] for token in tokens}
    if any(token.name == "PARAM" and int(texts[token.start][1:]) >= FIRST_MARKER for token in tokens):
        return ()
    compared = set(_compared_offsets(json.loads(parser.parse_sql_json(query))))
    literals = []
    byte_offset = previous = 0
    for start, text in texts.items():
        byte_offset += len(query[previous:start].encode())
        previous = start
        if byte_offset in compared and _PLAIN.fullmatch(text):
            literals.append(Literal(start, text))
    return tuple(literals)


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
