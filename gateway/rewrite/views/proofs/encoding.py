"""SQL's three-valued conditions, in canonical form, as two-valued formulas.

Each term has one variable for its value and one for whether it is NULL.
"""

import math
from collections.abc import Callable, Hashable
from datetime import datetime, tzinfo
from decimal import Decimal, InvalidOperation

from gateway.rewrite.views.algebra.expressions import (
    FALSE,
    NULL,
    TRUE,
    Cast,
    Column,
    Constant,
    Expr,
    Function,
    Operator,
    operator,
)
from gateway.rewrite.views.algebra.inference import TESTS, type_name, type_of
from gateway.rewrite.views.algebra.types import DOUBLE, EXACT_NUMBERS, INTEGERS, MOMENTS, NUMERIC, Type
from gateway.rewrite.views.proofs.calendar import floor, following
from gateway.rewrite.views.proofs.canonical import EXTRACT, canonical, is_whole_field
from gateway.rewrite.views.proofs.formulas import (
    ALWAYS,
    NEVER,
    Formula,
    Side,
    all_of,
    flag,
    opposite,
    some_of,
)
from gateway.rewrite.views.proofs.nulls import is_total, strict_parts
from gateway.rewrite.views.proofs.periods import (
    Period,
    labelled_period,
    literal_moment,
    literal_span,
    period_of,
)

# Gives the formula that a term lies below a constant or, with True, at most at it.
_Below = Callable[[bool], Formula]


def literal_number(expression: Expr) -> Decimal | None:
    match expression:
        case Constant(text, False):
            try:
                return Decimal(text)
            except InvalidOperation:
                return None
        case Cast(arg, result) if result in (NUMERIC, DOUBLE) or {result.name, type_name(arg)} <= {*INTEGERS}:
            return literal_number(arg)
    return None


class TooHardError(Exception):
    """Some nested conditions double the formula at each level."""


