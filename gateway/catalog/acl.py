"""Reads access lists as Postgres prints them: `grantee=letters/grantor`."""

import re
from functools import lru_cache

from gateway.catalog.objects import PUBLIC, Grant

_LETTERS = {
    "r": "SELECT",
    "a": "INSERT",
    "w": "UPDATE",
    "d": "DELETE",
    "D": "TRUNCATE",
    "x": "REFERENCES",
    "t": "TRIGGER",
    "m": "MAINTAIN",
    "U": "USAGE",
    "C": "CREATE",
    "X": "EXECUTE",
}
TABLE_PRIVILEGES = frozenset(_LETTERS[letter] for letter in "rawdDxt")
REACH_NO_COLUMN = frozenset({"DELETE", "TRUNCATE", "MAINTAIN"})

_ITEM = re.compile(r'("(?:[^"]|"")*"|[^=]*)=([^/]*)/(.*)', re.DOTALL)


@lru_cache(maxsize=4096)  # most relations share a few lists
def read_acl(items: tuple[str, ...], column: str | None = None) -> tuple[Grant, ...]:
    return tuple(
        Grant(
            _unquote(grantee) or PUBLIC,
            frozenset(_LETTERS[letter] for letter in letters if letter in _LETTERS),
            _unquote(grantor),
            column,
            "*" in letters,
        )
        for item in items
        for grantee, letters, grantor in _ITEM.findall(item)
    )


def _unquote(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name
