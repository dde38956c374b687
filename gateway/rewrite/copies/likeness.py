"""What names and comments say about a column of a copy being a given column of the source."""

from dataclasses import dataclass

from gateway.rewrite.copies.vocabulary import CLASHING_KINDS, DERIVING, DESCRIBING, MASKING
from gateway.rewrite.copies.wording import Terms, Wording, kinds, subjects
from gateway.rewrite.names.contrasts import ONE_SIDED, contrast

_ADDED_WORD = 0.65
_DROPPED_WORD = 0.6
_DROPPED_SIDE = 0.3
_BY_COMMENT = 0.75
_OPENING_TERMS = 4


@dataclass(frozen=True, slots=True)
class Label:
    """One column's wording."""

    terms: Terms  # of its name, without any unit or aggregate
    gist: Terms  # of its comment's opening
    comment: Terms
    context: Terms  # what its name may add or leave out without changing its meaning, such as the table's
    is_quantity: bool = False  # a copy may hold another that was computed from it


@dataclass(frozen=True, slots=True)
class Likeness:
    score: float
    added: Terms = ()  # what only the copy's name says
    flaw: str | None = None


def compare(source: Label, copy: Label, wording: Wording) -> Likeness | None:
    """None if they are plainly different things."""
    source_kinds, copy_kinds = kinds(source.terms), kinds(copy.terms)
    if not source_kinds & copy_kinds and any(
        clash & source_kinds and clash & copy_kinds for clash in CLASHING_KINDS
    ):
        return None
    dropped = subjects(wording.without(source.terms, copy.terms))
    added = subjects(wording.without(copy.terms, source.terms))
    shares_subject = len(dropped) < len(subjects(source.terms))
    sides = (*source.terms, *wording.spelled_out(dropped)), (*copy.terms, *wording.spelled_out(added))
    if dropped and contrast(sides[0], sides[1] if added else (*copy.terms, *copy.gist)):
        return None
    said = [term for term in source.gist if term.isalpha()], [term for term in copy.gist if term.isalpha()]
    if not dropped and contrast((*source.terms, *said[0]), (*copy.terms, *said[1])):
        return None
    is_masked = bool(MASKING.intersection(added) - set(source.comment)) or "sk" in {*copy.terms} - {
        *source.terms
    }
    is_reworded = bool(dropped or added)
    is_respelled = not set(subjects(source.terms)) - set(dropped) <= set(copy.terms)
    unexplained = wording.without(added, (*source.context, *source.gist))
    is_narrowed = any(_narrows(term, source, wording) for term in unexplained)
    dropped = wording.without(dropped, (*source.context, *copy.context))
    added = wording.without(added, (*source.context, *copy.context))

    flaw = None
    if is_masked:
        flaw = "its name says that it is altered"
    elif is_narrowed and not dropped:
        flaw = "its name says that it is narrower or derived"

    if not dropped and not added:
        if shares_subject or source_kinds & copy_kinds:
            score = 1 - 0.1 * is_reworded - 0.05 * (source_kinds != copy_kinds)
        else:
            score = 0.3 if source_kinds and copy_kinds else 0.55
    elif shares_subject and not dropped:
        score = _ADDED_WORD
    elif shares_subject and not added:
        score = _DROPPED_SIDE if ONE_SIDED.intersection(dropped) else _DROPPED_WORD
    else:
        score = _by_meaning(source, copy, dropped, added, wording)
        # `entry_mode` may well be `entry_method`, but `list_price` is not `sale_price`.
        shares_noun = shares_subject and not {source.terms[-1], copy.terms[-1]} & {*dropped, *added}
        if shares_subject and not shares_noun:
            score += 0.2
        elif source.is_quantity and dropped and added:
            score = max(0.0, score - 0.1 - 0.1 * shares_noun)
        else:
            score += 0.1 * shares_noun
    score -= 0.1 * is_respelled
    if score < _BY_COMMENT:
        by_comment = max(_described(source, copy, wording), _described(copy, source, wording))
        score = min(max(score, by_comment) + 0.2 * min(score, by_comment), 0.85)
    return Likeness(score, added, flaw)


def _narrows(term: str, source: Label, wording: Wording) -> bool:
    """Whether adding it to the source's name makes that another quantity. All payments are `paid`."""
    if term in DESCRIBING or not (term in DERIVING or term in ONE_SIDED):
        return False
    return not (term.endswith(("ed", "aid")) and wording.meaning((term,), source.context) >= 0.45)


def _by_meaning(source: Label, copy: Label, dropped: Terms, added: Terms, wording: Wording) -> float:
    same_kind = bool(kinds(source.terms) & kinds(copy.terms))
    left, right = dropped or source.terms, added or copy.terms
    score = wording.meaning(left, right)
    if not dropped or not added:
        # A name such as `visit_date` says only that it is the table's main date.
        bare = copy.terms if dropped else source.terms
        kind = tuple(term for term in bare if term not in subjects(bare))
        by_kind = 0.0 if "time" in kinds(kind) else max(wording.meaning(dropped or added, kind), score / 2)
        score = max(by_kind, 0.15 if kind else 0.0)
    elif not all(map(wording.is_word, (*dropped, *added))) and left[0][0] == right[0][0]:
        score = max(score, 0.07)  # an embedding knows nothing of a house abbreviation
    return min(score + 0.04 * same_kind, 0.6)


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
