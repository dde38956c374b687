"""Gets one connection's rewrites, and trusts none of them: each is checked as if the client had sent it."""

import asyncio
import logging
import time
from dataclasses import dataclass, replace

from gateway.policy.access import Access
from gateway.policy.check import check
from gateway.policy.rules import Fallback
from gateway.policy.verdict import Blocked, Cause, Forward, Obstacle, Refusal
from gateway.proxy.planning.examiner import SMALL, parse_small
from gateway.proxy.planning.gate import Edition
from gateway.proxy.planning.plan import Notice, Plan
from gateway.proxy.planning.prober import ClientProber
from gateway.proxy.planning.reporting import Reporter
from gateway.proxy.planning.rewriter_client import RewriterClient
from gateway.proxy.relay.refusals import CANCELED, RefusedError
from gateway.proxy.relay.server import Server
from gateway.rewrite.request import Outcome, Request, Rewrite
from gateway.sql.parse import ParseError, parse
from gateway.sql.shape import shape_of
from gateway.sql.statement import Command, Resolution, Statement
from gateway.sql.text import apply_edits

logger = logging.getLogger(__name__)

# In observe mode a statement waits this long for the probes of its rewrite, which then goes on without.
_OBSERVE_SECONDS = 0.2
_UNAVAILABLE = "The rewriter is not available. Try again."


@dataclass(frozen=True, slots=True)
class Case:
    """A read that cannot run as written, or an EXPLAIN (INTENT)."""

    statement: Statement
    request: Request
    edition: Edition
    written: Plan
    refusal: Refusal | None  # if no rewrite runs
    obstacles: tuple[Obstacle, ...]


class Rewriting:
    def __init__(self, rewriter: RewriterClient, server: Server, reporter: Reporter) -> None:
        self.cancelled = False
        self._rewriter, self._server, self._reporter = rewriter, server, reporter
        self._asking: asyncio.Task[Outcome | None] | None = None

    def cancel(self) -> None:
        """The backend is idle during a rewrite, so a cancel request has no effect on it."""
        self.cancelled = True
        if self._asking:
            self._asking.cancel()

    async def plan(self, case: Case) -> Plan:
        started = time.monotonic()
        rejects = any(o.fallback is Fallback.REJECT and o.cause is not Cause.COSTLY for o in case.obstacles)
        if rejects and not case.statement.intent:
            return self._conclude(case, Outcome(refusal=case.refusal), started)
        if outcome := self._rewriter.recall(case.request, case.edition):
            return self._conclude(case, outcome, started, cached=True)
        if self.cancelled:
            raise RefusedError(CANCELED)
        prober = ClientProber(self._server, lambda sql: _permitted(sql, case, is_probe=True))
        self._asking = asking = asyncio.create_task(self._rewriter.ask(case.request, case.edition, prober))
        observing = case.edition.access.policy.observe and not case.statement.intent
        try:
            await asyncio.wait([asking], timeout=_OBSERVE_SECONDS if observing else None)
        except asyncio.CancelledError:
            asking.cancel()
            raise
        await prober.close()
        self._asking = None
        if self.cancelled:
            raise RefusedError(CANCELED)
        if not asking.done():
            asking.add_done_callback(lambda _: self._record_late(case, asking, started))
            return case.written
        outcome = asking.result()
        if outcome and outcome.keep_seconds <= 0 and not outcome.refusal:
            # The rewriter may have seen a newer catalog than ours, such as a view that was just granted.
            await case.edition.gate.watch.refresh()
            case = replace(case, edition=case.edition.gate.current())
        return self._conclude(case, outcome, started)

    def _record_late(self, case: Case, asking: asyncio.Task[Outcome | None], started: float) -> None:
        if not asking.cancelled() and (event := self._conclude(case, asking.result(), started).event):
            self._reporter.record(event)

    def _conclude(self, case: Case, outcome: Outcome | None, started: float, cached: bool = False) -> Plan:
        sql = (outcome.rewrite.sql if outcome.rewrite else outcome.report) if outcome else None
        if sql and (sql := _permitted(sql, case)) is None:
            logger.error("a rewrite did not pass the policy, and was dropped")
            outcome = None
        if outcome is None:
            outcome = Outcome(refusal=_without_rewriter(case))
        if outcome.report:
            return Plan(sql=sql, edits=None)
        result = outcome.rewrite or outcome.refusal
        if result is None:
            return case.written
        event = replace(
            self._reporter.event(case.statement.text, result, case.obstacles),
            observed=case.edition.access.policy.observe,
            seconds=time.monotonic() - started,
            tokens=outcome.tokens,
            cached=cached,
        )
        if event.observed:
            return replace(case.written, event=event)
        if isinstance(result, Rewrite):
            notice = Notice(result.notice, result.query)
            return replace(case.written, sql=sql, edits=None, notice=notice, event=event)
        if case.refusal and result.message == case.refusal.message:
            result = replace(result, position=case.refusal.position)
        return replace(case.written, refusal=result, describable=_is_describable(case, result), event=event)


def _without_rewriter(case: Case) -> Refusal | None:
    if case.statement.intent:
        return Refusal("58000", _UNAVAILABLE)
    if refusal := case.refusal:
        return replace(refusal, detail=" ".join(filter(None, (refusal.detail, _UNAVAILABLE))))
    return None


def _is_describable(case: Case, refusal: Refusal) -> bool:
    exists = all(obstacle.relation for obstacle in case.obstacles)
    return exists and refusal.sqlstate == "42501" and not case.statement.intent


def _permitted(sql: str, case: Case, is_probe: bool = False) -> str | None:
    """The text to send, if it is one read of the same kind as the original that the policy allows."""
    original, edition = case.statement, case.edition
    kind = (Command.OTHER, None) if is_probe or original.intent else (original.command, original.target)
    key = (kind, shape_of(sql))
    if key in edition.permitted:
        return sql
    try:
        (statement,) = parse_small(sql) if len(sql) <= SMALL else parse(sql)
    except (ParseError, ValueError):
        return None
    if statement.query_span is None or statement.intent or (statement.command, statement.target) != kind:
        return None
    if not statement.literals_matter and edition.passes_anywhere(statement):
        edition.gate.gates.make_room(len(sql))
        edition.permitted.add(key)
        return sql
    names = _resolve(statement, edition.access, case.request.names)
    verdict = check(statement, edition.access, names, case.request.session.search_path)
    only_costly = (
        isinstance(verdict, Blocked)
        and verdict.obstacles
        and all(obstacle.cause is Cause.COSTLY for obstacle in verdict.obstacles)
    )
    if isinstance(verdict, Forward) or (isinstance(verdict, Blocked) and only_costly):
        return apply_edits(sql, verdict.edits)
    return None


def _resolve(statement: Statement, access: Access, known: Resolution) -> Resolution:
    by_full_name = {(relation.schema, relation.name): relation for relation in known.values() if relation}
    return {
        name: known.get(name)
        or by_full_name.get((name.schema or "", name.name))
        or access.catalog.find(name.schema or "", name.name)
        for name in statement.names
    }
