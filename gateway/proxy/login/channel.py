"""A socket that is read step by step during login, and then handed to a faster protocol."""

import asyncio
import ssl
from collections.abc import Callable
from typing import cast

from gateway.wire.frames import HEADER_SIZE, ProtocolError, read_length

_MAX_LOGIN_MESSAGE = 65_535  # as in Postgres


class Channel(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self, on_connect: Callable[["Channel"], None] | None = None) -> None:
        self._on_connect = on_connect
        self._received = bytearray()
        self._ended = False
        self._paused = False
        self._changed = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        if self._on_connect:
            self._on_connect(self)

    def data_received(self, data: bytes) -> None:
        self._received += data
        self._changed.set()
        if len(self._received) > 2 * _MAX_LOGIN_MESSAGE and not self._paused:
            self._paused = True
            self.transport.pause_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        self._ended = True
        self._changed.set()

    @property
    def tls(self) -> ssl.SSLObject | None:
        return cast(ssl.SSLObject | None, self.transport.get_extra_info("ssl_object"))

    def write(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(data)

    async def read(self, size: int) -> bytes:
        while len(self._received) < size:
            if self._ended:
                raise ConnectionResetError("the connection was closed")
            self._changed.clear()
            await self._changed.wait()
        data = bytes(self._received[:size])
        del self._received[:size]
        return data

    async def read_message(self) -> bytes:
        header = await self.read(HEADER_SIZE)
        (length,) = read_length(header, 1)
        if not 4 <= length <= _MAX_LOGIN_MESSAGE:
            raise ProtocolError("invalid message length")
        return header + await self.read(length - 4)

    async def wait_closed(self) -> None:
        while not self._ended:
            self._changed.clear()
            await self._changed.wait()

    async def start_tls(self, context: ssl.SSLContext, server_name: str | None = None) -> None:
        """As the client of `server_name`, or else as the server."""
        if self._received:
            # It would pass for what the peer sent inside TLS.
            raise ProtocolError("received unencrypted data after SSL request")
        transport = await asyncio.get_running_loop().start_tls(
            self.transport, self, context, server_side=server_name is None, server_hostname=server_name
        )
        self.transport = cast(asyncio.Transport, transport)

    def hand_over(self, protocol: asyncio.Protocol) -> bytes:
        """Returns what has arrived and is still unread."""
        self.transport.set_protocol(protocol)
        if self._paused:
            self.transport.resume_reading()
        return bytes(self._received)
