"""A statement's shape: its text without literals and comments. Caches are keyed by it.

Two texts of one shape have the same tokens but for the values of plain strings and numbers. That makes
it safe where a parse tree's fingerprint is not, and it costs a few microseconds. From the first token
that is hard to delimit, the rest of the text counts letter for letter.
"""

import re
from typing import NamedTuple

_WORD = r"[\w$.\x80-\U0010ffff]"

# It starts with one character class, which lets the engine skip ahead quickly.
_TOKEN = re.compile(
    rf"""["'$&/0-9-] (?:
        (?<=\d) (?<!{_WORD}\d) \d*+ (?:\.\d++)?+ (?!{_WORD}) (?P<number>)
      | (?<=') [^'\\]*+ ' (?:'[^'\\]*+')*+ (?!') (?P<string>)
      | (?<=") (?P<name> [^"]*+ ")
      | (?<=-) - [^\n\r]*+
      | (?<=/) \* (?: [^*/]++ | \*(?!/) | /(?!\*) )*+ \*/
      # Backslashes, open quotes, dollar quotes, nested comments, and names that UESCAPE can respell.
      | (?: (?<=["']) | (?<=\$)(?!\d) | (?<=/)(?=\*) | (?<=&)(?=") ) (?<=(?P<first>.)) (?P<rest> .*)
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)

Shape = tuple[str | None, ...]


class Template(NamedTuple):
    shape: str  # unlike `shape_of`, the same with and without comments
    literals: dict[int, str]  # the source text of each, by its offset


def shape_of(text: str) -> Shape:
    return tuple(_TOKEN.split(text))


def template_of(text: str) -> Template:
    literals: dict[int, str] = {}

    def blank(token: re.Match[str]) -> str:
        if token.lastgroup in ("number", "string"):
            literals[token.start()] = token[0]
            return f"\0{token.lastgroup}"  # no statement holds a zero byte
        return token[0] if token.lastgroup else " "

    return Template(_TOKEN.sub(blank, text).lstrip(" \t\r\n"), literals)
