"""Splits a name into words: `custShipAddr`, `CUST_SHIP_ADDR` and `customershipaddress` alike."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache

# Short forms with one usual meaning in schemas. Others are recognised by their letters.
_SHORT_FORMS = {
    "acct": "account",
    "addr": "address",
    "amt": "amount",
    "avg": "average",
    "bal": "balance",
    "cd": "code",
    "cnt": "count",
    "cust": "customer",
    "dept": "department",
    "desc": "description",
    "descr": "description",
    "dob": "date of birth",
    "dt": "date",
    "emp": "employee",
    "fname": "first name",
    "identifier": "id",
    "lname": "last name",
    "max": "maximum",
    "mgr": "manager",
    "min": "minimum",
    "msg": "message",
    "nbr": "number",
    "nm": "name",
    "no": "number",
    "nr": "number",
    "num": "number",
    "org": "organization",
    "pct": "percent",
    "qty": "quantity",
    "sqm": "square metre",
    "tel": "telephone",
    "ts": "timestamp",
    "txn": "transaction",
    "usr": "user",
    "yr": "year",
}
FILLERS = frozenset({"a", "an", "the", "of", "and", "is", "has", "in", "on", "at", "for", "as", "by", "per"})
_SHORT_WORDS = (FILLERS - {"a", "an", "as"}) | {"id", "no", "to"}
_COMMON_ENDINGS = ("name", "id", "code", "date", "type", "num", "year", "time")

_PIECE = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_LONGEST_RUN = 40
_WORD_COST = 4.0
_COMMON_WORDS = 6000  # beyond this rank, a short entry is more likely an abbreviation


class Splitter:
    """`vocabulary` ranks words and `##` endings by frequency, as an embedder's does."""

    def __init__(self, vocabulary: Mapping[str, int]) -> None:
        self._ranks = vocabulary
        self._separate = lru_cache(maxsize=16384)(self._separate_run)

    def words(self, name: str) -> tuple[str, ...]:
        runs = [piece.lower() for piece in _PIECE.findall(name)]
        parts = [part for run in runs for part in self._separate(run)]
        words = tuple(word for part in parts for word in _SHORT_FORMS.get(part, part).split())
        return words or (name,)

    def is_word(self, word: str) -> bool:
        """As opposed to an abbreviation, which the vocabulary also holds many of."""
        rank = self._ranks.get(word)
        if rank is None:
            return len(word) > 6
        return word in _SHORT_WORDS or len(word) > 4 or (len(word) > 2 and rank < _COMMON_WORDS)

    def knows(self, word: str) -> bool:
        return word in self._ranks or word.removesuffix("s") in self._ranks

    def is_common(self, word: str) -> bool:
        return self._ranks.get(word, _COMMON_WORDS) < _COMMON_WORDS

    def _separate_run(self, run: str) -> tuple[str, ...]:
        if run in self._ranks or run in _SHORT_FORMS or len(run) > _LONGEST_RUN or not run.isalpha():
            return (run,)
        # The likeliest reading of each prefix, by Zipf's law.
        best: dict[int, tuple[float, tuple[str, ...]]] = {0: (0.0, ())}
        for end in range(2, len(run) + 1):
            readings = [
                (cost + extra, (*words, run[start:end]))
                for start, (cost, words) in best.items()
                if (extra := self._cost(run[start:end])) is not None
            ]
            if readings:
                best[end] = min(readings)
        if len(run) in best:
            return best[len(run)][1]
        for ending in _COMMON_ENDINGS:
            if run.endswith(ending):
                return (*self._separate(run.removesuffix(ending)), ending)
        return (run,)

    def _cost(self, word: str) -> float | None:
        if self._stands_alone(word):
            return _WORD_COST + math.log(self._ranks.get(word, _COMMON_WORDS) + 1)
        inflections = [
            _WORD_COST + 6 + math.log(self._ranks[word[:cut]] + 1)
            for cut in range(max(4, len(word) - 5), len(word))
            if word[:cut] in self._ranks and f"##{word[cut:]}" in self._ranks
            if not self._stands_alone(word[cut:])
        ]
        return min(inflections, default=None)

    def _stands_alone(self, word: str) -> bool:
        if len(word) < 3:
            return word in _SHORT_WORDS
        rank = self._ranks.get(word)
        return word in _SHORT_FORMS or (rank is not None and (len(word) > 3 or rank < _COMMON_WORDS))
