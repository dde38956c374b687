"""Follows a server's bytes, and pairs each reply with the message that asked for it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from gateway.wire import backend, frontend
from gateway.wire.backend import COPY_DATA, DATA_ROW, ERROR, READY
from gateway.wire.frames import HEADER_SIZE, ProtocolError, read_header


class Result(Enum):
    SUCCEEDED = auto()
    FAILED = auto()
    SKIPPED = auto()


@dataclass(slots=True)
class Watch:
    """An interest in the replies to one message."""

    edit: Callable[[int, bytes], bytes] | None = None  # returns what the client gets in a reply's place
    done: Callable[[Result], None] | None = None
    takes_rows: bool = False  # otherwise rows pass by unseen
    failed: bool = False


# The server answers in order, and each answer ends with one of the replies below. An error ends the
# answer to an extended-protocol message at once, and the server then ignores everything up to the next
# Sync. The answers that end with ReadyForQuery do so after an error too.
_LAST_REPLIES: dict[int, frozenset[int]] = {
    frontend.PARSE: frozenset({backend.PARSE_COMPLETE}),
    frontend.BIND: frozenset({backend.BIND_COMPLETE}),
    frontend.DESCRIBE: frozenset({backend.ROW_DESCRIPTION, backend.NO_DATA}),
    frontend.EXECUTE: frozenset({backend.COMMAND_COMPLETE, backend.EMPTY_QUERY, backend.SUSPENDED}),
    frontend.CLOSE: frozenset({backend.CLOSE_COMPLETE}),
    frontend.SYNC: frozenset({READY}),
    frontend.QUERY: frozenset({READY}),
    frontend.FUNCTION_CALL: frozenset({READY}),
}
_ROWS = frozenset({DATA_ROW, COPY_DATA})
_DULL = frozenset(range(256)) - {
    ERROR,
    READY,
    backend.PARAMETER_STATUS,
    backend.NOTIFICATION,
    backend.COPY_IN,
}

# A message's type, the replies that pass by unseen, those that end its answer, and who wants the others.
_Awaited = tuple[int, frozenset[int], frozenset[int], Watch | None]

_UNWATCHED: dict[int, _Awaited] = {
    kind: (kind, _DULL - last, last, None) for kind, last in _LAST_REPLIES.items()
}
_UNASKED: _Awaited = (0, _DULL, frozenset(), None)


class ReplyStream:
    def __init__(self, parameters: dict[bytes, bytes], screen_error: Callable[[bytes], bytes]) -> None:
        self.parameters = parameters  # as last reported, which is at ReadyForQuery
        self.status = backend.IDLE
        self.skipping = False  # until the client sends a Sync
        self.copying_in = False
        self.awaited: deque[_Awaited] = deque()
        self._screen_error = screen_error
        self._held = bytearray()
        self._wanted = 0
        self._remainder = 0

    @property
    def between_messages(self) -> bool:
        """Whether the client could be sent a message of our own now."""
        return not self._remainder

    def expect(self, kind: int, watch: Watch | None = None) -> None:
        """Notes that a message of this type goes to the server."""
        if self.skipping:
            if kind != frontend.SYNC:
                _finish(watch, Result.SKIPPED)
                return
            self.skipping = False
        if watch is None:
            self.awaited.append(_UNWATCHED[kind])
        else:
            unseen = frozenset() if watch.takes_rows else _ROWS
            self.awaited.append((kind, unseen, _LAST_REPLIES[kind], watch))

    def feed(self, data: bytes) -> bytes:
        """Returns the bytes for the client. Only a message that must be read waits until it is whole."""
        if self._held:
            self._held += data
            if len(self._held) < self._wanted:
                return b""
            data, self._held = bytes(self._held), bytearray()
        position, end, awaited = self._remainder, len(data), self.awaited
        pieces: list[bytes] = []
        copied = 0
        last_header = end - HEADER_SIZE
        while position <= last_header:
            _, unseen, last_replies, watch = awaited[0] if awaited else _UNASKED
            kind, size = read_header(data, position)
            while kind in unseen and (after := position + size + 1) <= last_header:
                position = after
                kind, size = read_header(data, position)
            stop = position + size + 1
            if kind in unseen:
                pass
            elif stop > end:
                self._wanted = size + 1
                break
            elif kind in last_replies and (watch is None or watch.edit is None):
                if kind == READY:
                    self.status = data[stop - 1]
                awaited.popleft()
                if watch is not None:
                    _finish(watch, Result.FAILED if watch.failed else Result.SUCCEEDED)
            else:
                pieces += (data[copied:position], self._follow(kind, data[position:stop]))
                copied = stop
            position = stop
        else:
            self._wanted = HEADER_SIZE
        if position >= end:
            self._remainder = position - end
            if not copied:
                return data
        else:
            self._remainder = 0
            self._held += data[position:]
        pieces.append(data[copied:position])
        return b"".join(pieces)

    def _follow(self, kind: int, message: bytes) -> bytes:
        _, _, last_replies, watch = self.awaited[0] if self.awaited else _UNASKED
        if kind == backend.PARAMETER_STATUS:
            name, value = backend.read_parameter_status(message)
            self.parameters[name] = value
            return message
        if kind == backend.NOTIFICATION or (kind == ERROR and backend.is_fatal(message)):
            return message
        if kind == READY:
            if READY not in last_replies:
                raise ProtocolError("the server sent ReadyForQuery out of turn")
            self.status = message[-1]
        elif kind == backend.COPY_IN:
            if watch is None:
                raise ProtocolError("the server began a COPY out of turn")
            self.copying_in = True
        elif kind == ERROR:
            self.copying_in = False
            message = self._screen_error(message)
        if watch is not None:
            watch.failed |= kind == ERROR
            message = watch.edit(kind, message) if watch.edit else message
        if kind in last_replies:
            self.awaited.popleft()
            _finish(watch, Result.FAILED if watch and watch.failed else Result.SUCCEEDED)
        elif kind == ERROR and self.awaited and READY not in last_replies:
            self._skip_to_sync()
        return message

    def _skip_to_sync(self) -> None:
        _finish(self.awaited.popleft()[-1], Result.FAILED)
        while self.awaited and self.awaited[0][0] != frontend.SYNC:
            _finish(self.awaited.popleft()[-1], Result.SKIPPED)
        self.skipping = not self.awaited


def _finish(watch: Watch | None, result: Result) -> None:
    if watch is not None and watch.done is not None:
        watch.done(result)
