import asyncio
import socket
import time

import pytest

from gateway.store import ledger, schema
from gateway.store.ledger import MemoryLedger
from gateway.store.postgres import SharedLedger, Store, StoreUnavailable


@pytest.fixture
async def open_store():
    stores = []

    def open_one(url, **options):
        stores.append(Store(url, **options))
        return stores[-1]

    yield open_one
    for store in stores:
        await store.close()


async def test_replicas_that_start_at_once_migrate_once(make_database, open_store):
    database = make_database()
    stores = [open_store(database.url(), timeout=30) for _ in range(4)]
    await asyncio.gather(*(store.append_audit([{"n": n}]) for n, store in enumerate(stores)))
    assert sorted(record["n"] for record in await stores[0].recent_audit()) == [0, 1, 2, 3]
    assert database.run("SELECT version FROM pgintent.migrations") == [(1,)]


async def test_a_new_migration_keeps_data_and_older_gateways_working(make_database, open_store, monkeypatch):
    database = make_database()
    await open_store(database.url()).append_audit([{"text": "nul \0 and 'quotes'"}])
    with monkeypatch.context() as newer:
        newer.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, "ALTER TABLE pgintent.audit ADD note text"))
        await open_store(database.url()).append_audit([{"text": "second"}])
    assert database.run("SELECT max(version) FROM pgintent.migrations") == [(2,)]
    records = await open_store(database.url()).recent_audit()
    assert records == [{"text": "second"}, {"text": "nul \0 and 'quotes'"}]


async def test_a_schema_made_by_the_admin_is_enough(make_database, open_store):
    database = make_database("CREATE SCHEMA pgintent AUTHORIZATION gateway")
    store = open_store(database.url("gateway"))
    await store.append_audit([{"n": 1}, {"n": 2}])
    assert await store.recent_audit(1) == [{"n": 2}]


async def test_old_rows_are_swept(make_database, open_store):
    database = make_database()
    await open_store(database.url()).append_audit([{"n": 1}])
    database.run("UPDATE pgintent.audit SET kept_at = now() - interval '91 days'")
    store = open_store(database.url())
    await store.append_audit([{"n": 2}])
    assert await store.recent_audit() == [{"n": 2}]


async def test_replicas_share_the_first_reply_and_the_budget(make_database, open_store):
    url = make_database().url()
    one, other = SharedLedger(open_store(url)), SharedLedger(open_store(url))
    assert await other.recall("key") is None
    assert await one.keep("key", "first") == "first"
    assert await other.keep("key", "second") == "first"
    await one.spend("ann", 30)
    await other.spend("ann", 12)
    assert (await one.spent_today("ann"), await one.spent_today("bob")) == (42, 0)


async def test_a_store_that_hangs_costs_one_timeout(open_store):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        store = open_store(f"postgresql://nobody@127.0.0.1:{silent.getsockname()[1]}/none", timeout=0.3)
        shared, started = SharedLedger(store), time.monotonic()
        for _ in range(20):
            await shared.spend("ann", 1)
        assert await shared.keep("key", "reply") == await shared.recall("key") == "reply"
        assert await shared.spent_today("ann") == 20
        assert time.monotonic() - started < 3
        with pytest.raises(StoreUnavailable, match="in time"):
            await store.recent_audit()


async def test_it_comes_back_after_a_failure(make_database, open_store):
    database = make_database()
    store = open_store(database.url("gateway"), retry_after=0)
    with pytest.raises(StoreUnavailable, match="permission denied"):
        await store.recent_audit()
    database.run(f"GRANT CREATE ON DATABASE {database.name} TO gateway")
    assert await store.recent_audit() == []


async def test_memory_is_bounded_and_budgets_start_anew_each_day(monkeypatch):
    monkeypatch.setattr(ledger, "MAX_REPLIES", 2)
    memory = MemoryLedger()
    for key in "abc":
        await memory.keep(key, key)
    assert [await memory.recall(key) for key in "abc"] == [None, "b", "c"]
    await memory.spend("ann", 5)
    tomorrow = ledger.today() + ledger.date.resolution
    monkeypatch.setattr(ledger, "today", lambda: tomorrow)
    assert await memory.spent_today("ann") == 0
