"""Takes one query through the stages: filter, generate, prune, rank, correct."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gateway.catalog.objects import Relation
from gateway.models.completion import ModelFailure
from gateway.policy.rules import Grade
from gateway.rewrite.attempt import Attempt, Round
from gateway.rewrite.correct import Fitter
from gateway.rewrite.prune import DUPLICATE, Pruner
from gateway.rewrite.rank import Merit, Ranking, merit_of
from gateway.rewrite.task import Task
from gateway.rewrite.terms import terms_for
from gateway.rewrite.trace import Trace


class Search:
    """`must_be_cheaper` is for a query that is only costly, and `or_refused` for one that cannot run as
    written. `thorough` checks every candidate."""

    def __init__(
        self,
        task: Task,
        fitter: Fitter,
        ranking: Ranking,
        trace: Trace,
        *,
        must_be_cheaper: bool,
        or_refused: bool,
        thorough: bool,
    ) -> None:
        self.attempts: list[Attempt] = []
        self.failure: ModelFailure | None = None
        self.inferred = False  # a round ran that may rest on values which were probed earlier
        self._task = task
        self._fitter = fitter
        self._ranking = ranking
        self._trace = trace
        self._must_be_cheaper = must_be_cheaper
        self._or_refused = or_refused
        self._thorough = thorough
        self._pruner = Pruner(task)

    async def run(self, rounds: Sequence[Round]) -> None:
        needed = min(terms_for([each], self._task.request.session).accept for each in self._task.obstacles)
        enough = Grade.EXACT
        for each in rounds:
            best = next(iter(self.ranked()), None)
            answered = best is not None and self.admits(best) and best.grade >= enough
            could_run = not answered and needed <= each.best_grade
            # A round that costs nothing is worth running for a report or a refusal's hint, too.
            informs = self._thorough or (self._or_refused and not answered)
            if could_run or (informs and not each.is_paid):
                self.inferred |= each.best_grade < Grade.EXACT
                await self._round(each)
            enough = each.enough

    @property
    def in_doubt(self) -> bool:
        return any(each.unchecked for each in self.attempts)

    def ranked(self) -> list[Attempt]:
        return self._ranking(
            [each for each in self.attempts if each.description and not each.pruned], self._merit
        )

    def admits(self, attempt: Attempt) -> bool:
        return terms_for(attempt.removes, self._task.request.session).admit(attempt.grade, attempt.confidence)

    async def _round(self, stages: Round) -> None:
        task = self._task
        pending: list[Attempt] = []
        tables: Sequence[Relation] = ()
        try:
            if stages.filter:
                with self._timed("filter"):
                    tables = await stages.filter.tables(task)
                self._trace.tables = tuple(table.full_name for table in tables)
            with self._timed("generate"):
                attempts = await stages.generator.generate(task, tables)
            with self._timed("prune"):
                for attempt in attempts:
                    self._pruner.prune(attempt)
            self.attempts += [each for each in attempts if each.draft or each.pruned != DUPLICATE]
            pending = [each for each in attempts if not each.pruned]
            if stages.scorer and pending:
                with self._timed("rank"):
                    await stages.scorer.score(task, pending)
        except ModelFailure as failure:
            self.failure = failure
            for attempt in pending:
                attempt.pruned = "it was not scored"
            return
        with self._timed("correct"):
            for attempt in sorted(pending, key=self._merit, reverse=True):
                if self._thorough or self._could_win(attempt):
                    await self._settle(attempt, stages, tables)

    def _could_win(self, attempt: Attempt) -> bool:
        best = next(iter(self.ranked()), None)
        if best is None:
            return True
        ours, theirs = self._merit(attempt)[:-1], self._merit(best)[:-1]
        return ours > theirs or (ours == theirs and self._must_be_cheaper)

    async def _settle(self, attempt: Attempt, stages: Round, tables: Sequence[Relation]) -> None:
        """Leaves it valid or pruned."""
        try:
            while not attempt.pruned:
                if not attempt.error:
                    await self._fitter.fit(attempt)
                if not attempt.error:
                    break
                if not (stages.corrector and await stages.corrector.correct(attempt, tables)):
                    attempt.pruned = f"it is not valid: {attempt.error.message}"
                    break
                self._pruner.prune(attempt)
                if stages.scorer and not attempt.pruned and not attempt.error:
                    await stages.scorer.rescore(self._task, attempt)
        except ModelFailure as failure:
            self.failure = failure
            attempt.pruned = "it could not be corrected"
        if not attempt.pruned:
            attempt.pruned = await self._too_costly(attempt)

    async def _too_costly(self, attempt: Attempt) -> str | None:
        prober, original = self._task.prober, self._trace.original_cost
        if not prober.connected or not (self._must_be_cheaper or attempt.cost_limit is not None):
            return None
        assert attempt.sql and attempt.description
        attempt.cost = await prober.cost(attempt.sql, attempt.description.parameter_types)
        if attempt.cost is None:
            return "the planner could not be asked for its cost"
        if attempt.cost_limit is not None and attempt.cost > attempt.cost_limit:
            return "it reads a costly table beyond max_cost"
        if self._must_be_cheaper and original is not None and attempt.cost >= original:
            return "the planner finds it no cheaper"
        return None

    def _merit(self, attempt: Attempt) -> Merit:
        return merit_of(attempt, self._task.request.session)

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            seconds = self._trace.seconds
            seconds[stage] = seconds.get(stage, 0.0) + time.perf_counter() - start
