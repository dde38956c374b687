"""Facts that one model keeps in column names and another in values.

`home_phone` may be the row of `phones` whose kind is 'home', `status = 'paid'` may be the flag `is_paid`,
and the other way round.
"""

from collections import defaultdict
from collections.abc import Iterator

from gateway.catalog.objects import Column, Relation
from gateway.rewrite.layout import Lookup, is_unique
from gateway.rewrite.mapping.asked import AskedColumn, AskedTable, Demand, Need
from gateway.rewrite.mapping.cuts import flag_cuts, value_cuts
from gateway.rewrite.mapping.folds import party_origins
from gateway.rewrite.mapping.plan import AS_IF_SAME, Choice, Cut, Origin, Plan
from gateway.rewrite.mapping.samples import Question, Samples
from gateway.rewrite.mapping.values import Values
from gateway.rewrite.mapping.weights import weigh
from gateway.rewrite.names import meanings
from gateway.rewrite.task import Task
from gateway.sql.text import quote_literal, quote_name

_PLANS = 4
_CHILDREN = 8
_WELL_NAMED = 0.8

Folds = dict[tuple[AskedTable, Relation], Column]
Place = tuple[AskedColumn, AskedTable, Relation]


class Pivots:
    """Looks for the columns that the best plans lack, or have only a doubtful name for."""

    def __init__(self, task: Task, demand: Demand, values: Values, plans: list[Plan], folds: Folds) -> None:
        self._task = task
        self._demand = demand
        self._terms = task.index.lexicon.terms
        self._values = values
        places = dict.fromkeys(
            (asked, table, plan.substitutes[table].relation)
            for plan in plans[:_PLANS]
            for asked, choice in plan.choices.items()
            if choice.clues.get("worst_term", 0) < _WELL_NAMED
            for table in asked.tables
        )
        self._guesses = [
            ((asked, table, relation), *guess)
            for (table, relation), key in folds.items()
            for asked in demand.columns
            if table in asked.tables
            for guess in party_origins(self._terms(asked.name), relation, key, task.index.lexicon)
        ] + [(place, *guess) for place in places for guess in self._guess(place[0], place[2])]

    def questions(self) -> list[Question]:
        return [question for _, _, question in self._guesses if question]

    def choices(self, samples: Samples) -> dict[Place, list[Choice]]:
        found = defaultdict(list)
        clues = AS_IF_SAME | {"pivoted": 1.0}
        for place, origin, question in self._guesses:
            finding = samples.finding(question) if question else None
            if question is None or (finding and finding.some and not finding.repeats):
                found[place].append(Choice(place[1], origin, clues, weigh(clues)))
        return found

    def _guess(self, asked: AskedColumn, relation: Relation) -> Iterator[tuple[Origin, Question | None]]:
        """Each possible origin, with what a sample has to confirm."""
        terms = self._terms(asked.name)
        if Need.BOOLEAN in asked.needs:
            for cut in value_cuts(relation, " ".join(terms)):
                origin = Origin(relation, (cut.column,), template=f"({cut.template})")
                yield origin, Question(relation, (cut.column.name,), cut.sql())
        elif origin_in_flags := self._from_flags(asked, relation):
            yield origin_in_flags, None
        index = self._task.index
        neighbours = dict.fromkeys(index.layout.neighbours[index.positions[relation.oid]])
        for child in [index.tables[at] for at in neighbours][:_CHILDREN]:
            keys = [key for key in child.foreign_keys if key.target == relation.oid]
            if len(keys) == 1 and not is_unique(child, keys[0].columns):
                yield from self._from_child(terms, Lookup(keys[0].target_columns, child, keys[0].columns))

    def _from_flags(self, asked: AskedColumn, relation: Relation) -> Origin | None:
        """Only for a column that is tested and never shown, since its other values are unknown."""
        texts = self._values.only_equal_to(asked)
        mentions = sum(each.column is asked for each in self._demand.references.values())
        flags = [flag_cuts(relation, self._terms(text), self._task.index.lexicon) for text in texts]
        if not texts or mentions > len(texts) or any(len(each) != 1 for each in flags):
            return None
        literals = (quote_literal(text).replace("{", "{{").replace("}", "}}") for text in texts)
        cases = " ".join(f"WHEN {{}} THEN {literal}" for literal in literals)
        return Origin(relation, tuple(each[0].column for each in flags), template=f"CASE {cases} ELSE '' END")

    def _from_child(self, terms: tuple[str, ...], lookup: Lookup) -> Iterator[tuple[Origin, Question]]:
        child = lookup.target
        for end in range(1, min(len(terms), 2) + 1):
            role, subject = terms[:end], set(terms[end:])
            columns = [each for each in child.columns if self._holds(each, subject, lookup)]
            if len(columns) != 1 or role[0] in meanings.GENERIC:
                continue
            cuts: list[Cut] = flag_cuts(child, role, self._task.index.lexicon) or value_cuts(
                child, " ".join(role)
            )
            for cut in cuts:
                if cut.column is not columns[0]:
                    per = ", ".join(map(quote_name, lookup.target_columns))
                    question = Question(child, (cut.column.name, *lookup.target_columns), cut.sql(), per)
                    yield Origin(child, (columns[0],), lookup, cut=cut), question

    def _holds(self, column: Column, subject: set[str], lookup: Lookup) -> bool:
        """A bare role, such as `winner`, means what the child table refers to."""
        child, own = lookup.target, set(self._terms(column.name))
        if column.name in lookup.target_columns or is_unique(child, [column.name]):
            return False
        if subject <= {"id"}:
            return any(column.name in key.columns for key in child.foreign_keys)
        named = set(self._terms(child.name))
        return own == subject or (subject <= own | named and own <= subject | {"number", "value", "amount"})
