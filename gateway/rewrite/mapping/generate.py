"""Candidates for tables that do not exist, and related ones for denied tables."""

from gateway.policy.rules import Grade
from gateway.policy.verdict import Cause
from gateway.rewrite.candidate import Candidate
from gateway.rewrite.mapping.asked import Demand
from gateway.rewrite.mapping.build import build_query
from gateway.rewrite.mapping.demand import UnmappableError, read_demand
from gateway.rewrite.mapping.evidence import describe
from gateway.rewrite.mapping.matched import matched_plans
from gateway.rewrite.mapping.plan import Plan
from gateway.rewrite.mapping.readable import Readable
from gateway.rewrite.mapping.related import related_plans
from gateway.rewrite.task import Task

MAX_TABLES, MAX_COLUMNS = 12, 200
_LIKELY = 0.5
_WORTH_SHOWING = 0.2  # of the best candidate's confidence


async def mapped_candidates(task: Task) -> list[Candidate]:
    """With tables of both kinds, these replace the missing ones and leave the denied."""
    missing = [each for each in task.obstacles if each.cause is Cause.MISSING]
    obstacles = missing or [each for each in task.obstacles if each.cause is Cause.DENIED]
    readable = Readable(task)
    if not obstacles or not readable.tables or not task.index.tables:
        return []
    try:
        demand = read_demand(task, obstacles)
        if len(demand.tables) > MAX_TABLES or len(demand.columns) > MAX_COLUMNS:
            raise UnmappableError(f"it would take more than {MAX_TABLES} tables or {MAX_COLUMNS} columns")
    except UnmappableError as error:
        task.reject("a mapping by names", str(error))
        return []
    if not demand.tables:
        return []

    found = _candidates(task, demand, await matched_plans(task, demand, readable)) if missing else []
    if not any(each.confidence > _LIKELY for each in found):
        related = _candidates(task, demand, related_plans(task, demand, readable))
        found += related
    found.sort(key=lambda each: -each.confidence)
    found = [each for at, each in enumerate(found) if all(each.query != other.query for other in found[:at])]
    return [each for each in found if each.confidence >= found[0].confidence * _WORTH_SHOWING]


def _candidates(task: Task, demand: Demand, plans: list[tuple[Plan, float]]) -> list[Candidate]:
    candidates = []
    for plan, confidence in plans:
        try:
            query = build_query(demand, plan)
        except UnmappableError as error:
            task.reject(plan.label, str(error))
            continue
        grade = Grade.RELATED if plan.caveats else Grade.MATCHED
        candidates.append(Candidate(query, grade, confidence, plan.relations, describe(plan)))
    return candidates
