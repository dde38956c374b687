"""What speaks for each column of the shortlisted tables as the one that a name means."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gateway.models.encoders import Vectors
from gateway.rewrite.index import Index
from gateway.rewrite.mapping.asked import AskedColumn, Need
from gateway.rewrite.mapping.weights import WEIGHTS, Clues
from gateway.rewrite.mapping.wording import Overlap, overlap, specific_terms
from gateway.rewrite.names import meanings
from gateway.rewrite.names.lexicon import Phrase, Rows
from gateway.rewrite.names.spelling import abbreviates

Flags = NDArray[np.bool_]

_CATEGORIES = {Need.NUMBER: "NT", Need.TEXT: "S", Need.TIME: "DT", Need.BOOLEAN: "B"}
_DATES = {"date", "time", "timestamp", "datetime"}
_IMPLIED = np.float32(0.9)  # how far a word of a table's name stands in for one of its column's name
_NO_RIVAL, _DECISIVE_EDGE = 0.25, 0.25
COLUMN_CROWDING = 0.35
_FAINT, _OWN_LABEL, _OTHER_WORD = 0.5, 0.75, 0.3
_TERMS_ALONE = 0.2  # what a match of the single words loses if the whole names seem unlike
_SECOND_BEST = 0.1  # a column whose name fits this much worse than another's was only left over
_UNMET, _THEIRS_UNMET = 0.15, 0.1
_RECOGNISABLE = 0.35  # the least likeness of names that can carry a column by itself
_TYPICAL_TABLES = 300  # keeps a name from seeming common just because the catalog is small


class ColumnClues:
    """For one reading of an asked column's name, and `columns`, which are positions in the layout."""

    def __init__(
        self, asked: AskedColumn, phrase: Phrase, table: Phrase, columns: Rows, is_taken: Flags, index: Index
    ) -> None:
        arrays = _by_name(phrase, table, columns, index) | _by_sort(asked, phrase, columns, index)
        # `owner_email` is not `owner_id`, however alike the two look.
        arrays["only_its_key"] = arrays["only_an_identifier"] & (arrays["last_term"] < _OTHER_WORD)
        arrays["only_its_key"] &= len(phrase.terms) > 1
        arrays |= _by_standing(asked, arrays["likeness"], is_taken, columns, index)
        self._names = list(arrays)
        self._values = np.array(list(arrays.values()), np.float32)
        self.scores: list[float] = (np.array([WEIGHTS[name] for name in arrays]) @ self._values).tolist()

    def at(self, place: int) -> Clues:
        return dict(zip(self._names, self._values[:, place].tolist(), strict=True))


def is_unlike(clues: Clues) -> bool:
    """Whether the names are too far apart to be one column's, however few rivals there are."""
    if clues.get("same_words"):
        return False
    return (
        clues["likeness"] < _RECOGNISABLE
        or clues.get("behind", 0) > _SECOND_BEST
        # Each has a word with no counterpart, as `seats_sold` and `meals_sold` do.
        or (clues["worst_term"] < _UNMET and clues["their_worst_term"] < _THEIRS_UNMET)
        or any(map(clues.get, ("other_sort", "label_not_text", "identifier_wanted", "drops_side")))
    )


def meets(needs: set[Need], category: str) -> bool:
    return all(category in _CATEGORIES[need] for need in needs)


def rarity(name: str, index: Index) -> float:
    """From 0 to 1: how unlikely a table is to have a column of this name by chance."""
    tables = len(index.tables) + _TYPICAL_TABLES
    terms = index.lexicon.terms(name)
    is_everyday = len(terms) == 1 and index.lexicon.splitter.is_common(terms[0])
    prior = 30 if not specific_terms(terms) else 8 if is_everyday else 1
    return max(math.log(tables / (index.layout.name_counts[name] + prior)) / math.log(tables), 0)


