"""Calendar arithmetic, and literals of time in the spellings that mean the same under every setting."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

Grains = frozenset[str]

_CLOCK = ("second", "minute", "hour", "day")
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400}

# The grains whose periods never straddle two periods of a given grain.
WITHIN: dict[str, Grains] = {
    **{grain: frozenset(_CLOCK[: place + 1]) for place, grain in enumerate(_CLOCK)},
    "week": frozenset([*_CLOCK, "week"]),
    **{grain: frozenset([*_CLOCK, *list(_MONTHS)[: place + 1]]) for place, grain in enumerate(_MONTHS)},
}
ALL_GRAINS: Grains = frozenset(WITHIN)
NO_GRAINS: Grains = frozenset()

_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?( ?(Z|[+-]\d\d(:?\d\d)?))?)?", re.ASCII)
_SPAN_PART = re.compile(r"\s*(-?\d{1,6})\s*(year|mon|week|day|hour|min|sec)(?:th|ute|ond)?s?\b", re.ASCII)
_SPAN_CLOCK = re.compile(r"\s*(\d{1,6}):(\d\d):(\d\d)", re.ASCII)


class Span(NamedTuple):
    months: int = 0
    days: int = 0
    seconds: int = 0

    def keeps(self) -> Grains:
        """The grains whose boundaries it moves to other boundaries."""
        if self.seconds:
            return frozenset(grain for grain in _CLOCK[:3] if self.seconds % SECONDS[grain] == 0)
        weeks = ["week"] if not self.months and self.days % 7 == 0 else []
        months = [grain for grain, size in _MONTHS.items() if not self.days and self.months % size == 0]
        return frozenset([*_CLOCK, *weeks, *months])


_UNITS = {
    "year": Span(months=12),
    "mon": Span(months=1),
    "week": Span(days=7),
    "day": Span(days=1),
    "hour": Span(seconds=3600),
    "min": Span(seconds=60),
    "sec": Span(seconds=1),
}


def read_moment(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(re.sub(" (?=[Z+-])", "", text)) if _ISO.fullmatch(text) else None
    except ValueError:
        return None


def read_span(text: str) -> Span | None:
    text, total, place = text.lower().strip(), Span(), 0
    if "-" in text and not _SPAN_PART.fullmatch(text):  # how far a sign reaches depends on IntervalStyle
        return None
    while part := _SPAN_PART.match(text, place):
        total = Span(*(old + int(part[1]) * size for old, size in zip(total, _UNITS[part[2]], strict=True)))
        place = part.end()
    if clock := _SPAN_CLOCK.fullmatch(text, place):
        return total._replace(
            seconds=total.seconds + int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3])
        )
    return total if text and place == len(text) else None


def floor(moment: datetime, grain: str) -> datetime:
    if grain in _MONTHS:
        return datetime(moment.year, moment.month - (moment.month - 1) % _MONTHS[grain], 1)
    # The calendar's first day is a Monday.
    return moment - (moment - datetime.min) % timedelta(seconds=SECONDS[grain])


def following(moment: datetime, grain: str) -> datetime:
    """The first boundary after it. Like all here, raises OverflowError or ValueError beyond the year 9999."""
    step = Span(months=_MONTHS[grain]) if grain in _MONTHS else Span(seconds=SECONDS[grain])
    return shifted(floor(moment, grain), step, 1)


def shifted(moment: datetime, span: Span, sign: int) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 + sign * span.months, 12)
    last_day = ((datetime(year, month + 1, 28) + timedelta(days=4)).replace(day=1) - timedelta(days=1)).day
    moved = moment.replace(year=year, month=month + 1, day=min(moment.day, last_day))
    return moved + sign * timedelta(days=span.days, seconds=span.seconds)


def boundaries_at(moment: datetime) -> Grains:
    return frozenset(grain for grain in WITHIN if floor(moment, grain) == moment)
