"""Compares the query's names with the catalog's, many at a time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gateway.models.encoders import Vectors, unit
from gateway.rewrite.index import Index
from gateway.rewrite.mapping.asked import AskedColumn, AskedTable, Demand
from gateway.rewrite.names import meanings
from gateway.rewrite.names.lexicon import Lexicon, Phrase, Rows, term_weight


class Summary(NamedTuple):
    """A reading of a column's name as an aggregate: `avg_price` as avg of `price`."""

    function: str
    subject: str


class Wording:
    """All the names of one query, embedded in one batch."""

    def __init__(self, demand: Demand, index: Index) -> None:
        self._demand = demand
        self.summaries = {
            column: summary for column in demand.columns if (summary := _summary(index.words(column.name)))
        }
        texts = [
            *(table.name for table in demand.tables),
            *(column.name for column in demand.columns),
            *(summary.subject for summary in self.summaries.values()),
        ]
        texts = list(dict.fromkeys(texts))
        phrases = index.lexicon.phrases([index.lexicon.respelled(text) for text in texts])
        self._phrases = dict(zip(texts, phrases, strict=True))

    def __getitem__(self, text: str) -> Phrase:
        return self._phrases[text]

    def readings(self, column: AskedColumn) -> list[Phrase]:
        summary = self.summaries.get(column)
        return [self[column.name], *([self[summary.subject]] if summary else [])]

    def topic(self, table: AskedTable) -> Vectors:
        """Comparable with the index's topics."""
        own = self[table.name].vector
        parts = [self[column.name].vector for column in self._demand.columns if table in column.tables]
        return unit(own + unit(np.sum(parts, axis=0))) if parts else own


class Overlap(NamedTuple):
    """How well each term of a phrase is met in some names (`ours`), and each of theirs in the phrase."""

    ours: Vectors  # terms x names
    theirs: Vectors
    our_weights: Vectors
    their_weights: Vectors

    @property
    def recall(self) -> Vectors:
        return self.our_weights @ self.ours

    @property
    def precision(self) -> Vectors:
        total = np.maximum(self.their_weights.sum(axis=0), np.float32(1e-6))
        mean: Vectors = (self.theirs * self.their_weights).sum(axis=0) / total
        return mean


def overlap(lexicon: Lexicon, phrase: Phrase, rows: Rows | slice, most_terms: int | None = None) -> Overlap:
    terms = lexicon.term_rows[:most_terms, rows]
    likeness = phrase.likeness.take(terms, axis=1)
    weights = np.array([term_weight(term) for term in phrase.terms], np.float32)
    return Overlap(
        likeness.max(axis=1), likeness.max(axis=0), weights / weights.sum(), lexicon.term_weights.take(terms)
    )


def specific_terms(terms: Iterable[str]) -> int:
    return min(sum(term not in meanings.GENERIC for term in terms), 3)


def _summary(words: tuple[str, ...]) -> Summary | None:
    if len(words) > 1 and words[0] in meanings.AGGREGATES:
        return Summary(meanings.AGGREGATES[words[0]], " ".join(words[1:]))
    if len(words) > 1 and words[-1] in meanings.AGGREGATES:
        return Summary(meanings.AGGREGATES[words[-1]], " ".join(words[:-1]))
    return None
