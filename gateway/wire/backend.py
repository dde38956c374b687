"""Messages that a server sends."""

import struct
from collections.abc import Iterator

from gateway.wire.frames import HEADER_SIZE, frame, read_string

AUTHENTICATION, KEY_DATA, PARAMETER_STATUS, NEGOTIATE_VERSION, READY = b"RKSvZ"
PARSE_COMPLETE, BIND_COMPLETE, CLOSE_COMPLETE, COMMAND_COMPLETE, EMPTY_QUERY, SUSPENDED = b"123CIs"
PARAMETER_DESCRIPTION, ROW_DESCRIPTION, NO_DATA, DATA_ROW = b"tTnD"
ERROR, NOTICE, NOTIFICATION, COPY_IN, COPY_DATA = b"ENAGd"

# The transaction status in ReadyForQuery.
IDLE, IN_BLOCK, FAILED = b"ITE"

# The requests in an Authentication message.
AUTH_OK, AUTH_CLEARTEXT, AUTH_MD5, AUTH_SASL, AUTH_SASL_CONTINUE, AUTH_SASL_FINAL = 0, 3, 5, 10, 11, 12

# The fields of an error or notice.
SEVERITY, SEVERITY_NAME, SQLSTATE, MESSAGE, DETAIL, HINT, POSITION = b"SVCMDHP"
SCHEMA, TABLE, ROUTINE = b"stR"
Fields = dict[int, bytes]

# After each column's name in a RowDescription: table and column number, type, size, modifier, format.
_ORIGIN_SIZE, _TYPE, _FORMAT_SIZE = 6, struct.Struct("!I2xi"), 2


def ready(status: int) -> bytes:
    return frame(READY, bytes([status]))


def authentication(request: int, data: bytes = b"") -> bytes:
    return frame(AUTHENTICATION, struct.pack("!I", request) + data)


def read_authentication(message: bytes) -> tuple[int, bytes]:
    return int.from_bytes(message[HEADER_SIZE : HEADER_SIZE + 4]), message[HEADER_SIZE + 4 :]


def read_parameter_status(message: bytes) -> tuple[bytes, bytes]:
    name, offset = read_string(message, HEADER_SIZE)
    return name, read_string(message, offset)[0]


def read_fields(message: bytes) -> Fields:
    return {field[0]: field[1:] for field in message[HEADER_SIZE:].split(b"\0") if field}


def with_fields(kind: int, fields: Fields) -> bytes:
    body = b"".join(b"%c%b\0" % (code, value.replace(b"\0", b"")) for code, value in fields.items())
    return frame(kind, body + b"\0")


def report(severity: str, sqlstate: str, message: bytes, extra: Fields | None = None) -> bytes:
    """An ErrorResponse or a NoticeResponse, as the severity demands."""
    level = severity.encode()
    fields = {SEVERITY: level, SEVERITY_NAME: level, SQLSTATE: sqlstate.encode(), MESSAGE: message}
    return with_fields(ERROR if severity in ("ERROR", "FATAL") else NOTICE, fields | (extra or {}))


def is_fatal(error: bytes) -> bool:
    return read_fields(error).get(SEVERITY_NAME) != b"ERROR"


def read_row(message: bytes) -> tuple[bytes | None, ...]:
    values: list[bytes | None] = []
    offset = HEADER_SIZE + 2
    while offset < len(message):
        size = int.from_bytes(message[offset : offset + 4], signed=True)
        offset += 4
        values.append(None if size < 0 else message[offset : offset + size])
        offset += max(size, 0)
    return tuple(values)


def read_parameter_types(message: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"!{(len(message) - HEADER_SIZE - 2) // 4}I", message, HEADER_SIZE + 2)


def _columns(row_description: bytes) -> Iterator[tuple[bytes, int]]:
    offset = HEADER_SIZE + 2
    while offset < len(row_description):
        name, offset = read_string(row_description, offset)
        yield name, offset
        offset += _ORIGIN_SIZE + _TYPE.size + _FORMAT_SIZE


def read_result_type(row_description: bytes) -> tuple[tuple[bytes, int, int], ...]:
    """Each column's name, type and type modifier."""
    types = (
        (name, _TYPE.unpack_from(row_description, at + _ORIGIN_SIZE))
        for name, at in _columns(row_description)
    )
    return tuple((name, oid, modifier) for name, (oid, modifier) in types)


def without_origins(row_description: bytes) -> bytes:
    """Says of every column that it is computed, so that no driver takes its table for one to update."""
    edited = bytearray(row_description)
    for _, offset in _columns(row_description):
        edited[offset : offset + _ORIGIN_SIZE] = bytes(_ORIGIN_SIZE)
    return bytes(edited)
