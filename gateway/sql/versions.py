"""Words that the parser knows as keywords, and that older servers take for names.

To PostgreSQL 15, `FROM system_user` reads a table and `json_value(a, b)` calls a user's function.
"""

from collections.abc import Iterator
from itertools import pairwise

from pglast import ast

from gateway.sql.statement import Edit, Name
from gateway.sql.text import Token, apply_edits, significant_tokens

_SINCE_17 = frozenset(
    {"json", "json_exists", "json_query", "json_scalar", "json_serialize", "json_table", "json_value"}
    | {"merge_action"}
)
_SINCE_16 = frozenset({"system_user", "json_array", "json_arrayagg", "json_object", "json_objectagg"})
NEW_KEYWORDS = {160000: _SINCE_16 | _SINCE_17, 170000: _SINCE_17}
# What the parser makes of these words.
NEW_NODES = frozenset(name for name in dir(ast) if name.startswith("Json")) | {"MergeSupportFunc"}
NEW_CALLS = frozenset({Name("pg_catalog", "system_user"), Name("pg_catalog", "json_object")})


def as_read_before(version: int, text: str) -> str:
    """The text with quotes around the words that became keywords in this version or later."""
    words = _new_keywords(version, text)
    return apply_edits(text, (Edit(word.start, word.end, f' "{word.text.lower()}" ') for word in words))


def without_new_keywords(text: str) -> str:
    """The text with plain names of the same length in their place."""
    words = _new_keywords(min(NEW_KEYWORDS), text)
    return apply_edits(text, (Edit(word.start, word.end, "x" * len(word.text)) for word in words))


def _new_keywords(version: int, text: str) -> Iterator[Token]:
    for token, following in pairwise(significant_tokens(text + "\n;")):
        word = token.text.lower() if token.text.isascii() else ""
        # On its own, JSON is the same type to every version, and IS JSON must stay as it is.
        if word in NEW_KEYWORDS[version] and (word != "json" or following.text == "("):
            yield token
