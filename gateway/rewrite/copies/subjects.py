"""What the names and comments of two tables say about them holding the same things."""

import re

from gateway.catalog.objects import Relation
from gateway.rewrite.copies import comments
from gateway.rewrite.copies.origins import first_key
from gateway.rewrite.copies.vocabulary import LAYERS, MODELLED, OTHER_DATA, PERIODS, PUBLISHED
from gateway.rewrite.copies.wording import Terms, Wording, subjects
from gateway.rewrite.names.contrasts import contrast

NAMED = 0.5  # from here on, the copy names the source's subject

_RECORDS = {"log", "entry", "event"}  # a `call_log` holds calls
_YEAR = re.compile(r"(?:19|20)\d\d(?:\d\d){0,2}")
_QUALIFIER = re.compile(r"\b(?:by|from|for|to|with|in|at|on|that|who|which|whose)\b", re.IGNORECASE)
_DISOWNED = re.compile(r"\b(?:not|unrelated to|other than|separate from) ((?:\w+ ?){1,3})", re.IGNORECASE)


def table_terms(table: Relation, wording: Wording) -> Terms:
    terms = wording.terms(table.name)
    without = (tuple(term for term in terms if term not in words) for words in (LAYERS, PUBLISHED))
    return next(filter(None, without), terms)


def subject_likeness(source: Relation, means: str | None, copy: Relation, wording: Wording) -> float:
    """From 0 to 1."""
    own = table_terms(source, wording)
    theirs = tuple(term for term in table_terms(copy, wording) if term in own or term not in PERIODS)
    if contrast(own, theirs):
        return 0.0
    known = {
        term
        for text in (source.schema, source.comment, means, *(column.name for column in source.columns))
        for term in wording.terms(text or "")
    }
    by_name = _names(own, theirs, known, wording)
    described = [_opening(text, wording) for text in (means, source.comment) if text]
    scores = [by_name, 0.6 * wording.meaning(own, theirs)]
    scores += [0.8 * _names(terms, theirs, known, wording) for terms in described if terms]
    is_qualified = 0 < by_name < 0.3  # the names share a noun, but qualify it differently
    if not is_qualified or not PUBLISHED.isdisjoint(wording.terms(copy.name)):
        key = subjects(wording.terms(first_key(copy).name))
        # A look-alike has the source's own names, so only a key that was renamed after it counts.
        if first_key(copy).name != first_key(source).name and _names(own, key, set(), wording) >= 0.8:
            scores.append(0.6)
    if not is_qualified:
        for comment in (copy.comment, first_key(copy).comment):
            opening = _opening(comment, wording)
            scores += [0.7 * _names(terms, opening, known, wording) for terms in (own, *described) if terms]
        if source.full_name.lower() in (copy.comment or "").lower():
            scores.append(0.8)
    return max(scores)


def objection(source: Relation, copy: Relation, wording: Wording) -> str | None:
    """Why the table holds other data than the source's, however well their columns agree."""
    own = {*wording.terms(source.schema), *wording.terms(source.name)}
    columns = {term for column in source.columns for term in wording.terms(column.name)}
    theirs = {*wording.terms(copy.schema), *wording.terms(copy.name)} - own
    is_other = wording.without(tuple(theirs & OTHER_DATA), (*own, *columns))
    if is_other or comments.says(comments.INVENTED, comments.gist(copy.comment), source.comment):
        return "it holds old, invented or planned data"
    if comments.says(comments.STALE, copy.comment, source.comment):
        return "its comment says that it is out of date"
    head = table_terms(source, wording)[-1]
    if any(wording.terms(phrase)[-1:] == (head,) for phrase in _DISOWNED.findall(copy.comment or "")):
        return "its comment says that it holds something else"
    for one, other in ((source.schema, copy.schema), (source.name, copy.name)):
        if _are_siblings(wording.words(one), wording.words(other), strict=one is source.name):
            return "it is a sibling that holds other rows"
    return None


def is_dated(source: Relation, copy: Relation, wording: Wording) -> bool:
    own = {*wording.terms(source.schema), *wording.terms(source.name)}
    return any(map(_YEAR.fullmatch, {*wording.terms(copy.schema), *wording.terms(copy.name)} - own))


def is_published(copy: Relation, wording: Wording) -> bool:
    """Whether it is named as the tables of a warehouse are."""
    return not PUBLISHED.isdisjoint((*wording.terms(copy.schema), *wording.terms(copy.name)))


def is_modelled(copy: Relation, wording: Wording) -> bool:
    """Whether it is named as a dimension or a fact, which a job derives from some other table."""
    first, *rest = wording.words(copy.name)
    return bool(rest) and first in MODELLED


def _names(own: Terms, theirs: Terms, known: set[str], wording: Wording) -> float:
    """In English the last noun says what a thing is, and the words before it say which."""
    dropped, added = wording.without(own, theirs), wording.without(theirs, own)
    if len(dropped) == len(own):
        return 0.0
    if own[-1] in dropped:
        return NAMED if own[-1] in _RECORDS and not added and len(dropped) == 1 else 0.3
    first = next((at for at, term in enumerate(theirs) if term not in added), 0)
    if any(not wording.among(term, known) for term in theirs[:first]):
        return 0.2
    return (0.8 if dropped else 1.0) * (0.75 if wording.without(added, tuple(known)) else 1.0)


def _opening(text: str | None, wording: Wording) -> Terms:
    """The thing that a comment starts with: `visit` in "One row per visit by a patient"."""
    phrase = re.sub(r"(?i)^.*?\b(?:(?:row|record|line) (?:per|for each)|copy of)\b", "", comments.gist(text))
    phrase = re.split(r"(?i)\bper\b", _QUALIFIER.split(phrase, maxsplit=1)[0], maxsplit=1)[0]
    if not phrase.strip():
        return ()
    return tuple(t for t in wording.terms(phrase) if t not in LAYERS and t not in ("every", "each", *PERIODS))


def _are_siblings(one: Terms, other: Terms, strict: bool) -> bool:
    """As `tenant_a` and `tenant_b` are, or `sales_2023` and `sales_2024`."""
    left, right = (tuple(word for word in words if word not in LAYERS) for words in (one, other))
    if len(left) != len(right) or len(left) < 2 or left[:-1] != right[:-1] or left[-1] == right[-1]:
        return False
    return not strict or (left[-1].isdigit() and right[-1].isdigit())
