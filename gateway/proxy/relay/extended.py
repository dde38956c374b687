"""The extended protocol: Parse, Bind, Describe, Execute and Close."""

from collections.abc import Callable
from typing import NamedTuple

from gateway.proxy.planning.plan import Plan
from gateway.proxy.planning.planner import Planner
from gateway.proxy.relay.ledger import InDoubtError, Ledger
from gateway.proxy.relay.prepared import Prepared, PreparedStatements
from gateway.proxy.relay.presentation import presenter
from gateway.proxy.relay.reading import STANDARD
from gateway.proxy.relay.server import Answer, Server, private_name
from gateway.proxy.relay.simple import Step
from gateway.sql.statement import Command
from gateway.wire import backend, frontend
from gateway.wire.frames import HEADER_SIZE, read_string
from gateway.wire.replies import Result, Watch

_FIRST_USER_OID = 16384
_OPENS_BLOCK = {Command.BEGIN: True, Command.END: False}


class _Portal(NamedTuple):
    plan: Plan
    source: Prepared | None


class ExtendedProtocol:
    def __init__(self, server: Server, planner: Planner, statements: PreparedStatements) -> None:
        self._server, self._planner, self._statements = server, planner, statements
        self.prepared = statements.ledger
        self.portals: Ledger[_Portal] = Ledger()  # only those that are more than a plain statement
        # A statement that was decided a moment ago, with nothing run since: its cycle and edition then.
        self._just_planned: tuple[Prepared, int, int] | None = None

    def parse(self, message: bytes) -> Step | None:
        name, sql, types = frontend.read_parse(message)
        entry = self.prepare_quickly(sql, types)
        if entry is None:
            return self._parse_slowly(message, name, sql, types)
        self._server.send(message, self.prepared.change(name, entry, self._server.cycle))
        return None

    def prepare_quickly(self, sql: bytes, types: tuple[int, ...]) -> Prepared | None:
        plan = self._planner.pass_quickly(sql, self._planner.gate.current())
        if plan is None or (types and max(types) >= _FIRST_USER_OID):
            return None
        return Prepared(sql, STANDARD, types, plan)

    def bind(self, message: bytes) -> Step | None:
        server, planner = self._server, self._planner
        planner.traffic.statements += 1
        portal, name = frontend.read_bind(message)
        try:
            entry = self.prepared.get(name, server.cycle)
        except InDoubtError:
            entry = None
        edition = planner.gate.current()
        if entry is None or entry.plan.edition != edition.serial:
            return self._bind_slowly(message, portal, name)
        if entry.plan is edition.plain and not self.portals.held and not self.portals.pending:
            server.send(message)
            server.has_run = True
        else:
            self._send_bind(message, portal, _Portal(entry.plan, entry))
        return None

    def describe(self, message: bytes) -> Step | None:
        if self._statements.any_unusual:
            return self._when_certain(self._describe_unusual, message)
        self._server.send(message)
        return None

    def execute(self, message: bytes) -> Step | None:
        self._just_planned = None
        if self.portals.held or self.portals.pending:
            return self._when_certain(self._execute_unusual, message)
        self._server.send(message)
        self._server.has_run = True
        return None

    def close(self, message: bytes) -> None:
        what, name = frontend.read_subject(message)
        ledger = self.prepared if what == frontend.STATEMENT else self.portals
        self._server.send(message, ledger.change(name, None, self._server.cycle))

    async def _parse_slowly(self, message: bytes, name: bytes, sql: bytes, types: tuple[int, ...]) -> None:
        server = self._server
        if not name:
            self._statements.drop_unnamed()
        reading = await server.reading_for(sql)
        plan = await self._statements.plan_text(sql, reading, types)
        entry = Prepared(sql, reading, types, plan, is_held=not plan.refusal)
        if plan.refusal and not plan.describable:
            self._planner.announce(plan)
        elif plan.refusal:
            message = frontend.parse(name, b"")
        elif plan.sql is not None:
            message = frontend.parse(name, await server.encode(plan.sql), types)
        watch = self.prepared.change(name, entry, server.cycle)
        watch.edit = presenter(plan.edits)
        server.send(message, watch)
        if plan.sql is not None and not plan.refusal:
            # Now, while it can be had: what the statement reads may be gone when it is prepared again.
            entry.described = Answer()
            server.send(frontend.describe(frontend.STATEMENT, name), _describing(entry.described))
        self._just_planned = (entry, server.cycle, self._planner.gate.current().serial)

    async def _bind_slowly(self, message: bytes, portal: bytes, name: bytes) -> None:
        just_planned = None
        if self._just_planned and self._just_planned[1:] == (
            self._server.cycle,
            self._planner.gate.current().serial,
        ):
            just_planned = self._just_planned[0]
        plan = await self._statements.make_ready(name, just_planned, for_bind=True)
        self._planner.announce(plan)
        self._send_bind(message, portal, _Portal(plan, await self._statements.find(name)))

    def _send_bind(self, message: bytes, name: bytes, portal: _Portal) -> None:
        server, plan = self._server, portal.plan
        if not server.replies.awaited and not server.unsynced and not server.in_block:
            self.portals.held.clear()  # they ended with their transaction
        is_plain = plan.command is Command.OTHER and not plan.may_set_role and not plan.notice
        server.send(message, self.portals.change(name, None if is_plain else portal, server.cycle))
        server.has_run = True
        self._just_planned = None

    def _when_certain(self, handle: Callable[[bytes], Step | None], message: bytes) -> Step | None:
        async def handle_later() -> None:
            await self._server.catch_up()
            if step := handle(message):
                await step

        try:
            return handle(message)
        except InDoubtError:
            return handle_later()

    def _describe_unusual(self, message: bytes) -> Step | None:
        server, statements = self._server, self._statements
        what, name = frontend.read_subject(message)
        found: Prepared | _Portal | None
        if what == frontend.STATEMENT:
            found = self.prepared.get(name, server.cycle)
            if found and found.plan.refusal:
                return self._describe_refused(found)
        else:
            found = self.portals.get(name, server.cycle)
        plan = found.plan if found else Plan(Command.FETCH, name.decode(errors="replace"))
        server.send(message, Watch(presenter(substitute=statements.reads_substitute(plan))))
        return None

    async def _describe_refused(self, entry: Prepared) -> None:
        """Postgres describes a statement for which the role has no grant, and BI tools rely on that."""
        server, name = self._server, private_name()
        sql = await server.encode(entry.reading.decode(entry.sql))
        entry.described = described = Answer()
        server.send(frontend.parse(name, sql, entry.parameter_types), _describing(Answer()))
        server.send(frontend.describe(frontend.STATEMENT, name), _describing(described, show=True))
        server.send(frontend.close(frontend.STATEMENT, name), _describing(Answer()))

    def _execute_unusual(self, message: bytes) -> Step | None:
        server = self._server
        name, _ = read_string(message, HEADER_SIZE)
        portal = self.portals.get(name, server.cycle)
        if portal and (portal.plan.is_followed or portal.plan.command is Command.DECLARE):
            return self._execute_followed(message, name, portal)
        if portal:
            server.opened_block = _OPENS_BLOCK.get(portal.plan.command, server.opened_block)
            self._planner.knows_role &= not portal.plan.may_set_role
        server.send(message)
        server.has_run = True
        return None

    async def _execute_followed(self, message: bytes, name: bytes, portal: _Portal) -> None:
        def done(result: Result) -> None:
            if result is Result.SUCCEEDED and portal.source:
                self._statements.after_success(portal.plan, portal.source)

        if portal.plan.command is Command.EXECUTE:  # the portal may have ended with its transaction
            await self._server.catch_up()
            answer = Answer()
            self._server.send(frontend.describe(frontend.PORTAL, name), answer.watch())
            await self._server.finish_own(answer)
        await self._statements.before_running(portal.plan)
        self._server.send(message, Watch(done=done))
        self._server.has_run = True
        await self._server.settled()


def _describing(answer: Answer, show: bool = False) -> Watch:
    """Nobody waits for this answer, so its error is the client's at once."""

    def edit(kind: int, message: bytes) -> bytes:
        answer.hear(kind, message)
        return message if show or kind == backend.ERROR else b""

    return Watch(edit)
