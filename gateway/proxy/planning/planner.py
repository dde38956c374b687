"""Decides what one connection runs for each statement."""

import asyncio
import time
from dataclasses import dataclass, replace

from gateway.errors import UserError
from gateway.events import Traffic
from gateway.policy.checks.calls import check_parameters
from gateway.policy.verdict import Blocked, Cause, Forward, Lookup, Obstacle, Refusal
from gateway.proxy.planning.examiner import SMALL, Examiner
from gateway.proxy.planning.gate import NO_CATALOG, Edition, Gate
from gateway.proxy.planning.lookup import Lookups
from gateway.proxy.planning.own_views import refusal_beneath
from gateway.proxy.planning.plan import UNREAD, Plan
from gateway.proxy.planning.prober import ClientProber
from gateway.proxy.planning.reporting import Reporter
from gateway.proxy.planning.rewriter_client import RewriterClient
from gateway.proxy.planning.rewriting import Case, Rewriting
from gateway.proxy.relay.reading import Reading, UnreadableError, reads_one_way
from gateway.proxy.relay.refusals import RefusedError
from gateway.proxy.relay.server import Server
from gateway.rewrite.request import Request
from gateway.sql.statement import Command, Statement
from gateway.sql.text import apply_edits
from gateway.wire import backend

_STATEMENTS_PER_TURN = 100  # of a long message; then other connections have theirs


@dataclass(frozen=True, slots=True)
class Services:
    """What the connections of a worker share."""

    examiner: Examiner
    rewriter: RewriterClient
    traffic: Traffic


