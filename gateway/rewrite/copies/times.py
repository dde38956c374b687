"""How a source's dates and timestamps become a copy's: kept, cut to a period, or as text or a number."""

import re
from collections.abc import Collection

from gateway.rewrite.copies import comments
from gateway.rewrite.copies.conversions import DOUBTFUL, Conversion, Ends
from gateway.rewrite.copies.datatypes import base_type, family, is_integer, size
from gateway.rewrite.copies.values import GRAINS
from gateway.rewrite.copies.vocabulary import PERIODS

_ENOUGH_TO_SHOW_A_PERIOD = 3
_FORMATS = {
    "YYYY-MM-DD": re.compile(r"\d{4}-\d\d-\d\d"),
    "YYYY-MM": re.compile(r"\d{4}-(?:0\d|1[0-2])"),
}
_FIELDS = {"year": (1800, 2200), "quarter": (1, 4), "month": (1, 12), "hour": (0, 23)}
_SHIFTED = re.compile(r"\b(?:fiscal|fy\b|financial|academic|school|local|business day|time ?zone)")
_STARTS_PERIODS = {"period", "start", "begin", "effective", "from", "due", "cycle", *PERIODS}


def convert_time(ends: Ends, table_grain: str | None = None, grouped: bool = False) -> Conversion | None:
    """`grouped`: the column is a dimension of a rollup, whose name may give the `table_grain`."""
    named = grain_named(set(ends.copy_terms) - set(ends.source_terms))
    conversion = (
        _as_time(ends, named, table_grain, grouped) if family(ends.copy) == "time" else _as_part(ends, named)
    )
    is_shifted = comments.says(
        _SHIFTED, " ".join((*ends.copy_terms, ends.copy.comment or "")), " ".join(ends.source_terms)
    )
    if conversion and is_shifted and conversion.sql != ends.source.sql:
        return Conversion(conversion.sql, flaw="it follows another calendar or time zone")
    return conversion


def grain_named(terms: Collection[str]) -> str | None:
    """The finest period that the terms name."""
    return next((grain for grain in GRAINS if any(PERIODS.get(term) == grain for term in terms)), None)


def _as_time(ends: Ends, named: str | None, table_grain: str | None, grouped: bool) -> Conversion:
    source, copy, sample = ends.source.column, ends.copy, ends.sample
    sql = ends.source.sql
    is_date = copy.type_name == "date"
    own_grain = "day" if source.type_name == "date" else None
    if ends.comment_says(comments.ROUNDED):
        named = named or grain_named(re.findall(r"\w+", (copy.comment or "").lower()))
        if not named or "nearest" in (copy.comment or "").lower():
            return Conversion(sql, flaw="it is rounded")
    if named and sample.known and named not in sample.grains and named != "day":
        return Conversion(sql, flaw=f"its values do not start a {named}")
    expected = named or (
        table_grain if grouped and (table_grain in sample.grains or not sample.known) else None
    )
    grain = expected or ("day" if is_date else None)

    # Values may well be finer in the source than they are here, whatever the name says.
    may_be_periods = not _STARTS_PERIODS.isdisjoint(ends.source_terms)
    if (
        len(sample.distinct) >= _ENOUGH_TO_SHOW_A_PERIOD
        and sample.grains
        and not (may_be_periods and not named)
    ):
        if grouped:
            grain = sample.grains[-1]
        elif shown := [each for each in sample.grains if each not in ("minute", "hour", "week")]:
            grain = max((shown[-1], grain or "minute"), key=GRAINS.index)
    if may_be_periods and not named and copy.type_name == source.type_name:
        grain = own_grain if grain != table_grain or set(ends.source_terms) & set(PERIODS) else grain

    if grain == own_grain:
        is_same = base_type(copy) == base_type(source) or (
            own_grain is not None and "with " not in copy.type_name
        )
        cut = size(copy) is not None and (size(copy) or 0) < (
            6 if size(source) is None else size(source) or 0
        )
        return Conversion(sql, cap=1.0 if is_same and not cut else DOUBTFUL)
    if grain == "day" and is_date:
        return Conversion(f"CAST({sql} AS date)", 0.0 if grouped else -0.5)
    if grain is None:
        return Conversion(sql, -1.0, "it holds times, and the source dates")
    return Conversion(f"date_trunc('{grain}', {sql})", 0.0 if grouped else -0.5)


def _as_part(ends: Ends, named: str | None) -> Conversion | None:
    sql, sample = ends.source.sql, ends.sample
    if family(ends.copy) == "text":
        for pattern, shape in _FORMATS.items():
            if sample.all_match(shape):
                return Conversion(f"to_char({sql}, '{pattern}')")
    elif named in _FIELDS and family(ends.copy) == "number" and sample.distinct:
        least, greatest = _FIELDS[named]
        is_whole = is_integer(ends.copy) or not any(number % 1 for number in sample.numbers)
        has_it = named != "hour" or ends.source.column.type_name != "date"
        if is_whole and has_it and all(least <= number <= greatest for number in sample.numbers):
            return Conversion(f"EXTRACT({named} FROM {sql})", -0.5)
    return None
