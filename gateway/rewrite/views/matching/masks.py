"""What a column that hides a value still tells of it: its first letters, its band, or that it is NULL."""

from collections.abc import Iterator, Sequence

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
    negation,
    not_true,
    operator,
    substitution,
    walk,
)
from gateway.rewrite.views.algebra.inference import is_null, results_of, type_name, type_of
from gateway.rewrite.views.algebra.types import TEXTS, Type
from gateway.rewrite.views.proofs.canonical import LEFT, canonical
from gateway.rewrite.views.proofs.encoding import literal_number
from gateway.rewrite.views.proofs.nulls import is_total, strict_parts
from gateway.rewrite.views.proofs.prover import Facts, Prover

_RIGHT = '"right"'
_Band = tuple[tuple[Expr, ...], Expr]  # the conditions under which a mask has a label, and that label


def through_mask(wanted: Expr, mask: Expr, value: Expr) -> Expr | None:
    """Both expressions are canonical, and `value` holds the mask's."""
    match wanted, mask:
        case Operator("IS NULL", (Column() as column,)), _ if _is_null_only_with(mask, column):
            return operator("IS NULL", value)
        case Function(name, (text, fewer)), Function(own, (same, kept)) if (
            name == own and name in (LEFT, _RIGHT) and text == same
        ):
            if 0 <= (literal_number(fewer) or -1) <= (literal_number(kept) or -1):
                return Function(name, (value, fewer))
        case Operator("~~" | "!~~" as like, (text, Constant(pattern, True))), Function(own, (same, kept)):
            start = pattern.removesuffix("%")
            plain = start != pattern and "%" not in start and "\\" not in start and type_name(text) in TEXTS
            if own == LEFT and text == same and plain and len(start) <= (literal_number(kept) or -1):
                return operator(like, value, Constant(pattern, quoted=True))
    if bare := _undecorated(mask, value):
        return bare[1] if wanted == bare[0] else through_mask(wanted, *bare)
    return None


def _undecorated(mask: Expr, value: Expr) -> tuple[Expr, Expr] | None:
    """The text that stars or the like were put before or after, and how to cut them off the value."""
    if not isinstance(mask, Operator) or mask.name != "||" or len(mask.args) != 2:
        return None
    for cut, (text, added) in ((LEFT, mask.args), (_RIGHT, mask.args[::-1])):
        match added:
            # Other characters have a length that depends on the database's encoding.
            case Constant(fixed, True) | Cast(Constant(fixed, True), Type("text")) if fixed.isascii():
                if fixed and type_name(text) == "text":
                    return text, Function(cut, (value, Constant(str(-len(fixed)))))
    return None


def _is_null_only_with(expression: Expr, column: Column) -> bool:
    parts = strict_parts(expression)
    if expression == column or (isinstance(expression, Constant) and expression != NULL):
        return True
    return is_total(expression) and all(_is_null_only_with(part, column) for part in parts)


def through_bands(wanted: Expr, mask: Expr, value: Expr, facts: Facts, prover: Prover) -> Expr | None:
    """A condition or a column that has one value for each label of a CASE or a flag."""
    match wanted, mask:
        case Operator("IS TRUE", (condition,)), Operator("COALESCE", (Column() as column, _)):
            if prover.equivalent(facts, [condition], [substitution({column: mask})(condition)]):
                return substitution({column: value})(condition) if condition.columns == {column} else None
    bands = list(_bands(mask))
    labels: dict[Expr, Expr] = {}
    for conditions, label in bands:
        given = facts.given(*conditions)
        if not prover.implies(given, FALSE):
            found = next(
                (v for test, v in _outcomes(wanted, mask, facts, prover) if prover.implies(given, test)), None
            )
            if found is None or labels.setdefault(label, found) != found:
                return None
    return _looked_up(value, labels, wanted) if labels else None


def _bands(mask: Expr) -> Iterator[_Band]:
    if isinstance(mask, Operator) and mask.name == "CASE":
        labels = [NULL if is_null(each) else each for each in results_of("CASE", mask.args)]
        tests = mask.args[:-1:2]
        if type_name(mask) in ("text", "int4", "bool") and all(map(_is_label, labels)):
            for place, label in enumerate(labels):
                yield (*map(not_true, tests[:place]), *tests[place : place + 1]), label
    elif type_name(mask) == "bool":
        yield from (((mask,), TRUE), ((negation(mask),), FALSE), ((operator("IS NULL", mask),), NULL))


def _is_label(expression: Expr) -> bool:
    inner = expression.arg if isinstance(expression, Cast) and type_name(expression) == "text" else expression
    return isinstance(inner, Constant) and inner.quoted == (inner is not expression)


def _outcomes(wanted: Expr, mask: Expr, facts: Facts, prover: Prover) -> Iterator[tuple[Expr, Expr]]:
    """Values that it might have, each after the condition which says so."""
    yield operator("IS NULL", wanted), NULL
    result = type_of(wanted)
    if type_name(wanted) == "bool":
        yield from ((wanted, TRUE), (negation(wanted), FALSE))
    elif isinstance(wanted, Column) and result and result.equal_means_same:
        checks = [canonical(check) for source in facts.present for check in prover.checks(source)]
        for each in walk([mask, *checks]):
            if isinstance(each, Operator) and each.name == "=" and wanted in each.args:
                yield from ((each, Cast(arg, result)) for arg in each.args if not arg.columns)


def _looked_up(value: Expr, labels: dict[Expr, Expr], wanted: Expr) -> Expr:
    def among(outcome: Expr) -> Sequence[Expr]:
        known = [label for label, own in labels.items() if own == outcome and label != NULL]
        unlabelled = [operator("IS NULL", value)] if labels.get(NULL) == outcome else []
        return [*([operator("IN", value, *known)] if known else []), *unlabelled]

    outcomes = [each for each in dict.fromkeys(labels.values()) if each != NULL]
    if TRUE in outcomes and all((label == NULL) == (own == NULL) for label, own in labels.items()):
        return among(TRUE)[0]
    branches = [each for outcome in outcomes for test in among(outcome) for each in (test, outcome)]
    result = type_of(wanted)
    assert result
    return operator("CASE", *branches, NULL) if branches else Cast(NULL, result)
