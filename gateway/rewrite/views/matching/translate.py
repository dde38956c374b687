"""Says an expression over a query's tables in terms of what substitutes offer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gateway.rewrite.views.algebra.expressions import (
    FALSE,
    TRUE,
    Aggregate,
    Cast,
    Column,
    Constant,
    Expr,
    Function,
    Operator,
    negation,
)
from gateway.rewrite.views.algebra.inference import coerced, is_untyped, type_name, type_of
from gateway.rewrite.views.algebra.types import MOMENTS, Type
from gateway.rewrite.views.matching.offer import Offer
from gateway.rewrite.views.proofs.calendar import ALL_GRAINS, NO_GRAINS, WITHIN, Grains
from gateway.rewrite.views.proofs.canonical import EXTRACT, FIELDS, canonical
from gateway.rewrite.views.proofs.periods import boundaries, last_moments, pattern_grains
from gateway.rewrite.views.proofs.prover import Facts, Prover

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class UnavailableError(Exception):
    """The substitutes do not give an expression."""

    def __init__(self, expression: Expr, why: str | None = None) -> None:
        self.expression = expression
        self.why = why  # if it is not simply a column that they lack


class Translator:
    def __init__(
        self, offers: Sequence[Offer], replaced: Iterable[int], prover: Prover, facts: Facts | None = None
    ) -> None:
        """`facts` hold for every row of the substitutes."""
        self.offers = offers
        self.replaced = frozenset(replaced)
        self.prover = prover
        self.facts = facts

    def __call__(self, expression: Expr, grains: Grains = NO_GRAINS) -> Expr:
        try:
            return self.express(expression, grains)
        except UnavailableError:
            revealed = self.prover.reveal(expression)
            if revealed == expression:
                raise
            return self.express(revealed, grains)

    def attempt(self, expression: Expr, grains: Grains = NO_GRAINS) -> Expr | None:
        try:
            return self(expression, grains)
        except UnavailableError:
            return None

    def express(self, expression: Expr, grains: Grains) -> Expr:
        """With `grains`, a moment may be replaced by the start of its period of any such grain."""
        if expression.sources.isdisjoint(self.replaced):
            return expression
        return self.offered(expression, grains) or self.rebuilt(expression, grains)

    def offered(self, expression: Expr, grains: Grains) -> Expr | None:
        key = canonical(expression)
        for offer in self.offers:
            if value := offer.values.get(key):
                return coerced(value, type_of(expression))
        for offer in self.offers if grains else ():
            for grain, start in offer.starts.get(key, {}).items():
                if grain in grains:
                    return coerced(start, Type(type_name(expression)))
        return None

    def rebuilt(self, expression: Expr, grains: Grains) -> Expr:
        try:
            if isinstance(expression, Column):
                raise UnavailableError(expression)
            place, enough = self._moment_argument(expression, grains)
            if not enough or not isinstance(expression, Operator | Function | Aggregate):
                return expression.map(lambda part: self.express(part, enough))
            args = [
                self.express(a, enough if n == place else NO_GRAINS) for n, a in enumerate(expression.args)
            ]
            bare = replace(expression, args=()).map(lambda part: self.express(part, NO_GRAINS))
            return replace(bare, args=tuple(args))
        except UnavailableError:
            if self.facts is not None and type_name(expression) == "bool":
                for truth, condition in ((TRUE, expression), (FALSE, negation(expression))):
                    if self.prover.implies(self.facts, condition):
                        return truth
            raise

    def _moment_argument(self, expression: Expr, grains: Grains) -> tuple[int, Grains]:
        """Which argument need not be exact, and the grains that are fine enough for it."""
        match expression:
            case Cast(moment, Type("date")) | Function("date", (moment,)) if type_name(moment) in MOMENTS:
                return 0, _through("day", grains)
            case Cast(moment, Type("timestamp" | "timestamptz", ())) if type_name(moment) in MOMENTS:
                return 0, frozenset(grain for grain in grains if "day" in WITHIN[grain])
            case Function("date_trunc", (unit, moment)) if type_name(moment) in MOMENTS:
                return 1, _through(_word(unit).lower(), grains)
            case Function(name, (field, moment)) if (
                name in (EXTRACT, "date_part") and type_name(moment) in MOMENTS
            ):
                return 1, WITHIN.get(FIELDS.get(_word(field).lower(), ""), NO_GRAINS)
            case Function("to_char", (moment, pattern)) if type_name(moment) in MOMENTS and _word(pattern):
                return 0, pattern_grains(_word(pattern))
            case Operator("IS NULL", _) | Aggregate("count", _, distinct=False):
                return 0, ALL_GRAINS
            case Aggregate("min" | "max", template=None):
                return 0, grains
            case Operator(name, (left, right)) if name in _MIRRORED:
                if type_name(left) in MOMENTS and not left.sources.isdisjoint(self.replaced):
                    if enough := self._bounded(left, name, right):
                        return 0, enough
                if type_name(right) in MOMENTS:
                    return 1, self._bounded(right, _MIRRORED[name], left)
        return 0, NO_GRAINS

    def _bounded(self, moment: Expr, comparison: str, bound: Expr) -> Grains:
        bound = canonical(Cast(bound, Type(type_name(moment))) if is_untyped(bound) else bound)
        if comparison in ("<", ">="):
            return boundaries(bound, self.prover.zone)
        return last_moments(bound, moment, self.prover.zone)


def _through(grain: str, wanted: Grains) -> Grains:
    """For a moment that is cut to `grain`, where the result need only lie in the right period of `wanted`."""
    if grain not in WITHIN:
        return NO_GRAINS
    return WITHIN[grain].union(each for each in wanted if grain in WITHIN[each])


def _word(argument: Expr) -> str:
    match argument:
        case Constant(text, True) | Cast(Constant(text, True), Type("text")):
            return text
    return ""
