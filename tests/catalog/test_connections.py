"""How the watch logs in, lets go, and comes back."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess

import asyncpg
import psycopg
import pytest

from gateway.catalog import watch as watch_module
from gateway.demo.postgres import ThrowawayPostgres
from gateway.errors import UserError
from tests.fixtures.catalogs import until
from tests.fixtures.postgres import ROLES, Database
from tests.fixtures.programs import require_program


@pytest.fixture(scope="module")
def database(make_database):
    return make_database("CREATE TABLE t (id int)")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("gateway:hunter2@{server}/postgres", "password authentication failed.*PGPASSWORD"),
        ("gateway:gateway@{server}/nowhere", 'database "nowhere" does not exist'),
        ("gateway:gateway@{server}/postgres?sslmode=require", "check sslmode"),
        ("gateway:hunter2@{server}/postgres?sslmode=sure", "not valid.*sslmode"),
        ("gateway:hunter2@{closed}/postgres", "Connection refused.*host and port"),
        ("gateway:hunter2@127.0.0.1:port/postgres", "not valid"),
    ],
)
async def test_a_failed_login_is_one_line_without_the_password(postgres, follow, url, message):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(UserError, match=message) as raised:
            await follow("postgresql://" + url.format(server=f"127.0.0.1:{postgres.port}", closed=closed))
    assert "hunter2" not in str(raised.value) and "\n" not in str(raised.value)


async def test_password_and_parameters_are_found_as_libpq_finds_them(database, follow, monkeypatch, tmp_path):
    url = database.url("gateway").replace(":gateway@", "@")
    passfile = tmp_path / "pgpass"
    passfile.write_text("*:*:*:gateway:gateway\n")
    passfile.chmod(0o600)
    monkeypatch.setenv("PGPASSFILE", str(passfile))
    assert (await follow(f"{url}?connect_timeout=9&keepalives=1&sslmode=prefer")).catalog.named("t")
    monkeypatch.delenv("PGPASSFILE")
    monkeypatch.setenv("PGPASSWORD", "gateway")
    assert (await follow(f"{url}?options=-c%20TimeZone%3DAsia/Tokyo")).catalog.time_zone == "Asia/Tokyo"


async def test_a_lent_connection_is_read_only_and_has_no_search_path(database, follow):
    watch = await follow(database.url())
    for _ in range(2):
        async with watch.connection() as connection:
            assert await connection.fetchval("SELECT current_schemas(false)") == []
            with pytest.raises(asyncpg.ReadOnlySQLTransactionError):
                await connection.execute("INSERT INTO public.t VALUES (1)")


async def test_another_database_is_let_go_but_remembered(database, make_database, follow):
    catalogs = (await follow(database.url("gateway"))).catalogs
    other = make_database("CREATE TABLE old ()")
    watch = await catalogs.open(other.name)
    old = watch.catalog.find("public", "old")
    watch.release()
    await until(lambda: watch.resting)

    other.run("CREATE TABLE new ()")
    watch = await catalogs.open(other.name)
    assert watch.catalog.find("public", "new") and watch.catalog.find("public", "old") is old
    async with watch.connection():
        watch.release()
    await asyncio.to_thread(database.run, f"DROP DATABASE {other.name}")
    with pytest.raises(UserError, match="does not exist"):
        await catalogs.open(other.name)


async def test_one_caller_giving_up_does_not_fail_the_others(database, follow):
    watch = await follow(database.url("gateway"))
    first, second = asyncio.create_task(watch.refresh()), asyncio.create_task(watch.refresh())
    await asyncio.sleep(0)
    first.cancel()
    assert await second is watch.catalog


@pytest.fixture(scope="module")
def own_server():
    with ThrowawayPostgres(password="postgres") as server:
        Database(server, "postgres").run(ROLES)
        yield server


async def test_sslmode_means_what_libpq_means(follow, tmp_path):
    for name in ("server", "stranger"):
        options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
        files = f"-keyout {name}.key -out {name}.crt -addext subjectAltName=DNS:localhost"
        command = [require_program("openssl"), "req", *options.split(), *files.split()]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    files = {name: (tmp_path / name).read_bytes() for name in ("server.key", "server.crt")}
    with ThrowawayPostgres({"ssl": "on"}, ["hostnossl all all all reject"], files) as server:
        right, wrong = (f"sslrootcert={tmp_path}/{name}.crt" for name in ("server", "stranger"))
        for host, query, works in [
            ("127.0.0.1", "sslmode=allow", True),
            ("127.0.0.1", "sslmode=require", True),
            ("127.0.0.1", f"sslmode=require&{wrong}", False),
            ("127.0.0.1", f"sslmode=verify-ca&{right}", True),
            ("127.0.0.1", f"sslmode=verify-full&{right}", False),
            ("localhost", f"sslmode=verify-full&{right}", True),
            ("localhost", "sslrootcert=system", False),
        ]:
            url = f"{server.url().replace('127.0.0.1', host)}?{query}"
            if works:
                await (await follow(url)).catalogs.close()
            else:
                with pytest.raises(UserError, match="certificate could not be verified"):
                    await follow(url)


async def test_it_outlives_a_restart(own_server, follow, monkeypatch):
    monkeypatch.setattr(watch_module, "UNHEALTHY_AFTER_SECONDS", 0.1)
    database = Database(own_server, "postgres")
    watch = await follow(database.url("gateway"))
    own_server.stop()
    with pytest.raises(UserError, match="cannot connect"):
        await watch.refresh()
    await until(lambda: not watch.healthy)
    own_server.start()
    database.run("CREATE TABLE after ()")
    await until(lambda: watch.healthy and watch.catalog.named("after"))
    async with watch.connection() as connection:
        assert await connection.fetchval("SELECT 1") == 1


async def test_a_connection_that_stops_answering_is_replaced(own_server, follow, monkeypatch):
    monkeypatch.setattr(watch_module, "PATIENCE_SECONDS", 1)
    database = Database(own_server, "postgres")
    watch = await follow(database.url("analyst"))
    ((backend,),) = database.run("SELECT pid FROM pg_stat_activity WHERE usename = 'analyst'")
    os.kill(backend, signal.SIGSTOP)
    try:
        database.run("CREATE TABLE meanwhile ()")
        assert (await asyncio.wait_for(watch.refresh(), 10)).named("meanwhile")
    finally:
        os.kill(backend, signal.SIGCONT)


async def test_it_follows_a_read_replica(own_server, follow):
    primary = Database(own_server, "postgres")
    own_server.hba.append("host replication all all scram-sha-256")
    own_server.restart()
    with ThrowawayPostgres(password="postgres") as replica:
        replica.stop()
        owner = replica.data.owner()
        shutil.rmtree(replica.data)
        backup = [replica.bin / "pg_basebackup", "-RN", "-cfast", "-d", primary.url(), "-D", replica.data]
        subprocess.run(backup, check=True, user=owner, cwd="/")
        replica.start()
        watch = await follow(replica.url("gateway"))
        with psycopg.connect(primary.url()) as oldest, psycopg.connect(primary.url()) as middle:
            oldest.execute("CREATE TABLE oldest ()")
            middle.execute("CREATE VIEW middle AS SELECT 1")
            primary.run("CREATE TABLE newest ()")
            await until(lambda: watch.catalog.named("newest"))
            middle.commit()
            await until(lambda: watch.catalog.named("middle"))
            assert watch.catalog.named("middle")[0].definition and not watch.catalog.named("oldest")
