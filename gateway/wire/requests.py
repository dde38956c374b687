"""Cuts a client's bytes into messages, without ever holding more than one statement's worth."""

from collections import deque

from gateway.wire import frontend
from gateway.wire.frames import HEADER_SIZE, frame, read_length
from gateway.wire.frontend import COPY_DATA

# Items of the inbox that are not whole messages.
REST = 256  # more of the long Bind or FunctionCall before it
OVERSIZED = 257  # the header of a Query or Parse that is over the limit; its body is discarded
VIOLATION = 258  # why nothing more can be read, as text
END = 259  # the client has no more to send

_HEAD_SIZE = 64 * 1024  # of a longer message, this much is enough to decide on
_MAX_SIZE = 2**30  # Postgres's own limits, for messages that carry data and for the others
_MAX_SMALL_SIZE = 10_001


class RequestStream:
    def __init__(self, max_statement_bytes: int) -> None:
        self.inbox: deque[tuple[int, bytes]] = deque()
        self._held = bytearray()
        self._wanted = 0  # what `_held` must grow to before it is worth another look
        self._remaining = 0  # of a message that is passed on, or discarded, as it arrives
        self._remainder_kind: int | None = None
        self._broken = False
        # The largest size, by type byte, at which a message simply goes into the inbox.
        self._limits = [0] * 256
        for kind in (frontend.SYNC, frontend.FLUSH):
            self._limits[kind] = HEADER_SIZE
        for kind in b"DECcfX":
            self._limits[kind] = _MAX_SMALL_SIZE
        for kind in (frontend.BIND, frontend.FUNCTION_CALL):
            self._limits[kind] = _HEAD_SIZE
        for kind in (frontend.QUERY, frontend.PARSE):
            self._limits[kind] = max_statement_bytes + HEADER_SIZE + 1

    @property
    def is_empty(self) -> bool:
        """Whether the next byte begins a message, and all before it have been taken."""
        return not (self.inbox or self._held or self._remaining or self._broken)

    def feed(self, data: bytes) -> None:
        if self._held:
            self._held += data
            if len(self._held) < self._wanted:
                return
            data, self._held = bytes(self._held), bytearray()
        position = self._take_remainder(data, 0) if self._remaining else 0
        end, limits, append = len(data), self._limits, self.inbox.append
        size = HEADER_SIZE
        while end - position >= HEADER_SIZE and not self._broken:
            kind = data[position]
            size = read_length(data, position + 1)[0] + 1
            if HEADER_SIZE <= size <= limits[kind]:
                if position + size > end:
                    break
                append((kind, data[position : position + size]))
                position += size
            elif (after := self._take_unusual(data, position, size)) > position:
                position = after
            else:
                size = _HEAD_SIZE
                break
            size = HEADER_SIZE
        if position < end and not self._broken:
            self._held += data[position:]
            self._wanted = size

    def discard_rest(self) -> None:
        """Call when the item last taken from the inbox is not passed on."""
        while self.inbox and self.inbox[0][0] == REST:
            self.inbox.popleft()
        if not self.inbox and self._remainder_kind == REST:
            self._remainder_kind = None

    def _take_unusual(self, data: bytes, position: int, size: int) -> int:
        """Returns the offset after what it took, which is nothing if it needs more bytes."""
        kind = data[position]
        if kind != COPY_DATA and not self._limits[kind]:
            return self._give_up(data, f"invalid frontend message type {kind}")
        if not HEADER_SIZE <= size <= _MAX_SIZE or kind not in b"dBFQP":
            return self._give_up(data, "invalid message length")
        if kind == COPY_DATA:
            return self._take_copy_data(data, position, size)
        if kind in (frontend.QUERY, frontend.PARSE):
            self.inbox.append((OVERSIZED, data[position : position + HEADER_SIZE]))
            self._remaining, self._remainder_kind = size, None
            return self._take_remainder(data, position)
        if len(data) - position < _HEAD_SIZE:
            return position
        self.inbox.append((kind, data[position : position + _HEAD_SIZE]))
        self._remaining, self._remainder_kind = size - _HEAD_SIZE, REST
        return self._take_remainder(data, position + _HEAD_SIZE)

    def _take_copy_data(self, data: bytes, start: int, size: int) -> int:
        """A run of whole messages is one item. A cut message is framed anew, as its bounds mean nothing."""
        position, end = start, len(data)
        while position + size <= end:
            position += size
            if end - position < HEADER_SIZE or data[position] != COPY_DATA:
                break
            size = read_length(data, position + 1)[0] + 1
            if size < HEADER_SIZE:
                break
        if position > start:
            self.inbox.append((COPY_DATA, data[start:position]))
            return position
        self._remaining, self._remainder_kind = size - HEADER_SIZE, COPY_DATA
        return self._take_remainder(data, start + HEADER_SIZE)

    def _take_remainder(self, data: bytes, position: int) -> int:
        piece = data[position : position + self._remaining]
        self._remaining -= len(piece)
        if piece and (kind := self._remainder_kind) is not None:
            self.inbox.append((kind, frame(kind, piece) if kind == COPY_DATA else piece))
        return position + len(piece)

    def _give_up(self, data: bytes, reason: str) -> int:
        self._broken = True
        self.inbox.append((VIOLATION, reason.encode()))
        return len(data)
