"""Reads a column of a rollup as a dimension or as an aggregate."""

import statistics
from collections.abc import Iterator
from dataclasses import replace

from gateway.catalog.objects import Column
from gateway.rewrite.copies import comments
from gateway.rewrite.copies.alignment import Reading
from gateway.rewrite.copies.datatypes import family, is_integer, is_widened
from gateway.rewrite.copies.origins import Input
from gateway.rewrite.copies.reader import Reader
from gateway.rewrite.copies.vocabulary import DERIVING
from gateway.rewrite.copies.wording import Terms, is_one_sided, kinds, subjects

# In order of precedence: `total_unique_visitors` is a distinct count.
_AGGREGATES = {
    name: tuple(words.split())
    for name, words in {
        "other": "median percentile p stddev std variance rate ratio share cumulative running rolling mode",
        "distinct": "distinct unique uniq unq dist different",
        "avg": "average mean",
        "max": "maximum highest peak largest longest latest last slowest biggest greatest hi",
        "min": "minimum lowest smallest shortest earliest first fastest least lo",
        "count": "count ct n number",
        "sum": "sum total tot ttl summed",
    }.items()
}
_SOME_COLUMN = 1.0  # a rollup has no columns of its own, so each comes from somewhere


def aggregate_named(terms: Terms) -> str | None:
    return next((name for name, words in _AGGREGATES.items() if any(term in words for term in terms)), None)


def rollup_readings(reader: Reader, column: Column, row_counter: Column | None) -> list[Reading]:
    return [
        replace(reading, weight=reading.weight + _SOME_COLUMN)
        for source in reader.source.inputs
        for reading in _readings(reader, source, column, row_counter)
        if reading
    ]


def _readings(
    reader: Reader, source: Input, column: Column, row_counter: Column | None
) -> Iterator[Reading | None]:
    aggregate, ignoring = _aggregate(reader, source, column)
    kind = family(source.column)
    if family(column) != "number":
        if aggregate in ("min", "max"):
            yield reader.read(source, column, aggregate, ignoring)
        else:
            yield reader.read(source, column, grouped=True)
        return
    terms = reader.wording.terms(source.column.name)
    is_label = source.reference or source.unique or kinds(terms) & {"id", "code"}
    is_quantity = kind == "number" and not is_label
    if aggregate == "distinct":
        yield _counted(reader, source, column, f"count(DISTINCT {source.sql})", ignoring)
    elif aggregate in ("min", "max", "avg"):
        yield _measured(reader, source, column, aggregate, ignoring) if kind == "number" else None
    elif aggregate != "other":
        # `guest_count` is the sum of `guests`, but `score_count` counts the scores that are there.
        is_tally = "count" in kinds(terms) or "quantity" in terms or source.column.name.lower().endswith("s")
        if is_quantity and (aggregate != "count" or is_tally):
            summed = _measured(reader, source, column, "sum", ignoring)
            yield summed if aggregate or not summed else _if_summed(reader, summed, column, row_counter)
        if is_integer(column) and kind == "boolean":
            yield _counted(reader, source, column, f"count(*) FILTER (WHERE {source.sql})", ignoring)
        elif is_integer(column) and source.nullable and _counts_present(reader, source, column, aggregate):
            yield _counted(reader, source, column, f"count({source.sql})", ignoring)
        if not aggregate and not (is_quantity and _follows_count(column, row_counter)):
            yield reader.read(source, column, grouped=True)


