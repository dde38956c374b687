"""A substitute in the place of some of a SELECT's sources."""

from dataclasses import dataclass
from functools import cached_property

from gateway.policy.rules import Grade
from gateway.rewrite.views.algebra.expressions import Column, Expr
from gateway.rewrite.views.algebra.queries import Source
from gateway.rewrite.views.matching.offer import Offer
from gateway.rewrite.views.patterns.pattern import Pattern

# Below the default threshold: such a rewrite is offered, but does not run.
ROW_SECURITY_CONFIDENCE = 0.6


@dataclass(frozen=True)
class Rollup:
    """One row of the substitute stands for any number of rows."""

    grain: tuple[Expr, ...] | None = None  # no two of its rows agree on all of these; None: not known
    having: tuple[Expr, ...] = ()
    scalar: bool = False  # it has a row even if there are none to stand for


@dataclass(frozen=True, eq=False)
class Match:
    """Unless something is `unmet`, each row of the SELECT's joins is in exactly one row of the substitute."""

    label: str
    source: Source  # the new FROM item
    covers: frozenset[int]
    offer: Offer
    parts: tuple[tuple[int, Pattern], ...] = ()  # by the id of the source that reads each
    anchor: int | None = None  # the source whose outer join it takes over
    present: tuple[Source, ...] = ()  # the covered sources that have a row in each of its rows
    enforced: tuple[Expr, ...] = ()  # what its rows meet, once they meet the guards
    guards: tuple[Expr, ...] = ()  # conditions on its own columns
    unmet: tuple[Expr, ...] = ()  # those of `enforced` that the query does not imply
    rollup: Rollup | None = None
    keys: tuple[tuple[Column, ...], ...] = ()  # beyond those that the catalog knows
    guarded_rows: tuple[str, ...] = ()  # relations whose row security makes the match doubtful

    @cached_property
    def mentions(self) -> frozenset[Column]:
        known = (*self.offer.values, *self.offer.totals, *self.enforced)
        return frozenset().union(*(expression.columns for expression in known))

    @property
    def patterns(self) -> list[Pattern]:
        return [pattern for _, pattern in self.parts]

    @property
    def grade(self) -> Grade:
        return min((pattern.grade for pattern in self.patterns), default=Grade.EXACT)

    @property
    def confidence(self) -> float:
        """The most that it can have, whichever of its columns are used."""
        limit = ROW_SECURITY_CONFIDENCE if self.guarded_rows else 1.0
        return min([limit, *(pattern.confidence for pattern in self.patterns)])
