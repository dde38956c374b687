"""The rewriter's reads on the client's own connection. Each is rolled back, whatever happens."""

import asyncio
import json
from collections.abc import Callable, Sequence

from gateway.policy.verdict import Refusal
from gateway.proxy.relay.reading import UnreadableError
from gateway.proxy.relay.server import Answer, Server, private_name
from gateway.rewrite.request import Description, Output, Row
from gateway.wire import backend, frontend

_MAX_ROWS = 100_000
_PLANNING_TIMEOUT = 2.0

_LIMITS = b"""SELECT pg_catalog.set_config('transaction_read_only', 'on', true),
  pg_catalog.set_config('statement_timeout', $1, true),
  pg_catalog.set_config('plan_cache_mode', 'force_generic_plan', true)"""


class ClientProber:
    """Serves one rewrite. `permit` returns the text to send for a probe, or None if the policy forbids it."""

    def __init__(self, server: Server, permit: Callable[[str], str | None]) -> None:
        self._server, self._permit = server, permit
        self._turn = asyncio.Lock()
        self._closed = False

    async def close(self) -> None:
        """Gives the connection back to the client, once no probe is using it."""
        self._closed = True
        async with self._turn:
            pass

    async def rows(self, sql: str, timeout: float = 0.25) -> list[Row] | None:
        def send(answer: Answer, probe: bytes, name: bytes) -> None:
            self._server.send_own(answer, probe, max_rows=_MAX_ROWS + 1)

        answer = await self._probe(sql, timeout, send)
        if answer is None or answer.error or len(answer.rows) > _MAX_ROWS:
            return None
        return [tuple(None if value is None else self._text(value) for value in row) for row in answer.rows]

    async def cost(self, sql: str, parameter_types: Sequence[int] = ()) -> float | None:
        count = len(parameter_types)
        if "$" in sql:
            described = await self.describe(sql, parameter_types)
            if not isinstance(described, Description):
                return None
            count = len(described.parameter_types)

        def send(answer: Answer, probe: bytes, name: bytes) -> None:
            if count:
                self._server.send(frontend.parse(name, probe, parameter_types), answer.watch())
                probe = b"EXECUTE %b(%b)" % (name, b", ".join([b"NULL"] * count))
            self._server.send_own(answer, b"EXPLAIN (FORMAT JSON) " + probe)

        answer = await self._probe(sql, _PLANNING_TIMEOUT, send)
        if answer is None or answer.error:
            return None
        return float(json.loads(self._text(answer.rows[0][0] or b""))[0]["Plan"]["Total Cost"])

    async def describe(self, sql: str, parameter_types: Sequence[int] = ()) -> Description | Refusal | None:
        def send(answer: Answer, probe: bytes, name: bytes) -> None:
            self._server.send(frontend.parse(name, probe, parameter_types), answer.watch())
            self._server.send(frontend.describe(frontend.STATEMENT, name), answer.watch())

        answer = await self._probe(sql, _PLANNING_TIMEOUT, send)
        if answer is None:
            return None
        if answer.error:
            fields = {code: self._text(value) for code, value in backend.read_fields(answer.error).items()}
            return Refusal(
                fields[backend.SQLSTATE],
                fields[backend.MESSAGE],
                fields.get(backend.DETAIL),
                fields.get(backend.HINT),
                int(fields.get(backend.POSITION, 0)) or None,
            )
        columns = backend.read_result_type(answer.row_description)
        outputs = tuple(Output(self._text(name), oid, modifier) for name, oid, modifier in columns)
        return Description(outputs, answer.parameter_types)

    def _text(self, value: bytes) -> str:
        return self._server.reported_reading.skim(value)

    async def _probe(
        self, sql: str, timeout: float, send: Callable[[Answer, bytes, bytes], None]
    ) -> Answer | None:
        permitted = self._permit(sql)
        if permitted is None:
            return None
        # A rewrite may be given up at any moment, but a probe that has begun must be rolled back.
        return await asyncio.shield(self._run(permitted, timeout, send))

    async def _run(
        self, sql: str, timeout: float, send: Callable[[Answer, bytes, bytes], None]
    ) -> Answer | None:
        server = self._server
        async with self._turn:
            if self._closed:
                return None
            await server.settled()
            in_block = server.in_block
            # Without a block there can be no savepoint, and a failure would undo the client's writes.
            if (
                server.replies.skipping
                or server.replies.status == backend.FAILED
                or (server.has_run and not in_block)
            ):
                return None
            try:
                probe = await server.encode(sql)
            except UnreadableError:
                return None
            answer, ours, name = Answer(), Answer(), private_name()
            server.send_own(ours, b"SAVEPOINT " + name if in_block else b"BEGIN")
            server.send_own(ours, _LIMITS, [b"%d" % max(1, round(timeout * 1000))])
            send(answer, probe, name)
            server.end_cycle(frontend.SYNC_MESSAGE, ours.watch())
            await self._roll_back(name, in_block)
            return None if ours.error else answer

    async def _roll_back(self, name: bytes, in_block: bool) -> None:
        server = self._server
        steps = (b"ROLLBACK TO " + name, b"RELEASE " + name) if in_block else (b"ROLLBACK",)
        for _ in range(3):  # a cancel request can hit the rollback itself
            answer = Answer()
            server.send(frontend.close(frontend.STATEMENT, name), answer.watch())
            for step in steps:
                server.send_own(answer, step)
            server.end_cycle(frontend.SYNC_MESSAGE, answer.watch())
            await server.settled()
            if answer.error is None:
                return
