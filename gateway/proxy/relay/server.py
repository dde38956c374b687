"""The server's side of a connection: what was sent, what is owed, and our own statements in between."""

import asyncio
import logging
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from gateway.proxy.relay.reading import STANDARD, Reading, reads_one_way
from gateway.proxy.relay.refusals import RefusedError, SkippedError
from gateway.wire import backend, frontend
from gateway.wire.frames import ProtocolError
from gateway.wire.replies import ReplyStream, Watch

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Answer:
    """The replies to messages of our own. The client sees none of them."""

    rows: list[tuple[bytes | None, ...]] = field(default_factory=list)
    parameter_types: tuple[int, ...] = ()
    row_description: bytes = b""
    error: bytes | None = None

    def watch(self) -> Watch:
        return Watch(self.hear, takes_rows=True)

    def hear(self, kind: int, message: bytes) -> bytes:
        if kind == backend.DATA_ROW:
            self.rows.append(backend.read_row(message))
        elif kind == backend.PARAMETER_DESCRIPTION:
            self.parameter_types = backend.read_parameter_types(message)
        elif kind == backend.ROW_DESCRIPTION:
            self.row_description = message
        elif kind == backend.ERROR and self.error is None:
            self.error = message
        return b""


def private_name() -> bytes:
    """For a statement, portal or savepoint of our own. The client cannot have guessed it."""
    return b"pgintent_" + secrets.token_hex(8).encode()


class Server(asyncio.Protocol):
    on_lost: Callable[[], None]
    on_pressure: Callable[[bool], None]

    def __init__(self, transport: asyncio.Transport, client: asyncio.Transport, replies: ReplyStream) -> None:
        self.transport, self.client, self.replies = transport, client, replies
        self.outbox: list[bytes] = []
        self.on_progress: Callable[[], None] | None = None
        # A cycle is the messages up to a Sync or Query. An error skips the rest of its cycle.
        self.cycle = 0
        self.unsynced = False
        self.has_run = False  # something in this cycle
        self.opened_block: bool | None = None  # what the last BEGIN or END of this cycle did
        self._settled = asyncio.Event()
        self._waiting = 0

    def data_received(self, data: bytes) -> None:
        try:
            if data := self.replies.feed(data):
                self.client.write(data)
        except ProtocolError as error:
            logger.warning("closing a connection: %s", error)
            self.transport.abort()
        except RuntimeError:  # the client is gone, and like Postgres we notice on writing to it
            self.transport.abort()
        if self._waiting and not self.replies.awaited:
            self._settled.set()
        if self.on_progress is not None:
            self.on_progress()

    def connection_lost(self, exc: Exception | None) -> None:
        self.on_lost()

    def pause_writing(self) -> None:
        self.on_pressure(True)

    def resume_writing(self) -> None:
        self.on_pressure(False)

    def send(self, message: bytes, watch: Watch | None = None) -> None:
        """Queues a Parse, Bind, Describe, Execute or Close."""
        self.replies.expect(message[0], watch)
        self.outbox.append(message)
        self.unsynced = True

    def end_cycle(self, message: bytes, watch: Watch | None = None) -> None:
        """Queues a Sync, Query or FunctionCall."""
        self.replies.expect(message[0], watch)
        self.outbox.append(message)
        self.cycle += 1
        self.unsynced = self.has_run = False
        self.opened_block = None

    def send_cycle(self, messages: bytes, last_kind: int) -> None:
        """Sends all of a cycle at once. No other may be open, and nobody watches its replies."""
        self.replies.expect(last_kind)
        self.cycle += 1
        if not self.transport.is_closing():
            self.transport.write(messages)

    def ask_for_replies(self) -> None:
        """Sends no needless Flush: after ReadyForQuery, one would switch off the server's idle timeouts."""
        if self.replies.awaited and backend.READY not in self.replies.awaited[-1][2]:
            self.outbox.append(frontend.FLUSH_MESSAGE)

    def flush(self) -> None:
        if self.outbox and not self.transport.is_closing():
            self.transport.write(b"".join(self.outbox))
        self.outbox.clear()

    def tell_client(self, message: bytes) -> None:
        if self.replies.between_messages and not self.client.is_closing():
            self.client.write(message)

    @property
    def in_block(self) -> bool:
        """Whether an explicit transaction is open. Only right when settled."""
        return self.replies.status != backend.IDLE if self.opened_block is None else self.opened_block

    @property
    def reported_reading(self) -> Reading:
        return Reading.of(self.replies.parameters)

    def surely_reads_standard(self) -> bool:
        """Settings are reported only with ReadyForQuery, and whatever ran since may have changed them."""
        return not self.replies.awaited and not self.has_run and self.reported_reading == STANDARD

    async def settled(self) -> None:
        """Waits for the replies to all that was sent."""
        while self.replies.awaited:
            self.ask_for_replies()
            self.flush()
            self._settled.clear()
            self._waiting += 1
            try:
                await self._settled.wait()
            finally:
                self._waiting -= 1

    async def catch_up(self) -> None:
        """Waits until the server stands just before the client's current message."""
        await self.settled()
        if self.replies.skipping:
            raise SkippedError

    async def reading_for(self, sql: bytes) -> Reading:
        if reads_one_way(sql):
            return STANDARD
        await self.catch_up()
        if not self.has_run:
            return self.reported_reading
        answer, names = Answer(), (b"client_encoding", b"standard_conforming_strings")
        for name in names:
            self.send_own(answer, b"SHOW " + name)  # unlike SELECT, it does not start a snapshot
        await self.finish_own(answer)
        shown = {name: row[0] or b"" for name, row in zip(names, answer.rows, strict=True)}
        return Reading.of(self.replies.parameters | shown)

    async def encode(self, sql: str) -> bytes:
        """So that the server reads this very statement."""
        return (await self.reading_for(sql.encode())).encode(sql)

    async def encode_value(self, text: str) -> bytes:
        reading = STANDARD if text.isascii() else await self.reading_for(text.encode())
        return Reading(reading.encoding).encode(text)

    def send_own(self, answer: Answer, sql: bytes, values: Sequence[bytes] = (), max_rows: int = 0) -> None:
        """Runs a statement, and leaves the client's unnamed statement and portal alone."""
        name, watch = private_name(), answer.watch()
        self.send(frontend.parse(name, sql), watch)
        self.send(frontend.bind(name, name, values), watch)
        self.send(frontend.close(frontend.STATEMENT, name), watch)
        self.send(frontend.execute(name, max_rows), watch)
        self.send(frontend.close(frontend.PORTAL, name), watch)

    async def finish_own(self, answer: Answer) -> None:
        """An error in our statements, such as a cancel or a failed transaction, becomes the client's."""
        if not self.has_run:  # or the client's statement would not be the first of its transaction
            self.end_cycle(frontend.SYNC_MESSAGE, answer.watch())
        await self.settled()
        if answer.error is not None:
            raise RefusedError(answer.error)

    async def ask(self, sql: bytes, values: Sequence[bytes] = ()) -> Answer:
        """Runs a statement that does not fail by itself, at any point: even in mid-pipeline."""
        await self.catch_up()
        answer = Answer()
        self.send_own(answer, sql, values)
        await self.finish_own(answer)
        return answer
