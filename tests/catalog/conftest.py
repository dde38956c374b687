import pytest

from gateway.catalog.watch import Catalogs


@pytest.fixture
async def follow():
    """Opens the watch of a URL's own database. Its `Catalogs` is the watch's `.catalogs`."""
    opened = []

    async def follow(url):
        opened.append(Catalogs(url))
        watch = await opened[-1].open()
        watch.catalogs = opened[-1]
        return watch

    yield follow
    for catalogs in opened:
        await catalogs.close()
