"""The rank stage: by merit alone, or by maximal marginal relevance."""

import math
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from typing import Protocol

from gateway.rewrite.attempt import Attempt
from gateway.rewrite.request import Session
from gateway.rewrite.terms import terms_for

MMR_LAMBDA = 0.7
_COMPARED_CHARACTERS = 1000  # difflib is quadratic

Merit = tuple[float, ...]


class Ranking(Protocol):
    def __call__(self, attempts: Sequence[Attempt], merit: Callable[[Attempt], Merit]) -> list[Attempt]: ...


def merit_of(attempt: Attempt, session: Session) -> Merit:
    """Higher is better. The last item is the cost, which only breaks ties."""
    terms = terms_for(attempt.removes, session)
    return (
        terms.admit(attempt.grade, attempt.confidence),
        attempt.confidence >= terms.min_confidence,
        attempt.grade,
        round(attempt.confidence, 6),
        len(attempt.removes),
        -(math.inf if attempt.cost is None else attempt.cost),
    )


def plain(attempts: Sequence[Attempt], merit: Callable[[Attempt], Merit]) -> list[Attempt]:
    """Equals stay in their generator's order, so the same query always gets the same rewrite."""
    return sorted(attempts, key=merit, reverse=True)


def mmr(attempts: Sequence[Attempt], merit: Callable[[Attempt], Merit]) -> list[Attempt]:
    """The best first; then always the one that is close to the intent and unlike those before it."""
    rest = plain(attempts, merit)
    ranked = []
    likeness = dict.fromkeys(rest, 0.0)
    while rest:
        ranked.append(rest.pop(0))
        for other in rest:
            texts = [(each.sql or "")[:_COMPARED_CHARACTERS] for each in (ranked[-1], other)]
            likeness[other] = max(likeness[other], SequenceMatcher(None, texts[0], texts[1], False).ratio())
        rest.sort(key=lambda each: (1 - MMR_LAMBDA) * likeness[each] - MMR_LAMBDA * each.confidence)
    return ranked
