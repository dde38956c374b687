"""Candidates for tables that do not exist, and related ones for denied tables."""

from gateway.policy.rules import Grade
from gateway.policy.verdict import Cause
from gateway.rewrite.candidate import Candidate
from gateway.rewrite.mapping.asked import Demand
from gateway.rewrite.mapping.build import build_query
from gateway.rewrite.mapping.chances import chances
from gateway.rewrite.mapping.demand import UnmappableError, read_demand
from gateway.rewrite.mapping.evidence import describe
from gateway.rewrite.mapping.plan import Plan
from gateway.rewrite.mapping.readable import Readable
from gateway.rewrite.mapping.related import related_plans
from gateway.rewrite.mapping.search import Search
from gateway.rewrite.mapping.twins import twins_of
from gateway.rewrite.mapping.values import Values
from gateway.rewrite.mapping.weights import weigh
from gateway.rewrite.task import Task

MAX_TABLES, MAX_COLUMNS = 12, 200
_CANDIDATES = 4
_CERTAIN = 0.99  # an inference is never a proof
_WORTH_SHOWING = 0.01
# From here on the names suffice. The literals stay unseen, so the outcome serves any others too.
SETTLED = 0.95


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

    found = _candidates(task, demand, await _matched(task, demand, readable)) if missing else []
    if not any(each.confidence > 0.5 for each in found):
        related = _candidates(task, demand, related_plans(task, demand, readable))
        found += [each for each in related if all(each.query != other.query for other in found)]
    return found


async def _matched(task: Task, demand: Demand, readable: Readable) -> list[tuple[Plan, float]]:
    search = Search(task, demand)
    nothing = weigh(search.nothing())
    plans = search.plans()
    groups = chances(task, plans, nothing)
    if groups and (groups[0][1] < SETTLED or groups[0][0][0].caveats):
        narrowed = [each for each in plans[0].substitutes.values() if each.qualifier and not each.cut]
        values = Values(task, demand, readable)
        await values.probe(search.compared_origins(plans), narrowed)
        groups = chances(task, search.plans(values), nothing)

    found: dict[Plan, float] = {}
    for rank, (group, chance) in enumerate(groups):
        if len(found) == _CANDIDATES or (found and chance < _WORTH_SHOWING):
            break
        if plan := next((plan for plan in group if plan.is_complete and readable.plan(plan)), None):
            found[plan] = chance
        elif rank == 0:
            _explain_miss(task, group[0], readable)
    if len(found) > 1:
        best, *rivals = found
        for twin in await twins_of(task, best, rivals) if found[best] < SETTLED else ():
            found[best] += found.pop(twin)
    return [(plan, min(chance, _CERTAIN)) for plan, chance in found.items()]


def _explain_miss(task: Task, plan: Plan, readable: Readable) -> None:
    if not readable.tables.issuperset(plan.relations) or plan.is_complete:
        task.reject("the best fit", "it is data that this role may not read")
        return
    lacking = ", ".join(asked.name for asked, choice in plan.choices.items() if not choice.origin)
    task.reject(", ".join(relation.full_name for relation in plan.relations), f"no column holds {lacking}")


def _candidates(task: Task, demand: Demand, plans: list[tuple[Plan, float]]) -> list[Candidate]:
    candidates = []
    for plan, confidence in plans:
        try:
            query = build_query(demand, plan)
        except UnmappableError as error:
            task.reject(", ".join(relation.full_name for relation in plan.relations), str(error))
            continue
        grade = Grade.RELATED if plan.caveats else Grade.MATCHED
        candidates.append(Candidate(query, grade, confidence, plan.relations, describe(plan)))
    return candidates
