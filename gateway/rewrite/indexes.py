"""Keeps each database's index in step with its catalog."""

import asyncio
from collections import OrderedDict
from weakref import WeakSet

from gateway.catalog.snapshot import Catalog
from gateway.catalog.watch import CatalogWatch
from gateway.models.embedding import Embedder
from gateway.rewrite.index import Index

_MAX_DATABASES = 16


class Indexes:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._followed: WeakSet[CatalogWatch] = WeakSet()
        self._latest: OrderedDict[str, tuple[Catalog, asyncio.Task[Index]]] = OrderedDict()

    def follow(self, watch: CatalogWatch) -> None:
        """From now on a change of the catalog is indexed before a query asks for it."""

        def refresh() -> None:
            latest = self._latest.get(watch.catalog.database)
            if latest and latest[1].done():
                self._start(watch.catalog)

        if watch not in self._followed:
            self._followed.add(watch)
            watch.subscribe(refresh)

    def _start(self, catalog: Catalog) -> asyncio.Task[Index]:
        """Starts on it, unless that is done."""
        built_for, building = self._latest.pop(catalog.database, (None, None))
        if building is None or built_for is not catalog or _has_failed(building):
            building = asyncio.create_task(self._build(catalog, building))
        self._latest[catalog.database] = (catalog, building)
        if len(self._latest) > _MAX_DATABASES:
            self._latest.popitem(last=False)
        return building

    async def of(self, catalog: Catalog) -> Index:
        building = self._start(catalog)
        return building.result() if building.done() else await asyncio.shield(building)

    async def _build(self, catalog: Catalog, before: asyncio.Task[Index] | None) -> Index:
        if before:
            await asyncio.wait([before])
        previous = None if before is None or _has_failed(before) else before.result()
        return await asyncio.to_thread(Index, catalog, self._embedder, previous)


def _has_failed(task: asyncio.Task[Index]) -> bool:
    return task.done() and (task.cancelled() or task.exception() is not None)
