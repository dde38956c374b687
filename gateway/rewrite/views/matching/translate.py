"""Says an expression over a query's tables in terms of what substitutes offer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gateway.rewrite.views.algebra.expressions import (
    FALSE,
    TRUE,
    Aggregate,
    Cast,
    Column,
    Expr,
    Function,
    Operator,
    Trait,
    negation,
    operator,
)
from gateway.rewrite.views.algebra.inference import coerced, is_untyped, type_name, type_of
from gateway.rewrite.views.algebra.types import TIMESTAMP, TIMESTAMPTZ, Type
from gateway.rewrite.views.matching.coarse import MIRRORED, coarse_argument
from gateway.rewrite.views.matching.masks import through_bands, through_mask
from gateway.rewrite.views.matching.offer import Offer
from gateway.rewrite.views.proofs.calendar import NO_GRAINS, Grains
from gateway.rewrite.views.proofs.canonical import canonical
from gateway.rewrite.views.proofs.periods import local_time_of
from gateway.rewrite.views.proofs.prover import Facts, Prover

MAX_INFERRED_SIZE = 60


class UnavailableError(Exception):
    """The substitutes do not give an expression."""

    def __init__(self, expression: Expr, why: str | None = None) -> None:
        self.expression = expression
        self.why = why  # if it is not simply a column that they lack


class Translator:
    def __init__(
        self, offers: Sequence[Offer], replaced: Iterable[int], prover: Prover, facts: Facts | None = None
    ) -> None:
        """`facts` hold for every row of the substitutes. There are none after grouping."""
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

    def condition(self, condition: Expr) -> Expr:
        """For a filter, in which NULL and false are alike."""
        try:
            return self(condition)
        except UnavailableError:
            if found := self._inferred(operator("IS TRUE", self.prover.reveal(condition))):
                return found
            raise

    def express(self, expression: Expr, grains: Grains) -> Expr:
        """With `grains`, a moment may be replaced by the start of its period of any such grain."""
        if expression.sources.isdisjoint(self.replaced):
            return expression
        if found := self.offered(expression, grains):
            return found
        try:
            return self.rebuilt(expression, grains)
        except UnavailableError:
            if found := self._inferred(expression):
                return found
            raise

    def offered(self, expression: Expr, grains: Grains) -> Expr | None:
        key = canonical(expression)
        for offer in self.offers:
            if value := offer.values.get(key):
                return coerced(value, type_of(expression))
        for offer in self.offers if grains else ():
            for moment, starts in offer.starts.items():
                start = next((value for grain, value in starts.items() if grain in grains), None)
                if start and moment == key:
                    return coerced(start, Type(type_name(expression)))
                if (
                    start
                    and type_name(key) == "timestamptz"
                    and local_time_of(moment, self.prover.zone) == key
                ):
                    return coerced(start, TIMESTAMPTZ)
        return None

    def rebuilt(self, expression: Expr, grains: Grains) -> Expr:
        if isinstance(expression, Column):
            raise UnavailableError(expression)
        place, enough = coarse_argument(expression, grains, self.prover.zone)
        if not enough or not isinstance(expression, Operator | Function | Aggregate):
            return expression.map(lambda part: self.express(part, enough))
        args = [
            self.express(arg, enough if n == place else NO_GRAINS) for n, arg in enumerate(expression.args)
        ]
        on_a_boundary = expression.name in MIRRORED and "day" in enough
        if on_a_boundary and (is_untyped(args[1 - place]) or type_name(args[1 - place])):
            args[place] = _as_date(args[place])
        bare = replace(expression, args=()).map(lambda part: self.express(part, NO_GRAINS))
        return replace(bare, args=tuple(args))

    def _inferred(self, expression: Expr) -> Expr | None:
        """From the facts, or from a column that masks the one that it reads."""
        if expression.traits & ~Trait.MOVING or expression.size > MAX_INFERRED_SIZE:
            return None
        wanted, is_condition = canonical(expression), type_name(expression) == "bool"
        for truth, condition in ((TRUE, expression), (FALSE, negation(expression))):
            if self.facts and is_condition and self.prover.implies(self.facts, condition):
                return truth
        for mask, value in (item for offer in self.offers for item in offer.values.items()):
            if wanted.columns <= mask.columns and not isinstance(mask, Column):
                found = through_mask(wanted, mask, value)
                if not found and self.facts and (is_condition or isinstance(wanted, Column)):
                    found = through_bands(wanted, mask, value, self.facts, self.prover)
                if found:
                    return found
        return None


def _as_date(start: Expr) -> Expr:
    """Against the boundary of a day, a date needs no cast, and an index on it can be used."""
    is_widened = isinstance(start, Cast) and start.type == TIMESTAMP and type_name(start.arg) == "date"
    return start.arg if isinstance(start, Cast) and is_widened else start
