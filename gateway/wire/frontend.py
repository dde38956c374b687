"""Messages that a client sends."""

import struct
from collections.abc import Sequence

from gateway.wire.frames import HEADER_SIZE, ProtocolError, frame, read_header, read_string

QUERY, PARSE, BIND, DESCRIBE, EXECUTE, CLOSE, SYNC, FLUSH = b"QPBDECSH"
COPY_DATA, COPY_DONE, COPY_FAIL, FUNCTION_CALL, PASSWORD, TERMINATE = b"dcfFpX"

# What a Describe or Close is about.
STATEMENT, PORTAL = b"S", b"P"

SYNC_MESSAGE = frame(SYNC)
FLUSH_MESSAGE = frame(FLUSH)


def query(sql: bytes) -> bytes:
    return frame(QUERY, sql + b"\0")


def parse(name: bytes, sql: bytes, parameter_types: Sequence[int] = ()) -> bytes:
    types = struct.pack(f"!H{len(parameter_types)}I", len(parameter_types), *parameter_types)
    return frame(PARSE, b"%b\0%b\0%b" % (name, sql, types))


def bind(portal: bytes, statement: bytes, values: Sequence[bytes] = ()) -> bytes:
    """Values and results are in text format."""
    packed = b"".join(struct.pack("!I", len(value)) + value for value in values)
    return frame(BIND, b"%b\0%b\0\0\0%b%b\0\0" % (portal, statement, struct.pack("!H", len(values)), packed))


def describe(what: bytes, name: bytes) -> bytes:
    return frame(DESCRIBE, what + name + b"\0")


def execute(portal: bytes, max_rows: int = 0) -> bytes:
    return frame(EXECUTE, portal + b"\0" + struct.pack("!I", max_rows))


def close(what: bytes, name: bytes) -> bytes:
    return frame(CLOSE, what + name + b"\0")


def sasl_initial_response(mechanism: bytes, response: bytes) -> bytes:
    return frame(PASSWORD, mechanism + b"\0" + struct.pack("!I", len(response)) + response)


def read_query(message: bytes) -> bytes:
    sql, end = read_string(message, HEADER_SIZE)
    if end != len(message):
        raise ProtocolError("invalid message format")
    return sql


def read_parse(message: bytes) -> tuple[bytes, bytes, tuple[int, ...]]:
    """The statement's name, its text and its declared parameter types."""
    name, offset = read_string(message, HEADER_SIZE)
    sql, offset = read_string(message, offset)
    count = int.from_bytes(message[offset : offset + 2])
    if len(message) != offset + 2 + 4 * count:
        raise ProtocolError("invalid message format")
    return name, sql, struct.unpack_from(f"!{count}I", message, offset + 2) if count else ()


def read_bind(message: bytes) -> tuple[bytes, bytes]:
    """The names of the portal and the statement."""
    portal, offset = read_string(message, HEADER_SIZE)
    return portal, read_string(message, offset)[0]


def read_subject(message: bytes) -> tuple[bytes, bytes]:
    """What a Describe or Close is about, and its name."""
    return message[HEADER_SIZE : HEADER_SIZE + 1], read_string(message, HEADER_SIZE + 1)[0]


_RUN = execute(b"") + SYNC_MESSAGE
_AFTER_BIND = (describe(PORTAL, b"") + _RUN, _RUN)


def read_whole_run(data: bytes) -> bytes | None:
    """The statement's name, if these messages bind it to the unnamed portal, run that to its end and sync."""
    if len(data) > HEADER_SIZE:
        kind, length = read_header(data)
        if kind == BIND and not data[HEADER_SIZE] and data[length + 1 :] in _AFTER_BIND:
            end = data.find(0, HEADER_SIZE + 1, length + 1)
            return data[HEADER_SIZE + 1 : end] if end > 0 else None
    return None
