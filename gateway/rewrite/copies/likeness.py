"""What names and comments say about a column of a copy being a given column of the source."""

from dataclasses import dataclass

from gateway.rewrite.copies.vocabulary import (
    CLASHING_KINDS,
    DERIVING,
    DESCRIBING,
    DIRECTIONS,
    ENDS_OF_A_ROUTE,
    KINDS,
    MASKING,
    NEGATIONS,
    SYNONYMS,
)
from gateway.rewrite.copies.wording import Terms, Wording, kinds, subjects
from gateway.rewrite.names.contrasts import ONE_SIDED, agree, contrast
from gateway.rewrite.names.spelling import abbreviates

SAME_NAME = 0.85  # from this score on, names differ only in form
BY_MEANING_ALONE = 0.59  # the most for names that share no word

_ADDED_WORD = 0.65
_DROPPED_WORD = 0.6
_DROPPED_SIDE = 0.3
_SYNONYM = 0.35
_RESPELLED = 0.1
_BY_COMMENT = 0.75
_OPENING_TERMS = 4
_PAID = ("price", "cost", "fee")


@dataclass(frozen=True, slots=True)
class Label:
    """One column's wording."""

    terms: Terms  # of its name, without any unit or aggregate
    gist: Terms  # of its comment's opening
    comment: Terms
    context: Terms  # what its name may add or leave out without changing its meaning, such as the table's
    is_quantity: bool = False  # a copy may hold another that was computed from it
    is_flag: bool = False  # a copy may hold its opposite


@dataclass(frozen=True, slots=True)
class Likeness:
    score: float
    added: Terms = ()  # what only the copy's name says
    flaw: str | None = None
    is_doubtful: bool = False  # whatever its type and place say


def compare(source: Label, copy: Label, wording: Wording) -> Likeness | None:
    """None if they are plainly different things."""
    all_dropped = subjects(wording.without(source.terms, copy.terms))
    all_added = subjects(wording.without(copy.terms, source.terms))
    if _clash(source, copy, all_dropped, all_added, wording):
        return None
    shared = set(subjects(source.terms)) - set(all_dropped)
    context = (*source.context, *copy.context)
    dropped, added = wording.without(all_dropped, context), wording.without(all_added, context)

    if added and not shared and "time" in kinds(source.terms):
        dropped = wording.without(all_dropped, source.context)  # the copy names the event in another word
    if "name" in source.terms and "name" in copy.terms and not added:
        dropped = wording.without(dropped, ("full", "display"))  # as a plain name is

    source_kinds, copy_kinds = kinds(source.terms), kinds(copy.terms)
    if not dropped and not added:
        if shared or source_kinds & copy_kinds:
            score = 1 - 0.1 * bool(all_dropped or all_added) - 0.05 * (source_kinds != copy_kinds)
        else:
            score = 0.3 if source_kinds and copy_kinds else 0.55
    elif shared and not dropped:
        score = _ADDED_WORD
    elif shared and not added:
        score = _DROPPED_SIDE if ONE_SIDED.intersection(dropped) else _DROPPED_WORD
    else:
        score = _reworded(source, copy, dropped, added, bool(shared), wording)
    score -= _RESPELLED * (not shared.issubset(copy.terms))
    by_comment = 0.0
    if score < _BY_COMMENT:
        by_comment = max(_described(source, copy, wording), _described(copy, source, wording))
        score = min(max(score, by_comment) + 0.2 * min(score, by_comment), 0.85)
    # `active` may be the opposite of `deleted`, and a `payout` need not be the `gross` amount.
    is_part = (ONE_SIDED.intersection(dropped) and score < _DROPPED_SIDE) or "total" in copy.terms
    may_differ = bool(dropped) and bool(
        added if source.is_flag else source.is_quantity and not shared and is_part
    )
    flaw = _flaw(source, copy, dropped, all_added, wording)
    return Likeness(score, added, flaw, may_differ and by_comment < _DROPPED_WORD)


def _clash(source: Label, copy: Label, dropped: Terms, added: Terms, wording: Wording) -> bool:
    source_kinds, copy_kinds = kinds(source.terms), kinds(copy.terms)
    if not source_kinds & copy_kinds and any(c & source_kinds and c & copy_kinds for c in CLASHING_KINDS):
        return True
    # A comment takes a side only where the name leaves that open.
    ours = wording.spelled_out(dropped) or filter(str.isalpha, source.gist)
    theirs = wording.spelled_out(added) if dropped and added else filter(str.isalpha, copy.gist)
    return contrast((*source.terms, *ours), (*copy.terms, *theirs))


