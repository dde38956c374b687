"""Searches for the joint mappings of a query's tables and columns, and scores them."""

import math
from collections import Counter
from collections.abc import Iterator

from gateway.rewrite.mapping.asked import AskedColumn, AskedTable, Demand, KnownColumn, Link
from gateway.rewrite.mapping.cuts import cut_questions
from gateway.rewrite.mapping.folds import fold_key, fold_questions
from gateway.rewrite.mapping.grain import Grain
from gateway.rewrite.mapping.links import link_clue, names_differ
from gateway.rewrite.mapping.options import Options
from gateway.rewrite.mapping.pivots import Pivots, Place
from gateway.rewrite.mapping.plan import Choice, Origin, Plan, Substitute
from gateway.rewrite.mapping.readable import Readable
from gateway.rewrite.mapping.samples import Samples
from gateway.rewrite.mapping.shortlist import Combination, shortlist
from gateway.rewrite.mapping.table_clues import table_clues
from gateway.rewrite.mapping.values import Values
from gateway.rewrite.mapping.weights import WEIGHTS, Clues, weigh
from gateway.rewrite.mapping.wording import Wording
from gateway.rewrite.task import Task

_LARGE_CATALOG, _MANY_SCHEMAS = 1000, 200
WIDTH = 8
GAP = 7.0  # a mapping that scores this much less than another has a thousandth of its chance

_Partial = tuple[float, dict[AskedColumn, Choice], tuple[str, ...]]  # score, choices, clues of links


