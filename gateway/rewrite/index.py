"""The names, comments and links of one catalog snapshot, embedded and ready to search."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from gateway.catalog.objects import Kind, Relation
from gateway.catalog.snapshot import Catalog
from gateway.models.embedding import Embedder
from gateway.models.encoders import Vectors, unit
from gateway.rewrite.layout import Layout
from gateway.rewrite.names.lexicon import Lexicon, Rows
from gateway.rewrite.names.spelling import abbreviates

_HOLDS_ROWS = {Kind.TABLE, Kind.PARTITIONED_TABLE, Kind.VIEW, Kind.MATERIALIZED_VIEW, Kind.FOREIGN_TABLE}


class Index:
    """Holds denied tables too, and is shared by all roles. Building it blocks.

    The arrays hold lexicon rows: one for each of `tables`, or one for each of their columns in turn.
    """

    def __init__(self, catalog: Catalog, embedder: Embedder, previous: "Index | None" = None) -> None:
        self.embedder = embedder
        self.tables = sorted(
            filter(_is_user_table, catalog.relations.values()), key=lambda t: (t.schema, t.name)
        )
        self.positions = {table.oid: position for position, table in enumerate(self.tables)}
        columns = [column for table in self.tables for column in table.columns]
        texts = [
            *(text for table in self.tables for text in (table.schema, table.name, table.comment)),
            *(text for column in columns for text in (column.name, column.comment)),
        ]
        reusable = previous.lexicon if previous and previous.embedder is embedder else None
        self.lexicon: Lexicon = Lexicon(filter(None, texts), embedder, reusable)

        self.schema_names = self._rows(table.schema for table in self.tables)
        self.table_names = self._rows(table.name for table in self.tables)
        self.table_comments = self._rows(table.comment for table in self.tables)
        self.column_names = self._rows(column.name for column in columns)
        self.column_comments = self._rows(column.comment for column in columns)
        self.column_starts = np.cumsum([0, *(len(table.columns) for table in self.tables)])
        self.topics = np.zeros((len(self.tables), embedder.dimensions), np.float32)
        for position in range(len(self.tables)):
            self.topics[position] = self._topic(position)
        self.layout = Layout(self.tables, self.positions, self.lexicon)
        self.schema_topics = unit(np.add.reduceat(self.topics, self.layout.schema_starts))
        self.similarity = lru_cache(maxsize=16384)(self._similarity)

    def words(self, name: str) -> tuple[str, ...]:
        """In lower case, with run-together words parted and the usual short forms written out."""
        return self.lexicon.splitter.words(name)

    def nearest_tables(
        self, text: str, among: Iterable[Relation], limit: int
    ) -> list[tuple[Relation, float]]:
        """By the cosine of `text` to a table's name, its comment, or all its names together."""
        tables = [table for table in among if table.oid in self.positions]
        [vector] = self.lexicon.vectors_of([self.lexicon.spoken(text)])
        cosines = self.closeness(vector)[[self.positions[table.oid] for table in tables]]
        return [(tables[at], float(cosines[at])) for at in np.argsort(-cosines, kind="stable")[:limit]]

    def closeness(self, vector: Vectors) -> Vectors:
        """For each table, the cosine that `nearest_tables` goes by."""
        cosines = self.lexicon.vectors @ vector
        named = np.maximum(cosines[self.table_names], cosines[self.table_comments])
        nearest: Vectors = np.maximum(named, self.topics @ vector)
        return nearest

    def columns_of(self, position: int) -> slice:
        return slice(self.column_starts[position], self.column_starts[position + 1])

    def _similarity(self, one: str, other: str) -> float:
        """From 0 to 1, by spelling, abbreviation and meaning. Only the same words reach 1."""
        left, right = self.lexicon.terms(one), self.lexicon.terms(other)
        if "".join(left) == "".join(right):
            return 1.0
        likeness = self.lexicon.term_likeness(left, right)
        by_terms = float(likeness.max(axis=0).mean() + likeness.max(axis=1).mean()) / 2
        vectors = self.lexicon.vectors_of([self.lexicon.spoken(one), self.lexicon.spoken(other)])
        score = max(by_terms, (by_terms + float(vectors[0] @ vectors[1])) / 2)
        short, long = sorted((left, right), key=len)
        if len(short) == 1 < len(long) and abbreviates(short[0], long):
            score = max(score, 0.7)
        return min(score, 0.97)

    def _rows(self, texts: Iterable[str | None]) -> Rows:
        return np.fromiter(map(self.lexicon.row, texts), np.intp)

    def _topic(self, position: int) -> Vectors:
        vectors, columns = self.lexicon.vectors, self.columns_of(position)
        own = vectors[[self.table_names[position], self.table_comments[position]]].sum(axis=0)
        parts = vectors[self.column_names[columns]] + vectors[self.column_comments[columns]]
        return unit(own + unit(parts.sum(axis=0)) + vectors[self.schema_names[position]] / 2)


def _is_user_table(relation: Relation) -> bool:
    is_system = relation.schema.startswith("pg_") or relation.schema == "information_schema"
    return relation.kind in _HOLDS_ROWS and bool(relation.columns) and not is_system
