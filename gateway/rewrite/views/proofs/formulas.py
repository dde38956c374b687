"""Two-valued formulas over ordered variables, and whether they can all hold."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

MAX_STEPS = 20_000

Cut = tuple[Any, bool]  # just before a value, or with True just after it


@dataclass(frozen=True, slots=True)
class Side:
    """The variable lies below the cut, or else above it."""

    variable: Hashable
    below: bool
    cut: Cut


@dataclass(frozen=True, slots=True)
class All:
    parts: tuple["Formula", ...] = ()


@dataclass(frozen=True, slots=True)
class Some:
    parts: tuple["Formula", ...] = ()


Formula = Side | All | Some
_Ranges = dict[Hashable, tuple[Cut | None, Cut | None]]

ALWAYS = All()
NEVER = Some()


def all_of(*parts: Formula) -> Formula:
    return All(parts)


def some_of(*parts: Formula) -> Formula:
    return Some(parts)


def flag(variable: Hashable) -> Formula:
    return Side(variable, False, (1, False))


def opposite(formula: Formula) -> Formula:
    if isinstance(formula, Side):
        return Side(formula.variable, not formula.below, formula.cut)
    parts = tuple(map(opposite, formula.parts))
    return Some(parts) if isinstance(formula, All) else All(parts)


def contradict(formulas: Iterable[Formula]) -> bool:
    """False if they can all hold, or if finding out takes too long."""
    return not _Search().possible(list(formulas), {})


class _Search:
    def __init__(self) -> None:
        self.steps = 0

    def possible(self, pending: list[Formula], ranges: _Ranges) -> bool:
        choices: list[Some] = []
        while pending:
            if self.steps > MAX_STEPS:
                return True
            while pending:
                formula = pending.pop()
                if isinstance(formula, All):
                    pending.extend(formula.parts)
                elif isinstance(formula, Some):
                    choices.append(formula)
                elif (truth := self.truth(formula, ranges)) is False:
                    return False
                elif truth is None:
                    low, high = ranges.get(formula.variable, (None, None))
                    ranges[formula.variable] = (low, formula.cut) if formula.below else (formula.cut, high)
            undecided, choices = choices, []
            for choice in undecided:
                truths = [self.truth(part, ranges) for part in choice.parts]
                if True not in truths:
                    live = [part for part, truth in zip(choice.parts, truths, strict=True) if truth is None]
                    if not live:
                        return False
                    if len(live) == 1:
                        pending.extend(live)
                    else:
                        choices.append(Some(tuple(live)))
        if not choices:
            return True
        first, *rest = sorted(choices, key=lambda choice: len(choice.parts))
        return any(self.possible([*rest, part], dict(ranges)) for part in first.parts)

    def truth(self, formula: Formula, ranges: _Ranges) -> bool | None:
        self.steps += 1
        if isinstance(formula, Side):
            low, high = ranges.get(formula.variable, (None, None))
            if high is not None and high <= formula.cut:
                return formula.below
            return not formula.below if low is not None and low >= formula.cut else None
        decisive = isinstance(formula, Some)
        result: bool | None = not decisive
        for part in formula.parts:
            truth = self.truth(part, ranges)
            if truth is decisive:
                return decisive
            if truth is None:
                result = None
        return result
