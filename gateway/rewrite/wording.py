"""What a client is told of a rewrite or a refusal."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gateway.catalog.objects import Kind, Relation
from gateway.policy.rules import Action, Fallback, Grade
from gateway.policy.verdict import Obstacle
from gateway.rewrite.attempt import Attempt
from gateway.rewrite.task import Task
from gateway.rewrite.terms import Terms, terms_for
from gateway.sql.binding import bind
from gateway.sql.tree import parse_select

_DOTTED_NAME = re.compile(r"(?=\b(\w+)\.(\w+))")
_MAX_HINTED_SQL = 4000


def table_names(obstacles: Iterable[Obstacle]) -> list[str]:
    names = (
        each.relation.full_name if each.relation else ".".join(filter(None, each.name)) for each in obstacles
    )
    return list(dict.fromkeys(names))


def graded(grade: Grade, confidence: float) -> str:
    return f"{grade}, confidence {rounded_down(confidence):.2f}"


def rounded_down(confidence: float) -> float:
    """So that it never seems to reach a limit that it misses."""
    return math.floor(confidence * 100 + 1e-6) / 100


def notice(attempt: Attempt, task: Task) -> str:
    sources = ", ".join(source.full_name for source in attempt.sources) or "a rule"
    parts = [
        f"pgintent: answered from {sources} instead of {', '.join(table_names(attempt.removes))} "
        f"({graded(attempt.grade, attempt.confidence)})"
    ]
    for source in attempt.sources:
        if _is_stored(source, task):
            verb = "is" if source.kind is Kind.MATERIALIZED_VIEW else "reads"
            parts.append(f"{source.full_name} {verb} a materialized view, as of its last refresh")
    return "; ".join(filter(None, [*parts, attempt.caveat]))


def shortfalls(attempt: Attempt, terms: Terms) -> list[str]:
    """Why a valid rewrite does not run."""
    found = []
    if attempt.grade < terms.accept:
        found.append(f"it is {attempt.grade} while accept is {terms.accept}")
    if attempt.confidence < terms.min_confidence:
        found.append(f"its confidence is below {terms.min_confidence:g}")
    if terms.fallback is not Fallback.REWRITE:
        found.append(f"fallback is {terms.fallback}")
    return found


def hint(attempt: Attempt, task: Task) -> str:
    """With markers for the free literals."""
    assert attempt.sql
    terms = terms_for(attempt.removes, task.request.session)
    too_long = len(attempt.sql) > _MAX_HINTED_SQL
    sql = "see EXPLAIN (INTENT)" if too_long else task.literals.template(attempt.sql)
    settings = []
    if attempt.grade < terms.accept:
        settings.append(f"SET pgintent.accept = '{attempt.grade}'")
    if terms.fallback is not Fallback.REWRITE:
        settings.append("SET pgintent.fallback = 'rewrite'")
    loosest = terms_for(attempt.removes, replace(task.request.session, accept=Grade.RELATED))
    advice = "To use it, check it and run it yourself."
    if loosest.admit(attempt.grade, attempt.confidence):
        advice = f"To accept it: {'; '.join(settings)}"
    caveat = f"; {attempt.caveat}" if attempt.caveat else ""
    return f"Best rewrite ({graded(attempt.grade, attempt.confidence)}{caveat}): {sql}\n{advice}"


def discreet(phrases: Sequence[str], task: Task) -> list[str]:
    """Those that name no denied table but the query's own."""
    own = {relation.oid for relation in task.request.names.values() if relation}

    def is_discreet(phrase: str) -> bool:
        named = filter(None, (task.catalog.find(*parts) for parts in _DOTTED_NAME.findall(phrase)))
        return all(each.oid in own or task.access.decide(each).action is not Action.DENY for each in named)

    return list(filter(is_discreet, phrases))


def _is_stored(relation: Relation, task: Task) -> bool:
    def look() -> bool:
        if relation.kind is not Kind.VIEW or not relation.definition:
            return relation.kind is Kind.MATERIALIZED_VIEW
        task.memo(key, lambda: False)  # views can be made to read each other
        sources = bind(parse_select(relation.definition), task.resolve).sources
        return any(_is_stored(source.relation, task) for source in sources if source.relation)

    key = ("is stored", relation.oid)
    return task.memo(key, look)
