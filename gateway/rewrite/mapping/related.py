"""When nothing holds the same facts: the same breakdown of the nearest other quantity."""

import math
from collections.abc import Iterator

import numpy as np

from gateway.catalog.objects import Column, Relation
from gateway.rewrite.index import Index
from gateway.rewrite.mapping.asked import AskedColumn, AskedTable, Demand, Need
from gateway.rewrite.mapping.column_clues import meets
from gateway.rewrite.mapping.nearness import Quantity, is_near, nearness
from gateway.rewrite.mapping.plan import Choice, Origin, Plan, Substitute
from gateway.rewrite.mapping.readable import Readable
from gateway.rewrite.names import meanings
from gateway.rewrite.task import Task

_TABLES = 6
_OFFERS = 2
_MAX_COLUMNS = 12
_RIVALRY = 25.0
_SAME_DIMENSION = 0.8
_WORTH_OFFERING = 0.35
_QUANTITIES = 3  # of one table; each costs an embedding


def related_plans(task: Task, demand: Demand, readable: Readable) -> list[tuple[Plan, float]]:
    if len(demand.columns) > _MAX_COLUMNS or any(len(column.tables) > 1 for column in demand.columns):
        return []
    offers = []
    for table in demand.tables:
        offers.append(_offers(task, demand, table, readable))
        if not offers[-1]:
            return []
    # The other tables keep their best offer, so that the first table's rivals are what is shown.
    plans = []
    for first in offers[0]:
        parts = [first, *(each[0] for each in offers[1:])]
        substitutes = {table: each for plan, _ in parts for table, each in plan.substitutes.items()}
        choices = {asked: each for plan, _ in parts for asked, each in plan.choices.items()}
        plans.append((Plan(substitutes, choices), math.prod(confidence for _, confidence in parts)))
    return [(plan, confidence) for plan, confidence in plans if confidence >= _WORTH_OFFERING]


def _offers(task: Task, demand: Demand, table: AskedTable, readable: Readable) -> list[tuple[Plan, float]]:
    columns = [column for column in demand.columns if table in column.tables]
    if table.whole or all(_is_measure(column, table, task.index) is False for column in columns):
        return []
    original, rule = table.obstacle.relation, table.obstacle.rule
    about = (rule.means if rule else None) or (original.comment if original else None)
    text = " ".join(filter(None, [table.name, about, *(column.name for column in columns)]))
    nearest = task.index.nearest_tables(text, readable.tables, _TABLES + 1)
    others = [relation for relation, _ in nearest if relation is not original][:_TABLES]
    scored = [
        offer
        for relation in others
        for offer in _Pairing(task, table, about, relation, readable).offers(columns)
    ]
    scored.sort(key=lambda offer: -offer[1] * offer[2])
    total = sum(fit * math.exp(_RIVALRY * near) for _, near, fit in scored)
    return [
        (plan, fit * is_near(near) * math.sqrt(fit * math.exp(_RIVALRY * near) / total))
        for plan, near, fit in scored[:_OFFERS]
    ]


