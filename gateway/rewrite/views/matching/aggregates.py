"""Computes a query's aggregates from the rows of a rollup."""

from dataclasses import dataclass, replace

from gateway.rewrite.views.algebra.expressions import (
    TRUE,
    ZERO,
    Aggregate,
    Cast,
    Expr,
    Function,
    Operator,
    not_null,
    operator,
)
from gateway.rewrite.views.algebra.inference import coerced, type_name, type_of
from gateway.rewrite.views.algebra.queries import Block
from gateway.rewrite.views.algebra.types import DATE, INTEGERS, MOMENTS, NUMERIC, Type
from gateway.rewrite.views.matching.match import Match
from gateway.rewrite.views.matching.measures import IGNORE_NULLS, Call, Conditions, Measures, call_of, only_if
from gateway.rewrite.views.matching.translate import Translator, UnavailableError
from gateway.rewrite.views.proofs.calendar import NO_GRAINS, Grains
from gateway.rewrite.views.proofs.encoding import literal_number
from gateway.rewrite.views.proofs.keys import Closure
from gateway.rewrite.views.simplify.merge import IGNORE_REPEATS

_NULL_IF_EMPTY = {*IGNORE_NULLS, "percentile_cont", "percentile_disc", "mode", "string_agg", "array_agg"}


def over_rows(block: Block, say: Translator, aggregate: Aggregate, grains: Grains) -> Expr:
    """An aggregate over substitutes that have the rows themselves. A count may not need its argument."""
    try:
        return say.rebuilt(aggregate, grains)
    except UnavailableError:
        call = call_of(aggregate)
        if counts_rows(call, block):
            call = Call("count", (), (*call.conditions, not_null(call.args[0])))
        conditions = (say.condition(each) for each in call.conditions)
        said = tuple(each for each in conditions if each != TRUE)
        return replace(aggregate, args=tuple(map(say, call.args)), distinct=call.distinct, conditions=said)


def counts_rows(call: Call, block: Block) -> bool:
    """Whether it counts the distinct values of something that no two rows of a group share."""
    is_count = call.name == "count" and call.distinct and not call.template
    return is_count and block.ids <= _decided_by(call.args[0], block).rows


def _decided_by(value: Expr, block: Block) -> Closure:
    return Closure(block, (value, *(() if block.has_grouping_sets else block.keys)))


