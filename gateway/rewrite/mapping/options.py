"""The ways in which a table can supply an asked column."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gateway.catalog.objects import Column, Relation
from gateway.rewrite.index import Index
from gateway.rewrite.layout import Lookup
from gateway.rewrite.mapping.asked import AskedColumn, AskedTable, Need
from gateway.rewrite.mapping.column_clues import ColumnClues, meets, rarity
from gateway.rewrite.mapping.plan import AS_IF_SAME, Choice, Origin, scaled
from gateway.rewrite.mapping.weights import Clues, weigh
from gateway.rewrite.mapping.wording import Wording, specific_terms
from gateway.rewrite.names import contrasts, meanings

BY_NAME = 4  # columns of one table that are considered for their names
_BY_VALUE = 12  # and for the values that they may hold
_LOOKUPS = 12
_WELL_NAMED = 0.75  # of the worst term: a column that is computed or joined in needs a clear name


class Options:
    def __init__(
        self, asked: Sequence[AskedColumn], wording: Wording, index: Index, positions: Sequence[int]
    ) -> None:
        self._asked = asked
        self._wording = wording
        self._index = index
        self._lookups = {position: index.layout.lookups[position][:_LOOKUPS] for position in positions}
        joined = (index.positions[each.target.oid] for own in self._lookups.values() for each in own)
        self._places: dict[int, range] = {}
        columns: list[int] = []
        for position in dict.fromkeys([*positions, *joined]):
            own = index.columns_of(position)
            self._places[position] = range(len(columns), len(columns) + own.stop - own.start)
            columns += range(own.start, own.stop)
        self._columns = columns
        self._clues: dict[tuple[AskedColumn, str, AskedTable], ColumnClues] = {}
        self._found: dict[tuple[AskedColumn, AskedTable, int], list[Choice]] = {}

    def of(self, asked: AskedColumn, table: AskedTable, position: int) -> list[Choice]:
        if (asked, table, position) not in self._found:
            origins = self._origins(asked, table, position)
            choices = [Choice(table, origin, clues, weigh(clues)) for origin, clues in origins]
            self._found[asked, table, position] = choices
        return self._found[asked, table, position]

    def _origins(
        self, asked: AskedColumn, table: AskedTable, position: int
    ) -> Iterator[tuple[Origin, Clues]]:
        relation, terms = self._index.tables[position], self._wording[asked.name].terms
        clues = self._clues_for(asked, asked.name, table)
        for place in self._places[position]:
            if (column := self._column(place)).name == asked.name:  # a name that exists keeps its meaning
                if meets(asked.needs, column.category):
                    rare = {"identical_and_rare": rarity(column.name, self._index)}
                    yield Origin(relation, (column,)), clues.at(place) | rare
                return

        summary = self._wording.summaries.get(asked)
        is_summary = self._is_summary(asked, table)
        for place in self._likeliest(asked, clues, position):
            if found := self._converted(terms, position, place, clues):
                found[1]["drops_side"] *= not meanings.drops_side(self._wording[table.name].terms, ())
                their_terms = self._terms(self._column(place))
                drops = summary is not None and meanings.AGGREGATES.keys().isdisjoint(their_terms)
                found[1]["drops_aggregate"] = drops and (is_summary or "total" not in terms)
                yield found
        if summary:
            subject = self._clues_for(asked, summary.subject, table)
            for place in self._likeliest(asked, subject, position)[:2]:
                found = self._converted(self._wording[summary.subject].terms, position, place, subject)
                if found and (summary.function in ("min", "max") or self._column(place).category == "N"):
                    extra = {"aggregated": 1.0, "aggregated_unannounced": not is_summary}
                    if (
                        is_summary
                        and self._terms(self._column(place)) == self._wording[summary.subject].terms
                    ):
                        extra["identical_and_rare"] = rarity(self._column(place).name, self._index)
                    yield replace(found[0], aggregate=summary.function), found[1] | extra
        yield from self._computed(asked, table, position)
        if not asked.is_linked or specific_terms(terms):
            for lookup in self._lookups[position]:
                yield from self._joined(asked, table, relation, lookup)

    def _likeliest(self, asked: AskedColumn, clues: ColumnClues, position: int) -> list[int]:
        layout = self._index.layout
        places = [
            place for place in self._places[position] if meets(asked.needs, self._column(place).category)
        ]
        places.sort(key=lambda place: -clues.scores[place])
        keys = [
            place
            for place in places[BY_NAME:]
            if layout.is_key[self._columns[place]] or layout.is_reference[self._columns[place]]
        ]
        if asked.comparisons:
            return places[:_BY_VALUE]
        return places[:BY_NAME] + (keys[:BY_NAME] if asked.is_linked else [])

    def _converted(
        self, terms: tuple[str, ...], position: int, place: int, clues: ColumnClues
    ) -> tuple[Origin, Clues] | None:
        column, found = self._column(place), clues.at(place)
        theirs = self._terms(column)
        factor = meanings.conversion(theirs, terms)
        if factor is None or (factor != 1 and column.category != "N"):
            return None
        if factor != 1 and meanings.without_unit(theirs) == meanings.without_unit(terms):
            found |= AS_IF_SAME
        found["drops_side"] = len(terms) > 1 and meanings.drops_side(terms, theirs)
        found["only_a_ratio"] = meanings.RATIOS.isdisjoint(terms) and (
            not meanings.RATIOS.isdisjoint(theirs) and not set(terms).isdisjoint(theirs)
        )
        found["contradicts"] = meanings.contradict(terms, theirs)
        found["same_side"] = contrasts.agree(set(terms) - set(theirs), set(theirs) - set(terms))
        return Origin(self._index.tables[position], (column,), template=scaled(factor)), found

    def _computed(
        self, asked: AskedColumn, table: AskedTable, position: int
    ) -> Iterator[tuple[Origin, Clues]]:
        relation, terms = self._index.tables[position], set(self._wording[asked.name].terms)
        named = self._wording[table.name].terms
        context = {*(named if len(named) == 1 else ()), *self._index.lexicon.terms(relation.name)}
        clues = AS_IF_SAME | {"computed": 1.0}
        own = terms - context
        if own <= {"full", "name"} and "name" in terms:
            halves = [
                [column for column in relation.columns if self._terms(column) in {(w, "name") for w in words}]
                for words in (("first", "given"), ("last", "family"))
            ]
            if all(len(half) == 1 and half[0].category == "S" for half in halves):
                yield Origin(relation, (halves[0][0], halves[1][0]), template="{} || ' ' || {}"), clues
        elif (
            own
            and own <= meanings.COUNTS | {"row", "total", *named}
            and not terms.isdisjoint(meanings.COUNTS)
        ):
            is_announced = self._is_summary(asked, table) or bool(self._wording.summaries)
            extra = {"aggregated_unannounced": not is_announced}
            yield Origin(relation, (), template="*", aggregate="count"), clues | extra
        elif own == {"duration"} and Need.NUMBER not in asked.needs:
            times = [column for column in relation.columns if column.category == "D"]
            start, end = ([c for c in times if word in self._terms(c)] for word in ("start", "end"))
            if len(start) == len(end) == 1:
                yield Origin(relation, (end[0], start[0]), template="{} - {}"), clues
        elif "year" in own and Need.TIME not in asked.needs:
            dates = [column for column in relation.columns if column.category == "D"]
            for column in dates:
                if own - {"year"} <= set(self._terms(column)):
                    template = "CAST(EXTRACT(year FROM {}) AS integer)"
                    yield Origin(relation, (column,), template=template), clues

    def _joined(
        self, asked: AskedColumn, table: AskedTable, relation: Relation, lookup: Lookup
    ) -> Iterator[tuple[Origin, Clues]]:
        position = self._index.positions[lookup.target.oid]
        terms = self._wording[asked.name].terms
        target_terms = self._index.lexicon.terms(lookup.target.name)
        # `book_name` in `books` is no publisher's name.
        if not specific_terms(set(terms) - set(self._wording[table.name].terms).difference(target_terms)):
            return
        clues = self._clues_for(asked, asked.name, table)
        place = max(self._places[position], key=clues.scores.__getitem__)
        column = self._column(place)
        found = [each for each in self._computed(asked, table, position) if len(each[0].columns) == 2]
        if column.name not in lookup.target_columns and meets(asked.needs, column.category):
            found += filter(None, [self._converted(terms, position, place, clues)])
        # With two ways to the same table, `buyer_city` says which is meant.
        role = {term for name in lookup.columns for term in self._index.lexicon.terms(name)}
        if lookup.target is relation and (role - meanings.GENERIC).isdisjoint(terms):
            return
        for origin, own in found:
            if set(terms) <= role | set(self._terms(column)) and own["last_term"] > _WELL_NAMED:
                own = own | AS_IF_SAME
            if own["worst_term"] >= _WELL_NAMED and not meanings.contradict(terms, role):
                yield replace(origin, lookup=lookup), own | {"joined": 1.0}

    def _is_summary(self, asked: AskedColumn, table: AskedTable) -> bool:
        """Whether the table's name says that it sums up, or names what the column measures."""
        named = set(self._wording[table.name].terms)
        subject = self._wording.readings(asked)[-1].terms
        return not named.isdisjoint(meanings.SUMMARIES) or set(subject) < named

    def _clues_for(self, asked: AskedColumn, text: str, table: AskedTable) -> ColumnClues:
        if (asked, text, table) not in self._clues:
            phrases = self._wording[text], self._wording[table.name]
            others = {each.name for each in self._asked if table in each.tables} - {asked.name}
            is_taken = np.array([self._index.layout.columns[at].name in others for at in self._columns])
            columns = np.array(self._columns)
            self._clues[asked, text, table] = ColumnClues(asked, *phrases, columns, is_taken, self._index)
        return self._clues[asked, text, table]

    def _column(self, place: int) -> Column:
        return self._index.layout.columns[self._columns[place]]

    def _terms(self, column: Column) -> tuple[str, ...]:
        return self._index.lexicon.terms_of[self._index.lexicon.row(column.name)]
