"""Lists the ways in which a column of one allowed table could follow from a source's columns."""

from collections.abc import Mapping
from dataclasses import replace

from gateway.catalog.objects import Column, Relation
from gateway.rewrite.copies import comments
from gateway.rewrite.copies.alignment import Reading
from gateway.rewrite.copies.conversions import (
    DOUBTFUL,
    UNLIKELY,
    Conversion,
    Ends,
    convert_flag,
    convert_text,
)
from gateway.rewrite.copies.datatypes import family
from gateway.rewrite.copies.likeness import Label, Likeness, compare
from gateway.rewrite.copies.origins import Input, are_equal, is_unique, row_count
from gateway.rewrite.copies.quantities import Units, convert_number
from gateway.rewrite.copies.source import Source
from gateway.rewrite.copies.subjects import table_terms
from gateway.rewrite.copies.times import convert_time, grain_named
from gateway.rewrite.copies.values import Sample
from gateway.rewrite.copies.vocabulary import BOOKKEEPING, DERIVING, PERIODS
from gateway.rewrite.copies.wording import Terms, kinds, subjects
from gateway.rewrite.names.contrasts import ONE_SIDED
from gateway.rewrite.names.units import Unit, is_unit_word, unit_in

# Log odds. Names that have nothing in common stay unlikely even in the right place and with the right type.
_PRIOR = -3.0
_PER_LIKENESS = 7.0
_SAME_TYPE = 0.5
_JOINED = -1.2
_OF_ANOTHER_TABLE = -2.5
_NO_NULLS = -1.2
_TELLING = 0.35
_ALIAS = 0.8
_ONLY_TIME = 0.8  # of both tables
_ONLY_A_UNIT = 0.4  # `total_seconds` is whatever the source has in a unit of time
_OF_PERIODS = (*PERIODS, "start", "starting", "begin", "beginning", "first", "calendar")


