"""How NULL passes through expressions."""

from collections.abc import Callable, Iterable

from gateway.rewrite.views.algebra.expressions import (
    COMPARISONS,
    Cast,
    Column,
    Constant,
    Expr,
    Function,
    Operator,
)
from gateway.rewrite.views.algebra.inference import PATTERN_OPERATORS, TEXT_FUNCTIONS, type_name
from gateway.rewrite.views.algebra.types import MOMENTS, NUMBERS

_TOTAL_OPERATORS = {*COMPARISONS, *PATTERN_OPERATORS, "+", "-", "*", "/", "%", "NOT"}
_TOTAL_FUNCTIONS = {
    *("date_trunc", "date", "timezone", "abs", "round", "trunc", "floor", "ceil", "length", "make_date"),
    *(TEXT_FUNCTIONS - {'"substring"'}),
}
_STRICT_FUNCTIONS = {*_TOTAL_FUNCTIONS, '"substring"', '"extract"', "date_part", "to_char", "to_date", "age"}
_NEVER_LOST = {*NUMBERS, *MOMENTS, "text", "varchar", "bpchar", "bool", "interval", "uuid"}


def strict_parts(expression: Expr) -> tuple[Expr, ...]:
    """It is NULL if any of these is."""
    match expression:
        case Cast(arg):
            return (arg,)
        case Operator("IN" | "NULLIF", (subject, *_)):
            return (subject,)
        case Operator(name, args) if name in _TOTAL_OPERATORS or name in ("->", "->>"):
            return args
        case Operator("||", args) if type_name(expression):
            return args
        case Function(name, args) if name in _STRICT_FUNCTIONS:
            return args
    return ()


def is_total(expression: Expr) -> bool:
    """It is NULL only if one of its strict parts is."""
    match expression:
        case Cast(arg):
            return type_name(arg) in _NEVER_LOST or not arg.columns
        case Operator(name, args):
            return name in _TOTAL_OPERATORS and all(
                type_name(a) in _NEVER_LOST or not a.columns for a in args
            )
        case Function(name, args):  # of an infinite moment, most fields are NULL
            return name in _TOTAL_FUNCTIONS or (
                name == '"extract"' and args[0] == Constant("year", quoted=True)
            )
    return False


def vanishes(expression: Expr, is_null: Callable[[Column], bool]) -> bool:
    """It is NULL when those columns are."""
    if isinstance(expression, Column):
        return is_null(expression)
    return any(vanishes(part, is_null) for part in strict_parts(expression))


def rejects(conditions: Iterable[Expr], is_null: Callable[[Column], bool]) -> bool:
    """Some condition fails when those columns are NULL."""

    def fails(condition: Expr) -> bool:
        match condition:
            case Operator("AND", args):
                return any(map(fails, args))
            case Operator("OR", args):
                return all(map(fails, args))
            case Operator("IS TRUE", (inner,)):
                return fails(inner)
            case Operator("NOT", (Operator("IS NULL", (inner,)),)) | Operator("IS FALSE", (inner,)):
                return vanishes(inner, is_null)
        return vanishes(condition, is_null)

    return any(map(fails, conditions))


def of(*sources: int) -> Callable[[Column], bool]:
    return lambda column: column.source in sources
