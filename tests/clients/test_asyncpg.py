"""asyncpg, which describes each statement before it binds, and uses the binary format throughout."""

import asyncio
from datetime import UTC, datetime

import asyncpg
import pytest

from tests.clients.shop import COUNTS, DENIED, NOTICE, REFUSED, REWRITTEN

ORDERS = "SELECT * FROM sales.orders WHERE placed_at < $1 AND size = ANY($2) AND status = $3 ORDER BY id"


@pytest.fixture
async def connect():
    connections = []

    async def connect(login):
        connections.append(await asyncpg.connect(login.url))
        return connections[-1]

    yield connect
    for connection in connections:
        await connection.close()


async def test_it_looks_up_the_types_of_an_ordinary_query(role, connect):
    sql = "SELECT *, ROW('High St', 'Ely')::shop.address FROM shop.products ORDER BY id"
    ours, theirs = await connect(role.gateway), await connect(role.direct)
    assert await ours.fetch(sql) == await theirs.fetch(sql) != []


async def test_a_rewrite_takes_and_gives_the_originals_types(role, connect):
    ours, theirs = [await (await connect(login)).prepare(ORDERS) for login in (role.gateway, role.truth)]
    assert ours.get_parameters() == theirs.get_parameters()
    assert ours.get_attributes() == theirs.get_attributes()
    values = datetime(2024, 2, 1, tzinfo=UTC), ["large"], "paid"
    assert await ours.fetch(*values) == await theirs.fetch(*values) != []


async def test_a_cursor_with_one_notice(role, connect):
    connection, notices = await connect(role.gateway), []
    connection.add_log_listener(lambda _, notice: notices.append(notice.message))
    async with connection.transaction():
        cursor = connection.cursor("SELECT id FROM hr.staff WHERE id > $1 ORDER BY id", 10, prefetch=3)
        assert [row["id"] async for row in cursor] == list(range(11, 31))
    assert notices == [NOTICE]


async def test_many_executions_in_one_round_trip(role, connect):
    connection = await connect(role.gateway)
    rows = await connection.fetchmany("SELECT name FROM hr.staff WHERE id = $1", [[3], [1], [2]])
    assert [row["name"] for row in rows] == ["Zoë 3", "Zoë 1", "Zoë 2"]


async def test_binary_copy_into_a_temporary_table(role, connect):
    connection = await connect(role.gateway)
    await connection.execute("CREATE TEMP TABLE counts (dept text, count bigint)")
    await connection.copy_records_to_table("counts", records=await connection.fetch(REWRITTEN))
    assert list(map(tuple, await connection.fetch("TABLE counts"))) == COUNTS


async def test_a_pool_resets_its_connections_between_refusals_and_rewrites(role):
    async with asyncpg.create_pool(role.gateway.url, min_size=2, max_size=2) as pool:
        answers = await asyncio.gather(*map(pool.fetch, [REFUSED, REWRITTEN] * 4), return_exceptions=True)
    for error, rows in zip(answers[::2], answers[1::2], strict=True):
        assert (error.sqlstate, error.message) == ("42501", DENIED)
        assert list(map(tuple, rows)) == COUNTS
