"""Copies bytes both ways, unread: for a replication connection of a role to which nothing is denied."""

import asyncio


class Tunnel(asyncio.Protocol):
    """One direction of the two."""

    def __init__(self, peer: asyncio.Transport, closed: asyncio.Event) -> None:
        self._peer, self._closed = peer, closed

    def data_received(self, data: bytes) -> None:
        if not self._peer.is_closing():
            self._peer.write(data)

    def pause_writing(self) -> None:
        self._peer.pause_reading()

    def resume_writing(self) -> None:
        self._peer.resume_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        self._peer.close()
        self._closed.set()
