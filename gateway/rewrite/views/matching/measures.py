"""What the rows behind one row of a rollup add up to. Each result is an expression over that one row."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gateway.policy.rules import Grade
from gateway.rewrite.views.algebra.expressions import (
    NULL,
    ONE,
    ZERO,
    Aggregate,
    Cast,
    Constant,
    Expr,
    Function,
    Operator,
    conjunction,
    conjuncts,
    not_null,
    not_true,
    operator,
)
from gateway.rewrite.views.algebra.inference import coerced, is_null, type_name, type_of
from gateway.rewrite.views.algebra.types import BIGINT, DOUBLE, EXACT_NUMBERS, INTEGERS, NUMERIC, Type
from gateway.rewrite.views.matching.match import Match
from gateway.rewrite.views.matching.translate import Translator
from gateway.rewrite.views.proofs.canonical import canonical
from gateway.rewrite.views.proofs.encoding import literal_number
from gateway.rewrite.views.proofs.inverse import scale_of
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
        value = args[0]
        while (choice := _choice(value)) and is_null(choice[2]):
            test, then, _ = choice
            if type_name(value) != type_name(then) and name != "count":
                break
            value, conditions = then, (*conditions, *conjuncts(test))
        if name == "count" and not aggregate.distinct:
            return Call(name, (), (*conditions, not_null(value)))
        args = (value,)
    return Call(name, args, conditions, aggregate.distinct, aggregate.template)


def _choice(expression: Expr) -> tuple[Expr, Expr, Expr] | None:
    """A condition, the value where it holds, and the value elsewhere."""
    match expression:
        case Operator("CASE", (test, then, *rest)):
            return test, then, operator("CASE", *rest) if rest[1:] else rest[0]
        case Cast(flag, Type("int4")) if type_name(flag) == "bool":
            return flag, ONE, only_if([not_null(flag)], ZERO)
    return None


def _is_zero(expression: Expr) -> bool:
    return literal_number(expression) == 0


def _measures(key: Expr, value: Expr) -> Iterator[_Measure]:
    match key:
        case Operator("COALESCE", (Aggregate("sum" | "count") as inner, zero)) if _is_zero(zero):
            yield _Measure(call_of(inner), value, padded=inner.name == "sum")
            yield from (each for each in _sums(inner, value) if each.call.name == "count")
        case Aggregate():
            yield _Measure(call_of(key), value)
            yield from _sums(key, operator("COALESCE", value, ZERO))


def _sums(key: Aggregate, value: Expr) -> Iterator[_Measure]:
    """What else a sum holds, if it adds 0 for the rows that it leaves out."""
    if key.name != "sum" or key.distinct or key.template:
        return
    match key.args[0], _choice(key.args[0]):
        case Operator("COALESCE", (inner, zero)), _ if _is_zero(zero):
            yield _Measure(Call("sum", (inner,), key.conditions), value, padded=True)
        case whole, (test, then, otherwise) if _is_zero(otherwise) or isinstance(whole, Cast):
            conditions = (*key.conditions, *conjuncts(test))
            if literal_number(then) == 1:
                yield _Measure(Call("count", (), conditions), coerced(value, BIGINT))
            yield _Measure(Call("sum", (then,), conditions), value, padded=True)


class Measures:
    """Each method gives None if the rollup cannot tell.

    Behind each of its rows is at least one row. Where its outer join found nothing, that is a row of NULLs.
    """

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
        wanted = call._replace(args=args, conditions=())
        alike = (m for m in self.measures if m.call._replace(conditions=()) == wanted and m.padded == padded)
        same = (m for m in alike if self.say.prover.equivalent(facts, m.call.conditions, call.conditions))
        return next((measure.value for measure in same), None)

    def count(self, conditions: Conditions) -> Expr | None:
        """NULL stands for 0, and only after an outer join."""
        if not conditions:
            every = self._stored(Call("count", (), ()))
            return every and (operator("GREATEST", every, ONE) if self.outer else every)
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
        return (operator(">", count, ZERO),) if count else None

    def total(self, value: Expr, conditions: Conditions) -> Expr | None:
        """NULL if no row has a value, as with sum."""
        if is_null(value):
            return value
        call = Call("sum", (value,), conditions)
        if found := self.stored(call):
            return found
        padded = self.stored(call, padded=True)
        if padded and (exists := self.exists((*conditions, not_null(value)))) is not None:
            return only_if(exists, padded)
        if constant := self.say.attempt(value):
            return self._repeated(constant, conditions)
        match value:
            case Cast(arg, Type("float8")) if type_name(arg) in ("int2", "int4"):
                found = self.total(arg, conditions)
                return found and Cast(found, DOUBLE)
        if type_name(value) not in EXACT_NUMBERS:
            return None
        return (
            self._of_other_width(value, conditions)
            or self._by_parts(value, conditions)
            or self._from_mean(value, conditions)
        )

    def _of_other_width(self, value: Expr, conditions: Conditions) -> Expr | None:
        """`sum(a::bigint * b)` is `sum(a * b)`."""
        wanted = canonical(_unwidened(value))
        sums = (each.call.args for each in self.measures if each.call.name == "sum")
        alike = (args for args in sums if canonical(_unwidened(args[0])) == wanted)
        found = next(filter(None, (self.stored(Call("sum", args, conditions)) for args in alike)), None)
        return found and coerced(found, type_of(Aggregate("sum", (value,))))

    def _from_mean(self, value: Expr, conditions: Conditions) -> Expr | None:
        """An average that was not rounded has digits enough to give the sum back."""
        mean, scale = self.stored(Call("avg", (value,), conditions)), scale_of(value)
        if mean is None or scale is None or type_name(value) == "int8" or self.match.grade < Grade.EXACT:
            return None
        count = self.count((*conditions, not_null(value)))
        return count and Function("round", (operator("*", mean, count), Constant(str(scale))))

    def _repeated(self, constant: Expr, conditions: Conditions) -> Expr | None:
        exists, count = self.exists(conditions), self.count(conditions)
        if exists is not None and _is_zero(constant):
            return only_if(exists, constant)
        if exists is None or count is None or type_name(constant) not in (*EXACT_NUMBERS, "interval"):
            return None
        return only_if(exists, count if constant == ONE else operator("*", _wide(constant), count))

    def _by_parts(self, value: Expr, conditions: Conditions) -> Expr | None:
        if choice := _choice(value):
            return self._by_cases(*choice, conditions)
        match value:
            case Cast(arg, result) if result == NUMERIC and type_name(arg) in EXACT_NUMBERS:
                return self.total(arg, conditions)
            case Cast(arg, result) if {result.name, type_name(arg)} <= {*INTEGERS}:
                return self.total(arg, conditions)
            case Operator("COALESCE", (first, zero)) if _is_zero(zero):
                found = self.total(first, conditions) or self.stored(Call("sum", (first,), conditions), True)
                return found and self._or_zero(found, zero, conditions)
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
            case Operator("/", (left, right)) if type_name(value) == "numeric" and self._divides_out(right):
                found = self.total(left, conditions)
                return found and operator("/", coerced(found, NUMERIC), right)
        return None

    def _divides_out(self, divisor: Expr) -> bool:
        """Other divisors than powers of ten change the last digit, which an exact rewrite may not."""
        is_number = bool(literal_number(canonical(divisor)))
        return _is_power_of_ten(divisor) or (is_number and self.match.grade < Grade.EXACT)

    def _where_known(self, value: Expr, conditions: Conditions) -> Conditions:
        known = not self.outer and self.proves(not_null(value), given=conditions)
        return conditions if known else (*conditions, not_null(value))

    def _or_zero(self, total: Expr, zero: Expr, conditions: Conditions) -> Expr | None:
        exists = self.exists(conditions)
        return None if exists is None else only_if(exists, operator("COALESCE", total, zero))

    def _by_cases(self, test: Expr, then: Expr, otherwise: Expr, conditions: Conditions) -> Expr | None:
        if said := self.say.attempt(test):
            first, second = self.total(then, conditions), self.total(otherwise, conditions)
            return operator("CASE", said, first, second) if first and second else None
        taken = (*conditions, *conjuncts(test))
        choice = _choice(otherwise)
        if choice and is_null(choice[2]) and not self.outer and self.proves(choice[0]):
            otherwise = choice[1]
        if _is_zero(otherwise) and self.proves(not_null(then), given=taken):
            found = self.count(taken) if then == ONE else self.total(then, taken)
            if found and (padded := self._or_zero(found, otherwise, conditions)):
                return padded
        first, second = self.total(then, taken), self.total(otherwise, (*conditions, not_true(test)))
        return operator("COALESCE", operator("+", first, second), first, second) if first and second else None


def only_if(conditions: Sequence[Expr], value: Expr) -> Expr:
    return operator("CASE", conjunction(conditions), value, NULL) if conditions else value


def _unwidened(number: Expr) -> Expr:
    match number:
        case Cast(arg, result) if result in (BIGINT, NUMERIC) and type_name(arg) in INTEGERS:
            return _unwidened(arg)
        case Operator("+" | "-" | "*"):
            return number.map(_unwidened)
    return number


def _wide(number: Expr) -> Expr:
    """So that a product overflows no sooner than the sum that it stands for."""
    return Cast(number, NUMERIC) if type_name(number) == "int8" else number


def _is_power_of_ten(divisor: Expr) -> bool:
    number = literal_number(canonical(divisor))
    return (
        number is not None and number > 0 and number.normalize().as_tuple().digits == (1,) and number <= 10**6
    )