def _flaw(source: Label, copy: Label, dropped: Terms, added: Terms, wording: Wording) -> str | None:
    if MASKING.intersection(added) - set(source.comment) or ("sk" in copy.terms and "sk" not in source.terms):
        return "its name says that it is altered"
    if "local" in added and (source.is_quantity or "time" in kinds(source.terms)):
        return "its name says that it is in another time zone or currency"
    if source.is_flag and NEGATIONS.intersection((*dropped, *added)):
        return "its name says that it is the opposite"
    stated = ("sum", *source.terms) if source.is_quantity else source.terms
    if copy.comment and subjects(source.terms) and wording.are_same(copy.comment, stated):
        return None  # the comment is the source's name and nothing else
    unexplained = wording.without(added, (*source.context, *source.gist))
    is_ratio = "per" in unexplained and len(unexplained) > 1
    if not dropped and (is_ratio or any(_narrows(term, source, wording) for term in unexplained)):
        return "its name says that it is narrower or derived"
    return None


def _narrows(term: str, source: Label, wording: Wording) -> bool:
    """Whether adding it to the source's name makes that another quantity. All payments are `paid`."""
    if term in DESCRIBING or not (term in DERIVING or term in ONE_SIDED):
        return False
    if term in _PAID and "amount" in kinds(source.terms):
        return not wording.without(subjects(source.terms), source.context)  # `shipping_cents` is its cost
    if term in DIRECTIONS and not source.is_quantity and "time" not in kinds(source.terms):
        return False
    return not (term.endswith(("ed", "aid")) and wording.meaning((term,), source.context) >= 0.45)


def _reworded(
    source: Label, copy: Label, dropped: Terms, added: Terms, shares: bool, wording: Wording
) -> float:
    score = _by_meaning(source, copy, dropped, added, wording)
    if not shares and dropped and added and any(each.issuperset((*dropped, *added)) for each in SYNONYMS):
        return max(score, _SYNONYM)
    # `entry_mode` may well be `entry_method`, but `list_price` is not `sale_price`.
    shares_noun = shares and not {*subjects(source.terms)[-1:], *subjects(copy.terms)[-1:]} & {
        *dropped,
        *added,
    }
    if shares and not shares_noun:
        return score + 0.2
    if source.is_quantity and dropped and added:
        score = max(0.0, score - 0.1 - 0.1 * shares_noun)
    elif shares_noun:
        score += 0.1
    # A tip or a billing city would still be called that.
    is_marked = ONE_SIDED.intersection(dropped) and not shares and "time" not in kinds(source.terms)
    return score / 2 if is_marked else score


def _by_meaning(source: Label, copy: Label, dropped: Terms, added: Terms, wording: Wording) -> float:
    left, right = dropped or source.terms, added or copy.terms
    score = wording.meaning(left, right)
    if not dropped or not added:
        # A name such as `visit_date` says only that it is the table's main date.
        kind = tuple(term for term in (copy.terms if dropped else source.terms) if term in KINDS)
        by_kind = 0.0 if "time" in kinds(kind) else max(wording.meaning(dropped or added, kind), score / 2)
        score = max(by_kind, 0.15 if kind else 0.0)
    elif any(
        not wording.is_word(short[0]) and abbreviates(short[0], long[:1])
        for short, long in ((left, right), (right, left))
    ):
        score = max(score, 0.3)  # too short to be sure of, and an embedding knows nothing of it
    elif agree(dropped, added):
        score = max(score, 0.3)
    elif any(ends.issuperset((*dropped, *added)) for ends in ENDS_OF_A_ROUTE):
        score = 0.6
    return min(score + 0.04 * bool(kinds(source.terms) & kinds(copy.terms)), BY_MEANING_ALONE)


def _described(one: Label, other: Label, wording: Wording) -> float:
    """How far the other's comment says what the one's name or comment does."""
    if not other.comment:
        return 0.0
    if one.comment == other.comment:
        return _BY_COMMENT
    wanted = wording.without(subjects(one.terms), one.context) or wording.without(one.terms, one.context)
    if not wanted:
        return 0.0
    scores = [
        weight * (1 - len(wording.without(wanted, terms)) / len(wanted)) ** 1.5
        for weight, terms in ((_BY_COMMENT, other.gist), (0.25, other.comment))
    ]
    shared = set(subjects(one.gist)) & set(subjects(other.gist)) - {*one.context, *other.context}
    opening = wording.without(subjects(other.gist[:_OPENING_TERMS]), (*one.context, *other.context))
    scores.append(0.6 * wording.meaning(wanted, opening))
    return max(*scores, 0.5 * len(shared) / max(len(one.gist), len(other.gist), 1))
