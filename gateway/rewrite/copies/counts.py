"""Reads a column of a rollup as a count: of the rows with a flag or a value, or of different values."""

from dataclasses import replace

from gateway.catalog.objects import Column
from gateway.rewrite.copies import comments
from gateway.rewrite.copies.alignment import Reading
from gateway.rewrite.copies.conversions import DOUBTFUL
from gateway.rewrite.copies.datatypes import family, is_integer
from gateway.rewrite.copies.likeness import SAME_NAME
from gateway.rewrite.copies.origins import Input
from gateway.rewrite.copies.reader import Reader
from gateway.rewrite.copies.vocabulary import DERIVING, NEGATIONS, PRESENCE
from gateway.rewrite.copies.wording import Terms
from gateway.rewrite.names.contrasts import ONE_SIDED
from gateway.rewrite.names.spelling import singular

_UNCONFIRMED = -1.5  # no type or value confirms a count, so its name has to
_CONFIRMED = 5.0
_TELLING_ZEROS = 3
_SOME_ROWS = "it counts only some rows"
_TOTALS = ("sum", "total", "maximum", "minimum", "average")


def count_reading(
    reader: Reader, source: Input, column: Column, aggregate: str | None, ignoring: Terms
) -> Reading | None:
    """`aggregate` is what the column's name says that it is, in the words of `ignoring`."""
    kind = family(source.column)
    different = f"count(DISTINCT {source.sql})"
    if aggregate == "distinct":
        return None if source.unique else _named(reader, source, column, different, ignoring)
    if not is_integer(column):
        return None
    if kind == "boolean":
        return _named(reader, source, column, f"count(*) FILTER (WHERE {source.sql})", ignoring)
    if aggregate == "sum" or source.unique:
        return None
    is_thing = kind == "text" or reader.source.is_label(source)
    if source.nullable:
        # `shop_count` might count different shops, or the rows that have one.
        return (
            None
            if is_thing and not names_rows(reader, column)
            else _present(reader, source, column, ignoring)
        )
    if is_thing and (aggregate or is_plural(reader, column)) and _fits_groups(reader, column, least=1):
        reading = _named(reader, source, column, different, ignoring)
        return reading if reading and reading.likeness >= SAME_NAME else None
    return None


def is_plural(reader: Reader, column: Column) -> bool:
    last = reader.wording.words(column.name)[-1]
    return singular(last) != last


def names_rows(reader: Reader, column: Column) -> bool:
    return any(reader.wording.among(term, reader.row_terms) for term in reader.wording.terms(column.name))


def is_row_count(reader: Reader, column: Column) -> bool:
    """As `express_parcels` is in a rollup of parcels, and `parcel_weight` is not."""
    is_named = reader.wording.among(reader.wording.terms(column.name)[-1], reader.row_terms)
    return is_named and is_plural(reader, column) and _fits_groups(reader, column, least=0)


def _fits_groups(reader: Reader, column: Column, least: int) -> bool:
    """Whether no value exceeds the number of rows in its group."""
    if reader.counter is None or not is_integer(column):
        return False
    pairs = zip(reader.samples[column.name].values, reader.samples[reader.counter.name].values, strict=True)
    fits = [some is not None and least <= int(some) <= float(rows or 0) for some, rows in pairs]
    return bool(fits) and all(fits)


def _present(reader: Reader, source: Input, column: Column, ignoring: Terms) -> Reading | None:
    """As the count of the rows in which the input is not NULL."""
    sql = f"count({source.sql})"
    agrees = _agrees_with_total(reader, source, column)
    if agrees:
        return Reading(sql, source, _CONFIRMED, aggregate="count", is_verified=True)
    is_measured = family(source.column) in ("number", "time")
    said = PRESENCE.intersection(reader.wording.terms(column.name))
    if not (names_rows(reader, column) or (is_measured and (ignoring or said))):
        return None
    reading = _named(reader, source, column, sql, (*ignoring, *said))
    return replace(reading, flaw=_SOME_ROWS) if reading and agrees is False else reading


def _agrees_with_total(reader: Reader, source: Input, column: Column) -> bool | None:
    """Whether it is 0 just where a total of the input is NULL. None if the sample does not show it."""
    if family(source.column) != "number" or not _fits_groups(reader, column, least=0):
        return None
    zeros = [value == "0" for value in reader.samples[column.name].values]
    for other in reader.table.columns:
        sample = reader.samples.get(other.name)
        if sample and sample.has_nulls and family(other) == "number":
            likeness = reader.likeness(source, other, _TOTALS, counting=True)
            if likeness and likeness.score >= SAME_NAME:
                if zeros != [value is None for value in sample.values]:
                    return False
                return sum(zeros) >= _TELLING_ZEROS or None
    return None


def _named(reader: Reader, source: Input, column: Column, sql: str, ignoring: Terms) -> Reading | None:
    wording, is_distinct = reader.wording, "DISTINCT" in sql
    terms = wording.terms(column.name)
    ignoring += tuple(term for term in terms if not is_distinct and wording.among(term, reader.row_terms))
    own = wording.terms(source.column.name)
    is_negated = NEGATIONS.intersection(terms).difference(own) and "null" not in terms
    likeness = reader.likeness(source, column, (*ignoring, "known", "non", "null"), counting=True)
    if likeness is None or not reader.source.column_terms.isdisjoint(likeness.added):
        return None
    is_restricted = comments.says(comments.RESTRICTED, column.comment)
    is_absence = comments.says(comments.ABSENCE, column.comment)
    is_conditional = (is_restricted and not is_absence) or any(
        term in DERIVING or term in ONE_SIDED for term in likeness.added if likeness.score < 0.7
    )
    flaw = _SOME_ROWS if is_conditional or is_negated else likeness.flaw
    # `large_tip_count` says more than that there is a tip.
    is_qualified = likeness.added and any(wording.among(term, own) for term in terms if term not in ignoring)
    cap = DOUBTFUL if (is_qualified and not column.comment) or likeness.is_doubtful else 1.0
    weight = reader.weigh(source, column, likeness) + _UNCONFIRMED
    return Reading(sql, source, weight, likeness.score, "count", flaw, cap)
