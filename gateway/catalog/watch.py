"""Follows the catalogs of a server's databases by polling."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress

from gateway.catalog.connection import FAILURES, Connection, ServicePool
from gateway.catalog.load import Loader
from gateway.catalog.snapshot import Catalog
from gateway.errors import UserError
from gateway.subscribers import Subscribers

POLL_SECONDS = 1.0
UNHEALTHY_AFTER_SECONDS = 5.0
PATIENCE_SECONDS = 10.0
_LENT_CONNECTIONS = 4
_RESTING_SNAPSHOTS = 16

logger = logging.getLogger(__name__)


class CatalogWatch:
    """One database. It is polled while it has users; in between it keeps its snapshot, but no connection."""

    catalog: Catalog  # from the first poll on, before which no watch is handed out

    def __init__(self, url: str, database: str | None) -> None:
        self.healthy = True
        self._loader = Loader()
        self._polling = ServicePool(url, database, 1)
        self._lending = ServicePool(url, database, _LENT_CONNECTIONS)
        self._subscribers = Subscribers()
        self._users = 0
        self._task: asyncio.Task[None] | None = None
        self._wanted = asyncio.Event()
        self._waiters: list[asyncio.Future[Catalog]] = []
        self._current = False  # it is being polled, and the last poll succeeded
        self._grace: asyncio.TimerHandle | None = None  # since polls began to fail
        self._patience = PATIENCE_SECONDS

    @property
    def resting(self) -> bool:
        return self._task is None

    async def refresh(self) -> Catalog:
        """The result of a poll that starts after this call. Raises UserError."""
        waiter: asyncio.Future[Catalog] = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        self._wanted.set()
        if self._task is None:
            self._task = asyncio.create_task(self._run())
        return await waiter

    def subscribe(self, callback: Callable[[], object]) -> Callable[[], object]:
        """Calls back, without arguments, as `catalog` or `healthy` changes. Returns what ends that."""
        return self._subscribers.add(callback)

    def connection(self) -> AbstractAsyncContextManager[Connection]:
        """Lends a read-only connection of the service role, with an empty search_path. Raises UserError."""
        return self._lending.connection()

    async def acquire(self) -> None:
        self._users += 1
        try:
            if not self._current:
                await self.refresh()
        except BaseException:
            self.release()
            raise

    def release(self) -> None:
        self._users -= 1

    async def close(self) -> None:
        if (task := self._task) is not None:
            task.cancel()
            await asyncio.wait([task])

    async def _run(self) -> None:
        try:
            while self._users > 0 or self._waiters:
                self._wanted.clear()
                await self._answer(len(self._waiters))
                if self._users > 0 or self._current:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(POLL_SECONDS):
                            await self._wanted.wait()
        finally:
            self._task, self._current = None, False
            self._polling.disconnect()
            self._lending.disconnect()
            self._settle(len(self._waiters), UserError("the gateway is shutting down"))

    async def _answer(self, waiting: int) -> None:
        before: Catalog | None = getattr(self, "catalog", None)
        try:
            catalog = await self._poll()
        except UserError as error:
            if self._grace is None:
                self._grace = asyncio.get_running_loop().call_later(UNHEALTHY_AFTER_SECONDS, self._fall_ill)
                if before is not None:
                    logger.warning("%s; trying again", error)
            self._current = False
            self._settle(waiting, error)
            return
        if self._grace is not None:
            self._grace.cancel()
            if before is not None:
                logger.info("following the catalog of %s again", catalog.database)
        self._current, self._grace = True, None
        if catalog is not before or not self.healthy:
            self.catalog, self.healthy = catalog, True
            self._subscribers.notify()
        self._settle(waiting, catalog)

    def _fall_ill(self) -> None:
        self.healthy = False
        self._subscribers.notify()

    async def _poll(self, retry: bool = True) -> Catalog:
        deadline = asyncio.get_running_loop().call_later(self._patience, self._give_up)
        try:
            async with self._polling.connection() as connection:
                return await self._loader.poll(connection)
        except UserError:
            raise
        except Exception as error:
            if not isinstance(error, FAILURES):
                logger.exception("cannot build a catalog snapshot")
            self._polling.disconnect()
            if not retry:
                cause = str(error).partition("\n")[0] or type(error).__name__
                raise UserError(f"cannot read the catalog as the upstream role: {cause}") from None
        finally:
            deadline.cancel()
        return await self._poll(retry=False)  # the connection may date from before a restart

    def _give_up(self) -> None:
        """A lost server never answers. A huge catalog is only slow, so the next poll gets longer."""
        self._patience = min(2 * self._patience, 16 * PATIENCE_SECONDS)
        self._polling.disconnect()

    def _settle(self, count: int, result: Catalog | UserError) -> None:
        answered, self._waiters = self._waiters[:count], self._waiters[count:]
        for waiter in answered:
            if waiter.done():
                continue
            if isinstance(result, UserError):
                waiter.set_exception(result)
            else:
                waiter.set_result(result)


class Catalogs:
    """The watches of one server, by database."""

    def __init__(self, upstream_url: str) -> None:
        self._url = upstream_url
        self._own = CatalogWatch(upstream_url, None)
        self._own_name: str | None = None
        self._others: dict[str, CatalogWatch] = {}

    async def open(self, database: str | None = None) -> CatalogWatch:
        """A watch whose snapshot is no older than a poll; `release` it after use. Raises UserError."""
        if database is None or database == self._own_name:
            await self._own.acquire()
            if self._own_name is None:
                self._own_name = self._own.catalog.database
                await self._own.acquire()  # never released: it is followed until the end
            return self._own
        watch = self._others.pop(database, None) or CatalogWatch(self._url, database)
        for name in [name for name, other in self._others.items() if other.resting][:-_RESTING_SNAPSHOTS]:
            del self._others[name]
        self._others[database] = watch
        await watch.acquire()
        return watch

    async def close(self) -> None:
        await asyncio.gather(*(watch.close() for watch in [self._own, *self._others.values()]))
