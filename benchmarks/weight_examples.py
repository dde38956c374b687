"""Turns cases into what weights are fitted on: the clues of each rival plan, and which plans are right.

Cases always have their answer somewhere in a large catalog, which real queries do not. So they are also
asked of a small part of the catalog, and with the true schema, table or column taken away.
"""

import random
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import psycopg
from numpy.typing import NDArray
from pglast import ast

from benchmarks.weight_priors import PRIORS
from gateway.catalog.objects import Relation
from gateway.catalog.snapshot import Catalog
from gateway.catalog.watch import Catalogs
from gateway.cli.evaluation.answers import Answer, difference
from gateway.cli.evaluation.cases import Case
from gateway.models.download import DEFAULT_MODEL
from gateway.models.embedding import load_embedder
from gateway.policy.access import Access
from gateway.policy.files import load_policies
from gateway.rewrite.direct import DirectProber
from gateway.rewrite.index import Index
from gateway.rewrite.mapping.asked import Demand
from gateway.rewrite.mapping.build import build_query
from gateway.rewrite.mapping.chances import answer_key
from gateway.rewrite.mapping.demand import UnmappableError, read_demand
from gateway.rewrite.mapping.evidence import describe
from gateway.rewrite.mapping.matched import doubtful_columns
from gateway.rewrite.mapping.plan import Plan
from gateway.rewrite.mapping.readable import Readable
from gateway.rewrite.mapping.search import Search
from gateway.rewrite.mapping.weights import Clues
from gateway.rewrite.offline import build_task
from gateway.rewrite.task import Task
from gateway.sql.tree import parse_select, to_sql, walk

# How much each variant counts, against 1 for the case itself.
SMALL, NO_SCHEMA, NO_TABLE, NO_COLUMN = 0.5, 0.03, 0.1, 0.07
_PLACES = {name: place for place, name in enumerate(PRIORS)}


@dataclass(frozen=True)
class Example:
    """The arrays have a row for each plan, and a last one for "nothing fits"."""

    id: str
    kind: str
    schema: str
    weight: float
    clues: NDArray[np.float64]
    answers: NDArray[np.intp]  # plans with one number give the same rows
    would_run: NDArray[np.bool_]
    is_right: NDArray[np.bool_]


