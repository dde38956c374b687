"""How a statement ends without running."""

from collections.abc import Callable

from gateway.policy.verdict import Refusal
from gateway.proxy.relay.reading import Reading
from gateway.wire import backend

# Sent in a refused statement's place, so that Postgres itself fails the transaction or the pipeline.
FAILING_SQL = b"SELECT 'refused by pgintent'::pg_catalog.int4"

CANCELED = Refusal("57014", "canceling statement due to user request")

_IN_FAILED_TRANSACTION = b"25P02"
# Postgres finds these faults before it looks at the state of the transaction.
_FOUND_FIRST = ("42601", "22021", "08P01")


class SkippedError(Exception):
    """An earlier error in the pipeline has the server ignore this message."""


class RefusedError(Exception):
    """The client gets this error for its current message. Bytes are an ErrorResponse from the server."""

    def __init__(self, error: Refusal | bytes, found_first: bool = False) -> None:
        self.error = error
        self._found_first = found_first or isinstance(error, bytes) or error.sqlstate in _FOUND_FIRST

    def message(self, reading: Reading) -> bytes:
        if isinstance(self.error, bytes):
            return self.error
        texts = {
            backend.DETAIL: self.error.detail,
            backend.HINT: self.error.hint,
            backend.POSITION: self.error.position,
        }
        extra = {code: reading.show(str(text)) for code, text in texts.items() if text}
        return backend.report("ERROR", self.error.sqlstate, reading.show(self.error.message), extra)

    def in_place_of_failure(self, reading: Reading) -> Callable[[int, bytes], bytes]:
        """Edits the replies to `FAILING_SQL`."""

        def edit(kind: int, reply: bytes) -> bytes:
            if kind != backend.ERROR:
                return reply
            if (
                self._found_first
                or backend.read_fields(reply).get(backend.SQLSTATE) != _IN_FAILED_TRANSACTION
            ):
                return self.message(reading)
            return reply

        return edit
