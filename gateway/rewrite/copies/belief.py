"""How sure it is that a table was made from a source, once their columns are aligned."""

import math

from gateway.catalog.objects import Relation
from gateway.rewrite.copies.conversions import DOUBTFUL
from gateway.rewrite.copies.copy import Copy
from gateway.rewrite.copies.reader import Reader
from gateway.rewrite.copies.subjects import NAMED, is_modelled, is_published, subject_likeness, table_terms
from gateway.rewrite.copies.vocabulary import COMMONPLACE
from gateway.rewrite.copies.wording import kinds, subjects

_MOST = 0.95  # it is still an inference
_UNLIKELY = 0.3
_PRIOR = -6.0
_FEW_ROWS = 20
_KINDRED = 0.1  # the tables' names are related in meaning


def belief(copy: Copy, reader: Reader, subject: float, rows_agree: bool) -> float:
    """Adds up the evidence as log odds. Equal row counts say the more, the larger they are."""
    wording, rows = reader.wording, reader.source.rows or 1
    columns = [column for column in copy.table.columns if column.name in copy.samples]
    columns = [column for column in columns if not reader.is_bookkeeping(column)] or columns
    found = {name: reading for name, reading in copy.readings.items() if reading.confidence >= 0.5}
    explained = sum(found[column.name].confidence for column in columns if column.name in found) / len(
        columns
    )
    strangers = sum(c.name not in found and "id" in kinds(wording.terms(c.name)) for c in columns[1:])
    odds = (
        _PRIOR
        + (min(4.5, math.log(rows) - 0.5) if rows_agree else 0.0)
        + 3 * subject
        + 0.7 * is_published(copy.table, wording)
        + 4 * explained
        + 0.3 * min(len(found), 5)
        - 1.0 * strangers
    )
    confidence = min(_MOST, 1 / (1 + math.exp(-odds)))
    own = [reading for reading in found.values() if reading.input and not reading.input.origin.child]
    if not own or explained < 0.4:
        return min(confidence, _UNLIKELY)
    if not (rows_agree and reader.source.shelf.is_telling(rows)) and not _is_downstream(
        copy, reader, explained
    ):
        return min(confidence, _UNLIKELY)
    if rows_agree and _has_better_source(copy, reader, subject):
        return min(confidence, _UNLIKELY)
    if subject < NAMED and not (
        rows_agree and rows >= _FEW_ROWS and _columns_suffice(copy, reader, subject, explained)
    ):
        return min(confidence, DOUBTFUL)
    return confidence


def _is_downstream(copy: Copy, reader: Reader, explained: float) -> bool:
    """Another application's small table may have the same name, columns and size, so more must link them."""
    is_linked = is_published(copy.table, reader.wording) or reader.source.shelf.feeds(
        copy.source.schema, copy.table.schema
    )
    is_named = copy.source.full_name.lower() in (copy.table.comment or "").lower()
    return explained >= 0.65 and (is_linked or is_named)


def _columns_suffice(copy: Copy, reader: Reader, subject: float, explained: float) -> bool:
    """Whether the columns show a copy, although nothing names the source's subject."""
    wording = reader.wording
    pairs = [
        (name, reading.input.column.name)
        for name, reading in copy.readings.items()
        if reading.input and reading.confidence >= 0.7 and reading.likeness >= 0.55
    ]
    # Many tables refer to the same parents, and have one time that is named after themselves.
    vague = {*COMMONPLACE, *reader.source.neighbour_terms}
    telling = sum(
        bool(wording.without(subjects(wording.terms(own)), (*vague, *reader.row_terms))) for _, own in pairs
    )
    is_odd_count = (reader.source.rows or 0) % 10 != 0 and (reader.source.rows or 0) > 100
    if copy.grouped:
        return explained >= 0.6 and telling + is_odd_count >= 1
    # A job that renames a table renames some columns too. A look-alike has the very same names.
    is_renamed = 3 * sum(name != own for name, own in pairs) >= len(pairs)
    links = is_odd_count + _signs_of_new_name(copy, reader)
    # Two kinds of thing may have a few attributes in common, and the same round number of rows.
    is_striking = telling + (subject >= _KINDRED) > 2 and reader.source.shelf.is_telling(reader.source.rows)
    return explained >= 0.75 and is_renamed and (is_striking or (links > 0 and telling + links >= 2))


def _signs_of_new_name(copy: Copy, reader: Reader) -> int:
    """What shows that the table is the source in another department's words."""
    wording, source = reader.wording, reader.source
    if not is_modelled(copy.table, wording) or source.shelf.rivals(source.table, source.rows, copy.table):
        return 0
    head = table_terms(source.table, wording)[-1]
    texts = (copy.table.comment, *(column.comment for column in copy.table.columns))
    is_mentioned = any(wording.among(head, wording.terms(text)) for text in texts if text)
    parents = {
        reading.input.reference.target
        for reading in copy.sure().values()
        if reading.input and reading.input.reference and not reading.input.origin.child
    }
    return is_mentioned + (len(parents) > 1)


def _has_better_source(copy: Copy, reader: Reader, subject: float) -> bool:
    """Whether it takes after another table of the same size, other than one that pairs off with this."""
    source, shelf = reader.source, reader.source.shelf
    partners = {each.reference.target for each in source.inputs if each.reference and each.unique}
    wording = reader.wording

    def shared(table: Relation) -> int:
        terms = {term for column in table.columns for term in wording.terms(column.name)}
        return wording.count_sharing(copy.table.columns, terms)

    return any(
        subject_likeness(rival, None, copy.table, wording) >= max(NAMED, subject + 0.15)
        or (subject < NAMED and shared(rival) > shared(source.table))
        for rival in shelf.rivals(source.table, source.rows, copy.table)
        if rival.oid not in partners
    )