class Examiner:
    def __init__(self, catalog: Catalog, policies: Path, prober: DirectProber, truth: psycopg.Connection):
        self.catalog, self.prober, self.truth = catalog, prober, truth
        self.policy = load_policies(policies).for_role("analyst", catalog)
        self.index = Index(catalog, load_embedder(DEFAULT_MODEL))
        self.whole = self.setting(catalog.relations.values())
        schemas = sorted({table.schema for table in self.index.tables})
        self.halves = [
            self.setting(t for t in self.index.tables if t.schema in schemas[n::2]) for n in (0, 1)
        ]
        self.verdicts: dict[object, bool] = {}

    def setting(self, tables: Iterable[Relation]) -> tuple[Access, Index]:
        catalog = replace(self.catalog, relations={table.oid: table for table in tables})
        assert self.policy
        return Access(self.policy, catalog, "analyst"), Index(catalog, self.index.embedder, self.index)

    def true_tables(self, case: Case) -> list[Relation]:
        names = (node for node in walk(parse_select(case.gold or "")) if isinstance(node, ast.RangeVar))
        return [table for name in names if (table := self.catalog.find(name.schemaname or "", name.relname))]

    async def examples(self, schema: str, cases: Sequence[Case]) -> AsyncIterator[Example]:
        chance = random.Random(schema)
        schemas = sorted({table.schema for table in self.index.tables})
        kept = {schema, *chance.sample(schemas, min(chance.choice([0, 1, 3, 8, 20]), len(schemas)))}
        tables = [table for table in self.index.tables if table.schema in kept]
        small = self.setting(tables)
        for case in cases:
            yield await self.example(case, case.kind, self.whole, 1)
        for case in chance.sample(cases, min(len(cases), 4)):
            yield await self.example(case, "small catalog", small, SMALL)
            gone = chance.choice(self.true_tables(case))
            others = [table for table in tables if table.oid != gone.oid]
            if others:
                yield await self.example(case, "without its table", self.setting(others), NO_TABLE, False)
            words = {
                node.sval for node in walk(parse_select(case.gold or "")) if isinstance(node, ast.String)
            }
            words -= {name for key in (*gone.keys, *gone.foreign_keys) for name in key.columns}
            if (read := [each for each in gone.columns if each.name in words]) and len(gone.columns) > 1:
                lost = chance.choice(read)
                narrower = replace(gone, columns=tuple(each for each in gone.columns if each is not lost))
                setting = self.setting([*others, narrower])
                yield await self.example(case, "without its column", setting, NO_COLUMN, False)
        setting = next(each for each in self.halves if all(t.schema != schema for t in each[1].tables))
        for case in chance.sample(cases, min(len(cases), 3)):
            yield await self.example(case, "without its schema", setting, NO_SCHEMA, False)

    async def example(
        self, case: Case, kind: str, setting: tuple[Access, Index], weight: float, has_answer: bool = True
    ) -> Example:
        task = build_task(case.sql, *setting, self.prober)
        demand, readable = read_demand(task, task.obstacles), Readable(task)
        search = Search(task, demand)
        await search.look_at_rows(search.plans(), readable)
        plans, schema = search.plans(), self.true_tables(case)[0].schema
        clues = [_row([*plan.clues, *(each.clues for each in plan.choices.values())]) for plan in plans]
        numbers: dict[object, int] = {}
        answers = [numbers.setdefault(answer_key(task, plan), len(numbers)) for plan in plans]
        would_run = [not (p.caveats or doubtful_columns(p, search)) and readable.plan(p) for p in plans]
        is_right = [
            all(table.schema == schema for table in plan.relations) and self.is_true(case, task, demand, plan)
            if has_answer
            else not plan.is_complete
            for plan in plans
        ]
        return Example(
            case.id,
            kind,
            schema,
            weight,
            np.array([*clues, _row([search.nothing()])]),
            np.array([*answers, len(numbers)]),
            np.array([*would_run, False]),
            np.array([*is_right, not (has_answer and any(is_right))]),
        )

    def is_true(self, case: Case, task: Task, demand: Demand, plan: Plan) -> bool:
        key = (case.id, describe(plan), tuple(choice.table.name for choice in plan.choices.values()))
        if plan.is_complete and key not in self.verdicts:
            try:
                sql = task.literals.reveal(to_sql(build_query(demand, plan)))
                ours, true = (Answer.of(self.truth.execute(each.encode())) for each in (sql, case.gold or ""))
                self.verdicts[key] = not difference(ours, true, ordered=case.ordered, same_columns=False)
            except (UnmappableError, psycopg.Error):
                self.verdicts[key] = False
        return plan.is_complete and self.verdicts[key]


async def collect(cases: Sequence[Case], url: str, policies: Path) -> list[Example]:
    catalogs = Catalogs(url)
    catalog = (await catalogs.open(None)).catalog
    await catalogs.close()
    with psycopg.connect(url, autocommit=True, options="-c statement_timeout=500") as truth:
        async with DirectProber.open(url) as prober:
            examiner = Examiner(catalog, policies, prober, truth)
            homes = defaultdict(list)
            for case in (case for case in cases if case.gold):
                homes[examiner.true_tables(case)[0].schema].append(case)
            return [each for home in homes.items() async for each in examiner.examples(*home)]


def _row(parts: Iterable[Clues]) -> NDArray[np.float64]:
    row = np.zeros(len(PRIORS))
    for clues in parts:
        for name, value in clues.items():
            row[_PLACES[name]] += value
    return row
