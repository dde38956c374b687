"""Decides whether one allowed table is a copy, a rollup or a slice of a source."""

import math

from gateway.catalog.objects import Column, Kind, Relation
from gateway.rewrite.copies import comments
from gateway.rewrite.copies.alignment import Reading, assign, assign_in_order
from gateway.rewrite.copies.belief import belief
from gateway.rewrite.copies.conversions import DOUBTFUL
from gateway.rewrite.copies.copy import Copy
from gateway.rewrite.copies.datatypes import family, step
from gateway.rewrite.copies.measures import aggregate_named, rollup_readings
from gateway.rewrite.copies.origins import are_equal, first_key, is_unique, row_count
from gateway.rewrite.copies.probes import Probes, Totals
from gateway.rewrite.copies.reader import Reader
from gateway.rewrite.copies.slices import qualifiers, slice_conditions
from gateway.rewrite.copies.source import Source
from gateway.rewrite.copies.subjects import (
    NAMED,
    is_dated,
    is_modelled,
    is_published,
    objection,
    subject_likeness,
    table_terms,
)
from gateway.rewrite.copies.values import Sample
from gateway.rewrite.copies.wording import kinds, subjects

_UNCOUNTED = 0.75  # the most, where no row count shows that nothing is left out


class Examination:
    def __init__(self, source: Source, table: Relation, probes: Probes) -> None:
        self._source = source
        self._table = table
        self._probes = probes
        self._wording = source.shelf.wording
        denied = source.shelf.access.decide(table).denied_columns
        self._columns = [column for column in table.columns if column.name not in denied]
        self._subject = subject_likeness(source.table, source.means, table, self._wording)
        if first_key(table).name in source.key_names | source.key_aliases:
            self._subject = max(self._subject, NAMED)
        self._rows = row_count(table, source.shelf.catalog)

    async def result(self) -> Copy | str | None:
        """The copy; or why a table that looks like one is none; or None."""
        source = self._source
        if not self._is_worth_probing():
            return None
        if why := objection(source.table, self._table, self._wording):
            return why
        totals = None
        if not are_equal(source.rows, self._rows):
            totals = await self._probes.totals(self._table, list(filter(self._may_count, self._columns)))
            self._rows = totals.rows if totals else self._rows
        if self._rows == 0:
            return None
        if are_equal(source.rows, self._rows):
            if is_dated(source.table, self._table, self._wording) and (sliced := await self._slice()):
                return sliced
            return await self._whole(rows_agree=True)
        if counters := self._counters(totals):
            return await self._rollup(counters, rows_agree=True)
        if self._looks_grouped():
            return await self._uncounted_rollup(totals) if self._subject >= 0.3 else None
        if sliced := await self._slice():
            return sliced
        if source.rows is not None and self._rows is not None:
            return "it has another number of rows, so it is no full copy" if self._subject >= NAMED else None
        return await self._whole(rows_agree=False)

    def _is_worth_probing(self) -> bool:
        terms = self._source.column_terms.union(table_terms(self._source.table, self._wording))
        shared = self._wording.count_sharing(self._columns, terms)
        telling = sum(bool(subjects(self._wording.terms(column.name))) for column in self._columns)
        if self._rows is None and 2 * shared < telling:
            return False
        if self._subject >= NAMED:
            return True
        if are_equal(self._source.rows, self._rows):
            return shared > 0 or is_modelled(self._table, self._wording)
        return shared > 0 and (self._subject >= 0.3 or self._looks_grouped())

    async def _reader(self, counter: Column | None = None) -> Reader:
        values = await self._probes.sample(self._table, self._columns) or {}
        return Reader(
            self._source,
            self._table,
            {c.name: Sample(values.get(c.name, ())) for c in self._columns},
            counter,
        )

    async def _row_by_row(self, subject: float, rows_agree: bool) -> Copy:
        reader = await self._reader()
        options = {c.name: reader.row_readings(c) for c in self._columns if not reader.is_bookkeeping(c)}
        copy = Copy(self._source.table, self._table, assign_in_order(options), reader.samples)
        copy.confidence = belief(copy, reader, subject, rows_agree)
        return copy

    async def _whole(self, rows_agree: bool) -> Copy | str:
        if is_dated(self._source.table, self._table, self._wording):
            return "its name says that it is of one date"
        copy = await self._row_by_row(self._subject, rows_agree)
        copy.evidence.append(f"{self._table.full_name} looks like a copy of {self._source.table.full_name}")
        if rows_agree:
            copy.evidence.append("both have the same number of rows")
        else:
            is_plain = not qualifiers(self._source.table, self._table, self._wording)
            is_trusted = (
                is_plain and is_published(self._table, self._wording) and self._table.kind != Kind.VIEW
            )
            self._cap_uncounted(copy, is_trusted)
        return copy

    async def _slice(self) -> Copy | None:
        if not qualifiers(self._source.table, self._table, self._wording):
            return None
        copy = await self._row_by_row(subject=1.0, rows_agree=False)
        conditions = await slice_conditions(copy, self._wording, self._probes)
        if conditions is None:
            return None
        copy.conditions, copy.confidence = conditions, min(copy.confidence, _UNCOUNTED)
        copy.evidence.append(
            f"{self._table.full_name} holds the part of {self._source.table.full_name} that its name states"
        )
        return copy

    async def _rollup(self, counters: list[Column], rows_agree: bool) -> Copy:
        reader = await self._reader(counters[0] if counters else None)
        others = [c for c in self._columns if c not in counters and not reader.is_bookkeeping(c)]
        readings = assign({column.name: rollup_readings(reader, column) for column in others})
        for counter in counters:
            readings[counter.name] = Reading("count(*)", None, math.inf, aggregate="count", confidence=1.0)
        copy = Copy(self._source.table, self._table, readings, reader.samples, grouped=True)
        is_named = rows_agree and any(map(self._names_subject, counters))
        copy.confidence = belief(copy, reader, max(self._subject, NAMED * is_named), rows_agree)
        copy.evidence.append(f"{self._table.full_name} looks like a rollup of {self._source.table.full_name}")
        if rows_agree:
            copy.evidence.append("its counts add up to the number of rows there")
        dimensions = [name for name, reading in copy.sure().items() if not reading.aggregate]
        copy.has_hidden_dimensions = not (
            is_unique(self._table, dimensions) or await self._probes.is_unique(self._table, dimensions)
        )
        return copy

    async def _uncounted_rollup(self, totals: Totals | None) -> Copy | str | None:
        counters = [column for column in self._columns if self._is_named_counter(column)]
        if counters and totals and self._source.rows is not None:
            return "its counts do not add up to the number of rows" if self._subject >= NAMED else None
        copy = await self._rollup(counters[:1] if len(counters) == 1 else [], rows_agree=False)
        self._cap_uncounted(copy, is_trusted=False)
        return copy

    def _cap_uncounted(self, copy: Copy, is_trusted: bool) -> None:
        comment = self._table.comment
        is_whole = is_trusted or comments.says(comments.COMPLETE, comment)
        is_whole = is_whole and not is_dated(self._source.table, self._table, self._wording)
        is_whole = is_whole and not comments.may_leave_out(comment)
        copy.confidence = min(copy.confidence, _UNCOUNTED if is_whole else DOUBTFUL)
        copy.evidence.append("no row count shows that it is complete")

    def _may_count(self, column: Column) -> bool:
        is_label = kinds(self._wording.terms(column.name)) & {"id", "code"}
        return family(column) == "number" and step(column) in (1, None) and not is_label

    def _counters(self, totals: Totals | None) -> list[Column]:
        """The columns that add up to the source's row count, which only count(*) does."""
        if totals is None or self._source.rows is None:
            return []
        sums = {name: total for name, total in totals.sums.items() if are_equal(self._source.rows, total)}
        return [
            column for column in self._columns if sums.get(column.name, -1) == max(sums.values(), default=0)
        ]

    def _names_subject(self, counter: Column) -> bool:
        head = table_terms(self._source.table, self._wording)[-1]
        return self._wording.among(head, self._wording.terms(counter.name))

    def _is_named_counter(self, column: Column) -> bool:
        terms = self._wording.terms(column.name)
        rows = (*self._wording.terms(self._source.table.name), "row", "record", "rec")
        is_new = all(column.name != own.name for own in self._source.table.columns)
        return (
            is_new
            and self._may_count(column)
            and not self._wording.without(subjects(terms), rows)
            and (aggregate_named(terms) in ("count", "sum", None))
        )

    def _looks_grouped(self) -> bool:
        own = {self._wording.terms(each.column.name) for each in self._source.inputs}
        return any(
            self._is_named_counter(column)
            or (terms not in own and (aggregate_named(terms) or column.type_name == "bigint"))
            for column in self._columns[1:]
            if family(column) == "number" and "id" not in kinds(terms := self._wording.terms(column.name))
        )
