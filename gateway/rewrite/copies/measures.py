"""Reads a column of a rollup as a dimension or as an aggregate."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

from gateway.catalog.objects import Column
from gateway.rewrite.copies import comments
from gateway.rewrite.copies.alignment import Reading
from gateway.rewrite.copies.conversions import DOUBTFUL
from gateway.rewrite.copies.datatypes import family, is_integer, is_widened
from gateway.rewrite.copies.origins import Input
from gateway.rewrite.copies.reader import Reader
from gateway.rewrite.copies.times import grain_named
from gateway.rewrite.copies.vocabulary import DERIVING, INTENSIVE, LESSER_TIMES, UPKEEP
from gateway.rewrite.copies.wording import Terms, kinds, subjects
from gateway.rewrite.names.contrasts import ONE_SIDED

# In order of precedence: `total_unique_visitors` is a distinct count.
_AGGREGATES = {
    name: tuple(words.split())
    for name, words in {
        "other": "median percentile p stddev std variance rate ratio share cumulative running rolling mode",
        "distinct": "distinct unique uniq unq dist different",
        "avg": "average mean",
        "max": "maximum highest peak largest longest latest last heaviest slowest biggest greatest hi",
        "min": "minimum lowest smallest shortest earliest first lightest fastest least lo",
        "count": "count ct n number with",
        "sum": "sum total tot ttl summed",
    }.items()
}
_GROWS_LIKE_A_SUM = 0.7
_GROWS_AT_ALL = 0.2
_MAIN_TIME = 3.0
_SOME_COLUMN = 1.5  # a rollup has no columns of its own, so each comes from somewhere


def aggregate_named(terms: Terms) -> str | None:
    return next((name for name, words in _AGGREGATES.items() if any(term in words for term in terms)), None)


def rollup_readings(reader: Reader, column: Column) -> list[Reading]:
    return [
        replace(reading, weight=reading.weight + _SOME_COLUMN)
        for source in reader.source.inputs_for(column)
        for reading in _readings(reader, source, column)
        if reading and not (reading.aggregate and source.origin.child and reading.likeness < 0.85)
    ]


def _readings(reader: Reader, source: Input, column: Column) -> Iterator[Reading | None]:
    aggregate, ignoring = _aggregate(reader, source, column)
    kind = family(source.column)
    if family(column) != "number":
        is_period = grain_named(reader.wording.terms(column.name))
        if aggregate in ("min", "max") and ignoring and not is_period:
            yield reader.read(source, column, aggregate, ignoring)
        elif aggregate not in ("min", "max") or is_period:
            yield _dimension(reader, source, column)
        return
    terms = reader.wording.terms(source.column.name)
    is_quantity = kind == "number" and not reader.source.is_label(source)
    if aggregate == "distinct":
        yield (
            None
            if source.unique
            else _counted(reader, source, column, f"count(DISTINCT {source.sql})", ignoring)
        )
    elif aggregate in ("min", "max", "avg"):
        yield _measured(reader, source, column, aggregate, ignoring) if kind == "number" else None
    elif aggregate != "other":
        # `guest_count` is the sum of `guests`, but `score_count` counts the scores that are there.
        is_tally = "count" in kinds(terms) or "quantity" in terms or source.column.name.lower().endswith("s")
        if is_quantity and (aggregate != "count" or (is_tally and "with" not in ignoring)):
            summed = _measured(reader, source, column, "sum", ignoring)
            yield summed if aggregate or not summed else _if_summed(reader, summed, column)
        if is_integer(column) and kind == "boolean":
            yield _counted(reader, source, column, f"count(*) FILTER (WHERE {source.sql})", ignoring)
        elif is_integer(column) and source.nullable and _counts_present(reader, source, column, aggregate):
            yield _counted(reader, source, column, f"count({source.sql})", ignoring)
        if not aggregate and not (is_quantity and _follows_count(reader, column)):
            yield _dimension(reader, source, column)


def _dimension(reader: Reader, source: Input, column: Column) -> Reading | None:
    reading = None if source.unique else reader.read(source, column, grouped=True)
    if reading and family(source.column) == "time" and not source.origin.child and not source.nullable:
        # The period of a rollup is seldom named after the column that it comes from.
        terms = reader.wording.spelled_out(reader.wording.terms(source.column.name))
        share = 0 if UPKEEP.intersection(terms) else 0.5 if LESSER_TIMES.intersection(terms) else 1
        is_only = reader.source.times == [source]
        return replace(reading, weight=reading.weight + _MAIN_TIME * (is_only or share))
    return reading


def _aggregate(reader: Reader, source: Input, column: Column) -> tuple[str | None, Terms]:
    """What the column's name adds to the input's, or else its comment, and the words that say so."""
    added = list(reader.wording.terms(column.name))
    own = reader.wording.terms(source.column.name)
    for term in own:
        if term in added:
            added.remove(term)
    if added[-1:] == ["minimum"] and aggregate_named(tuple(added[:-1])):
        added.pop()  # minutes
    if added[-1:] == ["number"] and len(reader.wording.terms(column.name)) > 1:
        added.pop()  # `gate_number` counts nothing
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
    is_named = any(term in conditions and term not in reader.source.context(source) for term in added)
    # "Excluding tips" only describes a fare, if tips are a quantity of their own.
    comment = re.sub(
        r"(?i)\b(?:excluding|without) (\w+)",
        lambda match: "" if _names_quantity(reader, match[1]) else match[0],
        column.comment or "",
    )
    if is_named or any(comments.says(each, comment) for each in (comments.RESTRICTED, comments.RELATIVE)):
        return replace(reading, flaw="it covers only some rows")
    return reading


def _names_quantity(reader: Reader, word: str) -> bool:
    numbers = (each.column for each in reader.source.inputs if family(each.column) == "number")
    return reader.wording.count_sharing(numbers, reader.wording.terms(word)) > 0


def _if_summed(reader: Reader, reading: Reading, column: Column) -> Reading | None:
    """A name without `sum` or `total` could also be that of a dimension, an average, a maximum or a count."""
    assert reading.input
    source = reading.input.column
    if reading.flaw and is_integer(column) and not is_integer(source):
        return None
    if column.type_name == source.type_name and not _follows_count(reader, column):
        return None
    growth = _growth(reader, column)
    if growth is None:
        is_averaged = not is_integer(column) and INTENSIVE.intersection(reader.wording.terms(source.name))
        is_likely = column.type_name != source.type_name and not is_averaged
        return reading if is_likely else replace(reading, cap=DOUBTFUL)
    if growth < (_GROWS_LIKE_A_SUM if not is_widened(source, column) else _GROWS_AT_ALL):
        return replace(reading, flaw="it does not grow with the row count, as a sum would")
    return reading


def _growth(reader: Reader, column: Column) -> float | None:
    """How the value grows with the size of its group: 1 in proportion, 0 not at all."""
    if reader.counter is None:
        return None
    pairs = zip(reader.samples[reader.counter.name].values, reader.samples[column.name].values, strict=True)
    known = [(float(count), abs(float(value))) for count, value in pairs if count and value]
    middle = fmean(count for count, _ in known) if known else 0
    halves = [pair for pair in known if pair[0] <= middle], [pair for pair in known if pair[0] > middle]
    if min(map(len, halves)) < 10:
        return None
    (few, small), (many, large) = ([fmean(each) for each in zip(*half, strict=True)] for half in halves)
    if not (few > 0 and small > 0 and large > 0 and many > 1.3 * few):
        return None
    return math.log(large / small) / math.log(many / few)


def _follows_count(reader: Reader, column: Column) -> bool:
    return reader.counter is not None and column.number > reader.counter.number


def _counts_present(reader: Reader, source: Input, column: Column, aggregate: str | None) -> bool:
    """Whether the column may count the rows in which the input is not NULL."""
    wording = reader.wording
    terms = wording.terms(column.name)
    names_rows = any(wording.among(term, reader.row_terms) for term in terms)
    # `customer_count` more often counts different customers.
    is_measured = family(source.column) in ("number", "time") and not reader.source.is_label(source)
    return aggregate != "sum" and (names_rows or (aggregate == "count" and is_measured))


def _counted(reader: Reader, source: Input, column: Column, sql: str, ignoring: Terms) -> Reading | None:
    wording = reader.wording
    rows = reader.row_terms
    ignoring += tuple(
        term for term in wording.terms(column.name) if "DISTINCT" not in sql and wording.among(term, rows)
    )
    likeness = reader.likeness(source, column, (*ignoring, "known", "non", "null"), counting=True)
    if likeness is None or not reader.source.column_terms.isdisjoint(likeness.added):
        return None
    is_restricted = comments.says(comments.RESTRICTED, column.comment)
    is_conditional = (is_restricted and not comments.says(comments.ABSENCE, column.comment)) or any(
        term in DERIVING or term in ONE_SIDED for term in likeness.added if likeness.score < 0.7
    )
    flaw = "it counts only some rows" if is_conditional else None
    # No type or value confirms a count, so its name has to.
    return Reading(sql, source, reader.weigh(source, column, likeness) - 1.5, likeness.score, "count", flaw)
