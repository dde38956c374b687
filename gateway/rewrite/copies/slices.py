"""Siblings that hold one year or one region of a source."""

import re

from gateway.catalog.objects import Relation
from gateway.rewrite.copies import comments
from gateway.rewrite.copies.copy import Copy
from gateway.rewrite.copies.datatypes import family
from gateway.rewrite.copies.probes import Probes
from gateway.rewrite.copies.subjects import table_terms
from gateway.rewrite.copies.vocabulary import LAYERS, UPKEEP
from gateway.rewrite.copies.wording import Terms, Wording
from gateway.sql.text import quote_literal

_YEAR = re.compile(r"(?:19|20)\d\d")


def qualifiers(source: Relation, table: Relation, wording: Wording) -> Terms:
    """What the table's name adds to the source's, if it holds the whole of that."""
    own, theirs = table_terms(source, wording), table_terms(table, wording)
    if wording.without(own[-1:], theirs):
        return ()
    return tuple(term for term in wording.without(theirs, own) if term not in ("only", "y", "year"))


async def slice_conditions(copy: Copy, wording: Wording, probes: Probes) -> list[str] | None:
    """The filter that made the table. Its name must state it, and all of its rows must bear it out.

    Whatever else all rows have in common may have been filtered by too, so it is part of the answer.
    """
    unexplained = set(qualifiers(copy.source, copy.table, wording))
    year = next(filter(_YEAR.fullmatch, unexplained), None)
    stated = set(unexplained)
    conditions = []
    for column in copy.table.columns:
        reading, sample = copy.readings.get(column.name), copy.samples.get(column.name)
        if not sample or not sample.distinct or sample.has_nulls:
            continue
        in_year = (
            year and family(column) == "time" and all(value.startswith(year) for value in sample.distinct)
        )
        if not in_year and (len(sample.distinct) > 1 or family(column) == "time"):
            continue
        if (span := await probes.span(copy.table, column)) is None:
            return None
        least, greatest = span
        in_year = in_year and least[:4] == greatest[:4] == year
        if not in_year and (least != greatest or not least):
            continue
        if column.name not in copy.sure() or not reading or not reading.input:
            continue
        sql = reading.input.sql
        if in_year and not UPKEEP.isdisjoint(wording.terms(reading.input.column.name)):
            continue  # true of any snapshot taken in that year
        if in_year and year:
            conditions.append(f"{sql} >= '{year}-01-01' AND {sql} < '{int(year) + 1}-01-01'")
            unexplained.discard(year)
        elif reading.is_plain:
            conditions.append(f"{sql} = {least if family(column) == 'number' else quote_literal(least)}")
            unexplained -= set(wording.terms(least))
            stated |= set(wording.terms(least))
    if unexplained or not conditions or _comment_limits(copy, stated, wording):
        return None
    return conditions


def _comment_limits(copy: Copy, stated: set[str], wording: Wording) -> bool:
    """Whether the comment may describe a further filter, on a column that the table lacks."""
    comment = (copy.table.comment or "").lower()
    if not comment:
        return False
    if comments.may_leave_out(
        " ".join(word for word in re.findall(r"\w+", comment) if word not in {"only", *stated})
    ):
        return True
    head = table_terms(copy.source, wording)
    terms = wording.terms(comments.gist(comment))
    before = next((terms[:at] for at, term in enumerate(terms) if wording.among(term, head)), ())
    return bool(set(before) - stated - LAYERS - {"every", "one", "row"})
