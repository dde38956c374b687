"""The packets that open a connection. They have a length and a code, but no type byte."""

import struct
from dataclasses import dataclass

from gateway.wire.frames import ProtocolError

CANCEL_REQUEST, SSL_REQUEST, GSS_REQUEST = 80877102, 80877103, 80877104
SSL_REQUEST_PACKET = struct.pack("!II", 8, SSL_REQUEST)

MAX_PACKET_SIZE = 10_004  # Postgres's own limit
MAX_NAME_BYTES = 63  # Postgres cuts longer names


@dataclass(frozen=True, slots=True)
class Startup:
    packet: bytes
    user: str
    database: str
    parameters: dict[str, str]

    @property
    def replication(self) -> str | None:
        """The `replication` parameter, unless Postgres reads it as false."""
        value = self.parameters.get("replication", "off").lower()
        is_false = value in ("0", "of", "off", "n", "no") or (value != "" and "false".startswith(value))
        return None if is_false else value


def cancel_request(key: bytes) -> bytes:
    return struct.pack("!II", 8 + len(key), CANCEL_REQUEST) + key


def read_size(head: bytes) -> int:
    size = int.from_bytes(head)
    if not 8 <= size <= MAX_PACKET_SIZE:
        raise ProtocolError("invalid length of startup packet")
    return size


def read_code(packet: bytes) -> int:
    return int.from_bytes(packet[4:8])


def read_cancel_key(packet: bytes) -> bytes:
    """The process ID and the secret, whose length varies with the protocol version."""
    return packet[8:]


def read_startup(packet: bytes) -> Startup:
    *words, terminator, after = [b"", *packet[8:].split(b"\0")]
    names, values = words[1::2], words[2::2]
    if terminator or after or len(names) != len(values) or not all(names) or len(packet) == 8:
        raise ProtocolError("invalid startup packet layout: expected terminator as last byte")
    raw = dict(zip(names, values, strict=True))
    try:
        user = raw.get(b"user", b"")[:MAX_NAME_BYTES].decode()
        database = raw.get(b"database", b"")[:MAX_NAME_BYTES].decode() or user
    except UnicodeDecodeError:
        raise ProtocolError("the names of the role and the database must be in UTF-8") from None
    parameters = {
        name.decode(errors="replace"): value.decode(errors="replace") for name, value in raw.items()
    }
    return Startup(packet, user, database, parameters)
