"""The one kind of error that is shown to an admin as a line of text."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Something that the admin can put right. The message says what, and how."""


def did_you_mean(word: str, choices: Iterable[str], prefix: str = "") -> str:
    """The end of a message about a misspelt word: "; did you mean X?", or nothing."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), by_lowercase, n=1)
    return f"; did you mean {prefix}{by_lowercase[nearest[0]]}?" if nearest else ""
