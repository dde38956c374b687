"""What speaks for each column of the shortlisted tables as the one that a name means."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gateway.models.encoders import Vectors
from gateway.rewrite.index import Index
from gateway.rewrite.mapping.asked import AskedColumn, Need
from gateway.rewrite.mapping.weights import WEIGHTS, Clues
from gateway.rewrite.mapping.wording import overlap, specific_terms
from gateway.rewrite.names import meanings
from gateway.rewrite.names.lexicon import Phrase, Rows
from gateway.rewrite.names.spelling import abbreviates

Flags = NDArray[np.bool_]

_CATEGORIES = {Need.NUMBER: "NT", Need.TEXT: "S", Need.TIME: "DT", Need.BOOLEAN: "B"}
_IMPLIED = np.float32(0.9)  # how far a word of a table's name stands in for one of its column's name
_NO_RIVAL, _DECISIVE_EDGE = 0.25, 0.25
_TYPICAL_TABLES = 300  # keeps a name from seeming common just because the catalog is small


class ColumnClues:
    """For one reading of an asked column's name, and `columns`, which are positions in the layout."""

    def __init__(
        self, asked: AskedColumn, phrase: Phrase, table: Phrase, columns: Rows, is_taken: Flags, index: Index
    ) -> None:
        arrays = _by_name(phrase, table, columns, index) | _by_sort(asked, phrase, columns, index)
        arrays |= _by_standing(asked, arrays["likeness"], is_taken, columns, index)
        self._names = list(arrays)
        self._values = np.array(list(arrays.values()), np.float32)
        self.scores: list[float] = (np.array([WEIGHTS[name] for name in arrays]) @ self._values).tolist()

    def at(self, place: int) -> Clues:
        return dict(zip(self._names, self._values[:, place].tolist(), strict=True))


def meets(needs: set[Need], category: str) -> bool:
    return all(category in _CATEGORIES[need] for need in needs)


def rarity(terms: tuple[str, ...], index: Index) -> float:
    """From 0 to 1: how unlikely a table is to have a column of this name by chance."""
    tables = len(index.tables) + _TYPICAL_TABLES
    prior = 1 if specific_terms(terms) else _TYPICAL_TABLES / 10
    return math.log(tables / (index.layout.name_counts[terms] + prior)) / math.log(tables)


def _by_name(phrase: Phrase, table: Phrase, columns: Rows, index: Index) -> dict[str, NDArray[Any]]:
    lexicon = index.lexicon
    names, comments = index.column_names[columns], index.column_comments[columns]
    owners = index.table_names[index.layout.owners[columns]]
    plain, by_comment = overlap(lexicon, phrase, names), overlap(lexicon, phrase, comments)

    # In `customers.name` against `clients.client_name`, the tables' names supply the missing words.
    terms, owner_terms = lexicon.term_rows[:, names], lexicon.term_rows[:, owners]
    ours_implied = np.maximum(
        overlap(lexicon, phrase, owners).ours, np.array([[term in table.terms] for term in phrase.terms])
    )
    theirs_implied = np.maximum(
        table.likeness.max(axis=0).take(terms), (terms[:, None] == owner_terms[None]).any(axis=1)
    )
    if len(phrase.terms) == 1:
        ours_implied[:] = 0
    theirs_implied[:, terms[1] == 0] = 0
    implied = plain._replace(
        ours=np.maximum(np.maximum(plain.ours, by_comment.ours), _IMPLIED * ours_implied),
        theirs=np.maximum(plain.theirs, _IMPLIED * theirs_implied),
    )

    their_terms = [lexicon.terms_of[row] for row in names.tolist()]
    is_cryptic = not all(map(lexicon.splitter.is_word, phrase.terms))
    joined = "".join(phrase.terms)
    same = np.array(["".join(each) == joined or set(each) == set(phrase.terms) for each in their_terms])
    initials = np.array([_initials(phrase.terms, each, index) for each in their_terms])

    def unless_same(values: Vectors) -> NDArray[Any]:
        return np.where(same, 1, values)

    recall = unless_same(implied.recall)
    precision = unless_same(np.maximum(implied.precision, 0.8 * by_comment.recall))
    meaning = unless_same(np.maximum(phrase.cosines[names], phrase.cosines[comments]))
    by_terms = np.maximum(0.2 + 0.37 * (recall + precision), 0.85 * initials)
    last_terms = terms[np.maximum((terms > 0).sum(axis=0) - 1, 0), np.arange(len(columns))]
    return {
        "likeness": unless_same(np.where(is_cryptic | initials, by_terms, (by_terms + 2 * meaning) / 3)),
        "last_term": unless_same(phrase.likeness[-1].take(last_terms)),
        "vague": np.array([not specific_terms(each) for each in their_terms]) & ~same,
        "same": same,
        "same_and_rare": same * rarity(phrase.terms, index),
        "meaning": meaning,
        "recall": recall,
        "precision": precision,
        "close": np.maximum(np.minimum(recall, precision) - 0.5, 0) * 2,
        "best_term": unless_same(np.maximum(plain.ours, by_comment.ours).max(axis=0)),
        "worst_term": unless_same(implied.ours.min(axis=0)),
        "specific": recall * precision * specific_terms(phrase.terms),
        "initials": initials & ~same,
    }


