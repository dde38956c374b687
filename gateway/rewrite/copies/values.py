"""What a sample of an allowed column's values shows."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date
from fractions import Fraction
from functools import cached_property

from gateway.rewrite.copies.vocabulary import PLACEHOLDERS

GRAINS = ("minute", "hour", "day", "week", "month", "quarter", "year")

_HUGE = 1e100  # also leaves out NaN and infinity
_DIGEST = re.compile(r"(?:\\x)?(?=.*[a-f])[0-9a-f]{32,}|[A-Za-z0-9+/]{22,}={1,2}", re.IGNORECASE)
_SHORT_DIGEST = re.compile(r"(?:\w+[_-])?(?=.*[a-f])(?=.*\d)[0-9a-f]{8,}")
_MASK = re.compile(r"\*\*|[•█]|xxx|XXX|###|^\W?(?i:redacted|masked|hidden|removed)\W?$")
_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+")
_STANDS_OUT = 2
_ENDS_OF_TIME = ("0001-01-01", "1899-12-3", "1900-01-01", "1970-01-01 00:00", "2099-12-31", "2999-", "9999-")
_STARTS = {
    "minute": ":00.000000",
    "hour": ":00:00.000000",
    "day": " 00:00:00.000000",
    "month": "-01 00:00:00.000000",
    "year": "-01-01 00:00:00.000000",
}


class Sample:
    """Without a probe it is not `known`, and shows nothing."""

    def __init__(self, values: Sequence[str | None] = ()) -> None:
        self.known = bool(values)
        self.values = values
        self.present = [value for value in values if value is not None]
        self.distinct = frozenset(self.present)
        self.has_nulls = len(self.present) < len(values)
        self.has_repeats = len(self.distinct) < len(self.present)

    @property
    def is_categorical(self) -> bool:
        return bool(self.present) and 2 * len(self.distinct) <= len(self.present)

    @cached_property
    def looks_hashed(self) -> bool:
        return self.all_match(_DIGEST)

    @cached_property
    def looks_like_tokens(self) -> bool:
        return self.all_match(_SHORT_DIGEST)

    @cached_property
    def looks_masked(self) -> bool:
        return 2 * sum(bool(_MASK.search(value)) for value in self.distinct) > len(self.distinct)

    @cached_property
    def looks_like_words(self) -> bool:
        """As labels do, and codes do not."""
        labels = sum(
            value[:1].isupper() and value[1:4].islower() and len(value) > 3 for value in self.distinct
        )
        return 2 * labels > len(self.distinct)

    @cached_property
    def has_placeholder(self) -> bool:
        return any(value.lower().strip("()<>[]_-? ") in PLACEHOLDERS for value in self.distinct)

    @cached_property
    def has_numeric_placeholder(self) -> bool:
        """Whether 0 or -1 stands out from the other numbers."""
        counts = Counter(map(float, self.present))
        filler = max(counts.pop(0, 0), counts.pop(-1, 0))
        return filler > _STANDS_OUT * max(counts.values(), default=1)

    @cached_property
    def has_time_placeholder(self) -> bool:
        return any(value.startswith(_ENDS_OF_TIME) for value in self.distinct)

    @cached_property
    def longest(self) -> int:
        return max(map(len, self.distinct), default=0)

    @cached_property
    def step(self) -> Fraction | None:
        """Of the last decimal place that the numbers show."""
        places = [len(value.partition(".")[2]) for value in self.distinct if "e" not in value]
        return Fraction(1, 10 ** max(places)) if places else None

    @cached_property
    def numbers(self) -> list[float]:
        return [number for number in map(float, dict.fromkeys(self.present)) if abs(number) < _HUGE]

    @cached_property
    def grains(self) -> tuple[str, ...]:
        """The periods at whose start every time lies, finest first."""
        times = [value for value in self.distinct if _TIME.fullmatch(value)]
        return tuple(grain for grain in GRAINS if times and all(_starts(time, grain) for time in times))

    def all_match(self, pattern: re.Pattern[str]) -> bool:
        return bool(self.distinct) and all(map(pattern.fullmatch, self.distinct))


def _starts(time: str, grain: str) -> bool:
    if grain == "week":
        return _starts(time, "day") and date.fromisoformat(time[:10]).weekday() == 0
    if grain == "quarter":
        return _starts(time, "month") and int(time[5:7]) % 3 == 1
    return time.endswith(_STARTS[grain])
