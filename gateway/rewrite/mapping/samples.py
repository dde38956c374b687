"""Tests conditions on the first rows of allowed tables, many in one statement on the client's connection."""

import time
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from gateway.catalog.objects import Kind, Relation
from gateway.rewrite.mapping.readable import Readable
from gateway.rewrite.task import Task
from gateway.sql.text import quote_name

SAMPLE_ROWS = 5000
TIMEOUT = 0.15
_QUESTIONS_PER_PROBE = 96
_KEEP_SECONDS = 60


class Question(NamedTuple):
    relation: Relation
    columns: tuple[str, ...]  # all that it reads
    condition: str
    per: str | None = None  # columns, as SQL, that should not repeat among the rows that pass


class Finding(NamedTuple):
    some: bool  # a row passes
    every: bool
    repeats: bool
    distinct: int  # values of `per`
    is_whole: bool  # the sample was the whole table
    expires: float


class Samples:
    def __init__(self, task: Task, readable: Readable) -> None:
        self._task = task
        self._readable = readable
        self._findings: dict[Question, Finding] = {}

    def finding(self, question: Question) -> Finding | None:
        """None if it was not asked, or got no answer."""
        return self._findings.get(question)

    async def ask(self, questions: Iterable[Question]) -> None:
        """The important ones come first, since only so many are asked."""
        permitted = [
            question
            for question in dict.fromkeys(questions)
            if question not in self._findings
            and question.relation.kind is not Kind.FOREIGN_TABLE
            and self._readable.columns(question.relation, *question.columns)
        ]
        batches: dict[bool, dict[Relation, list[Question]]] = defaultdict(lambda: defaultdict(list))
        for question in permitted[:_QUESTIONS_PER_PROBE]:
            kept = self._kept(question)
            if kept and kept[0].expires > time.monotonic():
                self._findings[question] = kept[0]
            else:
                # A slow view must not cost the tables their answer.
                batches[question.relation.kind is Kind.VIEW][question.relation].append(question)
        for batch in batches.values():
            await self._probe(list(batch.values()))

    async def _probe(self, batch: list[list[Question]]) -> None:
        sql = " UNION ALL ".join(_counting(place, questions) for place, questions in enumerate(batch))
        expires = time.monotonic() + _KEEP_SECONDS
        for (array,) in await self._task.prober.rows(sql, TIMEOUT) or ():
            counts = map(int, (array or "").strip("{}").split(","))
            place, rows = next(counts), next(counts)
            for question in batch[place]:
                passed = next(counts)
                distinct = next(counts) if question.per else passed
                finding = Finding(
                    passed > 0, passed == rows, distinct < passed, distinct, rows < SAMPLE_ROWS, expires
                )
                self._findings[question] = finding
                self._kept(question)[:] = [finding]

    def _kept(self, question: Question) -> list[Finding]:
        # Which rows these show can depend on the connection, so one client's findings are not another's.
        if question.relation.row_security or question.relation.kind is Kind.VIEW:
            return []
        return self._task.memo(question, list)


def _counting(place: int, questions: list[Question]) -> str:
    relation = questions[0].relation
    counts = ", ".join(
        f"pg_catalog.count({counted}) FILTER (WHERE {question.condition})"
        for question in questions
        for counted in (["*", f"DISTINCT ({question.per})"] if question.per else ["*"])
    )
    columns = ", ".join(dict.fromkeys(quote_name(name) for each in questions for name in each.columns))
    return (
        f"SELECT ARRAY[{place}, pg_catalog.count(*), {counts}] FROM "
        f"(SELECT {columns} FROM {quote_name(relation.schema, relation.name)} LIMIT {SAMPLE_ROWS}) AS sample"
    )
