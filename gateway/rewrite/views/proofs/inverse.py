"""What can be computed back from an expression's value, such as cents from dollars."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from gateway.rewrite.views.algebra.expressions import (
    ZERO,
    Aggregate,
    Cast,
    Column,
    Constant,
    Expr,
    Function,
    Operator,
    negation,
    operator,
)
from gateway.rewrite.views.algebra.inference import coerced, type_name, type_of
from gateway.rewrite.views.algebra.types import DOUBLE, INTEGERS, NUMERIC, TEXT, Type
from gateway.rewrite.views.proofs.canonical import is_whole_field
from gateway.rewrite.views.proofs.encoding import literal_number

# Division and doubles keep at least 15 digits. That recovers an amount, but not every bigint.
_INEXACT = Fraction(1, 10**9)
_LARGEST_BIGINT_DIVISOR = 10**6
_READ_BACK = (*INTEGERS, "uuid", "bpchar", "bool")


@dataclass(frozen=True)
class _Line:
    """An expression is `base * factor + offset`, give or take `error`."""

    base: Expr
    factor: Fraction = Fraction(1)
    offset: Fraction = Fraction(0)
    error: Fraction = Fraction(0)

    def times(self, factor: Fraction) -> "_Line":
        return _Line(self.base, self.factor * factor, self.offset * factor, self.error * abs(factor))

    def rounded(self, scale: int, loss: Fraction = Fraction(1, 2)) -> "_Line":
        own, step = scale_of(self.base), Fraction(10) ** -scale
        if (
            own is not None
            and not self.error
            and not (self.factor / 10**own) % step
            and not self.offset % step
        ):
            return self
        return replace(self, error=self.error + step * loss)

    def blurred(self) -> "_Line":
        return replace(self, error=self.error + _INEXACT * abs(self.factor))


def recoverable(expression: Expr, value: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Canonical expressions, each with how to compute it from the value of a canonical `expression`."""
    if type_name(expression) == "bool":
        yield negation(expression), negation(value)
    match expression:
        case Cast(arg, result) if (original := type_of(arg)) and _reads_back(original, result):
            yield arg, Cast(value, original)
        case Cast(arg, Type("numeric", (_, digits))) if type_name(arg) == "numeric":
            yield Function("round", (arg, Constant(digits))), value
        case Operator("NULLIF", (Aggregate("count") as count, zero)) if literal_number(zero) == 0:
            yield count, operator("COALESCE", value, ZERO)
        case Function("timezone", (Constant(zone, True), moment)) if zone.upper() == "UTC":
            yield moment, Function("timezone", (expression.args[0], value))
    for line in _lines(expression)[1:]:
        scale = scale_of(line.base)
        identifier = isinstance(line.base, Column) and type_name(line.base) == "int8" and line.factor == 1
        if (
            scale is not None
            and 2 * line.error < abs(line.factor) / 10**scale
            and not (identifier and line.error)
        ):
            yield line.base, _solved(line, value, scale)


def _reads_back(original: Type, result: Type) -> bool:
    if result == TEXT:
        return original.name in _READ_BACK or original.category == "E"
    return (original.name, result.name) in (("date", "timestamp"), ("bool", "int4"))


def scale_of(expression: Expr) -> int | None:
    """The digits after the point, if all its values have the same number of them."""
    found = type_of(expression)
    if (found and found.name in INTEGERS) or is_whole_field(expression):
        return 0
    if found and found.name == "numeric" and found.modifiers:
        return max(int((*found.modifiers, "0")[1]), 0)
    match expression:
        case Aggregate("sum" | "min" | "max", (arg,), template=None):
            return scale_of(arg)
        case Operator("+" | "-" | "*" as name, (left, right)) if type_name(expression) == "numeric":
            scales = [
                scale_of(side.arg if isinstance(side, Cast) and side.type == NUMERIC else side)
                for side in (left, right)
            ]
            if scales[0] is not None and scales[1] is not None:
                return scales[0] + scales[1] if name == "*" else max(scales[0], scales[1])
    return None


def _lines(expression: Expr) -> list[_Line]:
    """How it follows from itself, and from each part that it scales."""
    return [_Line(expression), *_inner_lines(expression)]


def _inner_lines(expression: Expr) -> list[_Line]:
    match expression:
        case Cast(arg, result) if result == NUMERIC:
            return _lines(arg)
        case Cast(arg, result) if result == DOUBLE:
            return [line.blurred() for line in _lines(arg)]
        case Cast(arg) if (scale := scale_of(expression)) is not None:
            return [line.rounded(scale) for line in _lines(arg)]
        case Function("round", (arg, *digits)):
            places = literal_number(digits[0] if digits else ZERO)
            return (
                []
                if places is None or abs(places) > 99
                else [line.rounded(int(places)) for line in _lines(arg)]
            )
        case Operator("-", (arg,)):
            return [line.times(Fraction(-1)) for line in _lines(arg)]
        case Operator(name, (left, right)) if type_name(expression) in (*INTEGERS, "numeric", "float8"):
            if (number := literal_number(right)) is not None:
                return _operated(name, left, Fraction(number), type_name(expression))
            if (number := literal_number(left)) is not None and name in ("+", "*"):
                return _operated(name, right, Fraction(number), type_name(expression))
        case Aggregate("sum" | "min" | "max", (arg,), distinct=False, template=None):
            exact = [
                line for line in _inner_lines(arg) if not (line.error or line.offset) and line.factor > 0
            ]
            return [replace(line, base=replace(expression, args=(line.base,))) for line in exact]
    return []


def _operated(name: str, arg: Expr, number: Fraction, result: str) -> list[_Line]:
    lines = _lines(arg)
    if name in ("+", "-"):
        return [replace(line, offset=line.offset + (number if name == "+" else -number)) for line in lines]
    if name not in ("*", "/") or not number:
        return []
    if name == "*":
        return [line.times(number) for line in lines]
    if number > _LARGEST_BIGINT_DIVISOR:
        lines = [line for line in lines if type_name(line.base) != "int8"]
    lines = [line.times(1 / number) for line in lines]
    if result in INTEGERS:
        return [line.rounded(0, loss=Fraction(1)) for line in lines]
    return lines if (10**6 / number).denominator == 1 else [line.blurred() for line in lines]


def _solved(line: _Line, value: Expr, scale: int) -> Expr:
    result = type_of(line.base)
    ratio = 1 / line.factor
    if ratio != 1 or line.offset:
        value = coerced(value, NUMERIC)
    if line.offset:
        value = operator("-", value, _decimal(line.offset))
    if ratio.numerator != 1:
        value = operator("*", value, Constant(str(ratio.numerator)))
    if ratio.denominator != 1:
        value = operator("/", value, Constant(str(ratio.denominator)))
    if result and (result.name in INTEGERS or result.modifiers):
        return Cast(value, result)
    return Function("round", (coerced(value, NUMERIC), Constant(str(scale))))


def _decimal(number: Fraction) -> Expr:
    whole = Constant(str(number.numerator))
    if number.denominator == 1:
        return whole
    return operator("/", Cast(whole, NUMERIC), Constant(str(number.denominator)))
