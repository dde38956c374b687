"""The envelope of every message after startup: a type byte, then a length that counts itself."""

import struct

HEADER_SIZE = 5

read_length = struct.Struct("!I").unpack_from
read_header = struct.Struct("!BI").unpack_from
_pack_header = struct.Struct("!BI").pack


class ProtocolError(Exception):
    """The peer sent bytes that the protocol does not allow here."""


def frame(kind: int, body: bytes = b"") -> bytes:
    return _pack_header(kind, len(body) + 4) + body


def read_string(message: bytes, start: int) -> tuple[bytes, int]:
    """The zero-terminated string at `start`, and the offset after it."""
    end = message.find(0, start)
    if end < 0:
        raise ProtocolError("invalid string in message")
    return message[start:end], end + 1