class Encoder:
    def __init__(self, zone: tzinfo | None, never_null: Callable[[Column], bool], steps: int) -> None:
        self.steps = steps
        self.zone = zone
        self.never_null = never_null
        self.variables: dict[Hashable, int] = {}

    def variable(self, role: str, term: Expr) -> int:
        return self.variables.setdefault((role, term), len(self.variables))

    def holds(self, condition: Expr, truth: bool = True) -> Formula:
        """That the condition is true, or that it is false. Neither holds if it is NULL."""
        self.steps -= 1
        if self.steps < 0:
            raise TooHardError
        match condition:
            case Constant() if condition in (TRUE, FALSE, NULL):
                return ALWAYS if condition == (TRUE if truth else FALSE) else NEVER
            case Operator("NOT", (inner,)):
                return self.holds(inner, not truth)
            case Operator("AND" | "OR" as name, args):
                combine = all_of if truth == (name == "AND") else some_of
                return combine(*(self.holds(arg, truth) for arg in args))
            case Operator("COALESCE", (first, *rest)):
                fallback = self.holds(operator("COALESCE", *rest), truth) if rest else NEVER
                return some_of(self.holds(first, truth), all_of(opposite(self.known(first)), fallback))
            case Operator("CASE", (test, then, *rest)):
                taken = self.holds(test)
                otherwise = self.holds(operator("CASE", *rest) if rest[1:] else rest[0], truth)
                return some_of(all_of(taken, self.holds(then, truth)), all_of(opposite(taken), otherwise))
            case Operator("=" | "<" as name, (Operator("COALESCE", (first, last)), other)) if (
                not other.columns
            ):
                return self._by_cases(first, operator(name, first, other), operator(name, last, other), truth)
            case Operator("=" | "<" as name, (other, Operator("COALESCE", (first, last)))) if (
                not other.columns
            ):
                return self._by_cases(first, operator(name, other, first), operator(name, other, last), truth)
            case Operator("=", (left, right)) if spread := _over_cases(left, right) or _over_cases(
                right, left
            ):
                return self.holds(canonical(spread), truth)
        value = self._value(condition)
        return all_of(self.known(condition), value if truth else opposite(value))

    def _by_cases(self, subject: Expr, if_known: Expr, if_null: Expr, truth: bool) -> Formula:
        otherwise = all_of(opposite(self.known(subject)), self.holds(canonical(if_null), truth))
        return some_of(self.holds(canonical(if_known), truth), otherwise)

    def known(self, term: Expr) -> Formula:
        """That it is not NULL."""
        match term:
            case Constant():
                return NEVER if term == NULL else ALWAYS
            case Column() if self.never_null(term):
                return ALWAYS
            case Operator(name) if name in TESTS:
                return ALWAYS
            case Operator("AND" | "OR"):
                return some_of(self.holds(term), self.holds(term, False))
            case Operator("COALESCE", args):
                return some_of(*map(self.known, args))
            case Operator("CASE", (test, then, *rest)):
                taken, otherwise = self.holds(test), operator("CASE", *rest) if rest[1:] else rest[0]
                return some_of(
                    all_of(taken, self.known(then)), all_of(opposite(taken), self.known(otherwise))
                )
        own = (
            [] if is_total(term) or literal_moment(term, self.zone) else [flag(self.variable("known", term))]
        )
        return all_of(*own, *map(self.known, strict_parts(term)))

    def _value(self, condition: Expr) -> Formula:
        """That it is true, given that it is not NULL."""
        match condition:
            case Operator("IS NULL", (subject,)):
                return opposite(self.known(subject))
            case Operator("IS TRUE" | "IS FALSE" as name, (subject,)):
                return self.holds(subject, name == "IS TRUE")
            case Operator("IS DISTINCT FROM", (left, right)):
                both_null = all_of(opposite(self.known(left)), opposite(self.known(right)))
                return opposite(some_of(self.holds(canonical(operator("=", left, right))), both_null))
            case Operator("=" | "<" as name, (left, right)):
                if left == right and (found := type_of(left)) and found.equal_means_same:
                    return ALWAYS if name == "=" else NEVER
                if (truth := _constant_truth(name, left, right)) is not None:
                    return ALWAYS if truth else NEVER
                for term, constant in ((left, right), (right, left)):
                    if not constant.columns and (below := self._scale(term, constant, name == "<")):
                        if name == "=":
                            return all_of(opposite(below(False)), below(True))
                        return below(False) if term is left else opposite(below(True))
        return flag(self.variable("truth", condition))

    def _scale(self, term: Expr, constant: Expr, ordered: bool) -> _Below | None:
        kind = type_of(term)
        if kind is None:
            return None
        if kind.name in MOMENTS:
            moment = literal_moment(constant, self.zone)
            return self._time_scale(term, moment) if moment else self._relative_scale(term, constant)
        number = literal_number(constant)
        if number is not None and abs(number.adjusted()) < 100:
            return self._number_scale(term, number)
        if not ordered and (labelled := labelled_period(term, constant)):
            period, start = labelled
            return self._time_scale(period, start)
        match constant:
            case Cast(Constant(text, True), result) if not ordered and result.family == kind.family:
                if (kind.family in ("text", "bpchar") or kind.category == "E") and not kind.collation:
                    label = text.rstrip(" ") if kind.name == "bpchar" else text
                    return None if result.modifiers else self._line(term, lambda after: (label, after))
        return None

    def _line(self, term: Expr, cut: Callable[[bool], tuple[object, bool]]) -> _Below:
        return lambda after: Side(self.variable("value", term), True, cut(after))

    def _number_scale(self, term: Expr, number: Decimal) -> _Below | None:
        while isinstance(term, Cast) and type_name(term.arg) in EXACT_NUMBERS and _keeps_value(term):
            term = term.arg
        match term:
            case Function(name, (Constant("year", True), moment)) if name == EXTRACT and 2 < number < 9998:
                if type_name(moment) in MOMENTS:
                    period = period_of(moment)
                    inner = period.moment if period and period.grain != "week" else moment
                    return self._line(
                        inner, lambda after: (datetime(_next_integer(number, after), 1, 1), False)
                    )
        if type_name(term) in INTEGERS:
            return self._line(term, lambda after: (_next_integer(number, after), False))
        if type_name(term) == "numeric":
            return self._line(term, lambda after: (number, after))
        return self._line(term, lambda after: (float(number), after)) if type_name(term) == "float8" else None

    def _relative_scale(self, term: Expr, bound: Expr) -> _Below | None:
        """For bounds such as `now() - interval '7 days'`. Only distances in the same unit are compared."""
        match bound:
            case Operator("+" | "-" as sign, (start, length)) if span := literal_span(length):
                units = [(unit, size) for unit, size in span._asdict().items() if size]
                if len(units) == 1 and type_name(start) in MOMENTS:
                    ((unit, size),) = units
                    variable = self.variable(unit, operator("-", term, start))
                    return lambda after: Side(variable, True, (size if sign == "+" else -size, after))
        return None

    def _time_scale(self, term: Expr, moment: datetime) -> _Below:
        period = period_of(term) or (Period(term, "day") if type_name(term) == "date" else None)
        if period is None:
            return self._line(term, lambda after: (moment, after))
        starts_period = floor(moment, period.grain) == moment
        end = following(moment, period.grain)
        return self._line(
            period.moment, lambda after: (moment if starts_period and not after else end, False)
        )


def _over_cases(choice: Expr, other: Expr) -> Expr | None:
    """`CASE … END = 1`, as some tools write a condition, with the comparison moved into each branch."""
    if not isinstance(choice, Operator) or choice.name != "CASE" or other.columns:
        return None
    *branches, default = choice.args
    parts = [operator("=", each, other) if place % 2 else each for place, each in enumerate(branches)]
    return operator("CASE", *parts, operator("=", default, other))


def _constant_truth(name: str, left: Expr, right: Expr) -> bool | None:
    match left, right:
        case Cast(Constant(first, True), Type("text", ())), Cast(Constant(second, True), Type("text", ())):
            return first == second if name == "=" else None
    low, high = literal_number(left), literal_number(right)
    if low is None or high is None or DOUBLE in (type_of(left), type_of(right)):
        return None
    return low == high if name == "=" else low < high


def _keeps_value(cast: Cast) -> bool:
    inner = cast.arg
    if type_name(inner) in INTEGERS or is_whole_field(inner):
        return (
            cast.type.name in INTEGERS
            or cast.type == NUMERIC
            or (cast.type == DOUBLE and is_whole_field(inner))
        )
    return False


def _next_integer(number: Decimal, after: bool) -> int:
    return math.floor(number) + 1 if after else math.ceil(number)
