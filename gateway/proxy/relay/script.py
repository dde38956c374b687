"""Runs a message's statements one by one, so that each is decided in the state that the last one left.

Postgres runs such a message in an implicit transaction block. An explicit one stands in for it here:
the client's BEGIN takes it over, COMMIT or ROLLBACK ends it with a warning, a savepoint is an error,
an error rolls it back, and the end of the message commits it.
"""

from collections.abc import Awaitable, Callable

from gateway.proxy.planning.plan import Plan
from gateway.proxy.planning.planner import Planner
from gateway.proxy.relay.reading import UnreadableError
from gateway.proxy.relay.refusals import CANCELED, FAILING_SQL, RefusedError
from gateway.proxy.relay.server import Answer, Server
from gateway.sql.statement import Command, Statement
from gateway.wire import backend, frontend
from gateway.wire.replies import Watch

_NO_TRANSACTION = backend.report("WARNING", "25P01", b"there is no transaction in progress")
_ALREADY_IN_TRANSACTION = b"25001"


class Script:
    def __init__(
        self,
        server: Server,
        planner: Planner,
        make_query: Callable[[Statement], Awaitable[tuple[Plan, bytes, Watch]]],
    ) -> None:
        self._server, self._rewriting, self._make_query = server, planner.rewriting, make_query
        self._standing_in = False
        self._last_tag = b""

    async def run(self, statements: tuple[Statement, ...]) -> None:
        server = self._server
        await server.catch_up()
        self._rewriting.cancelled = False
        succeeded = True
        for statement in statements:
            server.tell_client(self._last_tag)
            self._last_tag = b""
            if not (succeeded := await self._run_one(statement)):
                break
        if self._standing_in:
            failure = await self._own(b"COMMIT" if succeeded else b"ROLLBACK")
            # Postgres too commits before it reports the last statement as complete.
            self._last_tag = failure or self._last_tag
        server.tell_client(self._last_tag + backend.ready(server.replies.status))

    async def _run_one(self, statement: Statement) -> bool:
        server, command = self._server, statement.command
        quiet_begin = self._standing_in and command is Command.BEGIN
        if command is Command.NEEDS_BLOCK and self._standing_in:
            await self._own(b"ROLLBACK")
            self._standing_in = False
        elif command is Command.END and self._standing_in:
            server.tell_client(_NO_TRANSACTION)
        elif not server.in_block and command not in (Command.BEGIN, Command.END, Command.NEEDS_BLOCK):
            if failure := await self._own(b"BEGIN"):
                server.tell_client(failure)
                self._standing_in = server.in_block
                return False
            self._standing_in = True
        try:
            if self._rewriting.cancelled:
                raise RefusedError(CANCELED)
            _, query, watch = await self._make_query(statement)
        except UnreadableError as error:
            query, watch = self._failing(RefusedError(error.refusal))
        except RefusedError as refused:
            query, watch = self._failing(refused)
        await self._send(query, watch, quiet_begin)
        if not server.in_block or (quiet_begin and not watch.failed):
            self._standing_in = False
        return not watch.failed

    def _failing(self, refused: RefusedError) -> tuple[bytes, Watch]:
        server = self._server
        if server.replies.skipping:
            server.end_cycle(frontend.SYNC_MESSAGE, Answer().watch())
        return frontend.query(FAILING_SQL), Watch(refused.in_place_of_failure(server.reported_reading))

    async def _send(self, query: bytes, watch: Watch, quiet_begin: bool) -> None:
        present = watch.edit

        def edit(kind: int, message: bytes) -> bytes:
            if kind == backend.COMMAND_COMPLETE:
                self._last_tag = message
            elif kind == backend.NOTICE and quiet_begin:
                if backend.read_fields(message).get(backend.SQLSTATE) != _ALREADY_IN_TRANSACTION:
                    return message
            elif kind != backend.READY:
                return present(kind, message) if present else message
            return b""

        watch.edit = edit
        self._server.end_cycle(query, watch)
        await self._server.settled()

    async def _own(self, sql: bytes) -> bytes | None:
        """Returns its error. Notices, such as those of deferred triggers, are the client's."""
        answer = Answer()
        watch = Watch(lambda kind, message: message if kind == backend.NOTICE else answer.hear(kind, message))
        self._server.end_cycle(frontend.query(sql), watch)
        await self._server.settled()
        return answer.error
