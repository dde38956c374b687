"""Picks, from the whole catalog, the few combinations of tables that deserve a close look."""

import numpy as np

from gateway.models.encoders import Vectors
from gateway.rewrite.index import Index
from gateway.rewrite.mapping.asked import AskedColumn, AskedTable, Demand
from gateway.rewrite.mapping.column_clues import COLUMN_CROWDING, rarity
from gateway.rewrite.mapping.wording import Wording, overlap, specific_terms
from gateway.rewrite.names.lexicon import Phrase

Combination = tuple[int, ...]  # for each asked table, a position in the index

WIDTH = 16
_GAP = 11.0  # combinations that score this much less than the best are left out

# Rough counterparts of the weights that the close look uses.
_TABLE_NAME, _COLUMN_NAME, _TOPIC = 9.0, 7.0, 8.0
_IDENTICAL, _LINKED = 0.15, 0.4
_SAME_SCHEMA, _FOREIGN_KEY, _LOOKUP = 9.0, 4.5, 3.5
_SCHEMA_NAME, _CROWDING, _EMPTY = 2.0, 7.0, 3.0


def shortlist(demand: Demand, wording: Wording, index: Index) -> list[Combination]:
    """Best first. Denied tables take part, as rivals."""
    layout = index.layout
    columns = {column: _best_columns(column, wording, index) for column in demand.columns}
    fits = [_fits(table, columns, wording, index) for table in demand.tables]
    # What the tables still to be placed can add to a choice, if they stay in its schema.
    outlook = [np.maximum.reduceat(fit, layout.schema_starts)[layout.schemas] for fit in fits]
    outlook = [np.maximum(best + _SAME_SCHEMA, best.max()) for best in outlook]
    known = [index.positions[table.oid] for table in demand.known if table.oid in index.positions]

    beam: list[tuple[float, Combination]] = [(0.0, ())]
    for step, fit in enumerate(fits):
        ahead = sum(outlook[step + 1 :], np.zeros_like(fit))
        grown = []
        for score, placed in beam:
            scores = (
                fit + _closeness(wording[demand.tables[step].name].terms, [*known, *placed], index) + score
            )
            prospects = scores + ahead
            for at in _top(prospects, WIDTH):
                grown.append((float(prospects[at]), float(scores[at]), (*placed, at)))
        grown.sort(reverse=True)
        beam = [(score, placed) for rank, score, placed in grown[:WIDTH] if rank > grown[0][0] - _GAP]
    return [placed for _, placed in beam]


def _likeness(phrase: Phrase, index: Index) -> Vectors:
    """From 0 to 1, for each row of the lexicon."""
    terms = overlap(index.lexicon, phrase, slice(None), most_terms=4)
    return ((phrase.cosines + terms.recall + terms.precision) / 3).astype(np.float32)


def _best_columns(column: AskedColumn, wording: Wording, index: Index) -> Vectors:
    """For each table, how well its likeliest column fits, or that of a table that it looks up."""
    readings = wording.readings(column)
    likeness = np.max([_likeness(phrase, index) for phrase in readings], axis=0)
    by_column = np.maximum(likeness[index.column_names], likeness[index.column_comments])
    by_column[by_column > 0.99] += _IDENTICAL * rarity(column.name, index)
    weight = _COLUMN_NAME * (0.6 + 0.3 * min(specific_terms(readings[0].terms), 2))
    weight *= _LINKED if column.is_linked else 1
    by_column -= COLUMN_CROWDING * index.lexicon.crowding[index.column_names]
    best: Vectors = np.maximum.reduceat(by_column, index.column_starts[:-1]) * np.float32(weight)
    np.maximum.at(best, index.layout.lookup_from, best[index.layout.lookup_to] - np.float32(_LOOKUP))
    return best


def _fits(table: AskedTable, columns: dict[AskedColumn, Vectors], wording: Wording, index: Index) -> Vectors:
    likeness = _likeness(wording[table.name], index)
    named = np.maximum(likeness[index.table_names], likeness[index.table_comments])
    named = np.maximum(named, 0.7 * likeness[index.schema_names])
    fits: Vectors = _TABLE_NAME * named + _TOPIC * (index.topics @ wording.topic(table))
    fits += (
        _SCHEMA_NAME * likeness[index.schema_names] - _CROWDING * index.lexicon.crowding[index.table_names]
    )
    fits -= _EMPTY * index.layout.is_empty
    for column, best in columns.items():
        if table in column.tables:
            fits += best / len(column.tables)
    return fits


def _closeness(terms: tuple[str, ...], placed: list[int], index: Index) -> Vectors:
    layout = index.layout
    bonus = np.zeros(len(index.tables), np.float32)
    for position in placed:
        bonus[layout.schemas == layout.schemas[position]] = _SAME_SCHEMA
    for position in placed:
        bonus[layout.neighbours[position]] = _SAME_SCHEMA + _FOREIGN_KEY
    for position in placed:  # two names mean one table mostly where they share a word with it
        is_part = not set(terms).isdisjoint(index.lexicon.terms(index.tables[position].name))
        bonus[position] = _SAME_SCHEMA + _FOREIGN_KEY * is_part
    return bonus


def _top(scores: Vectors, count: int) -> list[int]:
    if len(scores) <= count:
        return list(range(len(scores)))
    return [int(at) for at in np.argpartition(-scores, count)[:count]]
