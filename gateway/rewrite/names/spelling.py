"""Likeness of words by their letters alone."""

from collections.abc import Sequence
from os.path import commonprefix

_LONGEST_ABBREVIATION = 12
_ENDINGS = frozenset(["", "e", "d", "r", "ed", "er", "or", "ing", "ion", "ation", "ment", "al", "ity"])
_IRREGULAR_PLURALS = {"people": "person", "children": "child", "men": "man", "women": "woman"}


def singular(word: str) -> str:
    if word in _IRREGULAR_PLURALS:
        return _IRREGULAR_PLURALS[word]
    if len(word) < 4 and word != "ids":
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes", "tuses")):
        return word[:-2]
    return word if word.endswith(("ss", "us", "is")) else word.removesuffix("s")


def spelling_likeness(short: str, long: str, short_is_word: bool) -> float:
    """From 0 to 1: how surely one is the other, cut short, inflected or mistyped."""
    if short == long:
        return 1.0
    if not (short.isalpha() and long.isalpha()) or short[0] != long[0]:
        return 0.0
    if short_is_word and len(short) <= 6 and short[1:3] != long[1 : min(3, len(short))]:
        return 0.0
    shared = len(commonprefix([short, long]))  # noqa: RUF071
    if shared == len(short) and not short_is_word:
        return min(0.35 + 0.17 * shared, 0.9)
    if len(short) > (6 if short_is_word else 3) and _is_typo(short, long):
        return 0.85
    if shared >= 4 and short[shared:] in _ENDINGS and long[shared:] in _ENDINGS:
        return 0.75
    if shared == len(short):
        return 0.6 if shared <= 4 else 0.4
    if not short_is_word and _is_subsequence(short, long):
        drops_vowels = set(short[shared:]).isdisjoint("aeiou")
        return min(0.25 + 0.1 * len(short), 0.65) + 0.15 * drops_vowels + 0.08 * (short[-1] == long[-1])
    return 0.0


def abbreviates(letters: str, words: Sequence[str]) -> bool:
    """Whether `letters` runs through all the words from the start of each, as `roi` or `shpaddr` do."""
    if not words or not letters:
        return not words and not letters
    if letters[0] != words[0][0] or len(letters) > _LONGEST_ABBREVIATION:
        return False
    return any(
        _is_subsequence(letters[:end], words[0]) and abbreviates(letters[end:], words[1:])
        for end in range(1, len(letters) + 1)
    )


def is_slip(typed: str, meant: str) -> bool:
    """Whether one is a slip of the hand for the other. Short words are too near each other to tell."""
    if abs(len(typed) - len(meant)) > 1 or (typed[0] != meant[0] and typed[:2] != meant[1::-1]):
        return False
    shortest = 5 if sorted(typed) == sorted(meant) else 6
    return len(meant) >= shortest and _is_typo(*sorted((typed, meant), key=len))


def _is_subsequence(short: str, long: str) -> bool:
    letters = iter(long)
    return all(letter in letters for letter in short)


def _is_typo(short: str, long: str) -> bool:
    """One letter added, changed, or swapped with the next."""
    at = len(commonprefix([short, long]))  # noqa: RUF071
    if len(short) != len(long):
        return short[at:] == long[at + 1 :]
    swapped = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    return swapped or short[at + 1 :] == long[at + 1 :]
