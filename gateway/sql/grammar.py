"""Postgres's parser, through its JSON output: the quick way in, and the one that no input can crash."""

import json
import re
from bisect import bisect_left
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from pglast import parser

# A set operation adds one level to a tree, and an operator two. Postgres's own stack gives out sooner.
MAX_DEPTH = 20_000

Json = dict[str, Any]

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_JSON_TOKEN = re.compile(rf"[{{\[]|[}}\]]|{_STRING}|[\w.-]+")
_CONSTANT = rf'\{{"(?:A_Const|ParamRef)":\{{(?:[^{{}}"]++|{_STRING}|\{{(?:[^{{}}"]++|{_STRING})*+\}})*+\}}\}}'
# The first row of VALUES stays, since it says how many columns there are.
_CONSTANT_LIST = re.compile(rf'(?<!"valuesLists":\[)\{{"List":\{{"items":\[(?:{_CONSTANT},?)++\]\}}\}}')
_LONG_TREE = 100_000
_WIDE_CHARACTER = re.compile(r"[^\x00-\x7f]")


class ParseError(Exception):
    """Text that is not SQL (42601), or is nested too deeply (54001)."""

    def __init__(self, message: str, position: int | None = None, sqlstate: str = "42601") -> None:
        super().__init__(message, position, sqlstate)
        self.message = message
        self.position = position  # characters into the text, from 1
        self.sqlstate = sqlstate

    def __str__(self) -> str:
        return self.message


def too_deep() -> ParseError:
    return ParseError("statement is nested too deeply", sqlstate="54001")


def raw_statements(text: str, *, skim: bool = False) -> list[Json]:
    """The parser's RawStmt nodes. Their locations count bytes: see `character_offsets`.

    With `skim`, a long statement's lists of constants are emptied, so a bulk INSERT takes little memory.
    """
    if "\0" in text:  # the parser would stop there, and never see the rest
        raise ParseError("invalid NUL character", text.index("\0") + 1)
    try:
        tree = parser.parse_sql_json(text)
    except UnicodeError as error:
        raise ParseError("invalid Unicode character") from error
    except parser.ParseError as error:
        message, index = error.args
        if message.startswith(("stack depth limit exceeded", "memory exhausted")):
            raise too_deep() from None
        if message.endswith("at end of input"):
            index = len(text)
        raise ParseError(message, None if index is None else index + 1) from None
    if skim and len(tree) > _LONG_TREE:
        tree = _CONSTANT_LIST.sub('{"List":{}}', tree)
    try:
        document = json.loads(tree)
    except RecursionError:
        document = _load_without_recursion(tree)
    statements: list[Json] = document.get("stmts", [])
    return statements


def _load_without_recursion(tree: str) -> Any:
    open_containers: list[list[Any]] = [[]]
    for match in _JSON_TOKEN.finditer(tree):
        token = match[0]
        if token in "{[":
            open_containers.append([])
            if len(open_containers) > MAX_DEPTH:
                raise too_deep()
        elif token in "}]":
            items = open_containers.pop()
            value = items if token == "]" else dict(zip(items[::2], items[1::2], strict=True))
            open_containers[-1].append(value)
        else:
            open_containers[-1].append(json.loads(token))
    return open_containers[0][0]


def character_offsets(text: str) -> Callable[[int], int]:
    """Turns an offset in the text's UTF-8 bytes into one in its characters."""
    if text.isascii():
        return int
    positions = [match.start() for match in _WIDE_CHARACTER.finditer(text)]
    surplus = [0, *accumulate(len(text[position].encode()) - 1 for position in positions)]

    def convert(offset: int) -> int:
        before = bisect_left(range(len(positions)), offset, key=lambda n: positions[n] + surplus[n])
        return offset - surplus[before]

    return convert
