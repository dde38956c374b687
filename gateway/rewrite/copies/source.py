"""A denied or costly table, and every name that it and its columns go by."""

import re
from collections import defaultdict
from functools import cached_property
from heapq import nsmallest

from gateway.catalog.objects import Column, Relation
from gateway.rewrite.copies.datatypes import family
from gateway.rewrite.copies.origins import Input, Origin, first_key, inputs_of, row_count
from gateway.rewrite.copies.shelf import Shelf
from gateway.rewrite.copies.subjects import NAMED, subject_likeness, table_terms
from gateway.rewrite.copies.vocabulary import BIRTH, COMMONPLACE, NAME_PARTS, PERSONAL
from gateway.rewrite.copies.wording import Terms, kinds, subjects

_NAME = r'(?:\w+|"[^"]+")'
# As pg_get_viewdef prints a renamed column: on a line of its own.
_RENAME = re.compile(rf"^\s*(?:SELECT\s+)?(?:{_NAME}\.)?({_NAME}) AS ({_NAME}),?$", re.MULTILINE)
_MAX_COMPARED = 60
_FEW_ROWS = 20
_MAX_VIEWS_READ = 100
_MAX_COPIES_OF_PARENT = 20


class Source:
    def __init__(self, table: Relation, means: str | None, shelf: Shelf) -> None:
        self.table = table
        self.means = means
        self.shelf = shelf
        self.rows = row_count(table, shelf.catalog)
        self.inputs = inputs_of(table, shelf.catalog)
        self.times = [each for each in self.inputs if not each.origin.child and family(each.column) == "time"]
        self._wording = shelf.wording
        self.key_names: set[str] = set()  # what the copies found so far renamed its key to
        self._contexts: dict[Origin, Terms] = {}
        self._personal: dict[Input, bool] = {}
        self._aliases: dict[Input, list[str]] = {}

    def context(self, source: Input) -> Terms:
        """What a copy may put before the column's name: its table's name, or the role of that table."""
        origin = source.origin
        if source.reference and not source.unique:
            return ()
        if origin not in self._contexts:
            names = (*origin.link.columns, *self._key_names(origin.table)) if origin.link else ()
            terms = [term for name in names for term in self._wording.terms(name)]
            self._contexts[origin] = subjects((*table_terms(origin.table, self._wording), *terms))
        return self._contexts[origin]

    def inputs_for(self, column: Column) -> list[Input]:
        """Those worth comparing with a column of a copy. Of a wide table, the few that are spelled alike."""
        if len(self.inputs) <= _MAX_COMPARED:
            return self.inputs
        starts = self._starts(column.name)
        distances = (
            (len(starts ^ theirs) - len(starts & theirs), abs(each.column.number - column.number), at)
            for at, (each, theirs) in enumerate(zip(self.inputs, self._input_starts, strict=True))
        )
        return [
            self.inputs[at]
            for *_, at in nsmallest(max(8, _MAX_COMPARED**2 // len(self.inputs) // 2), distances)
        ]

    def is_label(self, source: Input) -> bool:
        """Whether its numbers name things rather than measure them."""
        named = kinds(self._wording.terms(source.column.name)) & {"id", "code"}
        return bool(source.reference or source.unique or named)

    def is_personal(self, source: Input) -> bool:
        if source not in self._personal:
            wording, terms = self._wording, self._wording.terms(source.column.name)
            marks = PERSONAL | NAME_PARTS if "name" in terms else PERSONAL
            marks = BIRTH if family(source.column) == "time" else marks
            found = any(
                term in marks if wording.is_word(term) else wording.among(term, marks)
                for term in subjects(terms)
            )
            self._personal[source] = found and source.column.type_name != "boolean" and not source.reference
        return self._personal[source]

    def aliases(self, source: Input) -> list[str]:
        """What views call the column, and what the key that it refers to is called in copies."""
        if source not in self._aliases:
            is_specific = subjects(self._wording.terms(source.column.name))
            names = list(self._renames.get(source.column.name, ())) if is_specific else []
            link = source.reference
            if link and len(link.columns) == 1 and (parent := self.shelf.catalog.relations.get(link.target)):
                names += [f"{parent.name} id", *self._key_names(parent)]
            self._aliases[source] = names
        return self._aliases[source]

    @cached_property
    def key_aliases(self) -> set[str]:
        """What views call the foreign keys that lead here: `vessel_id`, say, for `boat_id`."""
        if not self._renames:
            return set()
        wording, head = self._wording, table_terms(self.table, self._wording)
        names = {
            key.columns[0]
            for table in self.shelf.catalog.relations.values()
            for key in table.foreign_keys
            if key.target == self.table.oid and len(key.columns) == 1
        }
        return {
            alias
            for name in names
            if wording.are_same(subjects(wording.terms(name)), head)  # not a role, such as `owner_id`
            for alias in self._renames.get(name, ())
            if wording.without(subjects(wording.terms(alias)), head)
        }

    @cached_property
    def neighbour_terms(self) -> frozenset[str]:
        """Of the tables that its foreign keys lead to."""
        terms = {term for each in self.inputs if each.origin.child for term in self.context(each)}
        return frozenset(terms - set(table_terms(self.table, self._wording)))

    @cached_property
    def column_terms(self) -> frozenset[str]:
        return frozenset(term for each in self.inputs for term in self._wording.terms(each.column.name))

    @cached_property
    def _input_starts(self) -> list[frozenset[str]]:
        return [self._starts(each.column.name) for each in self.inputs]

    def _starts(self, name: str) -> frozenset[str]:
        terms = self._wording.terms(name)
        return frozenset(term[:length] for term in terms for length in (1, 3, 99))

    @cached_property
    def _renames(self) -> dict[str, set[str]]:
        renames = defaultdict(set)
        views = [view for view in self.shelf.views if self.table.schema in (view.definition or "")]
        for view in views[:_MAX_VIEWS_READ]:
            for old, new in _RENAME.findall(view.definition or ""):
                renames[old.strip('"')].add(new.strip('"'))
        return renames

    def _key_names(self, parent: Relation) -> list[str]:
        """Of the tables of the parent's size, if they agree or have its name or some of its columns."""
        if parent.oid not in self.shelf.key_names:
            wording = self._wording
            terms = {term for column in parent.columns for term in wording.terms(column.name)}
            rows = row_count(parent, self.shelf.catalog)
            peers = self.shelf.with_rows(rows)[:_MAX_COPIES_OF_PARENT]
            is_rare = len({first_key(peer).name for peer in peers}) == 1 and (rows or 0) >= _FEW_ROWS
            self.shelf.key_names[parent.oid] = [
                first_key(peer).name
                for peer in peers
                if is_rare
                or subject_likeness(parent, None, peer, wording) >= NAMED
                or wording.count_sharing(peer.columns, terms - COMMONPLACE) >= 2
            ]
        return self.shelf.key_names[parent.oid]
