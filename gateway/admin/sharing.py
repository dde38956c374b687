"""Copies audit entries to the store in the background, and holds them back while it is down."""

import asyncio
from contextlib import suppress
from typing import cast

from gateway.admin.entry import Entry
from gateway.store.postgres import Store, StoreUnavailable

_MAX_WAITING = 10_000
_BATCH = 1000
_PAUSE_SECONDS = 0.2


class SharedTrail:
    def __init__(self, url: str) -> None:
        self.lost = 0
        self._store = Store(url)
        self._waiting: list[Entry] = []
        self._sender = asyncio.create_task(self._run())

    def write(self, entry: Entry) -> None:
        if len(self._waiting) < _MAX_WAITING:
            self._waiting.append(entry)
        else:
            self.lost += 1

    async def latest(self, limit: int) -> list[Entry]:
        """Of all replicas, oldest first. Raises StoreUnavailable."""
        entries = cast(list[Entry], await self._store.recent_audit(limit))
        return sorted(entries, key=lambda entry: entry["time"])

    async def close(self) -> None:
        self._sender.cancel()
        await asyncio.wait([self._sender])
        with suppress(TimeoutError):
            await asyncio.wait_for(self._send(), 2)
        await self._store.close()

    async def _run(self) -> None:
        with suppress(StoreUnavailable):
            await self._store.recent_audit(1)  # so that a wrong URL is logged at the start
        while True:
            await self._send()
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _send(self) -> None:
        with suppress(StoreUnavailable):
            while batch := self._waiting[:_BATCH]:
                await self._store.append_audit(batch)
                del self._waiting[: len(batch)]
