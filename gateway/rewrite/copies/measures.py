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
from gateway.rewrite.copies.counts import count_reading, is_plural, is_row_count
from gateway.rewrite.copies.datatypes import family, is_integer, is_widened
from gateway.rewrite.copies.likeness import SAME_NAME
from gateway.rewrite.copies.origins import Input
from gateway.rewrite.copies.reader import Reader
from gateway.rewrite.copies.times import grain_named
from gateway.rewrite.copies.vocabulary import INTENSIVE, LESSER_TIMES, UPKEEP
from gateway.rewrite.copies.wording import Terms, kinds, subjects
from gateway.rewrite.names.units import UNIT_WORDS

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
_CALLED_A_SUM = 2.5
_LISTED = 2.0
_LABELS = {"id", "code", "number"}
_SOME_COLUMN = 1.5  # a rollup has no columns of its own, so each comes from somewhere


def aggregate_named(terms: Terms) -> str | None:
    return next((name for name, words in _AGGREGATES.items() if any(term in words for term in terms)), None)


def rollup_readings(reader: Reader, column: Column) -> list[Reading]:
    return [
        replace(reading, weight=reading.weight + _SOME_COLUMN)
        for source in reader.source.inputs_for(column)
        for reading in _readings(reader, source, column)
        if reading and not (reading.aggregate and source.origin.child and reading.likeness < SAME_NAME)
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
    if aggregate in ("min", "max", "avg"):
        is_called_label = bool(kinds(reader.wording.terms(column.name)) & _LABELS)
        if kind == "number" and (is_called_label or not reader.source.is_label(source)):
            yield _measured(reader, source, column, aggregate, ignoring)
    elif aggregate != "other":
        yield count_reading(reader, source, column, aggregate, ignoring)
        if aggregate != "distinct" and kind == "number" and not reader.source.is_label(source):
            yield _summed(reader, source, column, aggregate, ignoring)
        if not aggregate and _may_group(reader, source, column):
            yield _dimension(reader, source, column)


def _summed(
    reader: Reader, source: Input, column: Column, aggregate: str | None, ignoring: Terms
) -> Reading | None:
    terms = reader.wording.terms(source.column.name)
    # `guest_count` is the sum of `guests`, but `score_count` counts the scores that are there.
    is_tally = "count" in kinds(terms) or "quantity" in terms or source.column.name.lower().endswith("s")
    if (aggregate == "count" and (not is_tally or "with" in ignoring)) or is_row_count(reader, column):
        return None
    reading = _measured(reader, source, column, "sum", ignoring)
    if reading is None:
        return None
    if _is_per_item(reader, source.column) and not _is_per_item(reader, column):
        reading = replace(reading, flaw="it may be multiplied by a quantity")
    if aggregate is None:
        return _if_summed(reader, reading, column)
    return replace(reading, weight=reading.weight + _CALLED_A_SUM * (aggregate == "sum"))


def _is_per_item(reader: Reader, column: Column) -> bool:
    words = reader.wording.words(column.name)
    return "per" in words or "unit" in words[:-1]


def _may_group(reader: Reader, source: Input, column: Column) -> bool:
    """Whether a number can be a dimension. `shops` counts what `shop_id` names, and a total is wider."""
    if not reader.source.is_label(source):
        return not _follows_count(reader, column) and not is_widened(source.column, column)
    if column.name == source.column.name or kinds(reader.wording.terms(column.name)) & _LABELS:
        return True
    return not (
        is_plural(reader, column) or _follows_count(reader, column) or is_widened(source.column, column)
    )


def _dimension(reader: Reader, source: Input, column: Column) -> Reading | None:
    reading = None if source.unique else reader.read(source, column, grouped=True)
    if reading and _is_listed(reader, source, column):
        reading = replace(reading, weight=reading.weight + _LISTED)
    if reading and family(source.column) == "time" and not source.origin.child and not source.nullable:
        # The period of a rollup is seldom named after the column that it comes from.
        terms = reader.wording.spelled_out(reader.wording.terms(source.column.name))
        share = 0 if UPKEEP.intersection(terms) else 0.5 if LESSER_TIMES.intersection(terms) else 1
        is_only = reader.source.times == [source]
        return replace(reading, weight=reading.weight + _MAIN_TIME * (is_only or share))
    return reading


def _is_listed(reader: Reader, source: Input, column: Column) -> bool:
    """Whether the table's comment says that it is grouped by the input. Numbers may be grouped in bands."""
    wording = reader.wording
    own = subjects(wording.terms(source.column.name))
    if not own or source.origin.child or family(column) == "number":
        return False
    listed = (subjects(wording.terms(each)) for each in comments.groupings(reader.table.comment))
    return any(wording.are_same(terms, own) for terms in listed)


def _aggregate(reader: Reader, source: Input, column: Column) -> tuple[str | None, Terms]:
    """What the column's name adds to the input's, or else its comment, and the words that say so."""
    added = list(reader.wording.terms(column.name))
    own = reader.wording.terms(source.column.name)
    for term in own:
        if term in added:
            added.remove(term)
    if added[-1:] == ["minimum"] and aggregate_named(tuple(added[:-1])):
        added.pop()  # minutes
    if added[-1:] == ["number"] and reader.wording.terms(column.name)[1:][-1:] == ("number",):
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
    # `repair_hours` may be a part too, by a value of a column that the rollup leaves out.
    name = [term for term in wording.terms(column.name) if term not in ignoring]
    leading = wording.without(name[:1], reader.row_terms) if name[:1] == list(added[:1]) else ()
    measured = [term for term in subjects(own) if term not in UNIT_WORDS]
    is_qualified = leading and measured and not wording.without(measured, name)
    return replace(reading, cap=DOUBTFUL) if is_qualified and not column.comment else reading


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
