"""Expressions that cut time into periods. All of them are taken in their canonical form."""

import re
from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple

from gateway.rewrite.views.algebra.expressions import Cast, Constant, Expr, Function, Operator
from gateway.rewrite.views.algebra.inference import type_name, type_of
from gateway.rewrite.views.algebra.types import DATE, INTERVAL, MOMENTS, TIMESTAMP, Type
from gateway.rewrite.views.proofs.calendar import (
    ALL_GRAINS,
    NO_GRAINS,
    WITHIN,
    Grains,
    Span,
    boundaries_at,
    floor,
    read_moment,
    read_span,
    shifted,
)

# The patterns of to_char, each before any that it starts with, and the coarsest grain that decides each.
_PATTERNS = {
    **{"YYYY": "year", "YY": "year", "IYYY": "week", "IW": "week", "Q": "quarter"},
    **{"MONTH": "month", "MON": "month", "MM": "month", "MI": "minute", "HH24": "hour"},
    **dict.fromkeys(("DDD", "DD", "DAY", "DY", "ID", "WW", "W", "D"), "day"),
}
_PATTERN = re.compile(rf'"[^"\\]*"|FM|[-/:., _0]|({"|".join(_PATTERNS)})')
# With the length of the longest text that each reads in full.
_ISO_PATTERNS = {"YYYY-MM-DD": 10, "YYYY-MM-DD HH24:MI:SS": 19, "YYYY-MM-DD HH24:MI:SS.US": 26}
_LABELS = {"YYYY": "year", "YYYY-MM": "month", "YYYY-MM-DD": "day"}
_UTC_NAMES = {"UTC", "ETC/UTC", "GMT", "ETC/GMT"}


class Period(NamedTuple):
    """The start of the period in which a moment lies, as a date or a timestamp."""

    moment: Expr
    grain: str


def period_of(expression: Expr) -> Period | None:
    match expression:
        case Cast(moment, Type("date")) if type_name(moment) in MOMENTS:
            return _coarsened(moment, "day")
        case Function("date_trunc", (Constant(grain, True), moment)) if type_name(moment) in MOMENTS:
            return _coarsened(moment, grain) if grain in WITHIN else None
        case Cast(moment, Type("timestamp" | "timestamptz")):
            inner = period_of(moment)
            if inner and "day" in WITHIN[inner.grain]:
                return inner
            return Period(moment, "day") if type_name(moment) == "date" else None
    return None


def _coarsened(moment: Expr, grain: str) -> Period:
    inner = period_of(moment)
    if inner and inner.grain in WITHIN[grain]:
        return Period(inner.moment, grain)
    return inner if inner and grain in WITHIN[inner.grain] else Period(moment, grain)


def labelled_period(term: Expr, label: Expr) -> tuple[Expr, datetime] | None:
    """For `to_char(x, 'YYYY-MM') = '2024-03'`, the start of x's month and the start of that one."""
    match term, label:
        case Function("to_char", (moment, Constant(pattern, True))), Cast(Constant(text, True), Type("text")):
            if type_name(moment) in MOMENTS and pattern in _LABELS and len(text) == len(pattern):
                start = read_moment(text + "0000-01-01"[len(text) :])
                if start and 1 < start.year < 9999:
                    return Function("date_trunc", (Constant(_LABELS[pattern], quoted=True), moment)), start
    return None


def local_time_of(expression: Expr, zone: tzinfo | None) -> Expr | None:
    """The timestamptz that it shows in the session's own zone. An abbreviation would be a fixed offset."""
    match expression:
        case Function("timezone", (Constant(name, True), moment)) if type_name(moment) == "timestamptz":
            names = {name.upper(), str(zone).upper()}
            return moment if names <= _UTC_NAMES or (len(names) == 1 and "/" in name) else None
    return None


def is_utc(zone: tzinfo | None) -> bool:
    return str(zone).upper() in _UTC_NAMES


def pattern_grains(pattern: str) -> Grains:
    """The grains that decide what to_char makes of a moment."""
    pattern, grains, place = pattern.upper(), ALL_GRAINS, 0
    while part := _PATTERN.match(pattern, place):
        grains &= WITHIN[_PATTERNS[part[1]]] if part[1] else ALL_GRAINS
        place = part.end()
    return grains if place == len(pattern) else NO_GRAINS


def literal_moment(expression: Expr, zone: tzinfo | None) -> datetime | None:
    """What the session's clock shows at a constant moment."""
    try:
        moment = _moment(expression, zone)
    except (OverflowError, ValueError):
        return None
    if moment and (not 1 < moment.year < 9999 or (zone and _is_ambiguous(moment, zone))):
        return None
    return moment


def _is_ambiguous(moment: datetime, zone: tzinfo) -> bool:
    return zone.utcoffset(moment) != zone.utcoffset(moment.replace(fold=1))


def _moment(expression: Expr, zone: tzinfo | None) -> datetime | None:
    match expression:
        case Cast(Constant(text, True), result) if result.name in MOMENTS and not result.modifiers:
            return _written_moment(text, result, zone)
        case Function("to_timestamp" | "to_date" as name, (Constant(text, True), Constant(pattern, True))):
            fits = len(text) <= _ISO_PATTERNS.get(pattern.upper(), 0) and not re.search("[TZ+]|:.*-", text)
            return _written_moment(text, DATE if name == "to_date" else TIMESTAMP, zone) if fits else None
        case Operator("+" | "-" as sign, (start, length)) if span := literal_span(length):
            moment = _moment(start, zone)
            if span.seconds and type_name(start) == "timestamptz":
                return None
            return moment and shifted(moment, span, 1 if sign == "+" else -1)
        case Cast(inner, Type("timestamp" | "timestamptz", ())):
            return _moment(inner, zone)
    period = period_of(expression)
    moment = period and _moment(period.moment, zone)
    return floor(moment, period.grain) if period and moment else None


def _written_moment(text: str, result: Type, zone: tzinfo | None) -> datetime | None:
    moment = read_moment(text)
    if moment and moment.tzinfo and result.name == "timestamptz":
        moment = moment.astimezone(zone) if zone else None
    if moment is None:
        return None
    moment = moment.replace(tzinfo=None, fold=0)
    return floor(moment, "day") if result == DATE else moment


def literal_span(length: Expr) -> Span | None:
    match length:
        case Cast(Constant(text, True), result) if result == INTERVAL:
            return read_span(text)
        case Constant(text, False) if text.isdigit():
            return Span(days=int(text))
    return None


def boundaries(bound: Expr, zone: tzinfo | None) -> Grains:
    """The grains of which a moment is certain to start a period."""
    if moment := literal_moment(bound, zone):
        return boundaries_at(moment)
    if period := period_of(bound):
        return WITHIN[period.grain]
    if type_name(bound) == "date":
        return WITHIN["day"]
    match bound:
        case Operator("+" | "-", (start, length)) if span := literal_span(length):
            return boundaries(start, zone) & span.keeps()
    return NO_GRAINS


def last_moments(bound: Expr, subject: Expr, zone: tzinfo | None) -> Grains:
    """The grains of which `bound` is the last value that `subject` can take in a period."""
    moment, result = literal_moment(bound, zone), type_of(subject)
    if moment is None or result is None:
        return NO_GRAINS
    digits = min(int(result.modifiers[0]), 6) if result.modifiers else 6
    step = timedelta(days=1) if result == DATE else timedelta(microseconds=10 ** (6 - digits))
    return boundaries_at(moment - (moment - datetime.min) % step + step)
