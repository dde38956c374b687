"""The database that replicas share. While it is down or slow, each carries on with its own memory."""

import asyncio
import json
import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import asyncpg

from gateway.store.ledger import MemoryLedger, today
from gateway.store.schema import migrate

log = logging.getLogger(__name__)

KEEP_DAYS = 90
_SECONDS_BETWEEN_SWEEPS = 3600
_SWEEPS = (
    "DELETE FROM pgintent.replies WHERE kept_at < now() - $1::int * interval '1 day'",
    "DELETE FROM pgintent.spending WHERE day < current_date - $1::int",
    "DELETE FROM pgintent.audit WHERE id IN"
    " (SELECT id FROM pgintent.audit WHERE kept_at < now() - $1::int * interval '1 day' LIMIT 100000)",
)


class StoreUnavailable(Exception):
    """The message says why."""


class Store:
    """Connects and migrates on first use, and again `retry_after` seconds after a failure."""

    def __init__(self, url: str, timeout: float = 5, retry_after: float = 5) -> None:
        self._url = url
        self._timeout = timeout
        self._retry_after = retry_after
        self._turn = asyncio.Lock()
        self._connection: asyncpg.Connection | None = None
        self._failure: str | None = None
        self._next_try = 0.0
        self._next_sweep = 0.0

    async def append_audit(self, records: Sequence[Mapping[str, Any]]) -> None:
        """All of them or none. Now and then it also deletes what is older than KEEP_DAYS."""
        if time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + _SECONDS_BETWEEN_SWEEPS
            for sweep in _SWEEPS:
                await self.fetch(sweep, KEEP_DAYS)
        await self.fetch(
            "INSERT INTO pgintent.audit (record) SELECT unnest($1::text[])::json",
            [json.dumps(record) for record in records],
        )

    async def recent_audit(self, limit: int = 1000) -> list[dict[str, Any]]:
        """Of all replicas, newest first."""
        rows = await self.fetch("SELECT record FROM pgintent.audit ORDER BY id DESC LIMIT $1", limit)
        return [json.loads(row["record"]) for row in rows]

    async def fetch(self, sql: str, *arguments: object) -> list[asyncpg.Record]:
        async with self._turn:
            if self._failure and time.monotonic() < self._next_try:
                raise StoreUnavailable(self._failure)
            try:
                async with asyncio.timeout(self._timeout):
                    rows = await (await self._connect()).fetch(sql, *arguments)
            except (OSError, ValueError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
                raise self._fail(str(error) or "it did not answer in time") from None
            except asyncio.CancelledError:
                self._disconnect()
                raise
            if self._failure:
                log.info("the store is back")
                self._failure = None
            return rows

    async def close(self) -> None:
        self._disconnect()

    async def _connect(self) -> asyncpg.Connection:
        if self._connection is None or self._connection.is_closed():
            settings = {"application_name": "pgintent store"}
            self._connection = await asyncpg.connect(
                self._url, statement_cache_size=0, server_settings=settings
            )
            await migrate(self._connection)
        return self._connection

    def _fail(self, why: str) -> StoreUnavailable:
        if not self._failure:
            log.error("cannot use the store, going on without it: %s", why)
        self._disconnect()
        self._failure, self._next_try = why, time.monotonic() + self._retry_after
        return StoreUnavailable(why)

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.terminate()
            self._connection = None


class SharedLedger(MemoryLedger):
    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store

    async def recall(self, key: str) -> str | None:
        if (reply := await super().recall(key)) is not None:
            return reply
        shared = await self._value("SELECT reply FROM pgintent.replies WHERE key = $1", key)
        return None if shared is None else await super().keep(key, shared)

    async def keep(self, key: str, reply: str) -> str:
        first = await self._value(
            "INSERT INTO pgintent.replies AS kept (key, reply) VALUES ($1, $2)"
            " ON CONFLICT (key) DO UPDATE SET reply = kept.reply RETURNING reply",
            key,
            reply,
        )
        return await super().keep(key, reply if first is None else first)

    async def spent_today(self, role: str) -> int:
        shared = await self._value(
            "SELECT tokens FROM pgintent.spending WHERE day = $1 AND role = $2", today(), role
        )
        return max(shared or 0, await super().spent_today(role))

    async def spend(self, role: str, tokens: int) -> None:
        await super().spend(role, tokens)
        await self._value(
            "INSERT INTO pgintent.spending AS kept VALUES ($1, $2, $3)"
            " ON CONFLICT (day, role) DO UPDATE SET tokens = kept.tokens + excluded.tokens",
            today(),
            role,
            tokens,
        )

    async def close(self) -> None:
        await self._store.close()

    async def _value(self, sql: str, *arguments: object) -> Any:
        with suppress(StoreUnavailable):
            for row in await self._store.fetch(sql, *arguments):
                return row[0]
        return None
