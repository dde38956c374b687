"""Whether one condition follows from others."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from gateway.rewrite.views.algebra.expressions import (
    Cast,
    Column,
    Constant,
    Expr,
    Operator,
    Parameter,
    Trait,
    conjuncts,
    substitution,
    walk,
)
from gateway.rewrite.views.algebra.inference import type_name
from gateway.rewrite.views.algebra.queries import Source
from gateway.rewrite.views.proofs.canonical import canonical
from gateway.rewrite.views.proofs.encoding import Encoder, TooHardError
from gateway.rewrite.views.proofs.formulas import Formula, contradict, opposite
from gateway.rewrite.views.proofs.keys import equal_columns, never_null


@dataclass(frozen=True)
class Facts:
    conditions: tuple[Expr, ...] = ()
    present: tuple[Source, ...] = ()  # these have a row, so their constraints hold

    def given(self, *conditions: Expr) -> "Facts":
        return Facts((*self.conditions, *conditions), self.present)


@dataclass(frozen=True)
class Prover:
    zone: tzinfo | None
    literal: Callable[[Parameter], Constant | None]  # looks at a literal that the task hides
    checks: Callable[[Source], Sequence[Expr]]

    def reveal(self, expression: Expr) -> Expr:
        if isinstance(expression, Parameter):
            return self.literal(expression) or expression
        return expression.map(self.reveal)

    def implies(self, facts: Facts, goal: Expr, by_checks: bool = True) -> bool:
        """Looks at hidden literals only where there are others to compare them with."""
        if goal.traits & Trait.VOLATILE:
            return False
        conditions = [each for each in facts.conditions if not each.traits & Trait.VOLATILE]
        if canonical(goal) in map(canonical, conditions):
            return True
        checks = [check for source in facts.present for check in self.checks(source)] if by_checks else []
        related = _related(goal, [*conditions, *checks])
        conditions, checks = ([each for each in some if each in related] for some in (conditions, checks))
        if self._follows(conditions, checks, facts.present, goal):
            return True
        parts = list(walk([goal, *related]))
        if not {Parameter, Constant} <= set(map(type, parts)) and not any(map(_compares_flag, parts)):
            return False
        return self._follows(list(map(self.reveal, conditions)), checks, facts.present, self.reveal(goal))

    def equivalent(self, facts: Facts, some: Sequence[Expr], others: Sequence[Expr]) -> bool:
        pairs = ((some, others), (others, some))
        return all(self.implies(facts.given(*given), goal) for given, goals in pairs for goal in goals)

    def _follows(
        self, conditions: list[Expr], checks: list[Expr], present: Iterable[Source], goal: Expr
    ) -> bool:
        conditions = [each for condition in conditions for each in conjuncts(canonical(condition))]
        leaders = {column: group[0] for group in equal_columns(conditions) for column in group}
        unify = substitution(leaders)
        required = {(source.id, name) for source in present for name in never_null(source)}
        size = sum(each.size for each in (goal, *conditions, *checks))
        encoder = Encoder(self.zone, lambda column: (column.source, column.name) in required, 10 * size)

        def holds(condition: Expr, truth: bool = True) -> Formula:
            return encoder.holds(canonical(unify(condition)), truth)

        try:
            # A CHECK constraint also passes a row for which it is NULL.
            given = [*map(holds, conditions), *(opposite(holds(check, False)) for check in checks)]
            return contradict([*given, opposite(holds(goal))])
        except TooHardError:
            return False


def _compares_flag(part: Expr) -> bool:
    """As in `paid = 't'`, which says what a bare `paid` does."""
    match part:
        case Operator("=" | "<>", (Column() as column, Parameter() | Cast(Parameter()))):
            return type_name(column) == "bool"
    return False


def _related(goal: Expr, conditions: list[Expr]) -> set[Expr]:
    """Those that share a column with the goal, or with another that does."""
    columns: set[Column] = set(goal.columns)
    found: set[Expr] = set()
    counted = goal.traits & Trait.AGGREGATE
    while fresh := [
        each
        for each in conditions
        if each not in found and (each.columns & columns or not goal.columns or each.traits & counted)
    ]:
        found.update(fresh)
        columns.update(*(each.columns for each in fresh))
    return found