def _by_standing(
    asked: AskedColumn, likeness: Vectors, is_taken: Flags, columns: Rows, index: Index
) -> dict[str, NDArray[Any]]:
    """Among one table's columns a small edge in likeness is telling, where between tables it is not."""
    layout = index.layout
    is_first = np.diff(layout.owners[columns], prepend=-1) != 0
    starts, tables = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    is_open = ~is_taken
    for need in asked.needs:
        is_open &= np.isin(layout.categories[columns], list(_CATEGORIES[need]))
    rivals = np.where(is_open, likeness, _NO_RIVAL)
    best = np.maximum.reduceat(rivals, starts)[tables]
    second = np.maximum.reduceat(np.where(rivals < best, rivals, _NO_RIVAL), starts)[tables]
    behind = np.clip(best - likeness, 0, _DECISIVE_EDGE)
    # A join or a literal puts the column to a test of its own.
    is_tested = asked.is_linked or any(each.operator in ("=", "LIKE", "ILIKE") for each in asked.comparisons)
    return {
        "behind_tested" if is_tested else "behind": behind,
        "ahead": np.clip(likeness - second, 0, _DECISIVE_EDGE) * (behind == 0),
        "one_of_many": np.log(np.bincount(tables))[tables],
        "early": 1 / (1 + np.arange(len(columns)) - starts[tables]),
    }


def _initials(ours: tuple[str, ...], theirs: tuple[str, ...], index: Index) -> bool:
    short, long = (ours, theirs) if len(ours) < len(theirs) else (theirs, ours)
    if len(short) != 1 or len(long) == 1 or short[0][0] != long[0][0]:
        return False
    letters = short[0]
    if len(letters) > 3 and index.lexicon.splitter.is_word(letters):
        return False
    return abbreviates(letters, long) or (len(long) > 2 and abbreviates(letters, long[:-1]))


def _by_sort(asked: AskedColumn, phrase: Phrase, columns: Rows, index: Index) -> dict[str, NDArray[Any]]:
    layout, terms = index.layout, phrase.terms
    identifier, label, time = layout.is_identifier[columns], layout.is_label[columns], layout.is_time[columns]
    is_text = layout.categories[columns] == "S"
    wants_identifier = terms[-1] in meanings.IDENTIFIERS - {"number"}
    wants_label = terms[-1] in meanings.LABELS
    wants_time = not meanings.TIMES.isdisjoint(terms)
    wants_count = not meanings.COUNTS.isdisjoint(terms) or "quantity" in terms or "amount" in terms
    is_ranged = any(each.operator in ("<", "<=", ">", ">=") for each in asked.comparisons)
    is_measured = asked.is_summed or is_ranged or not asked.functions.isdisjoint({"min", "max"})
    return {
        "both_identifiers": identifier & wants_identifier,
        "not_an_identifier": ~identifier & wants_identifier,
        "only_an_identifier": identifier & (not wants_identifier and not asked.is_linked),
        "key_in_join": layout.is_key[columns] & asked.is_linked,
        "both_labels": label & wants_label,
        "label_not_text": ~is_text & wants_label,
        "both_times": time & wants_time,
        "one_time": time != wants_time,
        "plain_text": is_text & ~time & (not is_measured),
        "count_is_text": is_text & wants_count,
        "measured_identifier": identifier & is_measured,
        "measured_text": is_text & ~time & is_measured,
    }
