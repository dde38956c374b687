"""Whether a substitute's rows are the rows that were asked for: no part, sum or repetition of them."""

from pglast import ast, enums

from gateway.catalog.objects import Relation
from gateway.rewrite.layout import is_unique
from gateway.rewrite.mapping import slices
from gateway.rewrite.mapping.asked import AskedColumn, AskedTable, Demand
from gateway.rewrite.mapping.cuts import find_cut
from gateway.rewrite.mapping.folds import can_fold, fold_key
from gateway.rewrite.mapping.plan import Plan, Substitute
from gateway.rewrite.mapping.rollups import answers_from_rollup, view_shape
from gateway.rewrite.mapping.samples import Samples
from gateway.rewrite.mapping.weights import Clues
from gateway.rewrite.mapping.wording import Wording
from gateway.rewrite.names import meanings
from gateway.rewrite.task import Task
from gateway.sql.tree import walk

_AS_IF_NAMED = {
    "table_meaning": 1.0,
    "table_outnamed": 0.0,
    "table_narrower": 0.0,
    "table_faint": 0.0,
}


class Grain:
    def __init__(self, task: Task, demand: Demand, wording: Wording) -> None:
        self._task = task
        self._demand = demand
        self._wording = wording

    def judge(self, plan: Plan, named: list[Clues], samples: Samples | None) -> list[Clues]:
        """Completes the plan's substitutes. Returns the clues of each table, amended."""
        clues = dict(zip(plan.substitutes, named, strict=True))
        order = sorted(clues, key=lambda table: (-clues[table]["table_meaning"], len(table.name)))
        mains: dict[Relation, AskedTable] = {}
        for table in order:
            main = mains.setdefault(plan.substitutes[table].relation, table)
            if main is table:
                clues[table] = clues[table] | self._rows(plan, table, samples)
                substitute = plan.substitutes[table]
                if clues[table]["table_narrower"] and substitute.caveat is None:
                    substitute.caveat = f"{table.name} says more than {substitute.relation.full_name} does"
            elif own_rows := self._other_rows(plan, table, samples):
                clues[table] = clues[table] | own_rows
            else:
                clues[table] = clues[table] | self._part(plan, table, main)
        return list(clues.values())

    def _other_rows(self, plan: Plan, table: AskedTable, samples: Samples | None) -> Clues | None:
        """For a second table that the query finds in the same one, if it is a cut or fold of that."""
        substitute = plan.substitutes[table]
        clues = self._rows(plan, table, samples)
        if substitute.cut or substitute.fold:
            return clues
        plan.substitutes[table] = Substitute(substitute.relation, qualifier=substitute.qualifier)
        return None

    def _rows(self, plan: Plan, table: AskedTable, samples: Samples | None) -> Clues:
        substitute, origins = plan.substitutes[table], plan.origins_of(table).values()
        relation = substitute.relation
        ours, theirs = set(self._wording[table.name].terms), set(self._terms(relation.name))
        shape = view_shape(self._task, relation)
        clues: Clues = {
            "filtered_view": shape.is_filtered and not theirs <= ours,
            "all_joined": bool(origins) and all(origin.lookup for origin in origins),
        }
        looked_up = {t for origin in origins if origin.lookup for t in self._terms(origin.relation.name)}
        if looked_up and ours <= looked_up | theirs and not ours <= theirs and len(ours) > 1:
            clues |= _AS_IF_NAMED | {"all_joined": 0}

        is_summed_up = shape.is_grouped or not theirs.isdisjoint(meanings.SUMMARIES)
        wants_sums = not ours.isdisjoint(meanings.SUMMARIES)
        if wants_sums and not is_summed_up and not any(origin.aggregate for origin in origins):
            substitute.caveat = f"{relation.full_name} is not summed up as {table.name} would be"
        elif is_summed_up and not theirs <= ours and (not wants_sums or (ours ^ theirs) & meanings.PERIODS):
            if not answers_from_rollup(self._task, self._demand, plan, table):
                substitute.caveat = f"{relation.full_name} holds sums, not the rows of {table.name}"
            elif ours - meanings.SUMMARIES == theirs - meanings.SUMMARIES:
                clues |= _AS_IF_NAMED
        elif (key := fold_key(table, relation, self._task.index.lexicon)) and can_fold(
            plan, table, key, samples
        ):
            substitute.fold, substitute.distinct = key, True
            clues |= _AS_IF_NAMED | {"folded": 1, "all_joined": 0}
        elif self._is_finer(relation, ours, theirs):
            substitute.caveat = f"{relation.full_name} may have several rows for each of {table.name}"
        clues |= self._cut(plan, table, ours, theirs, samples)
        clues |= self._slice(plan, table, ours, theirs)
        return clues | {"other_rows": substitute.caveat is not None}

    def _is_finer(self, relation: Relation, ours: set[str], theirs: set[str]) -> bool:
        """As `order_lines` is than `orders`: its `order_id` repeats."""
        return not theirs - meanings.DECORATIONS <= ours and any(
            set(self._terms(column.name)) == ours | {"id"} and not is_unique(relation, [column.name])
            for column in relation.columns
            if relation.keys or theirs > ours
        )

    def _cut(
        self, plan: Plan, table: AskedTable, ours: set[str], theirs: set[str], samples: Samples | None
    ) -> Clues:
        substitute = plan.substitutes[table]
        relation = substitute.relation
        extra = ours - theirs - meanings.DECORATIONS - meanings.SUMMARIES - set(self._terms(relation.schema))
        is_other_part = any(map(meanings.restricts, theirs - ours)) or substitute.row_count
        if len(extra) == 1 and not ours.isdisjoint(theirs) and not is_other_part:
            [substitute.qualifier] = extra
            substitute.cut = find_cut(relation, substitute.qualifier, self._task.index.lexicon, samples)
            if substitute.cut:
                return (_AS_IF_NAMED if theirs - meanings.DECORATIONS <= ours else {}) | {"cut": 1}
        if lost := sorted(filter(meanings.restricts, extra.difference(self._terms(relation.comment or "")))):
            substitute.caveat = f"{relation.full_name} is not limited to {' '.join(lost)}"
        return {}

    def _slice(self, plan: Plan, table: AskedTable, ours: set[str], theirs: set[str]) -> Clues:
        substitute = plan.substitutes[table]
        relation = substitute.relation
        family = slices.siblings(self._task, relation)
        narrowing = {term for term in theirs if meanings.restricts(term)} | family[relation]
        if relation.parents and (parent := self._task.catalog.relations.get(relation.parents[0])):
            narrowing |= theirs.difference(self._terms(parent.name))
        unasked = narrowing - ours - meanings.DECORATIONS - meanings.SUMMARIES
        if not unasked:
            return {}
        named = _AS_IF_NAMED if theirs - unasked == ours else {}
        if slices.stays_inside(self._task, self._demand, plan, table, unasked):
            return named | {"inside_slice": 1}
        if slices.add_up(family) and unasked == family[relation] and not relation.parents:
            if any(
                slices.stays_inside(self._task, self._demand, plan, table, set(t)) for t in family.values()
            ):
                return {"other_slice": 1}
            substitute.siblings = tuple(sibling for sibling in family if sibling is not relation)
            return named
        substitute.caveat = f"{relation.full_name} holds only part of the rows: {' '.join(sorted(unasked))}"
        return {}

    def _part(self, plan: Plan, table: AskedTable, main: AskedTable) -> Clues:
        """For a second table that the query finds in the same one: split off it, or merged into it."""
        substitute = plan.substitutes[table]
        relation, own = substitute.relation, self._wording[table.name].terms
        substitute.siblings = plan.substitutes[main].siblings
        shared = [
            choices[0].origin.column.name
            for link in self._demand.links
            if len(choices := [plan.choices[end] for end in link if isinstance(end, AskedColumn)]) == 2
            and {choice.table for choice in choices} == {table, main}
            and choices[0].origin == choices[1].origin
            and choices[0].origin
            and choices[0].origin.column
        ]
        held = {
            *self._terms(relation.name),
            *(t for each in relation.columns for t in self._terms(each.name)),
        }
        is_held = set(own) - meanings.DECORATIONS <= held | set(self._wording[main.name].terms)
        if shared and is_unique(relation, shared):
            if any(map(meanings.restricts, set(own).difference(self._wording[main.name].terms))):
                substitute.caveat = f"{relation.full_name} has more rows than {table.name} would"
            return _AS_IF_NAMED | {"split": 1} if is_held else {"split_unnamed": 1}
        if len(shared) == 1 and set(own) <= set(self._terms(shared[0])) and self._only_looked_up(table, main):
            substitute.distinct = True
            return _AS_IF_NAMED | {"merged": 1}
        substitute.caveat = f"{relation.full_name} would have to be both {main.name} and {table.name}"
        return {"table_twice": 1}

    def _only_looked_up(self, table: AskedTable, main: AskedTable) -> bool:
        """A wide table lacks the customers who have no order, which only an inner join never shows."""
        owners = [source.owner for source in main.sources]
        joins = (node for node in walk(self._demand.query) if isinstance(node, ast.JoinExpr))
        return (
            len(table.sources) == 1
            and not table.whole
            and any(table.sources[0].owner is owner for owner in owners)
            and all(join.jointype == enums.JoinType.JOIN_INNER for join in joins)
        )

    def _terms(self, name: str) -> tuple[str, ...]:
        return self._task.index.lexicon.terms(name)
