"""The expressions over a query's tables that a substitute's columns give."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from gateway.rewrite.views.algebra.expressions import (
    NULL,
    ONE,
    Cast,
    Column,
    Constant,
    Expr,
    Function,
    Trait,
    not_null,
    operator,
    substitution,
)
from gateway.rewrite.views.algebra.inference import coerced, type_name, type_of
from gateway.rewrite.views.algebra.types import INTEGER, MOMENTS
from gateway.rewrite.views.proofs.canonical import EXTRACT, canonical
from gateway.rewrite.views.proofs.inverse import recoverable
from gateway.rewrite.views.proofs.keys import equal_columns, equalities, fixed_values
from gateway.rewrite.views.proofs.nulls import of, vanishes
from gateway.rewrite.views.proofs.periods import period_of

_LABELS = {"YYYY": "year", "YYYY-MM": "month", "YYYYMM": "month", "YYYY-MM-DD": "day", "YYYYMMDD": "day"}


@dataclass(frozen=True)
class Offer:
    """Its keys are canonical."""

    values: dict[Expr, Expr] = field(default_factory=dict)
    totals: dict[Expr, Expr] = field(default_factory=dict)  # those with aggregates, for one row of a rollup

    @cached_property
    def starts(self) -> dict[Expr, dict[str, Expr]]:
        """For a moment, the starts of the periods that it lies in, by grain."""
        found: dict[Expr, dict[str, Expr]] = {}
        for key, value in self.values.items():
            for moment, grain, start in self._starts(key, value):
                found.setdefault(moment, {}).setdefault(grain, start)
        return found

    def _starts(self, key: Expr, value: Expr) -> Iterable[tuple[Expr, str, Expr]]:
        if period := period_of(key):
            yield period.moment, period.grain, value
        match key:
            case Function("to_char", (moment, Constant(pattern, True) as label)) if pattern in _LABELS:
                if type_name(moment) in MOMENTS:
                    yield _beneath(moment), _LABELS[pattern], Function("to_date", (value, label))
            case Function(name, (Constant("year", True), moment)) if (
                name == EXTRACT and type_name(moment) in MOMENTS
            ):
                year = coerced(value, INTEGER)
                yield _beneath(moment), "year", Function("make_date", (year, ONE, ONE))
                for grain in ("month", "quarter"):
                    if part := self.values.get(Function(EXTRACT, (Constant(grain, quoted=True), moment))):
                        month = coerced(part, INTEGER)
                        if grain == "quarter":
                            month = operator("-", operator("*", month, Constant("3")), Constant("2"))
                        yield _beneath(moment), grain, Function("make_date", (year, month, ONE))

    def without(self, names: Container[str]) -> "Offer":
        def kept(values: dict[Expr, Expr]) -> dict[Expr, Expr]:
            return {k: v for k, v in values.items() if not any(column.name in names for column in v.columns)}

        return Offer(kept(self.values), kept(self.totals))

    def after_outer_join(self, sources: Iterable[int], witness: Expr | None) -> "Offer":
        """What still holds where the substitute has no row. `witness` is NULL just there."""
        absent = of(*sources)
        values = {}
        for key, value in self.values.items():
            if vanishes(key, absent) and value.columns:
                values[key] = value
            elif vanishes(key, absent) and witness:
                values[key] = operator("CASE", not_null(witness), value, NULL)
        return Offer(values, self.totals)


def _beneath(moment: Expr) -> Expr:
    period = period_of(moment)
    return period.moment if period and period.grain == "day" else moment


def build_offer(outputs: Iterable[tuple[Expr, Expr]], enforced: Sequence[Expr] = ()) -> Offer:
    """From each output with the column that holds it, and the conditions that all of the rows meet."""
    given: dict[Expr, Expr] = {}
    for expression, column in outputs:
        if not isinstance(expression, Column) or _sorts_alike(expression, column):
            given.setdefault(canonical(expression), column)
    for key, value in list(given.items()):
        for inner, recovered in recoverable(key, value):
            given.setdefault(inner, recovered)
    constants = [(key, other) for key, other in equalities(enforced) if _is_fixed(key, other)]
    for key, constant in (*constants, *fixed_values(enforced)):
        if result := type_of(key):
            given.setdefault(key, constant if type_of(constant) == result else Cast(constant, result))
    for group in equal_columns(enforced):
        for key, value in list(given.items()):
            for twin in group if key.columns.intersection(group) else ():
                alias = canonical(substitution(dict.fromkeys(group, twin))(key))
                if isinstance(key, Column) or type_of(alias) == type_of(key):
                    given.setdefault(alias, value)
    offer = Offer()
    for key, value in given.items():
        if key.traits & Trait.AGGREGATE:
            offer.totals[key] = value
        elif key.columns:
            offer.values[key] = coerced(value, type_of(key))
    return offer


def _is_fixed(key: Expr, other: Expr) -> bool:
    result = type_of(key)
    return bool(result and result.equal_means_same) and not other.columns and not other.traits & ~Trait.MOVING


def _sorts_alike(expression: Expr, column: Expr) -> bool:
    wanted, found = type_of(expression), type_of(column)
    return not (wanted and found) or wanted.collation == found.collation
