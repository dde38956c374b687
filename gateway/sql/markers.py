"""Places for literals in a text, so that one outcome serves a query with other literals too.

A marker is a number between two NUL characters. No SQL text holds a NUL, so nothing that a client
writes in a string, a quoted name or a comment can be taken for one.
"""

from collections.abc import Sequence

_FENCE = "\0"


def marker(index: int) -> str:
    return f"{_FENCE}{index}{_FENCE}"


def fill(text: str, literals: Sequence[str]) -> str:
    """Puts the source text of each literal in its marker's place."""
    parts = text.split(_FENCE)
    parts[1::2] = [literals[int(index)] for index in parts[1::2]]
    return "".join(parts)
