"""Edits to the server's replies, so that they fit what the client wrote and may see."""

from collections.abc import Callable

from gateway.policy.details import hides_detail
from gateway.proxy.planning.gate import Gate
from gateway.proxy.relay.reading import Reading
from gateway.sql.statement import Edit
from gateway.wire import backend

Editor = Callable[[int, bytes], bytes]


def presenter(edits: tuple[Edit, ...] | None = (), start: int = 0, substitute: bool = False) -> Editor | None:
    """`start` is where the statement stood in its message. A `substitute` reads tables it does not name."""
    if edits == () and not start and not substitute:
        return None

    def edit(kind: int, message: bytes) -> bytes:
        if kind == backend.ROW_DESCRIPTION and substitute:
            return backend.without_origins(message)
        if kind not in (backend.ERROR, backend.NOTICE):
            return message
        fields = backend.read_fields(message)
        if backend.POSITION not in fields:
            return message
        if edits is None:
            del fields[backend.POSITION]
        else:
            fields[backend.POSITION] = b"%d" % (
                start + _before_edits(int(fields[backend.POSITION]) - 1, edits) + 1
            )
        return backend.with_fields(kind, fields)

    return edit


def screen_error(error: bytes, gate: Gate, parameters: dict[bytes, bytes]) -> bytes:
    """Drops a DETAIL that may quote denied values, as in "Failing row contains …"."""
    fields = backend.read_fields(error)
    if backend.DETAIL not in fields:
        return error
    reading = Reading.of(parameters)
    codes = (backend.SQLSTATE, backend.SCHEMA, backend.TABLE, backend.DETAIL)
    sqlstate, schema, table, detail = (reading.skim(fields.get(code, b"")) for code in codes)
    access = gate.current().access
    if access.policy.observe or not hides_detail(access, sqlstate, schema, table, detail):
        return error
    del fields[backend.DETAIL]
    return backend.with_fields(backend.ERROR, fields)


def _before_edits(offset: int, edits: tuple[Edit, ...]) -> int:
    for edit in sorted(edits):
        if offset < edit.start:
            break
        if offset < edit.start + len(edit.text):
            return edit.start
        offset -= len(edit.text) - (edit.end - edit.start)
    return offset
