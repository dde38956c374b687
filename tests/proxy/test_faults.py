"""Each fault ends in a clear error or a clean drain, and the gateway serves again by itself."""

import contextlib
import socket
import time

import psutil
import psycopg
import pytest

from gateway.demo.postgres import ThrowawayPostgres
from gateway.wire import frontend
from gateway.wire.frames import frame
from tests.fixtures.office import POLICY, SETUP
from tests.fixtures.postgres import ROLES, Database
from tests.fixtures.waiting import eventually
from tests.fixtures.wire import query

ENDLESS = "SELECT generate_series(1, 5000000), repeat('x', 1000)"  # 5 GB
COUNT = "SELECT count(*) FROM hr.staff"


def children(gateway, module):
    found = []
    for child in psutil.Process(gateway.process.pid).children():
        with contextlib.suppress(psutil.Error):
            found += [child] * (f"gateway.proxy.processes.{module}" in child.cmdline())
    return found


def backend_exists(gateway, client):
    return gateway.database.run(
        "SELECT 1 FROM pg_stat_activity WHERE pid = %s", [int.from_bytes(client.key[:4])]
    )


@contextlib.contextmanager
def frozen_rewriter(gateway):
    gateway.wait_for("rewriter ready")
    (rewriter,) = children(gateway, "rewriter")
    rewriter.suspend()
    yield rewriter
    with contextlib.suppress(psutil.NoSuchProcess):
        rewriter.resume()


def start_waiting(gateway, client, sql):
    """Sends a read that needs the rewriter, and returns once its names have been looked up."""
    client.send(query(sql))
    state = (
        "SELECT 1 FROM pg_stat_activity WHERE pid = %s AND state = 'idle' AND query LIKE '%%to_regclass%%'"
    )
    eventually(lambda: gateway.database.run(state, [int.from_bytes(client.key[:4])]))


@pytest.fixture(scope="module")
def gateway(make_database, start_gateway):
    return start_gateway(make_database(SETUP), POLICY, "--workers", 2)


def test_cancel_and_terminate_end_the_wait_for_a_rewrite(gateway, wire):
    with frozen_rewriter(gateway):
        for _ in range(6):  # the request arrives at either worker
            start_waiting(gateway, client := wire(gateway), COUNT)
            assert wire(gateway).query("SELECT 1").rows == [("1",)]
            client.cancel()
            assert client.until("Z").sqlstates == ["57014"]
        start_waiting(gateway, other := wire(gateway), COUNT)
        gateway.database.run("SELECT pg_terminate_backend(%s)", [int.from_bytes(other.key[:4])])
        assert other.until("").sqlstates == ["57P01"]
    assert client.query(COUNT).rows == [("30",)]


def test_a_crash_of_the_rewriter_is_a_refusal_and_it_comes_back(gateway, wire):
    client, sql = wire(gateway), "SELECT max(dept) FROM hr.staff"
    assert client.query(COUNT).rows == [("30",)]
    client.query("SELECT 1")
    with frozen_rewriter(gateway) as rewriter:
        start_waiting(gateway, client, sql)
        time.sleep(0.2)
        rewriter.kill()
    replies = client.until("Z")
    # A worker that had not needed the rewriter before waits for the next one.
    assert replies.rows == [("ops",)] or "not available" in replies.reports("E")[0]["D"]
    assert client.query(sql).rows == [("ops",)]


def test_a_worker_comes_back_with_the_last_good_policy(gateway, wire):
    (gateway.policies / "policy.yaml").write_text("roles: [")
    for worker in children(gateway, "worker"):
        worker.kill()
    gateway.wait_for("(?s)starting worker.*starting worker")
    assert wire(gateway).query("TABLE hr.notes").sqlstates == ["42501"]


def test_a_client_that_vanishes_in_mid_result_leaves_no_backend(gateway, wire):
    client = wire(gateway)
    client.send(query(ENDLESS))
    client.until("D")
    client.close()
    eventually(lambda: not backend_exists(gateway, client))


def memory(gateway):
    return sum(worker.memory_info().rss for worker in children(gateway, "worker"))


def test_a_slow_reader_holds_the_server_back(gateway, wire):
    client, before = wire(gateway), memory(gateway)
    client.send(query(ENDLESS))
    time.sleep(1.5)
    assert memory(gateway) - before < 20e6
    assert client.until("D", 50_000).kinds.count("D") == 50_000


@pytest.mark.parametrize(
    "opening", ["COPY scratch FROM STDIN", "TABLE scratch", "SELECT * FROM scratch, notes"]
)
def test_a_slow_server_holds_the_client_back(gateway, wire, opening):
    client, before = wire(gateway), memory(gateway)
    with psycopg.connect(gateway.database.url()) as blocker:
        blocker.execute("LOCK scratch")
        client.send(query(opening), query("TABLE notes") * ("COPY" not in opening))
        client.socket.settimeout(1)
        with pytest.raises(TimeoutError):
            for _ in range(500):
                client.send(frame(frontend.COPY_DATA, bytes(1_000_000)))
        assert memory(gateway) - before < 20e6
        client.close()
    eventually(lambda: not backend_exists(gateway, client))


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_it_serves_again_after_postgres_restarts(start_gateway, wire, mode):
    with ThrowawayPostgres(password="postgres") as server:
        database = Database(server, "postgres")
        database.run(f"{ROLES}; {SETUP}")
        gateway = start_gateway(database, POLICY)
        client = wire(gateway)
        assert client.query(COUNT).rows == [("30",)]
        server.stop(mode)
        assert "Z" not in client.until("").kinds
        assert wire(gateway).greeting.sqlstates == ["08006"]
        server.start()
        assert wire(gateway).query("SELECT min(dept) FROM hr.staff").rows == [("art",)]
        gateway.stop()


def test_sigterm_lets_open_transactions_end(gateway, start_gateway, wire):
    draining = start_gateway(gateway.database, POLICY, "--drain-timeout", 4)
    idle, working, stuck = wire(draining), wire(draining), wire(draining)
    working.query("BEGIN; INSERT INTO scratch VALUES (5)")
    stuck.send(query("SELECT pg_sleep(600)"))
    processes = psutil.Process(draining.process.pid).children()
    draining.process.terminate()
    assert idle.until("").sqlstates == ["57P01"]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", draining.port))
    assert working.query("COMMIT").kinds == "CZ"
    assert working.until("").sqlstates == stuck.until("").sqlstates == ["57P01"]
    assert draining.process.wait(10) == 0
    assert gateway.database.run("SELECT id FROM scratch") == [(5,)]
    assert not any(process.is_running() for process in processes)
    eventually(lambda: not backend_exists(gateway, stuck))
