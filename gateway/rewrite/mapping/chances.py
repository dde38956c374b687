"""Turns the scores of rival plans into the chance that each gives the answer that was meant."""

import math
from collections.abc import Hashable

from gateway.catalog.objects import Relation
from gateway.rewrite.mapping.plan import Plan
from gateway.rewrite.mapping.rollups import view_shape
from gateway.rewrite.task import Task


def chances(task: Task, plans: list[Plan], nothing: float) -> list[tuple[list[Plan], float]]:
    """Likeliest first. Plans that give the same answer are no rivals, so they form one group."""
    top = max([nothing, *(plan.score for plan in plans)])
    total = math.exp(nothing - top) + sum(math.exp(plan.score - top) for plan in plans)
    groups: dict[Hashable, list[Plan]] = {}
    for plan in plans:
        groups.setdefault(answer_key(task, plan), []).append(plan)
    shares = [(group, sum(math.exp(plan.score - top) for plan in group) / total) for group in groups.values()]
    return sorted(shares, key=lambda each: -each[1])


def answer_key(task: Task, plan: Plan) -> Hashable:
    rows = {
        table: frozenset(_base(task, relation) for relation in (each.relation, *each.siblings))
        for table, each in plan.substitutes.items()
    }
    columns = [
        (rows[choice.table], origin.sql(), origin.lookup, origin.cut) if (origin := choice.origin) else None
        for choice in plan.choices.values()
    ]
    return (*rows.values(), *columns, *((each.cut, each.caveat) for each in plan.substitutes.values()))


def _base(task: Task, relation: Relation) -> Relation:
    """The table that a view merely shows again, or else the relation itself."""
    shape = view_shape(task, relation)
    if len(shape.reads) == 1 and not shape.is_filtered and not shape.is_grouped:
        [(schema, name)] = shape.reads
        return task.catalog.find(schema or "", name or "") or relation
    return relation
