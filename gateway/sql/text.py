"""SQL as text: tokens, quoting, edits and redaction."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pglast import keywords

from gateway.sql.statement import Edit

_LETTER = r"A-Za-z_\x80-\U0010ffff"
# Two quoted parts with a line break between them are one string, read in the manner of the first.
_CONTINUATION = r"'(?:[ \t\f\v]|--[^\n\r]*+)*+[\n\r](?:[ \t\n\r\f\v]|--[^\n\r]*+)*+'"
_TOKEN = re.compile(
    rf"""(?P<comment>--[^\n\r]*+|/\*)
    |(?P<escaped>[eE]'(?:[^'\\]++|\\.?|''|{_CONTINUATION})*+'?)
    |(?P<string>(?:[bBxXnN]|[uU]&)?'(?:[^']++|''|{_CONTINUATION})*+'?)
    |(?P<dollar>(?P<tag>\$(?:[{_LETTER}][{_LETTER}0-9]*+)?\$).*?(?:(?P=tag)|\Z))
    |(?P<quoted>(?:[uU]&)?"(?:[^"]++|"")*+"?)
    |(?P<word>[{_LETTER}][{_LETTER}0-9$]*+)
    |(?P<parameter>\$[0-9]++)
    |(?P<number>\.?[0-9](?:[eE][+-][0-9]|[{_LETTER}0-9.])*+)
    |(?P<symbol>[^ \t\n\r\f\v])""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_LITERALS = frozenset({"escaped", "string", "dollar", "number"})
_AFTER_A_KEY = frozenset(", ) ; asc desc nulls having order limit offset fetch union".split())  # noqa: SIM905
_PLAIN_NAME = re.compile(r"[a-z_][a-z0-9_]*")
_NAME = r'(?:[A-Za-z_][A-Za-z0-9_$]{0,62}|"(?:[ !#-~]|""){1,63}")'
_DOTTED_NAME = re.compile(rf"{_NAME}(?:\.{_NAME})*")
_KEYWORDS = keywords.RESERVED_KEYWORDS | keywords.TYPE_FUNC_NAME_KEYWORDS | keywords.COL_NAME_KEYWORDS


class Token(NamedTuple):
    kind: str  # a group of the pattern above
    start: int
    end: int
    text: str


def tokens(sql: str, start: int = 0) -> Iterator[Token]:
    """Lazy, and never fails: an unclosed string or comment runs to the end of the text."""
    while match := _TOKEN.search(sql, start):
        start = _comment_end(sql, match.start()) if match[0] == "/*" else match.end()
        yield Token(match.lastgroup or "", match.start(), start, sql[match.start() : start])


def significant_tokens(sql: str, start: int = 0) -> Iterator[Token]:
    return (token for token in tokens(sql, start) if token.kind != "comment")


def parse_name(text: str) -> list[str]:
    """The parts of a dotted name, folded as Postgres folds them. Empty if the text is no plain name."""
    if not _DOTTED_NAME.fullmatch(text):
        return []
    parts = (token.text for token in tokens(text) if token.text != ".")
    return [part[1:-1].replace('""', '"') if part[0] == '"' else part.lower() for part in parts]


def _comment_end(sql: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return len(sql)


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """The edits must not overlap."""
    parts: list[str] = []
    done = 0
    for edit in sorted(edits):
        parts += text[done : edit.start], edit.text
        done = edit.end
    return "".join(parts) + text[done:]


def quote_name(*parts: str) -> str:
    """A dotted name, with quotes only where Postgres needs them."""
    return ".".join(
        part if _PLAIN_NAME.fullmatch(part) and part not in _KEYWORDS else '"' + part.replace('"', '""') + '"'
        for part in parts
    )


def quote_literal(text: str) -> str:
    """Reads the same whether `standard_conforming_strings` is on or off."""
    quoted = "'" + text.replace("'", "''") + "'"
    return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted


def redact(sql: str) -> str:
    """The text with `?` for each literal and without comments, whether or not it parses."""
    edits, positions = [], set(_positions(sql))
    for token in tokens(sql):
        unclosed_name = token.kind == "quoted" and token.text.count('"') % 2
        # Where such a string ends depends on standard_conforming_strings.
        if unclosed_name or (token.kind == "string" and "\\'" in token.text):
            edits.append(Edit(token.start, len(sql), "?"))
            break
        if token.kind in _LITERALS and token.start not in positions:
            edits.append(Edit(token.start, token.end, "?"))
        elif token.kind == "comment":
            edits.append(Edit(token.start, token.end, " "))
    return apply_edits(sql, edits).strip()


def _positions(sql: str) -> Iterator[int]:
    """The offsets of the numbers in `GROUP BY 1, 2` and `ORDER BY 3`, which name outputs and are no data."""
    found = list(significant_tokens(sql))
    words = ["", *(token.text.lower() for token in found), ";"]
    among_keys = [False]  # at each depth of brackets
    for token, before, word, after in zip(found, words, words[1:], words[2:], strict=False):
        if word in ("(", "["):
            among_keys.append(False)
        elif word in (")", "]"):
            among_keys = among_keys[:-1] or [False]
        elif word in ("by", "select", "values", "returning", ";"):
            among_keys[-1] = word == "by" and before in ("group", "order")
        is_whole_key = among_keys[-1] and before in ("by", ",") and after in _AFTER_A_KEY
        if is_whole_key and len(word) <= 2 and word.isdigit():
            yield token.start
