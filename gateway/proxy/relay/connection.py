"""The client's side of a connection: takes its messages in order, and pauses on those that must wait."""

import asyncio
import logging
from collections.abc import Callable

from gateway.policy.verdict import Refusal
from gateway.proxy.planning.planner import Planner
from gateway.proxy.relay.extended import ExtendedProtocol
from gateway.proxy.relay.prepared import PreparedStatements
from gateway.proxy.relay.reading import UnreadableError
from gateway.proxy.relay.refusals import FAILING_SQL, RefusedError, SkippedError
from gateway.proxy.relay.server import Answer, Server, private_name
from gateway.proxy.relay.shortcut import Shortcut
from gateway.proxy.relay.simple import SimpleProtocol, Step
from gateway.wire import backend, frontend, requests
from gateway.wire.frames import ProtocolError
from gateway.wire.replies import Watch

logger = logging.getLogger(__name__)

_MAX_WAITING_BYTES = 256 * 1024
_FAST_PATH = Refusal(
    "42501", "permission denied for fast-path function calls", hint="Call the function in a SELECT instead."
)


class Connection(asyncio.Protocol):
    def __init__(self, server: Server, planner: Planner, max_statement_bytes: int) -> None:
        self.closed = asyncio.Event()
        self._server, self._planner, self._client = server, planner, server.client
        self._requests = requests.RequestStream(max_statement_bytes)
        self._too_long = Refusal(
            "54000", f"the statement is longer than pgintent's limit of {max_statement_bytes} bytes"
        )
        self._step: asyncio.Task[None] | None = None
        self._waiting_bytes = 0
        self._server_is_full = self._paused = self._draining = False
        server.on_lost, server.on_pressure = self._close, self._server_pressure
        self._statements = statements = PreparedStatements(server, planner)
        extended = ExtendedProtocol(server, planner, statements)
        self._shortcut = Shortcut(server, planner, extended, max_statement_bytes)
        self._may_cut_short = False
        self._handlers: dict[int, Callable[[bytes], Step | None]] = {
            frontend.QUERY: SimpleProtocol(server, planner, statements).query,
            frontend.PARSE: extended.parse,
            frontend.BIND: extended.bind,
            frontend.DESCRIBE: extended.describe,
            frontend.EXECUTE: extended.execute,
            frontend.CLOSE: extended.close,
            frontend.SYNC: server.end_cycle,
            frontend.FUNCTION_CALL: self._function_call,
            **dict.fromkeys((*b"HdcfX", requests.REST), server.outbox.append),
            requests.OVERSIZED: self._oversized,
            requests.VIOLATION: self._violation,
            requests.END: self._end,
        }

    def data_received(self, data: bytes) -> None:
        if self._may_cut_short and self._shortcut.takes(data):
            return
        self._requests.feed(data)
        self._pump()
        if self._step is not None and self._requests.inbox:
            self._waiting_bytes += len(data)
            self._regulate()

    def eof_received(self) -> bool:
        """Like Postgres, we still run what was sent before."""
        self._requests.inbox.append((requests.END, b""))
        self._pump()
        return self._client.get_extra_info("ssl_object") is None

    def connection_lost(self, exc: Exception | None) -> None:
        self._close()

    def pause_writing(self) -> None:
        if not self._server.transport.is_closing():
            self._server.transport.pause_reading()

    def resume_writing(self) -> None:
        if not self._server.transport.is_closing():
            self._server.transport.resume_reading()

    def cancel(self) -> None:
        if self._step is not None:
            self._planner.rewriting.cancel()

    def drain(self) -> None:
        """Ends the connection as soon as it is between transactions."""
        self._draining = True
        self._server.on_progress = self._progress
        self._progress()

    def terminate(
        self, sqlstate: str = "57P01", text: str = "terminating connection: pgintent is shutting down"
    ) -> None:
        self._server.tell_client(backend.report("FATAL", sqlstate, text.encode()))
        self._close()

    def _pump(self) -> None:
        inbox, handlers = self._requests.inbox, self._handlers
        while inbox and self._step is None:
            kind, message = inbox.popleft()
            try:
                step = handlers[kind](message)
            except ProtocolError as error:
                self._refuse(kind, RefusedError(Refusal("08P01", str(error))))
                continue
            except Exception:
                self._give_up()
                return
            if step is not None:
                self._pause_for(step, message[0])
        if inbox and self._server.replies.copying_in:
            self._pump_copy()
        self._server.flush()
        self._may_cut_short = self._step is None and self._requests.is_empty and not self._server.unsynced

    def _pump_copy(self) -> None:
        inbox, server = self._requests.inbox, self._server
        while inbox and server.replies.copying_in:
            kind, message = inbox.popleft()
            if kind == frontend.COPY_DATA:
                server.outbox.append(message)
            elif kind in (frontend.COPY_DONE, frontend.COPY_FAIL):
                server.outbox.append(message)
                server.ask_for_replies()
                server.replies.copying_in = False
            # The server ignores these two during a COPY, but would not if the COPY has just failed.
            elif kind not in (frontend.SYNC, frontend.FLUSH):
                self.terminate("08P01", f"unexpected message type 0x{kind:02X} during COPY from stdin")
        if not inbox:
            self._waiting_bytes = 0
            self._regulate()

    def _pause_for(self, step: Step, kind: int) -> None:
        self._step = asyncio.create_task(self._take(step, kind))
        self._step.add_done_callback(lambda _: step.close())  # it may be cancelled before it begins
        self._server.on_progress = self._progress

    async def _take(self, step: Step, kind: int) -> None:
        try:
            await step
        except RefusedError as refused:
            self._refuse(kind, refused)
        except UnreadableError as error:
            self._refuse(kind, RefusedError(error.refusal))
        except SkippedError:
            self._requests.discard_rest()
        except Exception:
            self._give_up()
            return
        self._step = None
        if not self._draining:
            self._server.on_progress = None
        self._pump()
        if not self._requests.inbox:
            self._waiting_bytes = 0
            self._regulate()
        self._progress()

    def _give_up(self) -> None:
        logger.exception("closing a connection after an internal error")
        self.terminate("XX000", "pgintent failed at this statement; its log says why")

    def _refuse(self, kind: int, refused: RefusedError) -> None:
        server = self._server
        self._requests.discard_rest()
        watch = Watch(refused.in_place_of_failure(server.reported_reading))
        # Then one of our own statements has failed already, and its error was kept from the client.
        has_failed = server.replies.skipping and isinstance(refused.error, bytes)
        if kind in (frontend.QUERY, frontend.FUNCTION_CALL):
            if has_failed:
                server.end_cycle(frontend.SYNC_MESSAGE, Answer().watch())
            server.end_cycle(frontend.query(FAILING_SQL), watch)
        elif has_failed:
            server.tell_client(refused.message(server.reported_reading))
        else:
            server.send(frontend.parse(private_name(), FAILING_SQL), watch)

    async def _function_call(self, message: bytes) -> None:
        self._planner.refuse_unseen("", _FAST_PATH)
        self._server.end_cycle(message)

    async def _oversized(self, header: bytes) -> None:
        raise RefusedError(self._too_long)

    async def _violation(self, reason: bytes) -> None:
        await self._server.settled()
        self.terminate("08P01", reason.decode())

    def _end(self, _: bytes) -> None:
        self._server.flush()
        if self._server.transport.can_write_eof() and not self._server.transport.is_closing():
            self._server.transport.write_eof()
        else:
            self._server.transport.close()

    def _progress(self) -> None:
        server = self._server
        if server.replies.copying_in:
            self._pump()
        elif self._draining and not (
            self._step or server.replies.awaited or server.unsynced or server.in_block
        ):
            self.terminate()

    def _server_pressure(self, is_full: bool) -> None:
        self._server_is_full = is_full
        self._regulate()

    def _regulate(self) -> None:
        pause = self._server_is_full or self._waiting_bytes > _MAX_WAITING_BYTES
        if pause != self._paused and not self._client.is_closing():
            self._paused = pause
            (self._client.pause_reading if pause else self._client.resume_reading)()

    def _close(self) -> None:
        self._requests.inbox.clear()
        self._statements.ledger.held.clear()  # the rest is small enough to wait for the cycle collector
        if self._step is not None and self._step is not asyncio.current_task():
            self._step.cancel()
        self._server.transport.close()
        self._client.close()
        self.closed.set()