@dataclass(frozen=True)
class Aggregator:
    block: Block
    match: Match
    say: Translator
    conditions: Conditions  # of the query's WHERE clause, which only the rollup's measures can apply
    one_row: bool  # each of the query's groups has at most one row of the rollup
    regroups: bool  # the rewrite still aggregates

    def __call__(self, aggregate: Aggregate, grains: Grains) -> Expr:
        call = self._without_idle_distinct(call_of(aggregate))
        said = {each: self._condition(each) for each in call.conditions}
        filters = tuple(value for value in said.values() if value and value != TRUE)
        measures = Measures(self.match, self.say, tuple(each for each, value in said.items() if value))
        call = call._replace(
            conditions=(*self.conditions, *(each for each, value in said.items() if not value))
        )
        found = self._added_up(call, filters, measures, grains) or self._as_stored(call, filters, measures)
        if found is None:
            raise UnavailableError(aggregate, _why(call, self.match.label))
        result = type_of(aggregate) or _stored_type(call, measures)
        if result is None and call.name in ("sum", "avg"):
            raise UnavailableError(aggregate, f"the type of its {call.name} is not known")
        return coerced(found, result)

    def _condition(self, condition: Expr) -> Expr | None:
        if self.say.facts and self.say.prover.implies(self.say.facts, condition, by_checks=False):
            return TRUE
        try:
            return self.say.condition(condition)
        except UnavailableError:
            return None

    def _without_idle_distinct(self, call: Call) -> Call:
        if not counts_rows(call, self.block) or self.say.attempt(call.args[0]):
            return call
        as_count = Call("count", (), (*call.conditions, not_null(call.args[0])))
        return call if Measures(self.match, self.say).stored(call) else as_count

    def _over(self, name: str, value: Expr, filters: Conditions) -> Expr:
        return Aggregate(name, (value,), conditions=filters) if self.regroups else only_if(filters, value)

    def _count(self, name: str, value: Expr, filters: Conditions) -> Expr:
        empty = self.regroups and (not self.block.group or self.block.has_grouping_sets)
        total = self._over(name, value, filters)
        return operator("COALESCE", total, ZERO) if filters or empty or self.match.anchor else total

    def _added_up(self, call: Call, filters: Conditions, measures: Measures, grains: Grains) -> Expr | None:
        if call.distinct or call.name in IGNORE_REPEATS:
            return self._ignoring_repeats(call, filters, measures, grains)
        if call.name == "count" and not call.template:
            count = measures.count(call.conditions)
            return count and self._count("sum", count, filters)
        if call.name not in ("sum", "avg") or call.template or type_name(call.args[0]) == "float4":
            return None
        total = measures.total(call.args[0], call.conditions)
        if total is None or call.name == "sum":
            return total and self._over("sum", total, filters)
        known = not_null(call.args[0])
        if said := self.say.attempt(known):
            count = measures.count(call.conditions)
            count = count and (
                count if measures.proves(known) and not measures.outer else only_if([said], count)
            )
        else:
            count = measures.count((*call.conditions, known))
        mean = type_of(Aggregate("avg", call.args))
        if count is None or mean is None:
            return None
        return operator(
            "/", coerced(self._over("sum", total, filters), mean), self._over("sum", count, filters)
        )

    def _ignoring_repeats(
        self, call: Call, filters: Conditions, measures: Measures, grains: Grains
    ) -> Expr | None:
        adds_up = call.name in IGNORE_REPEATS and not call.template
        if adds_up and (extreme := _extreme(call._replace(distinct=False), measures)):
            return self._over(call.name, extreme, filters)
        coarse = grains if call.name in ("min", "max") else NO_GRAINS
        args = [said for arg in call.args if (said := self.say.attempt(arg, coarse))]
        exists = measures.exists(call.conditions)
        if len(args) == len(call.args) and exists is not None:
            filters = (*filters, *exists)
            if self.regroups:
                return Aggregate(
                    call.name, tuple(args), distinct=call.distinct, conditions=filters, template=call.template
                )
            return only_if(filters, args[0]) if call.name in IGNORE_REPEATS else None
        # Distinct values add up if each is in one row of the rollup only, and that row is joined once.
        if call.name == "count" and (stored := measures.stored(call)) and self.match.rollup:
            decided, grain = _decided_by(call.args[0], self.block), self.match.rollup.grain
            if (
                grain is not None
                and all(map(decided.has, grain))
                and self.block.ids - self.match.covers <= decided.rows
            ):
                return self._count("sum", stored, filters)
        return None

    def _as_stored(self, call: Call, filters: Conditions, measures: Measures) -> Expr | None:
        stored = measures.stored(call) if self.one_row else None
        if stored is None or ((filters or self.regroups) and call.name not in _NULL_IF_EMPTY):
            return None
        return (
            self._count("max", stored, filters)
            if call.name == "count"
            else self._over("max", stored, filters)
        )


def _extreme(call: Call, measures: Measures) -> Expr | None:
    """Cutting moments to periods keeps their order, and so does scaling whole numbers."""
    if found := measures.stored(call):
        return found
    match call.name, call.args:
        case "min" | "max", [Cast(moment, result) as outer] if (
            result == DATE and type_name(moment) in MOMENTS
        ):
            inner = _extreme(call._replace(args=(moment,)), measures)
            return inner and replace(outer, arg=inner)
        case "min" | "max", [Function("date_trunc", (unit, moment)) as cut] if (
            not unit.columns and type_name(moment) in MOMENTS
        ):
            inner = _extreme(call._replace(args=(moment,)), measures)
            return inner and replace(cut, args=(unit, inner))
        case "min" | "max", [Cast(number, result) as outer] if (
            result == NUMERIC and type_name(number) in INTEGERS
        ):
            inner = _extreme(call._replace(args=(number,)), measures)
            return inner and replace(outer, arg=inner)
        case "min" | "max", [Operator("*" | "/", (number, factor)) as scaled] if (
            type_name(number.arg if isinstance(number, Cast) else number) in INTEGERS
            and (literal_number(factor) or 0) > 0
        ):
            inner = _extreme(call._replace(args=(number,)), measures)
            return inner and replace(scaled, args=(coerced(inner, type_of(number)), factor))
    return None


def _stored_type(call: Call, measures: Measures) -> Type | None:
    """For an argument of unknown type: a view's column has the type that Postgres gave to the aggregate."""
    stored = measures.stored(call)
    return type_of(stored) if stored else None


def _why(call: Call, label: str) -> str:
    names = sorted({column.name for each in (*call.args, *call.conditions) for column in each.columns})
    measure = f"{call.name}({'DISTINCT ' * call.distinct}{', '.join(names) or '*'})"
    if call.name in ("count", "sum", "avg", *IGNORE_REPEATS) and not call.distinct:
        needs = "its sum and count" if call.name == "avg" else "it"
        return f"it is a rollup from which {measure} cannot be computed: add {needs} to {label}"
    return (
        f"it is a rollup, and {measure} does not add up over its rows: publish it by the query's own grouping"
    )
