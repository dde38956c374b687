"""How a source's dates and timestamps become a copy's: kept, cut to a period, or as text or a number."""

import re
from collections.abc import Collection
from dataclasses import replace

from gateway.rewrite.copies import comments
from gateway.rewrite.copies.conversions import DOUBTFUL, FILLED_IN, UNLIKELY, Conversion, Ends
from gateway.rewrite.copies.datatypes import base_type, family, is_integer, size
from gateway.rewrite.copies.values import GRAINS
from gateway.rewrite.copies.vocabulary import PERIODS

_ENOUGH_TO_SHOW_A_PERIOD = 3
_FORMATS = {
    "YYYY-MM-DD": re.compile(r"\d{4}-\d\d-\d\d"),
    "YYYY-MM": re.compile(r"\d{4}-(?:0\d|1[0-2])"),
}
_DAY_KEY = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")
_FIELDS = {"year": (1800, 2200), "quarter": (1, 4), "month": (1, 12), "hour": (0, 23)}
_OTHER_YEAR = re.compile(r"\b(?:fiscal|fy\b|financial|academic|school|tax\b)")
_OTHER_ZONE = re.compile(
    r"\b(?:local|time ?zone|eastern|pacific|central|(?:america|europe|asia|australia)/"
    r"|(?:[ep][sd]t|ces?t)\b|(?:in|follows?|by) (?!utc|gmt|the|real|start|end)\w+ (?:\w+ )?time\b)"
)
_OTHER_DAY = re.compile(
    r"\b(?:days? (?:starts?|ends?|runs?|begins?|rolls? over) (?:at|from) (?!midnight|00)|cut-?off)"
)
_OFTEN_FIRST_OF_MONTH = {"start", "begin", "from", "effective", "due", "pay", "bill", "billing", "renewal"}
_STARTS_PERIODS = {"period", "cycle", *PERIODS}


def convert_time(
    ends: Ends, table_grain: str | None, table_comment: str | None, grouped: bool
) -> Conversion | None:
    """`grouped`: the column is a dimension of a rollup, whose name may give the `table_grain`."""
    named = grain_named(set(ends.copy_terms) - set(ends.source_terms))
    if family(ends.copy) == "time":
        conversion: Conversion | None = _as_time(ends, named, table_grain, grouped)
    else:
        conversion = _as_part(ends, named)
    if conversion and not grouped and ends.lacks_nulls and ends.sample.has_time_placeholder:
        return replace(conversion, flaw=FILLED_IN)
    if conversion is None or conversion.sql == ends.source.sql:
        return conversion
    said = " ".join((*ends.copy_terms, ends.copy.comment or "", table_comment or ""))
    inherited = " ".join(ends.source_terms)
    if comments.says(_OTHER_DAY, said):
        return replace(conversion, flaw="its days do not start at midnight")
    if named in ("quarter", "year") and comments.says(_OTHER_YEAR, said, inherited):
        return replace(conversion, flaw="it follows another calendar")
    if "with time zone" in ends.source.column.type_name and comments.says(_OTHER_ZONE, said, inherited):
        return replace(conversion, flaw="it follows another time zone")
    return conversion


def grain_named(terms: Collection[str]) -> str | None:
    """The finest period that the terms name."""
    return next((grain for grain in GRAINS if any(PERIODS.get(term) == grain for term in terms)), None)


def _as_time(ends: Ends, named: str | None, table_grain: str | None, grouped: bool) -> Conversion:
    source, copy, sample = ends.source.column, ends.copy, ends.sample
    sql = ends.source.sql
    if ends.comment_says(comments.ROUNDED):
        comment = (copy.comment or "").lower()
        named = named or grain_named(re.findall(r"\w+", comment))
        if not named or "nearest" in comment:
            return Conversion(sql, flaw="it is rounded")
    if named and named != "day" and sample.distinct and named not in sample.grains:
        return Conversion(sql, flaw=f"its values do not start a {named}")
    if not named and grouped and (table_grain in sample.grains or not sample.known):
        named = None if _STARTS_PERIODS.intersection(ends.source_terms) else table_grain
    grains = [named, "day" if copy.type_name == "date" else None, _shown_grain(ends, grouped)]
    grain = max(filter(None, grains), key=GRAINS.index, default=None)

    if source.type_name == "date" and grain not in GRAINS[GRAINS.index("week") :]:
        if grain != "day" and sample.distinct:
            return Conversion(sql, UNLIKELY, flaw="it holds times, and the source dates")
        return Conversion(sql, cap=DOUBTFUL if "with time zone" in copy.type_name else 1.0)
    if grain is None:
        digits, copy_digits = (6 if size(column) is None else size(column) or 0 for column in (source, copy))
        is_same = base_type(copy) == base_type(source) and copy_digits >= digits
        return Conversion(sql, cap=1.0 if is_same else DOUBTFUL)
    cut = (
        f"CAST({sql} AS date)"
        if grain == "day" and copy.type_name == "date"
        else f"date_trunc('{grain}', {sql})"
    )
    return Conversion(cut, 0.0 if grouped else -0.5)


def _shown_grain(ends: Ends, grouped: bool) -> str | None:
    """The period that the values were evidently cut to, whatever the name says."""
    sample = ends.sample
    if len(sample.distinct) < _ENOUGH_TO_SHOW_A_PERIOD or _STARTS_PERIODS.intersection(ends.source_terms):
        return None
    if not grouped and not ends.is_personal and _OFTEN_FIRST_OF_MONTH.intersection(ends.source_terms):
        return "day" if "day" in sample.grains else None
    # Outside rollups, a source's own times often fall on the hour, and its dates on a Monday.
    suspect = GRAINS if grouped else ("day", "month", "year")
    return next((grain for grain in reversed(sample.grains) if grain in suspect), None)


def _as_part(ends: Ends, named: str | None) -> Conversion | None:
    sql, sample = ends.source.sql, ends.sample
    if family(ends.copy) == "text":
        for pattern, shape in _FORMATS.items():
            if sample.all_match(shape):
                return Conversion(f"to_char({sql}, '{pattern}')")
    elif is_integer(ends.copy) and sample.all_match(_DAY_KEY):
        return Conversion(f"CAST(to_char({sql}, 'YYYYMMDD') AS integer)")
    elif named in _FIELDS and family(ends.copy) == "number" and sample.distinct:
        least, greatest = _FIELDS[named]
        is_whole = is_integer(ends.copy) or not any(number % 1 for number in sample.numbers)
        has_it = named != "hour" or ends.source.column.type_name != "date"
        if is_whole and has_it and all(least <= number <= greatest for number in sample.numbers):
            return Conversion(f"EXTRACT({named} FROM {sql})", -0.5)
    return None
