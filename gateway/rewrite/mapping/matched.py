"""The likeliest mappings of missing tables: by names if they settle it, else with a look at the rows."""

from dataclasses import replace

from gateway.rewrite.mapping.asked import Demand
from gateway.rewrite.mapping.chances import chances
from gateway.rewrite.mapping.plan import Origin, Plan
from gateway.rewrite.mapping.readable import Readable
from gateway.rewrite.mapping.search import Search
from gateway.rewrite.mapping.twins import twins_of
from gateway.rewrite.mapping.weights import weigh
from gateway.rewrite.task import Task

_PLANS = 4
_CERTAIN = 0.99  # an inference is never a proof
_SETTLED = 0.95
_WORTH_SHOWING = 0.02
_ONLY_A_HINT = 0.5
_RECOGNISABLE = 0.38  # the least likeness of names that can carry a column by itself
_GUESS = 0.1
_OTHER_SUBJECT = 0.35  # a table whose name fits this much worse than the best one's is no help as a hint


async def matched_plans(task: Task, demand: Demand, readable: Readable) -> list[tuple[Plan, float]]:
    search = Search(task, demand)
    nothing = weigh(search.nothing())
    plans = search.plans()
    groups = chances(task, plans, nothing)
    if groups and not _is_settled(*groups[0]):
        await search.look_at_rows(plans, readable)
        groups = chances(task, search.plans(), nothing)

    found = _offers(task, demand, readable, groups, search)
    if len(found) > 1 and next(iter(found.values())) < _SETTLED:
        best, *rivals = found
        for twin in await twins_of(task, best, rivals):
            found[best] += found.pop(twin)
    return [(plan, min(chance, _CERTAIN)) for plan, chance in found.items()]


def _offers(
    task: Task, demand: Demand, readable: Readable, groups: list[tuple[list[Plan], float]], search: Search
) -> dict[Plan, float]:
    found: dict[Plan, float] = {}
    for rank, (group, chance) in enumerate(groups):
        if len(found) == _PLANS or chance < (_WORTH_SHOWING if found else _WORTH_SHOWING / 10):
            break
        plan = next(filter(readable.plan, group), None)
        if plan is None:
            if rank == 0:
                task.reject("the best fit", "it is data that this role may not read")
        elif _naming(plan) < _naming(groups[0][0][0]) - _OTHER_SUBJECT:
            continue
        elif plan.is_complete:
            found[plan] = chance * (_GUESS if _is_guess(plan, search) else 1)
        elif rank == 0:
            lacking = ", ".join(asked.name for asked, choice in plan.choices.items() if not choice.origin)
            task.reject(plan.label, f"no column holds {lacking}")
            if _lacks_only_outputs(demand, plan):
                found[_with_nulls(plan, lacking)] = min(chance, _ONLY_A_HINT)
    return found


def _naming(plan: Plan) -> float:
    return min(clues.get("table_meaning", 1) for clues in plan.clues)


def _is_settled(group: list[Plan], chance: float) -> bool:
    """If so the literals stay unseen, and the outcome serves the same query with any others."""
    # A column of another name may spell its values otherwise too.
    may_be_coded = any(
        origin.column.name != asked.name and origin.column.category in "SE"
        for asked, choice in group[0].choices.items()
        if (origin := choice.origin) and origin.column
        if any(each.operator in ("=", "<>") for each in asked.comparisons)
    )
    return chance >= _SETTLED and group[0].is_complete and not group[0].caveats and not may_be_coded


def _lacks_only_outputs(demand: Demand, plan: Plan) -> bool:
    shown = {id(target.val) for target in demand.query.targetList or ()}
    lacking = {asked for asked, choice in plan.choices.items() if not choice.origin}
    return (
        len(lacking) * 2 <= len(plan.choices)
        and not (demand.keeps_names or demand.query.sortClause or demand.query.groupClause)
        and all(key in shown for key, each in demand.references.items() if each.column in lacking)
    )


def _with_nulls(plan: Plan, lacking: str) -> Plan:
    for asked, choice in plan.choices.items():
        if choice.origin is None:
            substitute = plan.substitutes[choice.table]
            substitute.caveat = f"nothing holds {lacking}, so it is left empty"
            plan.choices[asked] = replace(choice, origin=Origin(substitute.relation, (), template="NULL"))
    return plan


def _is_guess(plan: Plan, search: Search) -> bool:
    """Notes columns that won only by elimination, or that more likely have no counterpart at all."""
    is_guess = False
    for asked, choice in plan.choices.items():
        if choice.origin and choice.origin.columns and not asked.is_linked:
            is_found = choice.clues.get("rare_value_found") or choice.clues.get("value_found")
            is_faint = choice.clues["likeness"] < _RECOGNISABLE and not is_found
            if is_faint or choice.score < search.absence(asked).score:
                plan.substitutes[
                    choice.table
                ].caveat = f"{choice.origin.sql()} is only a guess for {asked.name}"
                is_guess = True
    return is_guess
