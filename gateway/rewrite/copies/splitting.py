"""Parts the run-together names that a dictionary alone cannot: `payloadkg`, `invdt`, `origcity`."""

import re
from collections.abc import Callable, Container

from gateway.rewrite.copies.vocabulary import COMMONPLACE, KINDS
from gateway.rewrite.names.units import UNIT_WORDS

_RUN = re.compile(r"(?:[a-z]{5,}|[A-Z]{5,})(?![^\W\d_A-Z])")
_KIND_ENDINGS = ("dt", "cd", "no", "nm", "yr", "amt", "qty", "cnt", "flg", "nbr")
_COMMON_NOUNS = frozenset(word for word in (*COMMONPLACE, *KINDS, "price", "cost", "rate") if len(word) > 3)

Split = Callable[[str], tuple[str, ...]]


def split_name(name: str, split: Split, dictionary: Container[str]) -> tuple[str, ...]:
    words: list[str] = []
    done = 0
    for run in _RUN.finditer(name):
        if run.start() == 0 or not name[run.start() - 1].isalpha():
            before = name[done : run.start()]
            words += split(before) if any(map(str.isalnum, before)) else ()
            words += _split_run(run[0].lower(), split, dictionary)
            done = run.end()
    rest = name[done:]
    return (*words, *(split(rest) if any(map(str.isalnum, rest)) or not words else ()))


def _split_run(run: str, split: Split, dictionary: Container[str]) -> list[str]:
    if run in UNIT_WORDS or run in dictionary:
        return list(split(run)) if run in dictionary else [run]
    words: list[str] = []
    for word in split(run):
        if word == "per" and words and words[-1].endswith("p"):
            words[-1] += word  # the ending of `skipper`
        else:
            words += [word] if word in dictionary or len(word) < 5 else _peel(word, split, dictionary)
    return words


def _peel(word: str, split: Split, dictionary: Container[str]) -> list[str]:
    """Takes a unit or a common ending off an unknown word."""
    if word.removesuffix("s") in dictionary:
        return [word]
    for cut in range(3, len(word)):
        head, ending = word[:cut], word[cut:]
        is_unit = ending in UNIT_WORDS or (len(ending) > 2 and ending.removesuffix("s") in UNIT_WORDS)
        if is_unit and len(ending) == 1:
            is_unit = ending in "mg" and cut > 5
        if (
            (is_unit and cut > 3 and all(part in dictionary for part in split(head)))
            or ending in _KIND_ENDINGS
            or (ending == "ts" and head[-1] not in "aeiounrscpf")  # a timestamp, as no plural ends so
            or (cut < 5 and ending in _COMMON_NOUNS)
        ):
            return [*split(head), *split(ending)]
    return [word]