class Planner:
    def __init__(self, services: Services, server: Server, gate: Gate, reporter: Reporter) -> None:
        self.gate, self.traffic = gate, services.traffic
        # After SET ROLE the grants are another role's. Until a lookup has said whose, every read makes one.
        self.knows_role = True
        self._has_views = False  # then any name may mean a temporary view, so every name is looked up
        self.rewriting = Rewriting(services.rewriter, server, reporter)
        self._examiner, self._server, self._reporter = services.examiner, server, reporter
        self._lookups = Lookups(server, gate.watch, gate.login)

    def pass_quickly(self, sql: bytes, edition: Edition) -> Plan | None:
        if (
            self.knows_role
            and not self._has_views
            and len(sql) <= SMALL
            and (reads_one_way(sql) or self._server.surely_reads_standard())
        ):
            return edition.pass_quickly(sql)
        return None

    async def read(self, sql: bytes, reading: Reading) -> tuple[Statement, ...] | None:
        """None: it cannot be read, but may run unchecked."""
        try:
            statements = await self._examiner.parse(reading.decode(sql))
        except UnreadableError as error:
            statements = error.refusal
        if not isinstance(statements, Refusal):
            return statements
        self.refuse_unseen(reading.skim(sql), statements)
        return None

    def refuse_unseen(self, sql: str, refusal: Refusal) -> None:
        """Refuses what the gateway cannot see through, unless Postgres's own grants enforce the policy."""
        edition = self.gate.current()
        if edition.refusal or edition.access.guarded:
            self.announce(self._reporter.refused(UNREAD, sql, edition.refusal or refusal, edition))

    async def pass_together(self, statements: tuple[Statement, ...]) -> Plan | None:
        edition = self.gate.current()
        for count, statement in enumerate(statements, 1):
            if not await self._passes_anywhere(statement, edition):
                return None
            if count % _STATEMENTS_PER_TURN == 0:
                await asyncio.sleep(0)
        return edition.plan_together(statements)

    async def plan(self, statement: Statement, parameter_types: tuple[int, ...] = ()) -> Plan:
        written = Plan.as_written(statement)
        try:
            if not self.gate.watch.healthy and self.gate.current().refusal:
                await self.gate.watch.refresh()
            return await self._plan(statement, parameter_types, written)
        except UnreadableError as error:
            refusal = error.refusal
        except UserError:
            refusal = NO_CATALOG
        edition = self.gate.current()
        guarded = edition.refusal or edition.access.guarded
        return self._reporter.refused(written, statement.text, refusal, edition) if guarded else written

    def announce(self, plan: Plan) -> None:
        """Call when a statement is about to run. Raises its refusal, or sends its notice."""
        if plan.command is Command.PREPARE and not plan.refusal:
            return  # its turn comes when it is executed
        if plan.event:
            self._reporter.record(replace(plan.event, time=time.time()))
        if plan.refusal:
            raise RefusedError(plan.refusal)
        if plan.notice:
            show = self._server.reported_reading.show
            detail = {backend.DETAIL: show(plan.notice.detail)}
            self._server.tell_client(backend.report("NOTICE", "00000", show(plan.notice.message), detail))

    async def _passes_anywhere(self, statement: Statement, edition: Edition) -> bool:
        if edition.refusal or statement.stores_query or self._must_ask(statement, edition):
            return False
        return isinstance(await self._examiner.check(statement, edition.access), Forward)

    def _must_ask(self, statement: Statement, edition: Edition) -> bool:
        """Whether it needs a lookup even if it passes under every meaning of its names."""
        doubts_role = statement.query_span is not None and not self.knows_role
        doubts_views = self._has_views and edition.access.guarded
        return statement.intent is not None or (bool(statement.names) and (doubts_role or doubts_views))

    async def _plan(self, statement: Statement, parameter_types: tuple[int, ...], written: Plan) -> Plan:
        edition = self.gate.current()
        if edition.refusal and statement.command is not Command.END:
            return self._reporter.refused(written, statement.text, edition.refusal, edition)
        if refusal := check_parameters(parameter_types, edition.access):
            return self._reporter.refused(written, statement.text, refusal, edition)
        verdict = await self._examiner.check(statement, edition.access)
        if isinstance(verdict, Blocked):
            return self._reporter.refused(written, statement.text, verdict.refusal, edition)
        asks = self._must_ask(statement, edition)
        self._has_views |= statement.stores_query
        if isinstance(verdict, Forward) and not asks:
            return replace(written, edition=edition.serial)
        await self._server.catch_up()
        self.rewriting.cancelled = False  # an earlier request was for the statement that has just ended
        if isinstance(verdict, Lookup) and verdict.refresh:
            await self.gate.watch.refresh()
        session, names = await self._lookups.ask(statement.names)
        self.gate = self.gate.gates.get(self.gate.watch, session.login, session.role)
        self.knows_role = True
        edition = self.gate.current()
        verdict = await self._examiner.check(statement, edition.access, names, session.search_path)
        assert not isinstance(verdict, Lookup)
        if self._has_views and edition.access.guarded:
            beneath = await refusal_beneath(statement, names, edition.access, self._lookups, self._examiner)
            verdict = Blocked(beneath) if beneath else verdict
        obstacles = verdict.obstacles if isinstance(verdict, Blocked) else ()
        if verdict.edits and not edition.access.policy.observe:
            written = replace(written, sql=apply_edits(statement.text, verdict.edits), edits=verdict.edits)
        refusal = verdict.refusal if isinstance(verdict, Blocked) else None
        if statement.query_span and (obstacles or (statement.intent and not refusal)):
            request = Request(session, statement.text, names, parameter_types)
            return await self.rewriting.plan(Case(statement, request, edition, written, refusal, obstacles))
        if refusal and await self._is_cheap(written.sql or statement.text, parameter_types, obstacles):
            return written
        return self._reporter.refused(written, statement.text, refusal, edition, obstacles)

    async def _is_cheap(
        self, sql: str, parameter_types: tuple[int, ...], obstacles: tuple[Obstacle, ...]
    ) -> bool:
        """For a statement that cannot be rewritten: whether it stays within every `max_cost`."""
        limits = [
            o.rule.max_cost for o in obstacles if o.cause is Cause.COSTLY and o.rule and o.rule.max_cost
        ]
        if not limits or len(limits) < len(obstacles):
            return False
        cost = await ClientProber(self._server, permit=lambda checked: checked).cost(sql, parameter_types)
        return cost is not None and cost <= min(limits)
