"""The type of an expression, where it is certain."""

from collections.abc import Iterable, Sequence

from gateway.rewrite.views.algebra.expressions import (
    COMPARISONS,
    FALSE,
    NULL,
    TRUE,
    Aggregate,
    Cast,
    Column,
    Constant,
    Expr,
    Function,
    Operator,
    Subquery,
    Template,
)
from gateway.rewrite.views.algebra.queries import Block, Query, SetOperation, Values
from gateway.rewrite.views.algebra.types import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    EXACT_NUMBERS,
    INTEGER,
    INTEGERS,
    INTERVAL,
    MOMENTS,
    NUMBERS,
    NUMERIC,
    TEXT,
    TEXTS,
    TIMESTAMP,
    TIMESTAMPTZ,
    Type,
)

TEXT_FUNCTIONS = frozenset(
    """lower upper initcap "left" "right" substr "substring" btrim ltrim rtrim lpad rpad md5 replace
    split_part translate reverse regexp_replace""".split()  # noqa: SIM905
)
PATTERN_OPERATORS = ("~~", "!~~", "~~*", "!~~*")
TESTS = ("IS NULL", "IS TRUE", "IS FALSE", "IS DISTINCT FROM")
CHOICES = ("CASE", "COALESCE", "GREATEST", "LEAST")

_PREDICATES = {*COMPARISONS, *PATTERN_OPERATORS, *TESTS, "AND", "OR", "NOT", "IN"}
_RESULTS = {
    '"extract"': NUMERIC,
    "date_part": DOUBLE,
    "date": DATE,
    "to_date": DATE,
    "make_date": DATE,
    "to_char": TEXT,
    "concat": TEXT,
    "concat_ws": TEXT,
    "now": TIMESTAMPTZ,
    "to_timestamp": TIMESTAMPTZ,
    "age": INTERVAL,
    "char_length": INTEGER,
}


def type_name(expression: Expr) -> str:
    found = type_of(expression)
    return found.name if found else ""


def is_untyped(expression: Expr) -> bool:
    """A literal that takes its type from its surroundings."""
    return isinstance(expression, Constant) and (expression.quoted or expression == NULL)


def is_null(expression: Expr) -> bool:
    return (expression.arg if isinstance(expression, Cast) else expression) == NULL


def coerced(value: Expr, wanted: Type | None) -> Expr:
    found = type_of(value)
    return value if wanted is None or (found and found.acts_as(wanted)) else Cast(value, wanted)


def type_of(expression: Expr) -> Type | None:
    match expression:
        case Column() | Cast() | Template():
            return expression.type
        case Constant(text, False):
            return BOOLEAN if expression in (TRUE, FALSE) else _number_type(text)
        case Operator(name, args):
            return _operator_type(name, args)
        case Function(name, args):
            return _RESULTS.get(name) or _function_type(name, args)
        case Aggregate(name, args, template=None):
            return BIGINT if name == "count" else _aggregate_type(name, args)
        case Subquery("", _, query):
            return output_types(query)[0]
        case Subquery(name):
            return None if name == "ARRAY" else BOOLEAN
    return None


def output_types(query: Query) -> list[Type | None]:
    match query:
        case Block():
            return [TEXT if is_untyped(value) else type_of(value) for _, value in query.outputs]
        case Values(rows):
            return [common_type(values) for values in zip(*rows, strict=False)]
        case SetOperation(_, arms):
            columns = zip(*map(output_types, arms), strict=False)
            return [_widest(types) for types in columns]
    raise TypeError(query)


def results_of(name: str, args: Sequence[Expr]) -> Sequence[Expr]:
    """The arguments from which one of the CHOICES takes its value."""
    return (*args[1::2], args[-1]) if name == "CASE" else args


def common_type(values: Iterable[Expr]) -> Type | None:
    types = [type_of(value) for value in values if not is_untyped(value)]
    return _widest(types) if types else TEXT


def _widest(types: Sequence[Type | None]) -> Type | None:
    known = [each for each in types if each]
    if len(known) < len(types):
        return None
    if len({(each, each.collation) for each in known}) == 1:
        return Type(known[0].name, (), known[0].category, known[0].collation)
    for ladder in (NUMBERS, MOMENTS, TEXTS[::-1], (known[0].name,)):
        if all(each.name in ladder and not each.collation for each in known):
            return Type(max((each.name for each in known), key=ladder.index))
    return None


def _number_type(text: str) -> Type | None:
    digits = text.removeprefix("-")
    if digits.isdigit() and len(digits) < 19:
        return INTEGER if -(2**31) <= int(text) < 2**31 else BIGINT
    return NUMERIC if digits.replace(".", "").isdigit() and "." in digits else None


def _operator_type(name: str, args: Sequence[Expr]) -> Type | None:
    if name in _PREDICATES:
        return BOOLEAN
    if name in CHOICES:
        return common_type(results_of(name, args))
    if name == "NULLIF":
        found = common_type(args)
        return found if found and found.name == type_name(args[0]) else None
    if name in ("->>", "#>>"):
        return TEXT
    if name == "||":
        found = common_type(args)
        return found if found and found.name in TEXTS else None
    names = [type_name(arg) for arg in args]
    if name in ("+", "-", "*", "/", "%") and all(each in NUMBERS for each in names):
        widest = max(names, key=NUMBERS.index)
        return DOUBLE if widest == "float4" and len(set(names)) > 1 else Type(widest)
    match name, names:
        case "+" | "-", ["date", "int2" | "int4"]:
            return DATE
        case "-", ["date", "date"]:
            return INTEGER
        case "-", [left, right] if left in MOMENTS and right in MOMENTS:
            return INTERVAL
        case "+" | "-", [left, "interval"] if left in (*MOMENTS, "interval"):
            return TIMESTAMP if left == "date" else Type(left)
    return None


def _function_type(name: str, args: Sequence[Expr]) -> Type | None:
    types = [type_of(arg) for arg in args]
    names = [each.name if each else "" for each in types]
    match name, names:
        case "date_trunc", [_, "timestamp" | "interval" as moment]:
            return Type(moment)
        case "date_trunc", [_, "date" | "timestamptz", *_]:
            return TIMESTAMPTZ
        case "timezone", [_, "timestamp" | "timestamptz" as moment]:
            return TIMESTAMP if moment == "timestamptz" else TIMESTAMPTZ
        case "abs", [number] if number in NUMBERS:
            return Type(number)
        case "round" | "trunc", [number, _] if number in EXACT_NUMBERS:
            return NUMERIC
        case "round" | "trunc" | "floor" | "ceil" | "ceiling", [number] if number in NUMBERS:
            return NUMERIC if number == "numeric" else DOUBLE
        case "length", ["text" | "varchar"]:
            return INTEGER
        case _, ["text" | "varchar" | "bpchar", *_] if name in TEXT_FUNCTIONS:
            return None if any(each and each.collation for each in types) else TEXT
    return None


def _aggregate_type(name: str, args: Sequence[Expr]) -> Type | None:
    argument = type_name(args[0]) if len(args) == 1 else ""
    if name in ("min", "max", "bool_and", "bool_or", "every") and argument:
        return common_type(args)
    if name == "sum" and argument in INTEGERS:
        return NUMERIC if argument == "int8" else BIGINT
    if name == "avg" and argument in NUMBERS:
        return NUMERIC if argument in EXACT_NUMBERS else DOUBLE
    if name in ("sum", "avg") and argument in (*NUMBERS, "interval", "money"):
        return Type(argument)
    return None
