"""How a catalog's tables hang together, and what sort each column is, as arrays."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gateway.catalog.objects import Column, Relation
from gateway.rewrite.names import meanings
from gateway.rewrite.names.lexicon import Lexicon


class Lookup(NamedTuple):
    """A join that finds at most one row of another table for each row."""

    columns: tuple[str, ...]
    target: Relation
    target_columns: tuple[str, ...]


class Layout:
    """Tables go by their position in the index. Column arrays have the columns of each table in turn."""

    def __init__(self, tables: Sequence[Relation], positions: Mapping[int, int], lexicon: Lexicon) -> None:
        _, self.schema_starts, self.schemas = np.unique(
            [table.schema for table in tables], return_index=True, return_inverse=True
        )
        self.is_empty = np.array([table.row_estimate == 0 and not table.children for table in tables], bool)
        self.lookups: list[list[Lookup]] = [[] for _ in tables]
        self.neighbours: list[list[int]] = [[] for _ in tables]
        for position, table in enumerate(tables):
            for key in table.foreign_keys:
                other = positions.get(key.target)
                if other is None:
                    continue
                self.neighbours[position].append(other)
                self.neighbours[other].append(position)
                self.lookups[position].append(Lookup(key.columns, tables[other], key.target_columns))
                if is_unique(table, key.columns):
                    self.lookups[other].append(Lookup(key.target_columns, table, key.columns))
        pairs = [(at, positions[each.target.oid]) for at, own in enumerate(self.lookups) for each in own]
        self.lookup_from, self.lookup_to = np.array(pairs, np.intp).reshape(-1, 2).T

        self._families: dict[tuple[str, frozenset[str]], list[Relation]] = defaultdict(list)
        for table in tables:
            self._families[_family(table)].append(table)

        self.columns = [column for table in tables for column in table.columns]
        self.owners = np.repeat(np.arange(len(tables)), [len(table.columns) for table in tables])
        self.categories = np.array([column.category for column in self.columns], "U1")
        sorts = [_sort(table, column, lexicon) for table in tables for column in table.columns]
        self.is_key, self.is_reference, self.is_identifier, self.is_label, self.is_time, self.is_cryptic = (
            np.array(sorts, bool).reshape(-1, 6).T
        )
        self.name_counts = Counter(column.name for column in self.columns)

    def look_alikes(self, table: Relation) -> list[Relation]:
        """The tables of its schema that have the same columns, itself among them."""
        return self._families[_family(table)]


def is_unique(table: Relation, columns: Sequence[str]) -> bool:
    return any(set(key.columns) <= set(columns) for key in table.keys)


def _family(table: Relation) -> tuple[str, frozenset[str]]:
    return table.schema, frozenset(column.name for column in table.columns)


def _sort(table: Relation, column: Column, lexicon: Lexicon) -> tuple[bool, ...]:
    terms = lexicon.terms_of[lexicon.row(column.name)]
    is_key = is_unique(table, [column.name])
    is_reference = any(column.name in key.columns for key in table.foreign_keys)
    return (
        is_key,
        is_reference,
        terms[-1] in meanings.IDENTIFIERS or ((is_key or is_reference) and column.category != "S"),
        terms[-1] in meanings.LABELS,
        column.category == "D" or not meanings.TIMES.isdisjoint(terms),
        not all(map(lexicon.splitter.is_word, terms)),
    )