class Reader:
    """`counter` is the column of a rollup that holds count(*)."""

    def __init__(
        self, source: Source, table: Relation, samples: Mapping[str, Sample], counter: Column | None = None
    ) -> None:
        self.counter = counter
        self.source = source
        self.table = table
        self.samples = samples
        self.wording = source.shelf.wording
        counted = subjects(self.wording.terms(counter.name)) if counter else ()
        self.row_terms = (*source.context(source.inputs[0]), *counted)  # what its rows are called
        self._context = (*subjects(table_terms(table, self.wording)), *counted)
        self._grain = grain_named(self.wording.terms(table.name))
        self._times = [c for c in table.columns if family(c) == "time" and not self.is_bookkeeping(c)]

    def is_bookkeeping(self, column: Column) -> bool:
        """Whether it describes the ETL job rather than the data."""
        terms = set(self.wording.terms(column.name)) - self.source.column_terms - set(self._context)
        return not BOOKKEEPING.isdisjoint(terms)

    def row_readings(self, column: Column) -> list[Reading]:
        """If each row of the table is one of the source."""
        readings = []
        for source in self.source.inputs_for(column):
            if reading := self.read(source, column):
                readings.append(replace(reading, weight=reading.weight + self._by_keys(source, column)))
        return readings

    def read(
        self,
        source: Input,
        column: Column,
        aggregate: str | None = None,
        ignoring: Terms = (),
        grouped: bool = False,
    ) -> Reading | None:
        """The column as that input's value or aggregate, `ignoring` some terms of its name."""
        kind, copy_kind = family(source.column), family(column)
        if kind != copy_kind and (kind not in ("time", "boolean") or aggregate):
            return None
        ends = self._ends(source, column)
        units = self._units(source.column, column, ignoring) if kind == "number" else (None, None)
        if kind == "time":
            conversion = convert_time(ends, self._grain, self.table.comment, grouped)
            if not PERIODS.keys().isdisjoint(ends.copy_terms):
                ignoring = (*ignoring, *(term for term in _OF_PERIODS if term not in ends.source_terms))
        elif kind == "number":
            conversion = convert_number(ends, units, aggregate)
        elif kind == "boolean":
            conversion = None if grouped and copy_kind == "number" else convert_flag(ends)
        else:
            conversion = convert_text(ends) if kind == "text" else Conversion(source.sql)
        if conversion and kind != "number" and aggregate:
            conversion = replace(conversion, sql=f"{aggregate}({conversion.sql})")
        likeness = conversion and self.likeness(source, column, ignoring, units)
        if not conversion or not likeness:
            return None
        if grouped and kind == "time" and likeness.score < _TELLING:
            likeness = replace(likeness, score=0.1)  # all names of times are a little alike
        if source.origin.child and likeness.score < _TELLING:
            return None
        weight = self.weigh(source, column, likeness) + conversion.weight
        weight += _SAME_TYPE * (source.column.type_name == column.type_name or bool(aggregate) or grouped)
        flaw = likeness.flaw or conversion.flaw or self._admitted(ends, likeness)
        weight += _NO_NULLS * (ends.lacks_expected_nulls and not (flaw or aggregate))
        if ends.sample.has_nulls and not source.nullable:
            weight, flaw = weight + UNLIKELY, "it holds NULLs, and the source none"
        elif ends.sample.has_repeats and source.unique and conversion.sql == source.sql:
            weight, flaw = weight + UNLIKELY, flaw or "it repeats values, and the source does not"
        # Personal columns are the ones that a copy masks or leaves out, so they need more evidence.
        is_unchecked = (
            likeness.score < _TELLING
            or not ends.sample.known
            or comments.says(comments.ALTERED, self.table.comment)
        )
        is_doubtful = (ends.is_personal and is_unchecked) or likeness.is_doubtful
        cap = min(conversion.cap, DOUBTFUL if is_doubtful else 1.0)
        return Reading(
            conversion.sql, source, weight, likeness.score, aggregate, flaw, cap, conversion.is_verified
        )

    def likeness(
        self,
        source: Input,
        column: Column,
        ignoring: Terms = (),
        units: Units = (None, None),
        counting: bool = False,
    ) -> Likeness | None:
        """`counting`: the column counts the input's values, so the two hold different kinds of value."""
        names = (source.column.name, column.name)
        if not counting and len(set(map(_letters, names))) < len(set(map(self.wording.terms, names))):
            return Likeness(1.0)  # they differ only in where the words part
        is_own = not source.origin.child and (source.unique or not source.reference)
        old, new = (self._unit(source.column),) * 2 if counting else units
        label = self._label(source.column.name, source.column.comment, self.source.context(source), old)
        copy = self._label(column.name, column.comment, self._context if is_own else (), new, ignoring)
        if old and old.dimension == "share":
            label = replace(label, context=(*label.context, "rate"))
        if counting:
            label, copy = (replace(each, terms=subjects(each.terms)) for each in (label, copy))
            if not self.wording.without(label.terms, label.context) or not copy.terms:
                return None
        elif family(source.column) == "time":
            label, copy = (replace(each, terms=(*subjects(each.terms), "date")) for each in (label, copy))
            if self.source.times == [source]:
                label = replace(label, context=(*label.context, "start", "created"))
        elif family(source.column) == "number" and not self.source.is_label(source):
            label = replace(label, is_quantity=True)
        elif family(source.column) == "boolean":
            # What a thing has is a noun, which another cannot negate.
            label = replace(label, is_flag=any(self.wording.words(name)[0] != "has" for name in names))
        best = compare(label, copy, self.wording)
        is_bare = not (subjects(label.terms) and subjects(copy.terms))
        if best and old and new and old.dimension != "money":
            if is_bare:
                best = replace(best, score=max(best.score, _ONLY_A_UNIT), is_doubtful=False)
            elif not counting and self._is_only_measure(source, old, copy):
                best = replace(best, score=max(best.score, _ONLY_A_UNIT))
        if best and best.score < _ALIAS and subjects(copy.terms):
            aliases = (subjects(self.wording.terms(alias)) for alias in self.source.aliases(source))
            if any(self.wording.are_same(alias, subjects(copy.terms)) for alias in aliases):
                return Likeness(_ALIAS, flaw=best.flaw)
            if self.wording.is_acronym(source.column.name, column.name):
                return Likeness(_ALIAS)
        return best

    def weigh(self, source: Input, column: Column, likeness: Likeness) -> float:
        weight = _PRIOR + _PER_LIKENESS * likeness.score
        if not source.origin.child:
            names_neighbour = not source.reference and self.source.neighbour_terms.intersection(
                likeness.added
            )
            return weight + _OF_ANOTHER_TABLE * bool(names_neighbour and likeness.score < 0.7)
        wording, context = self.wording, self.source.context(source)
        said = (*wording.terms(column.name), *wording.terms(comments.gist(column.comment)))
        is_named = any(wording.among(term, context) for term in said)
        is_shared = (
            likeness.score < 0.55
            or family(source.column) == "time"
            or not subjects(wording.terms(source.column.name))
            or sum(each.column.name == source.column.name for each in self.source.inputs) > 1
        )
        return weight + _JOINED * source.origin.depth + _OF_ANOTHER_TABLE * (is_shared and not is_named)

    def _is_only_measure(self, source: Input, unit: Unit, copy: Label) -> bool:
        """Whether nothing else in the source could give a value in such a unit, and no word limits it."""
        if source.origin.child or any(term in DERIVING or term in ONE_SIDED for term in copy.terms):
            return False
        if unit.dimension == "share" or (unit.dimension == "time" and len(self.source.times) > 1):
            return False  # any two numbers give a share, and any two times a duration
        own, kept = (
            sum(family(column) in ("text", "boolean") for column in table.columns)
            for table in (self.source.table, self.table)
        )
        if kept < own and not are_equal(self.source.rows, row_count(self.table, self.source.shelf.catalog)):
            return False  # a total may cover only the rows with some value of a column that is left out
        units = (self._unit(each.column) for each in self.source.inputs if family(each.column) == "number")
        return sum(other is not None and other.dimension == unit.dimension for other in units) == 1

    def _ends(self, source: Input, column: Column) -> Ends:
        terms = self.wording.terms
        sample, is_personal = self.samples[column.name], self.source.is_personal(source)
        return Ends(source, terms(source.column.name), column, terms(column.name), sample, is_personal)

    def _label(
        self, name: str, comment: str | None, context: Terms, unit: Unit | None, ignoring: Terms = ()
    ) -> Label:
        wording = self.wording
        terms = [term for term in wording.terms(name) if term not in ignoring]
        if "per" in wording.words(name)[1:]:
            terms.insert(0, "per")
        if unit:
            terms = [term for term in terms if not is_unit_word(term, unit)]
            if not terms or (unit.dimension == "money" and not kinds(terms)):
                terms.append("amount")
        opening, whole = (wording.terms(text) if text else () for text in (comments.gist(comment), comment))
        return Label(tuple(terms), opening, whole, context)

    def _units(self, source: Column, copy: Column, ignoring: Terms) -> Units:
        old, new = self._unit(source), self._unit(copy, ignoring)
        if old and new and old.dimension == new.dimension:
            return old, new
        if {old and old.word, new and new.word} in ({"c", "f"}, {None, "k"}):
            return old, new
        return (old if old and old.certain else None), (new if new and new.certain else None)

    def _unit(self, column: Column, ignoring: Terms = ()) -> Unit | None:
        words = list(self.wording.words(column.name))
        for word in ignoring:
            if word in words:
                words.remove(word)
        named = unit_in(words)
        if (named and named.certain) or not column.comment:
            return named
        stated = unit_in(self.wording.words(comments.unit_phrase(column.comment)))
        return stated if stated and stated.certain else named

    def _admitted(self, ends: Ends, likeness: Likeness) -> str | None:
        if ends.comment_says(comments.ALTERED):
            return "its comment says that it is altered"
        if family(ends.copy) == "number" and ends.comment_says(comments.COMPUTED):
            is_result = not {"total", "net", "gross", "balance"}.isdisjoint(ends.source_terms)
            if not is_result or likeness.score < 0.85:
                return "its comment says that it is computed"
        return None

    def _is_surrogate(self, column: Column) -> bool:
        """As `x_key` is, beside an `x_id`."""
        *subject, last = self.wording.terms(column.name)
        others = (self.wording.terms(other.name) for other in self.table.columns if other is not column)
        return last == "key" and any(list(terms[:-1]) == subject and terms[-1] == "id" for terms in others)

    def _by_keys(self, source: Input, column: Column) -> float:
        sample = self.samples[column.name]
        is_key = is_unique(self.table, (column.name,))
        if self._is_surrogate(column):
            return UNLIKELY
        if source.unique:
            is_primary = any(
                key.primary and key.columns == (source.column.name,) for key in self.source.table.keys
            )
            return 1.5 if is_primary and (is_key or column is self.table.columns[0]) else 0.7 * sample.known
        if self.source.times == [source] and self._times == [column]:
            return _ONLY_TIME
        catalog = self.source.shelf.catalog
        link = next((key for key in self.table.foreign_keys if key.columns == (column.name,)), None)
        if link and source.reference and {link.target, source.reference.target} <= catalog.relations.keys():
            sizes = (row_count(catalog.relations[key.target], catalog) for key in (link, source.reference))
            if are_equal(*sizes):
                return 2.0
        parents = [key.target for key in source.origin.table.foreign_keys]
        is_only_link = source.reference and parents.count(source.reference.target) == 1
        is_id = is_only_link and not source.origin.child and "id" in kinds(self.wording.terms(column.name))
        return -1.5 * is_key + 0.7 * bool(is_id) + 0.3 * (source.nullable and sample.has_nulls)


def _letters(name: str) -> str:
    return name.replace("_", "").lower()
