"""A candidate on its way through the stages, and what each stage must do with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pglast import ast

from gateway.catalog.objects import Relation
from gateway.policy.rules import Grade
from gateway.policy.verdict import Obstacle, Refusal
from gateway.rewrite.request import Description
from gateway.rewrite.task import Task
from gateway.rewrite.trace import Correction


@dataclass(slots=True, eq=False)
class Attempt:
    generator: str
    query: ast.SelectStmt | None  # None if a model's text does not parse
    grade: Grade = Grade.RELATED
    confidence: float = 0.0
    sources: tuple[Relation, ...] = ()
    evidence: tuple[str, ...] = ()
    draft: str | None = None  # as the model wrote it, with placeholders
    caveat: str | None = None  # for the notice

    sql: str | None = None  # with markers; set once it is known to name nothing that the role may not read
    removes: tuple[Obstacle, ...] = ()
    cost_limit: float | None = None  # if it still reads a costly table that is refused beyond this
    pruned: str | None = None  # why
    unchecked: bool = False  # it was pruned only because Postgres could not be asked
    error: Refusal | None = None  # from analysing it: a corrector may mend that
    corrections: list[Correction] = field(default_factory=list)
    description: Description | None = None  # set once it is valid and has the original's columns
    cost: float | None = None


class Filter(Protocol):
    async def tables(self, task: Task) -> list[Relation]:
        """The allowed tables that a generator may use, the likeliest first."""


class Generator(Protocol):
    async def generate(self, task: Task, tables: Sequence[Relation]) -> list[Attempt]: ...


class Scorer(Protocol):
    async def score(self, task: Task, attempts: Sequence[Attempt]) -> None:
        """Sets each one's grade and confidence."""

    async def rescore(self, task: Task, attempt: Attempt) -> None:
        """After a correction."""


class Corrector(Protocol):
    async def correct(self, attempt: Attempt, tables: Sequence[Relation]) -> bool:
        """Gives an attempt that has an error a new query. False: no more tries are left."""


@dataclass(frozen=True, slots=True)
class Round:
    """One pass through the stages. The embedded generators search and score by themselves."""

    generator: Generator
    enough: Grade = Grade.RELATED  # later rounds are skipped once an acceptable rewrite has this grade
    best_grade: Grade = Grade.EXACT
    is_paid: bool = False
    filter: Filter | None = None
    scorer: Scorer | None = None
    corrector: Corrector | None = None
