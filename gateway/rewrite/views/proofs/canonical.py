"""One spelling for expressions that mean the same. It is for comparing, and is never written out.

Postgres prints a definition with all its implicit casts, so the same ones are added to every expression.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from gateway.rewrite.views.algebra.expressions import (
    COMPARISONS,
    FALSE,
    NULL,
    TRUE,
    Aggregate,
    Cast,
    Constant,
    Expr,
    Function,
    Operator,
    Subquery,
    negation,
    operator,
    renumbering,
)
from gateway.rewrite.views.algebra.inference import (
    CHOICES,
    TEXT_FUNCTIONS,
    common_type,
    is_untyped,
    results_of,
    type_name,
    type_of,
)
from gateway.rewrite.views.algebra.queries import Block, Output, Query, all_sources
from gateway.rewrite.views.algebra.types import (
    DATE,
    DOUBLE,
    EXACT_NUMBERS,
    INTEGERS,
    MOMENTS,
    NUMBERS,
    NUMERIC,
    TEXT,
    TEXTS,
    TIMESTAMPTZ,
    Type,
)
from gateway.rewrite.views.proofs.calendar import read_moment, read_span

EXTRACT = '"extract"'
LEFT = '"left"'
# The fields that are whole numbers, each with the coarsest grain that decides it.
FIELDS = {
    **{field: field for field in ("minute", "hour", "day", "week", "month", "quarter", "year")},
    **dict.fromkeys(("dow", "isodow", "doy"), "day"),
    **dict.fromkeys(("decade", "century"), "year"),
    "isoyear": "week",
}

_ARITHMETIC = ("+", "-", "*", "/", "%")
_ROUNDINGS = ("round", "trunc", "floor", "ceil", "ceiling")
_ORDERED = (*NUMBERS, *MOMENTS, *TEXTS, "bpchar", "interval", "time", "uuid", "bool", "money")
_TRUTHS = {**dict.fromkeys(("t", "true", "1"), TRUE), **dict.fromkeys(("f", "false", "0"), FALSE)}
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


@lru_cache(maxsize=16384)
def canonical(expression: Expr) -> Expr:
    if isinstance(expression, Subquery):
        return _subquery(expression)
    expression = expression.map(canonical)
    match expression:
        case Cast(arg, result):
            return _cast(arg, result)
        case Operator(name, args):
            return _operation(name, args)
        case Function():
            return _call(expression)
        case Aggregate("count", (Constant() as arg,), distinct=False) if arg != NULL:
            return replace(expression, args=())
    return expression


def is_whole_field(expression: Expr) -> bool:
    match expression:
        case Function(name, (Constant(field, True), _)):
            return name == EXTRACT and field in FIELDS
    return False


def _cast(arg: Expr, result: Type) -> Expr:
    if result.name in TEXTS and not result.modifiers:
        result = TEXT
    if isinstance(arg, Constant) and arg.quoted and not result.modifiers:
        if result.name in NUMBERS and _NUMBER.fullmatch(arg.text):
            return _cast(Constant(arg.text), result)
        if result.name == "bool" and arg.text.lower() in _TRUTHS:
            return _TRUTHS[arg.text.lower()]
        if result.name in MOMENTS and (moment := read_moment(arg.text)):
            return Cast(Constant(moment.isoformat(" "), quoted=True), result)
        if result.name == "interval" and (span := read_span(arg.text)):
            return Cast(Constant("{} mon {} day {} sec".format(*span), quoted=True), result)
    found = type_of(arg)
    same = found and (found == result or (not result.modifiers and found.acts_as(result)))
    return arg if same else Cast(arg, result)


def _bare(arg: Expr) -> Expr:
    """Where any type would do, Postgres takes a literal for text."""
    return arg.arg if isinstance(arg, Cast) and arg.type == TEXT and is_untyped(arg.arg) else arg


def _unified(args: Sequence[Expr], choice: bool = False) -> list[Expr]:
    """Operators take integers of two sizes, and a date with a timestamp, as they are. A choice does not."""
    common = common_type(args)
    if common is None:
        return [_bare(arg) if any(type_of(each) is None for each in args) else arg for arg in args]
    target = Type(common.name)
    widens = choice or common.name in ("numeric", "float8")

    def unified(arg: Expr) -> Expr:
        return _cast(arg, target) if is_untyped(arg) or (widens and type_name(arg) != "float4") else arg

    return [unified(arg) for arg in args]


def _operation(name: str, args: Sequence[Expr]) -> Expr:
    if name in ("AND", "OR"):
        return _connective(name, args)
    if name == "NOT":
        return negation(args[0])
    if name == "IN" and type_name(args[0]) != "float4":
        return _connective("OR", [_comparison("=", args[0], item) for item in args[1:]])
    if name in COMPARISONS and len(args) == 2:
        return _comparison(name, *args)
    if name in ("~~", "!~~") and type_name(args[0]) in TEXTS and _is_plain_pattern(_bare(args[1])):
        return _comparison("=" if name == "~~" else "<>", *args)
    if name in CHOICES:
        results = _unified(results_of(name, args), choice=True)
        if name == "CASE":
            results = [
                *(each for pair in zip(args[:-1:2], results, strict=False) for each in pair),
                results[-1],
            ]
        return operator(name, *results)
    if name in _ARITHMETIC and all(type_name(arg) in NUMBERS for arg in args):
        args = _unified(args)
        return operator(name, *(sorted(args, key=hash) if name in "+*" else args))
    if name in ("NULLIF", "IS DISTINCT FROM"):
        return operator(name, *_unified(args))
    return operator(name, *map(_bare, args))


def _is_plain_pattern(pattern: Expr) -> bool:
    return isinstance(pattern, Constant) and pattern.quoted and not re.search(r"[%_\\]", pattern.text)


def _connective(name: str, args: Iterable[Expr]) -> Expr:
    parts = {
        each
        for arg in args
        for each in (arg.args if isinstance(arg, Operator) and arg.name == name else [arg])
    }
    return parts.pop() if len(parts) == 1 else operator(name, *sorted(parts, key=hash))


def _comparison(name: str, left: Expr, right: Expr) -> Expr:
    """Where the order is total, only = and < remain."""
    left, right = _unified([left, right])
    types = [found for side in (left, right) if (found := type_of(side))]
    ordered = types and all(each.name in _ORDERED for each in types)
    if not ordered and not any(each.category == "E" for each in types):
        return operator(name, left, right)
    if name in ("<>", ">=", "<="):
        return negation(_comparison({"<>": "=", ">=": "<", "<=": ">"}[name], left, right))
    if name != "=":
        return operator("<", *((left, right) if name == "<" else (right, left)))
    for subject, value in ((left, right), (right, left)):
        if value in (TRUE, FALSE):
            return subject if value == TRUE else negation(subject)
    return operator("=", *sorted((left, right), key=hash))


def _call(function: Function) -> Expr:
    name, args = function.name, [_bare(arg) for arg in function.args]
    match name, args:
        case "date", [moment] if type_name(moment) in MOMENTS:
            return _cast(moment, DATE)
        case "date_trunc" | "date_part" | '"extract"', [Constant(unit, True), moment, *zone]:
            if name == "date_trunc" and type_name(moment) == "date":
                moment = Cast(moment, TIMESTAMPTZ)
            args = [Constant(unit.lower(), quoted=True), moment, *zone]
            if name == "date_part" and unit.lower() in FIELDS:
                return Cast(Function(EXTRACT, tuple(args)), DOUBLE)
        case "to_char", [moment, pattern] if type_name(moment) == "date":
            args = [Cast(moment, TIMESTAMPTZ), pattern]
        case _, [number, *digits] if name in _ROUNDINGS and type_name(number) in EXACT_NUMBERS:
            args = [
                _cast(number, DOUBLE if type_name(number) in INTEGERS and not digits else NUMERIC),
                *digits,
            ]
        case "substr" | '"substring"', [text, Constant("1", False), Constant(size, False)] if size.isdigit():
            if type_name(text) in (*TEXTS, "bpchar"):
                return _call(Function(LEFT, (text, args[2])))
        case _ if name in TEXT_FUNCTIONS:
            args = [_cast(arg, TEXT) if type_name(arg) == "bpchar" else arg for arg in args]
    return replace(function, args=tuple(args))


def _subquery(subquery: Subquery) -> Expr:
    name = "IN" if subquery.name == "= ANY" else subquery.name
    return Subquery(name, tuple(map(canonical, subquery.args)), canonical_query(subquery.query))


def canonical_query(query: Query) -> Query:
    """Numbers its sources below zero, and below those of the queries around it that it reads."""
    lowest = min([0, *(column.source for column in query.columns)])
    numbers = {source.id: lowest - place for place, source in enumerate(all_sources(query), 1)}

    def renumber(each: Query, _: object = None) -> Query:
        each = each.map_queries(renumber)
        if not isinstance(each, Block):
            return each
        return replace(each, sources=tuple(replace(one, id=numbers[one.id]) for one in each.sources))

    query = renumber(query.map(renumbering(numbers))).map(canonical)
    if not isinstance(query, Block):
        return query
    outputs = tuple(Output("", value) for _, value in query.outputs)
    return replace(query, outputs=outputs, where=tuple(sorted(query.where, key=hash)))
