"""Translates what a SELECT computes from its joined rows: outputs, groups, aggregates and order."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from gateway.rewrite.views.algebra.expressions import (
    UNRULY,
    Aggregate,
    Expr,
    GroupingSet,
    Operator,
    Subquery,
    Trait,
    operator,
    walk,
)
from gateway.rewrite.views.algebra.inference import coerced, type_of
from gateway.rewrite.views.algebra.queries import Block
from gateway.rewrite.views.matching.aggregates import Aggregator, over_rows
from gateway.rewrite.views.matching.grain import has_one_row_per_group
from gateway.rewrite.views.matching.match import Match
from gateway.rewrite.views.matching.measures import Conditions
from gateway.rewrite.views.matching.offer import Offer
from gateway.rewrite.views.matching.translate import Translator, UnavailableError
from gateway.rewrite.views.patterns.pattern import MismatchError
from gateway.rewrite.views.proofs.calendar import NO_GRAINS, Grains
from gateway.rewrite.views.proofs.canonical import canonical
from gateway.rewrite.views.proofs.encoding import literal_number
from gateway.rewrite.views.proofs.keys import Closure
from gateway.rewrite.views.proofs.prover import Facts

_Aggregate = Callable[[Aggregate, Grains], Expr]
_NOT_A_KEY = Trait.AGGREGATE | Trait.WINDOW | Trait.SUBQUERY | UNRULY


def translate_upper(block: Block, say: Translator, rollup: Match | None, conditions: Conditions) -> Block:
    """The block with no sources, and with only those conditions that were in its HAVING clause."""
    upper = replace(block, sources=(), where=())
    if block.group is None:
        return upper.map_upper(say)
    if rollup is None:
        return _regrouped(block, say, partial(over_rows, block, say))
    assert rollup.rollup
    one_row, having = has_one_row_per_group(block, rollup, say.prover), rollup.rollup.having
    same_groups = one_row and block.group and not conditions and not rollup.anchor
    if having and not (same_groups and all(say.prover.implies(Facts(block.having), each) for each in having)):
        raise MismatchError("its HAVING clause keeps only some groups, and the query may ask for others")
    # A key that the rollup does not give may split its rows, even if no output shows that key.
    if one_row and block.group and all(map(say.attempt, block.group)):
        met = set(map(canonical, having))
        upper = replace(upper, having=tuple(each for each in block.having if canonical(each) not in met))
        aggregate = Aggregator(block, rollup, say, conditions, one_row, regroups=False)
        with suppress(UnavailableError):
            return _ungrouped(upper, _Upper(say, say, aggregate, rollup.offer.totals if same_groups else {}))
    return _regrouped(block, say, Aggregator(block, rollup, say, conditions, one_row, regroups=True))


def from_grand_total(block: Block, say: Translator, match: Match) -> Block | None:
    """For a query without groups, if a rollup without groups has its very aggregates."""

    def unavailable(aggregate: Aggregate, _: Grains) -> Expr:
        raise UnavailableError(aggregate)

    with suppress(UnavailableError):
        upper = replace(block, sources=(), where=())
        return replace(
            _ungrouped(upper, _Upper(say, say, unavailable, match.offer.totals)), sources=(match.source,)
        )
    return None


def _ungrouped(upper: Block, say: Translator) -> Block:
    upper = upper.map_upper(say)
    return replace(upper, group=None, having=(), where=upper.having)


def _regrouped(block: Block, say: Translator, aggregate: _Aggregate) -> Block:
    keys = {canonical(key): say(key) for key in block.keys}
    if block.has_grouping_sets:
        _require_distinct_keys(keys)
    plain = [key for key in block.group or () if not isinstance(key, GroupingSet)]
    extra: list[Expr] = []

    def leaning(expression: Expr, grains: Grains) -> Expr:
        """Postgres lets a query that groups by a table's primary key use its other columns."""
        if not Closure(block, plain).has(expression):
            raise UnavailableError(expression, "it reads a column that the query does not group by")
        extra.append(say(expression, grains))
        return extra[-1]

    def translated(key: Expr) -> Expr:
        return key.map(translated) if isinstance(key, GroupingSet) else keys[canonical(key)]

    by_keys = Translator([Offer(keys)], say.replaced, say.prover)
    upper = replace(block, sources=(), where=()).map_upper(_Upper(by_keys, leaning, aggregate, {}))
    group = [*map(translated, block.group or ()), *(each for each in extra if each.columns)]
    return replace(upper, group=tuple(group if block.has_grouping_sets else dict.fromkeys(group)))


def _require_distinct_keys(keys: dict[Expr, Expr]) -> None:
    """A grouping set makes NULL of the keys that it leaves out, so Postgres must tell them apart."""
    for key, value in keys.items():
        for other, theirs in keys.items():
            nested = other != key and (value in walk([theirs])) != (key in map(canonical, walk([other])))
            if nested or not value.columns or (other != key and value == theirs):
                raise MismatchError("its columns do not keep the keys of the query's grouping sets apart")


class _Upper(Translator):
    """For the expressions that are computed after grouping."""

    def __init__(
        self,
        first: Translator,
        otherwise: Callable[[Expr, Grains], Expr],
        aggregate: _Aggregate | None,
        totals: dict[Expr, Expr],
    ) -> None:
        super().__init__(first.offers, first.replaced, first.prover)
        self.first = first
        self.otherwise = otherwise
        self.aggregate = aggregate
        self.totals = totals

    def express(self, expression: Expr, grains: Grains) -> Expr:
        if not expression.traits & _NOT_A_KEY:
            return self.first.attempt(expression, grains) or self.otherwise(expression, grains)
        if self.aggregate is None or not expression.traits & Trait.AGGREGATE:
            if expression.sources.isdisjoint(self.replaced):
                return expression
            return self.offered(expression, grains) or self._from_parts(expression, grains)
        if total := self.totals.get(canonical(expression)):
            return coerced(total, type_of(expression))
        if isinstance(expression, Aggregate) and expression.name != "grouping":
            return self.aggregate(expression, grains)
        try:
            return self._from_parts(expression, grains)
        except UnavailableError:
            match expression:
                case Operator("COALESCE", (Aggregate("sum", (arg,)) as inner, zero)) if (
                    literal_number(zero) == 0
                ):
                    padded = replace(inner, args=(operator("COALESCE", arg, zero),))
                    if not inner.distinct and type_of(padded) == type_of(inner):
                        return operator("COALESCE", self.aggregate(padded, NO_GRAINS), zero)
            raise

    def _from_parts(self, expression: Expr, grains: Grains) -> Expr:
        if not isinstance(expression, Subquery):
            return self.rebuilt(expression, grains)
        inside = _Upper(self.first, self.otherwise, None, {})
        args = tuple(self.express(arg, NO_GRAINS) for arg in expression.args)
        return Subquery(expression.name, args, expression.query.map(inside))
