"""The likeliest mappings of missing tables: by names if they settle it, else with a look at the rows."""

from gateway.rewrite.mapping.asked import AskedColumn, Demand
from gateway.rewrite.mapping.chances import chances
from gateway.rewrite.mapping.column_clues import is_unlike
from gateway.rewrite.mapping.plan import Choice, Origin, Plan
from gateway.rewrite.mapping.readable import Readable
from gateway.rewrite.mapping.search import Search
from gateway.rewrite.mapping.twins import twins_of
from gateway.rewrite.mapping.weights import weigh
from gateway.rewrite.task import Task

_PLANS = 4
_CERTAIN = 0.99  # an inference is never a proof
_SETTLED = 0.95
_WORTH_A_HINT, _WORTH_SHOWING = 0.1, 0.02
_ONLY_A_HINT = 0.5
_NAME_ALONE = 0.6
_GUESS = 0.1
_OTHER_SUBJECT = 0.35  # a table whose name fits this much worse than the best one's is no help as a hint


async def matched_plans(task: Task, demand: Demand, readable: Readable) -> list[tuple[Plan, float]]:
    search = Search(task, demand)
    nothing = weigh(search.nothing())
    plans = search.plans()
    groups = chances(task, plans, nothing)
    if groups and not _is_settled(*groups[0]) and await search.look_at_rows(plans, readable):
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
        if len(found) == _PLANS or chance < (_WORTH_SHOWING if found else _WORTH_A_HINT):
            break
        plan = next(filter(readable.plan, group), group[0])
        doubtful = doubtful_columns(plan, search)
        lacking = ", ".join(asked.name for asked in doubtful)
        if rank == 0 and doubtful and _are_only_outputs(demand, doubtful):
            plan, chance = _with_nulls(plan, doubtful), min(chance, _ONLY_A_HINT)
        if not readable.plan(plan):
            if rank == 0:
                task.reject("the best fit", "it is data that this role may not read")
        elif _is_unfounded(plan) or _naming(plan) < _naming(groups[0][0][0]) - _OTHER_SUBJECT:
            continue
        elif not doubtful:
            found[plan] = chance
        elif rank == 0:
            task.reject(plan.label, f"no column holds {lacking}")
            if _are_only_outputs(demand, doubtful):
                found[plan] = chance
            elif plan.is_complete and chance > _ONLY_A_HINT:
                plan.substitutes[plan.choices[doubtful[0]].table].caveat = f"it only guesses at {lacking}"
                found[plan] = chance * _GUESS
            break  # a lesser table that has some such column would be a worse hint than none
    return found


def _is_unfounded(plan: Plan) -> bool:
    """Where the query names no column, the table's name has to carry the match alone."""
    return not plan.choices and _naming(plan) < _NAME_ALONE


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


def doubtful_columns(plan: Plan, search: Search) -> list[AskedColumn]:
    """Columns that have no counterpart, or one that won only by elimination."""

    def is_doubtful(asked: AskedColumn, choice: Choice) -> bool:
        if choice.origin is None or asked.is_linked:
            return choice.origin is None
        is_found = choice.clues.get("rare_value_found") or choice.clues.get("value_found")
        return (is_unlike(choice.clues) and not is_found) or choice.score < search.absence(asked).score

    return [asked for asked, choice in plan.choices.items() if is_doubtful(asked, choice)]


def _are_only_outputs(demand: Demand, lacking: list[AskedColumn]) -> bool:
    """Whether the rest of the answer is the same, and worth having, without these columns."""
    query = demand.query
    shown = {id(target.val) for target in query.targetList or ()}
    return (
        len(lacking) * 2 <= len(demand.columns)
        and not (demand.keeps_names or query.groupClause or query.distinctClause)
        and not any(each.is_sorted for each in lacking)
        and all(key in shown for key, each in demand.references.items() if each.column in lacking)
    )


def _with_nulls(plan: Plan, lacking: list[AskedColumn]) -> Plan:
    for asked in lacking:
        choice = plan.choices[asked]
        substitute = plan.substitutes[choice.table]
        substitute.caveat = f"nothing holds {', '.join(each.name for each in lacking)}, so it is left empty"
        plan.choices[asked] = Choice(choice.table, Origin(substitute.relation, (), template="NULL"), {}, 0)
    return plan
