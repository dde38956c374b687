"""The simple protocol: a Query message, which may hold several statements."""

from collections.abc import Coroutine
from dataclasses import replace
from typing import Any

from gateway.proxy.planning.plan import UNREAD, Plan
from gateway.proxy.planning.planner import Planner
from gateway.proxy.relay.prepared import PreparedStatements
from gateway.proxy.relay.presentation import presenter
from gateway.proxy.relay.refusals import RefusedError
from gateway.proxy.relay.script import Script
from gateway.proxy.relay.server import Server
from gateway.sql.statement import Statement
from gateway.wire import frontend
from gateway.wire.replies import Result, Watch

# What a handler returns if it has to wait. The client's next messages wait with it.
Step = Coroutine[Any, Any, None]


class SimpleProtocol:
    def __init__(self, server: Server, planner: Planner, statements: PreparedStatements) -> None:
        self._server, self._planner, self._statements = server, planner, statements

    def query(self, message: bytes) -> Step | None:
        planner = self._planner
        planner.traffic.statements += 1
        sql = frontend.read_query(message)
        self._statements.drop_unnamed()
        edition = planner.gate.current()
        plan = planner.pass_quickly(sql, edition)
        if plan is not edition.plain and not self._needs_nothing(plan):
            return self._query_slowly(message, sql)
        self._server.end_cycle(message)
        return None

    def _needs_nothing(self, plan: Plan | None) -> bool:
        if plan is None or plan.is_followed or (plan.uses_cursor and self._statements.substitute_cursors):
            return False
        self._planner.knows_role &= not plan.may_set_role
        return True

    async def _query_slowly(self, message: bytes, sql: bytes) -> None:
        server, planner = self._server, self._planner
        statements = await planner.read(sql, await server.reading_for(sql))
        if statements is None:
            await self._statements.before_running(UNREAD)
            server.end_cycle(message, Watch())
            await server.settled()
        elif len(statements) == 1:
            await self._run_alone(message, statements[0])
        elif self._needs_nothing(await planner.pass_together(statements)):
            server.end_cycle(message)
        else:
            await Script(server, planner, self._make_query).run(statements)

    async def _run_alone(self, message: bytes, statement: Statement) -> None:
        plan, query, watch = await self._make_query(statement, message)
        self._server.end_cycle(query, watch)
        if plan.is_followed:
            await self._server.settled()

    async def _make_query(
        self, statement: Statement, whole: bytes | None = None
    ) -> tuple[Plan, bytes, Watch]:
        """Does all that comes before sending. `whole` is the client's message, if it holds nothing else."""
        try:
            plan = await self._planner.plan(statement)
            start = 0 if whole and plan.sql is None else statement.start
            if not plan.refusal and not (whole and plan.sql is None):
                whole = frontend.query(await self._server.encode(plan.sql or statement.text))
            self._planner.announce(plan)
        except RefusedError as refused:
            if not isinstance(refused.error, bytes) and refused.error.position:
                refused.error = replace(refused.error, position=refused.error.position + statement.start)
            raise
        assert whole is not None
        await self._statements.before_running(plan)

        def done(result: Result) -> None:
            if result is Result.SUCCEEDED:
                self._statements.after_success(plan, statement)

        return plan, whole, Watch(presenter(plan.edits, start, self._statements.reads_substitute(plan)), done)
