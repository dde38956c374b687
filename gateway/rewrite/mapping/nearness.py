"""How near one quantity is to another, by what their names and descriptions mean."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from gateway.models.encoders import unit
from gateway.rewrite.names import meanings
from gateway.rewrite.names.lexicon import Lexicon
from gateway.rewrite.names.spelling import singular

_SAME_SORT = 0.6  # a cosine beyond which two columns' names say no more
_MONEY_AGREES, _MONEY_DIFFERS, _UNDESCRIBED = 0.05, -0.1, -0.12
_EVEN_ODDS, _STEEPNESS = 0.36, 22.0


class Quantity(NamedTuple):
    table: str
    column: str
    description: str | None


def nearness(asked: Quantity, offer: Quantity, breakdown: Collection[str], lexicon: Lexicon) -> float:
    """It takes both the same sort of measure (a value, a price) and the same subject (land, houses).

    Words of the `breakdown`, units, and a table's name that both sides repeat would only flatter.
    """
    terms = lexicon.terms
    repeated = set(terms(asked.table)) & {*terms(offer.table), *terms(offer.column)} - set(
        terms(asked.column)
    )
    ignored = {*breakdown, *repeated, *meanings.UNIT_WORDS, *meanings.DECORATIONS, "by", "per"}
    is_namesake = terms(asked.column) == terms(offer.column)
    if is_namesake and not repeated:
        ignored.update(terms(asked.column))  # an exam's score is no football score

    def trimmed(text: str) -> str:
        words = (word for word in lexicon.splitter.words(text) if singular(word) not in ignored)
        return " ".join(dict.fromkeys(words))

    def texts(quantity: Quantity) -> list[str]:
        named = trimmed(f"{quantity.table} {quantity.column}") or lexicon.spoken(quantity.column)
        return [trimmed(quantity.column) or named, named, trimmed(quantity.description or "") or named]

    ours, theirs = np.split(lexicon.vectors_of([*texts(asked), *texts(offer)]), 2)
    sort = float(max(*ours @ theirs[0], *theirs @ ours[0]))
    subject = float(unit(ours[1] + ours[2]) @ unit(theirs[1] + theirs[2]))
    is_money = _is_money(asked, lexicon)
    money = _MONEY_AGREES * is_money if is_money == _is_money(offer, lexicon) else _MONEY_DIFFERS
    # Sums of money compare. Two other quantities may not even share a dimension, if nothing describes them.
    doubt = _UNDESCRIBED * (not is_money and not is_namesake and not (asked.description or offer.description))
    return 0.4 * min(sort, _SAME_SORT) + 0.6 * subject + money + doubt


def is_near(score: float) -> float:
    """The chance that a quantity of this nearness gives the same insight."""
    return 0.95 / (1 + math.exp(_STEEPNESS * (_EVEN_ODDS - score)))


def _is_money(quantity: Quantity, lexicon: Lexicon) -> bool:
    terms = set(lexicon.terms(quantity.column))
    if terms <= meanings.GENERIC:
        terms |= {*lexicon.terms(quantity.table), *lexicon.terms(quantity.description or "")}
    return not terms.isdisjoint(meanings.MONEY)
