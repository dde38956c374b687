"""The generators that need no model, and their chaining where a query has obstacles of several kinds."""

import logging
from collections.abc import Awaitable, Callable, Sequence

from gateway.catalog.objects import Relation
from gateway.policy.verdict import Blocked, Cause
from gateway.rewrite.attempt import Attempt
from gateway.rewrite.candidate import Candidate
from gateway.rewrite.copies.infer import infer_derivations
from gateway.rewrite.faults import log_fault
from gateway.rewrite.mapping.generate import mapped_candidates
from gateway.rewrite.task import Task
from gateway.rewrite.views.generate import view_candidates
from gateway.rewrite.views.misses import NO_VIEW
from gateway.sql.tree import to_sql

log = logging.getLogger(__name__)

MAX_CANDIDATES = 8
_MAX_CHAINED = 2


class ViewGenerator:
    """From view definitions and `instead` rules."""

    async def generate(self, task: Task, tables: Sequence[Relation] = ()) -> list[Attempt]:
        if _with_cause(task, Cause.MISSING).obstacles:
            return []
        return _best([each for part in _parts(task) for each in await _ask("views", _declared, part)])


class InferringGenerator:
    """From names, types, keys and allowed values."""

    async def generate(self, task: Task, tables: Sequence[Relation] = ()) -> list[Attempt]:
        missing = _with_cause(task, Cause.MISSING)
        if not missing.obstacles:
            return _best(await _substitutes(task))
        mapped = await _ask("mapping", mapped_candidates, missing)
        if len(missing.obstacles) == len(task.obstacles):
            return _best(mapped)
        chained = [each for first in _best(mapped)[:_MAX_CHAINED] for each in await _chain(task, first)]
        return _best(chained + mapped)


async def _substitutes(task: Task) -> list[Attempt]:
    attempts = []
    for part in _parts(task):
        attempts += await _ask("copies", _inferred, part)
    return attempts + await _ask("mapping", mapped_candidates, _parts(task)[-1])


async def _chain(task: Task, first: Attempt) -> list[Attempt]:
    """Takes the denied and costly tables out of a query whose missing ones are mapped."""
    assert first.query
    sql = to_sql(first.query)
    verdict = task.check(task.literals.reveal(sql))
    if not isinstance(verdict, Blocked) or not verdict.obstacles:
        return []
    rest = task.narrowed(verdict.obstacles, sql)
    return [
        Attempt(
            f"{first.generator}+{second.generator}",
            second.query,
            min(first.grade, second.grade),
            first.confidence * second.confidence,
            first.sources + second.sources,
            first.evidence + second.evidence,
        )
        for second in await ViewGenerator().generate(rest) + await _substitutes(rest)
    ]


def _with_cause(task: Task, *causes: Cause) -> Task:
    return task.narrowed(tuple(each for each in task.obstacles if each.cause in causes))


def _parts(task: Task) -> list[Task]:
    """Beside a denied table, a costly one may be replaced or may stay."""
    denied = _with_cause(task, Cause.DENIED)
    return [task, denied] if 0 < len(denied.obstacles) < len(task.obstacles) else [task]


async def _declared(task: Task) -> list[Candidate]:
    return view_candidates(task)


async def _inferred(task: Task) -> list[Candidate]:
    of_views = list(task.near_misses)
    task.near_misses.clear()  # they come last, since a copy may hold what no view does
    derivations = await infer_derivations(task)
    found = view_candidates(task, derivations) if derivations else []
    is_explained = bool(found or task.near_misses)
    for what, why in of_views:
        if why != NO_VIEW or not is_explained:
            task.reject(what, why)
    return found


async def _ask(
    name: str, generate: Callable[[Task], Awaitable[list[Candidate]]], task: Task
) -> list[Attempt]:
    """One generator's fault does not silence the others."""
    try:
        found = await generate(task)
    except RecursionError:
        raise
    except Exception as error:
        log_fault(log, f"the {name} generator", error)
        task.literals.pin_all()
        task.reject(f"the {name} generator", "it failed; the gateway's log has the cause")
        return []
    return [
        Attempt(name, each.query, each.grade, each.confidence, each.sources, each.evidence) for each in found
    ]


def _best(attempts: list[Attempt]) -> list[Attempt]:
    return sorted(attempts, key=lambda each: (-each.grade, -each.confidence))[:MAX_CANDIDATES]