class _Pairing:
    """One asked table and one that may be offered for it."""

    def __init__(
        self, task: Task, table: AskedTable, about: str | None, relation: Relation, readable: Readable
    ) -> None:
        self.index = task.index
        self.table = table
        self.about = about
        self.relation = relation
        original = table.obstacle.relation
        self.originals = {column.name: column for column in original.columns} if original else {}
        self.supply = [column for column in relation.columns if readable.columns(relation, column.name)]

    def offers(self, columns: list[AskedColumn]) -> Iterator[tuple[Plan, float, float]]:
        """Plans, each with the nearness of its quantities and the fit of its other columns."""
        kept: dict[AskedColumn, Column] = {}
        measures, fit = [], 1.0
        for asked in columns:
            likeness, column = self.counterpart(asked, kept)
            is_measure = _is_measure(asked, self.table, self.index)
            if column and not is_measure and (likeness >= _SAME_DIMENSION or is_measure is False):
                kept[asked] = column
                fit *= min(1.0, likeness / _SAME_DIMENSION) ** 3
            elif is_measure is False:
                return
            else:
                measures.append(asked)
                # A threshold means nothing in another quantity's unit.
                fit *= 0.3 if asked.comparisons else 1.0 if is_measure else 0.8
        quantities = [
            c for c in self.supply if c not in kept.values() and _is_quantity(c, self.relation, self.index)
        ]
        if not measures or len(quantities) < len(measures) or fit < _WORTH_OFFERING:
            return
        quantities.sort(key=lambda each: -max(self.index.similarity(m.name, each.name) for m in measures))
        del quantities[_QUANTITIES * len(measures) :]
        scores = np.array([self.nearness(asked, quantities, kept) for asked in measures])
        for first in np.argsort(-scores[0])[:_OFFERS].tolist():
            picks = [first]
            for row in scores[1:]:
                picks.append(next(int(at) for at in np.argsort(-row) if at not in picks))
            chosen = {asked: quantities[at] for asked, at in zip(measures, picks, strict=True)}
            swaps = ", ".join(f"{column.name} for {asked.name}" for asked, column in chosen.items())
            substitute = Substitute(self.relation, caveat=f"it gives another quantity: {swaps}")
            choices = {
                asked: Choice(self.table, Origin(self.relation, (column,)), {}, 0.0)
                for asked, column in (kept | chosen).items()
            }
            worst = min(float(row[at]) for row, at in zip(scores, picks, strict=True))
            yield Plan({self.table: substitute}, choices), worst, fit

    def counterpart(
        self, asked: AskedColumn, taken: dict[AskedColumn, Column]
    ) -> tuple[float, Column | None]:
        original = self.originals.get(asked.name)
        scored = [
            (self.index.similarity(asked.name, column.name), column)
            for column in self.supply
            if column not in taken.values() and meets(asked.needs, column.category)
            if original is None or original.category == column.category
            if not meanings.contradict(self.terms(asked.name), self.terms(column.name))
        ]
        likeness, column = max(scored, key=lambda each: each[0], default=(0.0, None))
        # Two tables' `id` or `name` columns have only their names in common.
        if meanings.GENERIC.issuperset(self.terms(asked.name)) and self.terms(asked.name) != ("date",):
            likeness *= self.index.similarity(self.table.name, self.relation.name)
        return likeness, column

    def nearness(
        self, asked: AskedColumn, offers: list[Column], kept: dict[AskedColumn, Column]
    ) -> list[float]:
        original, relation = self.originals.get(asked.name), self.relation
        wanted = Quantity(self.table.name, asked.name, (original.comment if original else None) or self.about)
        breakdown = {word for pair in kept.items() for each in pair for word in self.terms(each.name)}
        quantities = (Quantity(relation.name, each.name, each.comment or relation.comment) for each in offers)
        return [nearness(wanted, each, breakdown, self.index.lexicon) for each in quantities]

    def terms(self, text: str) -> tuple[str, ...]:
        return self.index.lexicon.terms(text)


def _is_measure(asked: AskedColumn, table: AskedTable, index: Index) -> bool | None:
    """None if the query does not tell."""
    if asked.is_grouped or asked.is_linked or asked.needs - {Need.NUMBER}:
        return False
    if original := table.obstacle.relation:
        return any(
            each.name == asked.name and _is_quantity(each, original, index) for each in original.columns
        )
    if index.lexicon.terms(asked.name)[-1] in meanings.IDENTIFIERS | meanings.LABELS | meanings.TIMES:
        return False
    if Need.NUMBER in asked.needs:
        return True
    is_ranked = asked.is_sorted or not asked.functions.isdisjoint({"min", "max"})
    return None if is_ranked or any(each.operator[0] in "<>" for each in asked.comparisons) else False


def _is_quantity(column: Column, relation: Relation, index: Index) -> bool:
    if column.category != "N":
        return False
    at = index.columns_of(index.positions[relation.oid]).start + relation.columns.index(column)
    return not (index.layout.is_identifier[at] or index.layout.is_time[at])
