"""Scores the model's rewrites for the rank stage. Only the judge can grade one `matched`."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar

from gateway.models.completion import Prompt
from gateway.policy.rules import Grade
from gateway.rewrite.attempt import Attempt
from gateway.rewrite.llm import prompts
from gateway.rewrite.llm.consultation import Consultation
from gateway.rewrite.llm.filters import name_cosines
from gateway.rewrite.llm.listing import readable, short_comment
from gateway.rewrite.llm.replies import read_scores, read_verdicts, unreadable
from gateway.rewrite.llm.structure import lost_part
from gateway.rewrite.task import Task
from gateway.sql.tree import parse_select, to_sql

T = TypeVar("T")

BATCH = 5
MAX_CONFIDENCE = 0.95  # a model's word is no proof


class EmbeddingScorer:
    """The mean cosine between the names of the original's tables and of the rewrite's."""

    def __init__(self, consultation: Consultation) -> None:
        self._consultation = consultation

    async def score(self, task: Task, attempts: Sequence[Attempt]) -> None:
        names = [obstacle.name.name for obstacle in task.obstacles]
        for attempt in attempts:
            cosine = float(name_cosines(names, attempt.sources, task).mean()) if attempt.sources else 0.0
            _grade(attempt, self._consultation, max(cosine, 0.0), "scored by the likeness of table names")

    async def rescore(self, task: Task, attempt: Attempt) -> None:
        await self.score(task, [attempt])


class ModelScorer:
    """The model's score for the likeness of intent."""

    def __init__(self, consultation: Consultation) -> None:
        self._consultation = consultation

    async def score(self, task: Task, attempts: Sequence[Attempt]) -> None:
        def prompt(batch: Sequence[Attempt]) -> Prompt:
            return prompts.score(self._consultation.query, _drafts(batch))

        scores = await _one_each(attempts, prompt, read_scores, self._consultation)
        for attempt, score in zip(attempts, scores, strict=True):
            _grade(attempt, self._consultation, score, "the model scored its intent")

    async def rescore(self, task: Task, attempt: Attempt) -> None:
        """A correction keeps its score, which claims no more than `related`."""
        _grade(attempt, self._consultation, attempt.confidence, "the model scored it before its correction")


class Judge:
    """The model's word on whether the facts are the same, held against the structure of both queries."""

    def __init__(self, consultation: Consultation) -> None:
        self._consultation = consultation

    async def score(self, task: Task, attempts: Sequence[Attempt]) -> None:
        def prompt(batch: Sequence[Attempt]) -> Prompt:
            return prompts.judge(self._consultation.query, _drafts(batch), _comments(batch, task))

        verdicts = await _one_each(attempts, prompt, read_verdicts, self._consultation)
        for attempt, verdict in zip(attempts, verdicts, strict=True):
            finding = f"the judge finds {'the same' if verdict.same else 'other'} facts"
            _grade(attempt, self._consultation, verdict.score, finding, same_facts=verdict.same)

    async def rescore(self, task: Task, attempt: Attempt) -> None:
        """The judge has not seen the corrected query."""
        await self.score(task, [attempt])


def _grade(
    attempt: Attempt, consultation: Consultation, score: float, finding: str, same_facts: bool = False
) -> None:
    attempt.confidence = min(score, MAX_CONFIDENCE)
    attempt.grade, attempt.evidence = Grade.RELATED, (finding,)
    if attempt.query and attempt.draft:
        attempt.caveat = lost_part(consultation.placeholders.query, parse_select(attempt.draft))
        attempt.evidence += (attempt.caveat or "every output, filter and grouping is kept",)
        if same_facts and not attempt.caveat:
            attempt.grade = Grade.MATCHED


async def _one_each(
    attempts: Sequence[Attempt],
    prompt: Callable[[Sequence[Attempt]], Prompt],
    read: Callable[[str], list[T]],
    consultation: Consultation,
) -> list[T]:
    """Models miscount, and then nobody knows which answer is whose: such a batch is asked again singly."""

    async def ask(batch: Sequence[Attempt]) -> list[T]:
        answers = read(await consultation.ask(prompt(batch)))
        if len(answers) == len(batch):
            return answers
        if len(batch) == 1:
            raise unreadable()
        return await in_batches(batch, 1)

    async def in_batches(items: Sequence[Attempt], size: int) -> list[T]:
        parts = await asyncio.gather(*(ask(items[at : at + size]) for at in range(0, len(items), size)))
        return [answer for part in parts for answer in part]

    return await in_batches(attempts, BATCH)


def _drafts(attempts: Sequence[Attempt]) -> list[str]:
    """Printed anew, so that no comment in a rewrite speaks to its judge."""
    return [
        to_sql(parse_select(each.draft))
        if each.query and each.draft
        else " ".join((each.draft or "").split())
        for each in attempts
    ]


def _comments(attempts: Sequence[Attempt], task: Task) -> str:
    comments = {}
    for attempt in attempts:
        for table in attempt.sources:
            comments[table.name] = table.comment
            for column in readable(table, task.access):
                if column.name in (attempt.sql or ""):
                    comments[f"{table.name}.{column.name}"] = column.comment
    return "\n".join(f"{name}: {short_comment(comment)}" for name, comment in comments.items() if comment)