def _by_name(phrase: Phrase, table: Phrase, columns: Rows, index: Index) -> dict[str, NDArray[Any]]:
    lexicon = index.lexicon
    names, comments = index.column_names[columns], index.column_comments[columns]
    terms, by_comment = lexicon.term_rows[:, names], overlap(lexicon, phrase, comments)
    in_context = _in_context(phrase, table, columns, index)
    in_context = in_context._replace(ours=np.maximum(in_context.ours, by_comment.ours))
    precision = np.maximum(in_context.precision, 0.8 * by_comment.recall)

    their_terms = [lexicon.terms_of[row] for row in names.tolist()]
    joined, own = "".join(phrase.terms), set(phrase.terms)
    same = np.array(["".join(each) == joined or set(each) == own for each in their_terms])
    initials = np.array([_initials(phrase.terms, each, index) for each in their_terms]) & ~same

    cosines = np.maximum(phrase.cosines[names], phrase.cosines[comments])
    by_meaning = cosines - COLUMN_CROWDING * lexicon.crowding[names]
    by_terms = np.maximum(0.2 + 0.37 * (in_context.recall + precision), 0.85 * initials)
    # The embedding of an abbreviation says little.
    is_cryptic = initials | (not all(map(lexicon.splitter.is_word, phrase.terms)))
    likeness = np.where(is_cryptic, by_terms, (by_terms + 2 * by_meaning) / 3)
    likeness = np.where(index.layout.is_cryptic[columns], np.maximum(likeness, by_terms), likeness)
    likeness = np.maximum(likeness, by_terms - _TERMS_ALONE)
    own_label = index.layout.is_label[columns] * _names_owner(phrase, table, columns, index)
    is_bare = np.array([len(each) == 1 for each in their_terms])
    likeness = np.maximum(likeness, _OWN_LABEL * own_label * is_bare)
    last_terms = terms[np.maximum((terms > 0).sum(axis=0) - 1, 0), np.arange(len(columns))]
    return {
        "likeness": np.where(same, 1, likeness),
        "last_term": np.where(same, 1, phrase.likeness[-1].take(last_terms)),
        "worst_term": np.where(same, 1, in_context.ours.min(axis=0)),
        "initials": initials,
        "their_worst_term": np.where(
            same | initials, 1, np.where(terms > 0, in_context.theirs, 1).min(axis=0)
        ),
        "column_meaning": np.where(same, 1, by_meaning),
        "same_words": same,
        "own_label": own_label,
        "names_the_row": index.layout.is_label[columns] & (phrase.vector @ table.vector > 0.8),
    }


def _names_owner(phrase: Phrase, table: Phrase, columns: Rows, index: Index) -> Vectors:
    """From 0 to 1: how plainly it asks for the name of the row itself, as `film_name` does of `movies`."""
    owners = overlap(index.lexicon, phrase, index.table_names[index.layout.owners[columns]]).ours
    others = [at for at, term in enumerate(phrase.terms[:-1]) if term not in table.terms]
    fit: Vectors = owners[others].min(axis=0, initial=1) * (phrase.terms[-1] in meanings.LABELS)
    return fit


def _in_context(phrase: Phrase, table: Phrase, columns: Rows, index: Index) -> Overlap:
    """In `customers.name` against `clients.client_name`, the tables' names supply the missing words."""
    lexicon = index.lexicon
    names, owners = index.column_names[columns], index.table_names[index.layout.owners[columns]]
    plain = overlap(lexicon, phrase, names)
    terms, owner_terms = lexicon.term_rows[:, names], lexicon.term_rows[:, owners]
    repeats_table = np.array([[term in table.terms] for term in phrase.terms])
    ours = np.maximum(overlap(lexicon, phrase, owners).ours, repeats_table)
    theirs = np.maximum(table.likeness.max(axis=0).take(terms), (terms[:, None] == owner_terms).any(axis=1))
    # A name of one word has to stand by itself.
    return plain._replace(
        ours=np.maximum(plain.ours, _IMPLIED * ours * (len(phrase.terms) > 1)),
        theirs=np.maximum(plain.theirs, _IMPLIED * theirs * (terms[1] > 0)),
    )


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
        "faint_tested" if is_tested else "faint": np.maximum(_FAINT - likeness, 0),
        "unrecognisable": (likeness < _RECOGNISABLE) & (not is_tested),
        "ahead": np.clip(likeness - second, 0, _DECISIVE_EDGE) * (behind == 0),
        "one_of_many": np.log(np.bincount(tables))[tables],
        "early": (not asked.is_linked) / (1 + np.arange(len(columns)) - starts[tables]),
    }


def _initials(ours: tuple[str, ...], theirs: tuple[str, ...], index: Index) -> bool:
    short, long = (ours, theirs) if len(ours) < len(theirs) else (theirs, ours)
    if len(long) > 2 and "".join(term[0] for term in long) == short[-1]:
        return True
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
    is_number, is_key = layout.categories[columns] == "N", layout.is_key[columns]
    is_plain = phrase.cosines[index.column_names[columns]] > _FAINT
    return {
        "identifier_wanted": ~identifier & wants_identifier,
        "grouped_key": is_key & (asked.is_grouped and not asked.is_linked),
        "only_an_identifier": identifier & (not wants_identifier and not asked.is_linked),
        "label_not_text": ~is_text & wants_label,
        "time_unwanted": time & (not wants_time),
        "time_wanted": ~time & wants_time,
        "other_sort": (~time & (terms[-1] in _DATES) & ~is_number)
        | (identifier & is_number & (wants_label or terms[-1] in _DATES))
        | (label & (not wants_label and (is_measured or asked.is_sorted)) & ~is_plain),
        "count_is_text": is_text & wants_count,
        "measured_identifier": identifier & is_measured,
        "measured_text": is_text & ~time & is_measured,
    }
