"""The rewriter: one request in, one outcome out."""

import asyncio
import sys

from gateway.catalog.watch import CatalogWatch
from gateway.models.embedding import load_embedder
from gateway.policy.access import Access
from gateway.policy.check import check
from gateway.policy.rules import Fallback
from gateway.policy.verdict import Blocked, Cause, Obstacle, Refusal
from gateway.rewrite.analysis import analyze
from gateway.rewrite.case import Case, Means
from gateway.rewrite.describe import Service
from gateway.rewrite.indexes import Indexes
from gateway.rewrite.llm.model import Model
from gateway.rewrite.offline import one_statement
from gateway.rewrite.report import complete_trace, report_sql
from gateway.rewrite.request import Outcome, Prober, Request
from gateway.rewrite.task import Task
from gateway.rewrite.trace import Trace
from gateway.settings import Settings
from gateway.sql.statement import Statement
from gateway.store.ledger import MemoryLedger
from gateway.store.postgres import SharedLedger, Store

_NO_INTENT = Refusal("0A000", "EXPLAIN (INTENT) takes a SELECT that neither writes nor locks")
_STORE_TIMEOUT = 1.0
_RECURSION_LIMIT = 5000  # BI tools nest subqueries deeply, and printing takes some ten frames a level


class Rewriter:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._services: dict[str, Service] = {}
        self._model: Model | None = None

    async def start(self) -> None:
        """Raises UserError if the embedding model cannot be had."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        self._indexes = Indexes(await asyncio.to_thread(load_embedder, self._settings.embedding_model))
        if self._settings.llm_url:
            self._model = await asyncio.to_thread(_open_model, self._settings)

    async def prepare(self, watch: CatalogWatch) -> None:
        """Builds the index ahead of the first query."""
        self._indexes.follow(watch)
        await self._indexes.of(watch.catalog)

    async def close(self) -> None:
        for service in self._services.values():
            service.close()
        if self._model:
            await self._model.close()

    async def rewrite(
        self, request: Request, access: Access, watch: CatalogWatch, prober: Prober | None
    ) -> Outcome:
        self._indexes.follow(watch)
        statement = one_statement(request.sql)
        intent = statement.intent
        case = self._case(statement, request, access, prober, thorough=intent is not None)
        if isinstance(case, Outcome):
            return Outcome(refusal=case.refusal or _NO_INTENT) if intent else case
        if intent is None:
            return await case.decide()
        outcome = await _examine(case, intent.analyze)
        if case.invalid or (case.is_rejected and outcome.refusal):
            return Outcome(refusal=case.invalid or outcome.refusal)
        return Outcome(report=await report_sql(case, intent), tokens=outcome.tokens)

    async def explain(
        self,
        request: Request,
        access: Access,
        watch: CatalogWatch,
        prober: Prober | None,
        *,
        analyze: bool,
        ask_model: bool,
    ) -> tuple[Outcome, Trace]:
        """What `rewrite` would answer, with every candidate checked and traced."""
        self._indexes.follow(watch)
        case = self._case(
            one_statement(request.sql), request, access, prober, thorough=True, ask_model=ask_model
        )
        if isinstance(case, Outcome):
            what = f"is refused: {case.refusal.message}" if case.refusal else "runs as written"
            return case, Trace(decision=f"It {what}.")
        return await _examine(case, analyze), case.trace

    def _case(
        self,
        statement: Statement,
        request: Request,
        access: Access,
        prober: Prober | None,
        thorough: bool,
        ask_model: bool = True,
    ) -> Case | Outcome:
        """An outcome at once, if the statement is nothing to rewrite."""
        verdict = check(statement, access, request.names, request.session.search_path)
        refusal, obstacles = (
            (verdict.refusal, verdict.obstacles) if isinstance(verdict, Blocked) else (None, ())
        )
        if statement.query_span is None or (not obstacles and (refusal or not thorough)):
            return Outcome(refusal=refusal)
        task = Task(
            request, statement.query_span, obstacles or _alternatives(request, access), access, prober
        )
        database = access.catalog.database
        if database not in self._services:
            self._services[database] = Service(self._settings.upstream, database)
        means = Means(
            self._settings,
            self._services[database],
            lambda: self._indexes.of(access.catalog),
            self._model if ask_model else None,
        )
        return Case(task, refusal, means, thorough=thorough, is_allowed=not obstacles)


async def _examine(case: Case, run_candidates: bool) -> Outcome:
    outcome = await case.decide()
    complete_trace(case)
    if run_candidates:
        await analyze(case)
    return outcome


def _alternatives(request: Request, access: Access) -> tuple[Obstacle, ...]:
    """Stands an allowed query's tables in its way, to see what else could answer it."""
    policy = access.policy
    return tuple(
        Obstacle(Cause.COSTLY, name, table, None, Fallback.REWRITE, policy.accept, policy.min_confidence)
        for name, table in request.names.items()
        if table and not table.is_system and not table.temporary
    )


def _open_model(settings: Settings) -> Model:
    from gateway.models.chat import ChatClient  # the SDK takes a second to import

    assert settings.llm_url and settings.llm_model
    client = ChatClient(
        settings.llm_url,
        settings.llm_model,
        settings.llm_api_key,
        settings.llm_max_tokens,
        settings.llm_timeout,
    )
    ledger = SharedLedger(Store(settings.store, _STORE_TIMEOUT)) if settings.store else MemoryLedger()
    return Model(settings, client, ledger)