def _aggregate(reader: Reader, source: Input, column: Column) -> tuple[str | None, Terms]:
    """What the column's name adds to the input's, or else its comment, and the words that say so."""
    added = list(reader.wording.terms(column.name))
    own = reader.wording.terms(source.column.name)
    for term in own:
        if term in added:
            added.remove(term)
    if added[-1:] == ["minimum"] and aggregate_named(tuple(added[:-1])):
        added.pop()  # minutes
    named = aggregate_named(tuple(added))
    opening = reader.wording.terms(comments.gist(column.comment))[:2] if column.comment else ()
    stated = aggregate_named(tuple(term for term in opening if term not in own))
    if comments.says(comments.NOT_ADDITIVE, column.comment) and {named, stated} <= {None, "count", "sum"}:
        stated = "other" if family(source.column) == "number" and not source.reference else "distinct"
    is_vague = named is None or (named in ("count", "sum") and stated not in (None, "count", "sum"))
    words = tuple(term for term in added if named and term in _AGGREGATES[named] and term not in own)
    if named == "distinct":
        words += _AGGREGATES["count"]
    return (stated if is_vague else named), words


def _measured(
    reader: Reader, source: Input, column: Column, aggregate: str, ignoring: Terms
) -> Reading | None:
    reading = reader.read(source, column, aggregate, ignoring)
    if reading is None or reading.flaw:
        return reading
    wording = reader.wording
    own = wording.terms(source.column.name)
    added = wording.without(
        [term for term in subjects(wording.terms(column.name)) if term not in ignoring], own
    )
    # `billable_hours` is a part of `hours`, if there is a flag `billable` or a status of that name.
    conditions = [
        term
        for each in reader.source.inputs
        for text in ((each.column.name,) if family(each.column) == "boolean" else each.origin.table.checks)
        for term in wording.terms(text)
    ]
    if comments.says(comments.RESTRICTED, column.comment) or any(
        term in conditions and term not in reader.source.context(source) for term in added
    ):
        return replace(reading, flaw="it covers only some rows")
    return reading


def _if_summed(
    reader: Reader, reading: Reading, column: Column, row_counter: Column | None
) -> Reading | None:
    """A name without `sum` or `total` could also be that of a dimension, an average or a maximum."""
    assert reading.input
    is_wider = is_widened(reading.input.column, column) or column.type_name != reading.input.column.type_name
    if not is_wider and not _follows_count(column, row_counter):
        return None
    if row_counter:
        pairs = zip(reader.samples[row_counter.name].values, reader.samples[column.name].values, strict=True)
        known = [(float(count), float(value)) for count, value in pairs if count and value]
        counts, values = [count for count, _ in known], [abs(value) for _, value in known]
        if len(known) >= 20 and max(counts) >= 3 * min(counts) and len(set(values)) > 1:
            is_growing = statistics.correlation(counts, values) > 0.15
            return reading if is_growing else replace(reading, flaw="it does not grow with the row count")
    return (
        reading if is_widened(reading.input.column, column) else replace(reading, weight=reading.weight - 4)
    )


def _follows_count(column: Column, row_counter: Column | None) -> bool:
    return row_counter is not None and column.number > row_counter.number


def _counts_present(reader: Reader, source: Input, column: Column, aggregate: str | None) -> bool:
    """Whether the column may count the rows in which the input is not NULL."""
    wording = reader.wording
    terms = wording.terms(column.name)
    names_rows = any(wording.among(term, reader.source.context(reader.source.inputs[0])) for term in terms)
    # `customer_count` more often counts different customers.
    return aggregate != "sum" and (names_rows or (aggregate == "count" and not source.reference))


def _counted(reader: Reader, source: Input, column: Column, sql: str, ignoring: Terms) -> Reading | None:
    wording = reader.wording
    rows = reader.source.context(reader.source.inputs[0])
    ignoring += tuple(
        term for term in wording.terms(column.name) if "DISTINCT" not in sql and wording.among(term, rows)
    )
    likeness = reader.likeness(source, column, ignoring, counting=True)
    if likeness is None:
        return None
    is_conditional = comments.says(comments.RESTRICTED, column.comment) or any(
        term in DERIVING or is_one_sided(term) for term in likeness.added if likeness.score < 0.7
    )
    flaw = "it counts only some rows" if is_conditional else None
    # No type or value confirms a count, so its name has to.
    return Reading(sql, source, reader.weigh(source, column, likeness) - 1.5, likeness.score, "count", flaw)