class Search:
    def __init__(self, task: Task, demand: Demand) -> None:
        self._task = task
        self._demand = demand
        self._values: Values | None = None
        self._pivots: dict[Place, list[Choice]] = {}
        self._ranked: dict[tuple[object, ...], list[Choice]] = {}
        self._index = index = task.index
        self._wording = wording = Wording(demand, index)
        self._combinations = shortlist(demand, wording, index)
        self._table_clues = [
            table_clues(task, table, wording, list(dict.fromkeys(positions)))
            for table, positions in zip(demand.tables, zip(*self._combinations, strict=True), strict=True)
        ]
        self._options = Options(
            demand.columns, wording, index, [at for each in self._combinations for at in each]
        )
        self._grain = Grain(task, demand, wording)
        self._columns = sorted(demand.columns, key=lambda column: not column.is_linked)
        # Each link is scored at the later of its columns.
        self._links: dict[AskedColumn, list[Link]] = {column: [] for column in self._columns}
        for link in demand.links:
            self._links[max((e for e in link if isinstance(e, AskedColumn)), key=self._columns.index)].append(
                link
            )

    def plans(self) -> list[Plan]:
        """Best first. Those that lack a column or read denied data are among them, as rivals."""
        plans: list[Plan] = []
        best = -math.inf
        for combination in self._combinations:
            for plan in self._plans_for(combination):
                plans.append(plan)
                best = max(best, plan.score)
                if plan.score < best - GAP:
                    break
        return sorted(plans, key=lambda plan: -plan.score)

    def nothing(self) -> Clues:
        """What speaks for the catalog not holding these facts at all."""
        demand = self._demand
        return {
            "nothing": 1,
            "nothing_per_table": len(demand.tables),
            "nothing_per_column": len(demand.columns),
            "nothing_per_link": len(demand.links),
            "nothing_by_size": math.log(min(len(self._index.tables), _LARGE_CATALOG)),
            "nothing_by_topic": sum(
                max(c["table_topic"] for c in each.values()) for each in self._table_clues
            ),
        }

    def absence(self, asked: AskedColumn) -> Choice:
        return Choice(asked.tables[0], None, {"absent": 1}, WEIGHTS["absent"])

    async def look_at_rows(self, plans: list[Plan], readable: Readable) -> bool:
        """Samples the tables of these plans. From then on, `plans` weighs what was found, if anything."""
        samples = Samples(self._task, readable)
        self._values = values = Values(self._task, self._demand, samples)
        folded = [
            (plan, table, key)
            for plan in plans
            for table, each in plan.substitutes.items()
            if (key := fold_key(table, each.relation, self._index.lexicon))
        ]
        folds = {(table, plan.substitutes[table].relation): key for plan, table, key in folded}
        pivots = Pivots(self._task, self._demand, values, plans, folds)
        narrowed = dict.fromkeys(
            (each.relation, each.qualifier)
            for plan in [*plans[:WIDTH], *(plan for plan, _, _ in folded)]
            for each in plan.substitutes.values()
            if not each.cut
        )
        cuts = [q for relation, word in narrowed if word for q in cut_questions(relation, word)]
        tested = dict.fromkeys(self._tested_origins(plans))
        await samples.ask([*cuts, *(q for each in tested for q in values.questions(*each))])
        await samples.ask(
            [
                *(q for each in tested for q in values.closer_questions(*each)),
                *pivots.questions(),
                *(q for each in folded for q in fold_questions(*each)),
            ]
        )
        self._pivots = pivots.choices(samples)
        self._ranked.clear()
        is_tested = any(asked.comparisons or values.is_empty(origin) for asked, origin in tested)
        return bool(is_tested or cuts or folds or self._pivots)

    def _tested_origins(self, plans: list[Plan]) -> Iterator[tuple[AskedColumn, Origin]]:
        """The best plans' columns, and then all those in which the literals might occur."""
        for plan in plans[:WIDTH]:
            yield from ((asked, choice.origin) for asked, choice in plan.choices.items() if choice.origin)
        placings = ((table, each.relation) for plan in plans for table, each in plan.substitutes.items())
        for table, relation in dict.fromkeys(placings):
            for asked in self._columns:
                if asked.comparisons and table in asked.tables:
                    choices = self._options.of(asked, table, self._index.positions[relation.oid])
                    yield from ((asked, choice.origin) for choice in choices if choice.origin)

    def _plans_for(self, combination: Combination) -> Iterator[Plan]:
        positions = dict(zip(self._demand.tables, combination, strict=True))
        beam: list[_Partial] = [(0.0, {}, ())]
        for asked in self._columns:
            beam = self._grow(beam, asked, self._choices(asked, positions))

        relations = {table: self._index.tables[position] for table, position in positions.items()}
        schemas = {relation.schema for relation in relations.values()}
        known = {relation.schema for relation in self._demand.known}
        # The more schemas there are, the likelier it is that a fit in another one is chance.
        variety = min(math.log(len(self._index.layout.schema_starts)) / math.log(_MANY_SCHEMAS), 1)
        spread = {"other_schema": (len(schemas - known) - (not known)) * variety}
        samples = self._values.samples if self._values else None
        for _, chosen, links in beam[:WIDTH]:
            plan = Plan({table: Substitute(relation) for table, relation in relations.items()}, chosen)
            named = [clues[at] for clues, at in zip(self._table_clues, combination, strict=True)]
            plan.clues = [
                *self._grain.judge(plan, named, samples),
                spread,
                dict(Counter(links)),
                self._habits(plan),
            ]
            plan.score = sum(map(weigh, plan.clues)) + sum(choice.score for choice in chosen.values())
            yield plan

    def _grow(self, beam: list[_Partial], asked: AskedColumn, choices: list[Choice]) -> list[_Partial]:
        # The first column of a join is judged only once the second is in place.
        width, gap = (3 * WIDTH, 2 * GAP) if asked.is_linked else (WIDTH, GAP)
        most_for_links = WEIGHTS["link_foreign_key"] * len(self._links[asked])
        grown: list[_Partial] = []
        floor = -math.inf
        for old in beam:
            for choice in choices:
                if old[0] + choice.score + most_for_links < floor:
                    break
                if new := self._extend(old, asked, choice):
                    grown.append(new)
                    floor = max(floor, new[0] - gap)
            grown.sort(key=lambda partial: -partial[0])
            if len(grown) >= width:
                del grown[width:]
                floor = max(floor, grown[-1][0])
        return [partial for partial in grown if partial[0] >= floor]

    def _choices(self, asked: AskedColumn, positions: dict[AskedTable, int]) -> list[Choice]:
        """Best first."""
        key = (asked, *(positions[table] for table in asked.tables))
        if key not in self._ranked:
            self._ranked[key] = sorted(self._find_choices(asked, positions), key=lambda each: -each.score)
        return self._ranked[key]

    def _find_choices(self, asked: AskedColumn, positions: dict[AskedTable, int]) -> list[Choice]:
        choices = [c for table in asked.tables for c in self._options.of(asked, table, positions[table])]
        if exact := [choice for choice in choices if "identical_and_rare" in choice.clues]:
            return list(_with_values(asked, exact, self._values)) or [self.absence(asked)]
        places = ((asked, table, self._index.tables[positions[table]]) for table in asked.tables)
        pivots = (choice for place in places for choice in self._pivots.get(place, ()))
        return [*_with_values(asked, choices, self._values), *pivots, self.absence(asked)]

    def _extend(self, partial: _Partial, asked: AskedColumn, choice: Choice) -> _Partial | None:
        score, chosen, links = partial
        if choice.origin and any(
            other.table is choice.table and other.origin == choice.origin and column.name != asked.name
            for column, other in chosen.items()
        ):
            return None
        chosen = chosen | {asked: choice}
        for link in self._links[asked]:
            left, right = (end if isinstance(end, KnownColumn) else _column_of(chosen[end]) for end in link)
            clue = link_clue(left, right) if left and right else "link_unsupported"
            if clue is None:
                return None
            score, links = score + WEIGHTS[clue], (*links, clue)
            if left and right and names_differ(link, left, right):
                score, links = score + WEIGHTS["link_names_differ"], (*links, "link_names_differ")
        return score + choice.score, chosen, links

    def _habits(self, plan: Plan) -> Clues:
        """Whoever gets one name of a kind exactly right tends to know the others too."""
        columns = ["identical_and_rare" in choice.clues for choice in plan.choices.values()]
        names = [(table.name, each.relation.name) for table, each in plan.substitutes.items()]
        tables = [ours == theirs for ours, theirs in names]
        terms = self._index.lexicon.terms
        rare = sum(choice.clues.get("identical_and_rare", 0) for choice in plan.choices.values())
        return {
            "all_columns_identical": min(max(rare - 0.35, 0), 1.2) * all(columns),
            "all_tables_identical": all(tables),
            "all_tables_alike": all(self._wording[ours].terms == terms(theirs) for ours, theirs in names),
            "no_column_renamed": all(columns),
            "some_renamed_in_each": not any(tables) and not all(columns),
            "identical_amid_renamed": (not any(tables) and not all(columns)) * sum(columns),
        }


def _column_of(choice: Choice) -> KnownColumn | None:
    origin = choice.origin
    return KnownColumn(origin.relation, origin.column) if origin and origin.column else None


def _with_values(asked: AskedColumn, choices: list[Choice], values: Values | None) -> Iterator[Choice]:
    for choice in choices:
        if not (values and choice.origin):
            yield choice
        elif (clues := values.clues(asked, choice.origin)) is not None:
            yield Choice(choice.table, choice.origin, choice.clues | clues, choice.score + weigh(clues))
