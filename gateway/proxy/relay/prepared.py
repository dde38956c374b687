"""A connection's prepared statements. Each is decided anew when it runs, and prepared anew if need be.

The server never holds a refused statement under a name that the client can run.
"""

from dataclasses import dataclass, replace

from gateway.policy.verdict import Refusal
from gateway.proxy.planning.plan import UNREAD, Plan
from gateway.proxy.planning.planner import Planner
from gateway.proxy.relay.ledger import InDoubtError, Ledger
from gateway.proxy.relay.reading import Reading
from gateway.proxy.relay.refusals import RefusedError
from gateway.proxy.relay.server import Answer, Server
from gateway.sql.statement import Command, Statement
from gateway.wire import backend, frontend
from gateway.wire.startup import MAX_NAME_BYTES

_SEVERAL = Refusal("42601", "cannot insert multiple commands into a prepared statement")
# Drivers prepare a statement again when they see this routine's name.
_RESULT_TYPE_CHANGED = backend.report(
    "ERROR", "0A000", b"cached plan must not change result type", {backend.ROUTINE: b"RevalidateCachedQuery"}
)
# A Parse message can prepare what PREPARE cannot, such as COMMIT or another EXECUTE.
_NOT_PREPARABLE = Refusal("0A000", "pgintent cannot follow an EXECUTE of this kind of statement")


def _for_storing(plan: Plan) -> Plan:
    if plan.notice is None or plan.event is None:
        return plan
    refusal = Refusal("42501", "permission denied to store the rows of a rewritten statement")
    event = replace(plan.event, outcome="refused", sqlstate=refusal.sqlstate, reason=refusal.message)
    return replace(plan, refusal=refusal, event=event)


@dataclass(slots=True)
class Prepared:
    sql: bytes  # as the client sent it
    reading: Reading
    parameter_types: tuple[int, ...]
    plan: Plan
    is_held: bool = True  # the server holds what `plan` says, and no mere placeholder
    described: Answer | None = None  # what the client was, or may have been, told of it
    by_sql: bool = False  # `sql` is a whole PREPARE statement


