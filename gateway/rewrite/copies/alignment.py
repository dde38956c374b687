"""Gives each column of a copy its best reading, such that no two columns take the same one."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from gateway.rewrite.copies.likeness import BY_MEANING_ALONE
from gateway.rewrite.copies.origins import Input

_SURE = 0.8
_IN_PLACE = 2.0  # ETL jobs mostly keep the order of the columns
_IN_STEP = 0.9
_WITHOUT_ORDER = 0.8
_MIN_ORDERLINESS = 0.75
_ALLURING = 0.3


@dataclass(frozen=True, slots=True)
class Reading:
    """One way in which a column of a copy could follow from the source."""

    sql: str
    input: Input | None  # None for count(*)
    weight: float  # log odds against the column having no such origin
    likeness: float = 1.0  # of the names and comments alone
    aggregate: str | None = None
    flaw: str | None = None  # it comes from that input, but no longer holds its values
    cap: float = 1.0  # on its confidence
    is_verified: bool = False  # the source's CHECK or type lists the very values that it holds
    confidence: float = 0.0

    @property
    def is_plain(self) -> bool:
        return self.input is not None and self.sql == self.input.sql


Options = Mapping[str, Sequence[Reading]]  # by the copy's columns, in their order
_Weights = dict[str, dict[Hashable, Reading]]


def assign(options: Options) -> dict[str, Reading]:
    """The chosen readings. A reading's confidence falls with each rival that is nearly as good."""
    weights: _Weights = {}
    for name, readings in options.items():
        ranked = sorted(readings, key=lambda reading: reading.weight)
        weights[name] = {(reading.sql, reading.flaw is None): reading for reading in ranked}
    holders: dict[Hashable, str] = {}
    chosen: dict[str, Hashable] = {}
    pairs = [(reading.weight, name, slot) for name in weights for slot, reading in weights[name].items()]
    for weight, name, slot in sorted(pairs, key=lambda pair: -pair[0]):
        if weight > -1 and name not in chosen and slot not in holders:
            chosen[name], holders[slot] = slot, name

    def weight_of(name: str, slot: Hashable) -> float:
        return weights[name][slot].weight if slot in weights[name] else -math.inf

    result = {}
    for name in filter(chosen.__contains__, weights):
        slot = chosen[name]
        rivals = [0.0, *(weight_of(other, slot) for other in weights if other not in chosen)]
        for other_slot, reading in weights[name].items():
            if other_slot != slot:
                holder = holders.get(other_slot)
                swap = max(weight_of(holder, slot), 0) - weight_of(holder, other_slot) if holder else 0
                rivals.append(reading.weight + swap)
        reading = weights[name][slot]
        odds_against = sum(math.exp(rival - reading.weight) for rival in rivals)
        result[name] = replace(reading, confidence=1 / (1 + odds_against))
    return result


def assign_in_order(options: Options) -> dict[str, Reading]:
    """Like `assign`, but favours readings that lie between those that names alone make sure."""
    names = list(options)
    sure = [
        (names.index(name), reading.input.column.number)
        for name, reading in assign(options).items()
        if reading.confidence >= _SURE and reading.input and not reading.input.origin.child
        if reading.likeness > BY_MEANING_ALONE or reading.input.unique or reading.input.reference
    ]
    anchors = _longest_rising(sure)
    orderly = len(anchors) >= max(2, _MIN_ORDERLINESS * len(sure))
    last = max((r.input.column.number for each in options.values() for r in each if r.input), default=0)

    def bonus(position: int, reading: Reading) -> float:
        source = reading.input
        if source is None or source.origin.child:
            return _WITHOUT_ORDER
        number = source.column.number
        if not orderly:
            return _WITHOUT_ORDER + _IN_STEP / 2 * (number == position + 1)
        before = max((anchor for anchor in anchors if anchor[0] < position), default=(-1, 0))
        after = min((anchor for anchor in anchors if anchor[0] > position), default=(len(names), last + 1))
        if not before[1] < number < after[1]:
            return 0.0
        # The source's columns that are left over on each side, once the copy's have one each.
        spare = [abs(number - anchor[1]) - abs(position - anchor[0]) for anchor in (before, after)]
        if min(spare) < 0 <= sum(spare) and _ALLURING < reading.likeness <= BY_MEANING_ALONE:
            return 0.0  # a mere kinship of words would take a neighbour's place
        return _IN_PLACE + _IN_STEP * spare.count(0) / 2

    return assign(
        {
            name: [replace(r, weight=r.weight + bonus(position, r)) for r in options[name]]
            for position, name in enumerate(names)
        }
    )


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    chains: list[list[tuple[int, int]]] = []
    for pair in pairs:
        chains.append([*max((c for c in chains if c[-1][1] < pair[1]), key=len, default=[]), pair])
    return max(chains, key=len, default=[])
