"""What the rows behind one row of a rollup add up to. Each result is an expression over that one row."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gateway.rewrite.views.algebra.expressions import (
    NULL,
    ONE,
    ZERO,
    Aggregate,
    Cast,
    Expr,
    Operator,
    conjunction,
    conjuncts,
    not_null,
    not_true,
    operator,
)
from gateway.rewrite.views.algebra.inference import coerced, type_name
from gateway.rewrite.views.algebra.types import EXACT_NUMBERS, INTEGERS, NUMERIC
from gateway.rewrite.views.matching.match import Match
from gateway.rewrite.views.matching.translate import Translator
from gateway.rewrite.views.proofs.canonical import canonical
from gateway.rewrite.views.proofs.encoding import literal_number
from gateway.rewrite.views.proofs.nulls import of, rejects, vanishes
from gateway.rewrite.views.proofs.prover import Facts
from gateway.rewrite.views.simplify.merge import IGNORE_REPEATS

IGNORE_NULLS = {*IGNORE_REPEATS, "count", "sum", "avg", "stddev", "stddev_samp", "stddev_pop", "variance"}

Conditions = tuple[Expr, ...]


class Call(NamedTuple):
    """An aggregate, with all that picks its rows said as conditions."""

    name: str
    args: tuple[Expr, ...]
    conditions: Conditions
    distinct: bool = False
    template: str | None = None


class _Measure(NamedTuple):
    call: Call
    value: Expr
    padded: bool = False  # it holds 0 in place of NULL


def call_of(aggregate: Aggregate) -> Call:
    name, args, conditions = aggregate.name, aggregate.args, aggregate.conditions
    if name in IGNORE_NULLS and len(args) == 1 and not aggregate.template:
        while isinstance(case := args[0], Operator) and case.name == "CASE" and _is_null(case.args[2]):
            if type_name(case) != type_name(case.args[1]) and name != "count":
                break
            args, conditions = (case.args[1],), (*conditions, *conjuncts(case.args[0]))
        if name == "count" and not aggregate.distinct:
            args, conditions = (), (*conditions, not_null(args[0]))
    return Call(name, args, conditions, aggregate.distinct, aggregate.template)


def _is_null(expression: Expr) -> bool:
    return expression == NULL or (isinstance(expression, Cast) and expression.arg == NULL)


def _measures(key: Expr, value: Expr) -> Iterator[_Measure]:
    match key:
        case Aggregate():
            yield _Measure(call_of(key), value)
        case Operator("COALESCE", (Aggregate("sum" | "count") as inner, zero)) if literal_number(zero) == 0:
            yield _Measure(call_of(inner), value, padded=inner.name == "sum")
    match key:
        case Aggregate("sum", (Operator("CASE", (test, then, zero)),), distinct=False) if (
            literal_number(zero) == 0
        ):
            if not key.conditions and literal_number(then) == 1:
                yield _Measure(Call("count", (), conjuncts(test)), value)
            yield _Measure(Call("sum", (then,), (*key.conditions, *conjuncts(test))), value, padded=True)
        case Aggregate("sum", (Operator("COALESCE", (inner, zero)),), distinct=False) if (
            literal_number(zero) == 0
        ):
            yield _Measure(Call("sum", (inner,), key.conditions), value, padded=True)


class Measures:
    """Each method gives None if the rollup cannot tell. Where its outer join found nothing, there is one row of NULLs."""

    def __init__(self, match: Match, say: Translator, given: Conditions = ()) -> None:
        self.match = match
        self.say = say
        self.facts = Facts((*match.enforced, *given), match.present)
        self.outer = match.anchor is not None
        self.measures = [each for key, value in match.offer.totals.items() for each in _measures(key, value)]

    def proves(self, *conditions: Expr, given: Conditions = ()) -> bool:
        return all(self.say.prover.implies(self.facts.given(*given), each) for each in conditions)

    def stored(self, call: Call, padded: bool = False) -> Expr | None:
        absent = of(*self.match.covers)
        ignores_nulls = call.name in IGNORE_NULLS and bool(call.args) and not call.template
        skips_absent = rejects(call.conditions, absent) or (ignores_nulls and vanishes(call.args[0], absent))
        return self._stored(call, padded) if skips_absent or not self.outer else None

    def _stored(self, call: Call, padded: bool = False) -> Expr | None:
        args = tuple(map(canonical, call.args))
        facts = self.facts.given(*map(not_null, args[:1] if call.name in IGNORE_NULLS else ()))
        for own, value, is_padded in self.measures:
            if own._replace(conditions=()) == call._replace(args=args, conditions=()) and is_padded == padded:
                if self.say.prover.equivalent(facts, own.conditions, call.conditions):
                    return value
        return None

    def count(self, conditions: Conditions) -> Expr | None:
        """NULL stands for 0, and only after an outer join."""
        if not conditions:
            every = self._stored(Call("count", (), ()))
            return every and (operator("COALESCE", every, ONE) if self.outer else every)
        if found := self.stored(Call("count", (), conditions)):
            return found
        every, others = (
            self._stored(Call("count", (), each)) for each in ((), (not_true(conjunction(conditions)),))
        )
        if every and others and (not self.outer or rejects(conditions, of(*self.match.covers))):
            return operator("-", every, others)
        return None

    def exists(self, conditions: Conditions) -> Conditions | None:
        """Conditions under which some row meets the given ones."""
        if not conditions or (not self.outer and self.proves(*conditions)):
            return ()
        count = self.count(conditions)
        return count and (operator(">", count, ZERO),)

    def total(self, value: Expr, conditions: Conditions) -> Expr | None:
        """NULL if no row has a value, as with sum."""
        if _is_null(value):
            return value
        if found := self.stored(Call("sum", (value,), conditions)):
            return found
        if found := self.stored(Call("sum", (value,), conditions), padded=True):
            if (exists := self.exists((*conditions, not_null(value)))) is not None:
                return only_if(exists, found)
        if constant := self.say.attempt(value):
            return self._repeated(constant, conditions)
        return self._by_parts(value, conditions) if type_name(value) in EXACT_NUMBERS else None

    def _repeated(self, constant: Expr, conditions: Conditions) -> Expr | None:
        exists, count = self.exists(conditions), self.count(conditions)
        if exists is not None and literal_number(constant) == 0:
            return only_if(exists, constant)
        if exists is None or count is None or type_name(constant) not in (*EXACT_NUMBERS, "interval"):
            return None
        return only_if(exists, count if constant == ONE else operator("*", _wide(constant), count))

    def _by_parts(self, value: Expr, conditions: Conditions) -> Expr | None:
        match value:
            case Cast(arg, result) if type_name(arg) in INTEGERS and (
                result == NUMERIC or result.name in INTEGERS
            ):
                return self.total(arg, conditions)
            case Cast(arg, result) if result == NUMERIC and type_name(arg) == "numeric":
                return self.total(arg, conditions)
            case Operator("CASE", (test, then, *rest)):
                return self._by_cases(
                    test, then, operator("CASE", *rest) if rest[1:] else rest[0], conditions
                )
            case Operator("COALESCE", (first, zero)) if literal_number(zero) == 0:
                call = Call("sum", (first,), conditions)
                found = self.total(first, conditions) or self.stored(call, padded=True)
                exists = self.exists(conditions)
                return (
                    found
                    and exists is not None
                    and only_if(exists, operator("COALESCE", found, zero))
                    or None
                )
            case Operator("-", (arg,)):
                found = self.total(arg, conditions)
                return found and operator("-", found)
            case Operator("+" | "-" as name, (left, right)):
                # A row that lacks one side adds neither.
                sides = [
                    self.total(a, self._where_known(b, conditions)) for a, b in ((left, right), (right, left))
                ]
                return operator(name, sides[0], sides[1]) if sides[0] and sides[1] else None
            case Operator("*", (left, right)):
                for one, other in ((left, right), (right, left)):
                    if (factor := self.say.attempt(one)) and (found := self.total(other, conditions)):
                        return operator("*", found, _wide(factor))
            case Operator("/", (left, right)) if type_name(value) == "numeric" and _is_power_of_ten(right):
                found = self.total(left, conditions)
                return found and operator("/", coerced(found, NUMERIC), right)
        return None

    def _where_known(self, value: Expr, conditions: Conditions) -> Conditions:
        known = not self.outer and self.proves(not_null(value), given=conditions)
        return conditions if known else (*conditions, not_null(value))

    def _by_cases(self, test: Expr, then: Expr, otherwise: Expr, conditions: Conditions) -> Expr | None:
        if said := self.say.attempt(test):
            first, second = self.total(then, conditions), self.total(otherwise, conditions)
            return operator("CASE", said, first, second) if first and second else None
        taken = (*conditions, *conjuncts(test))
        if literal_number(otherwise) == 0 and self.proves(not_null(then), given=taken):
            found = self.count(taken) if then == ONE else self.total(then, taken)
            exists = self.exists(conditions)
            if found and exists is not None:
                return only_if(exists, operator("COALESCE", found, otherwise))
        first, second = self.total(then, taken), self.total(otherwise, (*conditions, not_true(test)))
        return operator("COALESCE", operator("+", first, second), first, second) if first and second else None


def only_if(conditions: Sequence[Expr], value: Expr) -> Expr:
    return operator("CASE", conjunction(conditions), value, NULL) if conditions else value


def _wide(number: Expr) -> Expr:
    """So that a product overflows no sooner than the sum that it stands for."""
    return Cast(number, NUMERIC) if type_name(number) == "int8" else number


def _is_power_of_ten(divisor: Expr) -> bool:
    number = literal_number(canonical(divisor))
    return (
        number is not None and number > 0 and number.normalize().as_tuple().digits == (1,) and number <= 10**6
    )