class PreparedStatements:
    def __init__(self, server: Server, planner: Planner) -> None:
        self.ledger: Ledger[Prepared] = Ledger()
        self.substitute_cursors: set[str | None] = set()
        self.any_unusual = False  # there has been a rewritten statement or a placeholder
        self._server, self._planner = server, planner

    async def find(self, name: bytes) -> Prepared | None:
        try:
            return self.ledger.get(name, self._server.cycle)
        except InDoubtError:
            await self._server.catch_up()
            return self.ledger.get(name, self._server.cycle)

    async def plan_text(self, sql: bytes, reading: Reading, parameter_types: tuple[int, ...]) -> Plan:
        statements = await self._planner.read(sql, reading)
        if statements is None:
            return UNREAD
        if len(statements) > 1:
            raise RefusedError(_SEVERAL)
        if not statements:
            return self._planner.gate.current().plain
        plan = await self._planner.plan(statements[0], parameter_types)
        self.any_unusual |= plan.sql is not None or plan.refusal is not None
        return plan

    async def make_ready(
        self, name: bytes, just_planned: Prepared | None = None, for_bind: bool = False
    ) -> Plan:
        """The plan for running it now. Unless that is a refusal, the server then holds what it says."""
        entry = await self.find(name)
        if entry is None:
            shown = name.decode(errors="replace")
            missing = f'prepared statement "{shown}"' if name else "unnamed prepared statement"
            access = self._planner.gate.current().access
            if access.guarded and not access.policy.observe:
                raise RefusedError(Refusal("26000", f"{missing} does not exist"), found_first=for_bind)
            return UNREAD
        plan = entry.plan
        if entry is not just_planned and plan.edition != self._planner.gate.current().serial:
            plan = await self.plan_text(entry.sql, entry.reading, entry.parameter_types)
            if entry.by_sql:
                plan = replace(plan, command=Command.OTHER, target=None)
            if not plan.refusal:
                if plan.sql != entry.plan.sql or not entry.is_held:
                    await self._prepare_again(name, entry, plan)
                entry.plan = plan
        return plan

    async def before_running(self, plan: Plan) -> None:
        if plan.may_set_role:
            self._planner.knows_role = False
        if plan.command is Command.DECLARE and plan.notice:
            self.substitute_cursors.add(plan.target)
            self.any_unusual = True
        if plan.command is Command.EXECUTE:
            inner = await self.make_ready(self._name(plan.target))
            self._planner.knows_role &= not inner.may_set_role
            if inner.command is not Command.OTHER and inner is not UNREAD:
                raise RefusedError(_NOT_PREPARABLE)
            self._planner.announce(_for_storing(inner) if plan.stores_rows else inner)

    def after_success(self, plan: Plan, statement: Statement | Prepared) -> None:
        held, name = self.ledger.held, self._name(plan.target)
        if plan.command is Command.PREPARE:
            inner = replace(plan, command=Command.OTHER, target=None)
            if isinstance(statement, Prepared):
                held[name] = Prepared(statement.sql, statement.reading, (), inner, by_sql=True)
            else:
                held[name] = Prepared(statement.text.encode(), Reading(), (), inner, by_sql=True)
            self.any_unusual |= plan.sql is not None
        elif plan.command is Command.DEALLOCATE:
            for each in [name] if plan.target else [each for each in held if each]:
                held.pop(each, None)
        elif plan.command is Command.DECLARE and not plan.notice:
            self.substitute_cursors.discard(plan.target)

    def drop_unnamed(self) -> None:
        """A Query drops it, as does a Parse that fails. A Close does the same, with a reply to go by."""
        if b"" in self.ledger.held or b"" in self.ledger.pending:
            server, unsynced = self._server, self._server.unsynced
            watch = self.ledger.change(b"", None, server.cycle)
            watch.edit = Answer().hear
            server.send(frontend.close(frontend.STATEMENT, b""), watch)
            server.unsynced = unsynced  # a Close begins no transaction

    def reads_substitute(self, plan: Plan) -> bool:
        if plan.command is Command.EXECUTE:
            entry = self.ledger.held.get(self._name(plan.target))
            return entry is not None and entry.plan.notice is not None
        return plan.notice is not None or (
            plan.command is Command.FETCH and plan.target in self.substitute_cursors
        )

    def _name(self, target: str | None) -> bytes:
        return self._server.reported_reading.show(target or "")[:MAX_NAME_BYTES]

    async def _prepare_again(self, name: bytes, entry: Prepared, plan: Plan) -> None:
        server = self._server
        sql = await server.encode(entry.reading.decode(entry.sql) if plan.sql is None else plan.sql)
        await server.catch_up()
        if not (entry.described and entry.described.row_description):
            entry.described = await self._describe(name, Answer()) if entry.is_held else None
        before, answer = entry.described, Answer()
        entry.is_held, entry.plan = False, replace(entry.plan, edition=None)
        server.send(frontend.close(frontend.STATEMENT, name), answer.watch())
        if entry.by_sql:
            server.send_own(answer, sql)
        else:
            types = before.parameter_types if before else entry.parameter_types
            server.send(frontend.parse(name, sql, types), answer.watch())
        after = await self._describe(name, answer)
        # The client would decode the new rows by the old description.
        if before and backend.read_result_type(before.row_description) != backend.read_result_type(
            after.row_description
        ):
            raise RefusedError(_RESULT_TYPE_CHANGED)
        entry.is_held, entry.described = True, after

    async def _describe(self, name: bytes, answer: Answer) -> Answer:
        self._server.send(frontend.describe(frontend.STATEMENT, name), answer.watch())
        await self._server.finish_own(answer)
        return answer
