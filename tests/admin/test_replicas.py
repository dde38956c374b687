"""Two gateways behind HAProxy with one store, and a gateway in front of PgBouncer."""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from gateway.demo.postgres import free_port
from tests.fixtures.demo import ADMIN_FLAGS, DEMO_POLICY, Site
from tests.fixtures.programs import require_program
from tests.fixtures.waiting import eventually

HAPROXY_EXAMPLE = (Path(__file__).parents[2] / "deploy" / "haproxy.cfg").read_text()
SSL_REQUEST = (8).to_bytes(4) + (80877103).to_bytes(4)
HEADCOUNT = "SELECT count(*) FROM hr.staff"
PGBOUNCER = """
[databases]
* = host=127.0.0.1 port={upstream}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
pool_mode = session
auth_type = scram-sha-256
auth_file = {folder}/users
"""


@contextlib.contextmanager
def listening(port, *command):
    def accepts():
        """Waits for an answer, so that the probe has had its turn of the round robin."""
        with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)) as probe:
            probe.sendall(SSL_REQUEST)
            return probe.recv(1)

    with subprocess.Popen(command) as process:
        try:
            eventually(accepts)
            yield
        finally:
            process.kill()


@pytest.fixture(scope="module")
def database(make_demo_database):
    return make_demo_database()


@pytest.fixture
def start_pair(start_gateway, database, make_database, tmp_path):
    """Gives the two gateways, their store, and a function that connects through HAProxy."""
    haproxy = require_program("haproxy")
    with contextlib.ExitStack() as stack:

        def start(*flags):
            store, port = make_database(), free_port()
            flags = (*ADMIN_FLAGS, "--store", store.url(), *flags)
            gateways = [start_gateway(database, DEMO_POLICY, *flags) for _ in range(2)]
            config = HAPROXY_EXAMPLE.replace(":6432", f":{port}")
            for gateway, example in zip(gateways, (":6543 port 9543", ":6544 port 9544"), strict=True):
                stack.callback(gateway.stop)
                config = config.replace(example, f":{gateway.port} port {Site(gateway).port}")
                eventually(lambda gateway=gateway: Site(gateway).metric("ready"))
            (tmp_path / "haproxy.cfg").write_text(config)
            stack.enter_context(listening(port, haproxy, "-db", "-f", tmp_path / "haproxy.cfg"))

            def connect():
                return stack.enter_context(psycopg.connect(gateways[0].url(), port=port, autocommit=True))

            return gateways, store, connect

        yield start


def cancel_a_sleep(connection, database, cancel):
    sleeping = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    with ThreadPoolExecutor() as pool:
        running = pool.submit(connection.execute, "SELECT pg_sleep(30)")
        eventually(lambda: database.run(sleeping))
        cancel()
        with pytest.raises(psycopg.errors.QueryCanceled):
            running.result()


def test_a_rewrite_that_one_paid_for_is_free_on_the_other(start_pair, llm):
    llm.rewrites = ["SELECT count(*) FROM mart.people"]
    gateways, _, connect = start_pair(*llm.flags, "--embedded", "off")
    assert connect().execute(HEADCOUNT).fetchone() == (120,)
    paid = len(llm.requests)
    assert connect().execute(HEADCOUNT).fetchone() == (120,)
    assert len(llm.requests) == paid > 0

    sites = [Site(gateway) for gateway in gateways]
    eventually(lambda: [site.metric("decision_seconds_count") for site in sites] == [1, 1])
    free, spent = sorted(site.metric("llm_tokens_total") for site in sites)
    assert free == 0 < spent
    eventually(lambda: all('"count":2' in site.request("/api/activity").text for site in sites))


def test_cancelling_losing_the_store_and_losing_a_replica(start_pair, database):
    gateways, store, connect = start_pair()
    # Each cancel request is a new connection, so the round robin sends one to each replica.
    connection = connect()
    for _ in gateways:
        cancel_a_sleep(connection, database, connection.cancel_safe)
    connection.close()

    database.run(f"ALTER DATABASE {store.name} ALLOW_CONNECTIONS false")
    database.run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [store.name])
    with connect() as connection:
        assert connection.execute("SELECT max(id) FROM hr.staff").fetchone() == (120,)
    assert "The store does not answer" in Site(gateways[0]).request("/").text
    database.run(f"ALTER DATABASE {store.name} ALLOW_CONNECTIONS true")
    eventually(lambda: store.run("SELECT 1 FROM pgintent.audit WHERE record::text LIKE '%max(id)%'"))

    connections = [connect() for _ in range(8)]
    eventually(lambda: [Site(gateway).metric("connections") for gateway in gateways] == [4, 4])
    answers = dict.fromkeys(connections, 0)
    enough = threading.Event()

    def keep_asking(connection):
        with contextlib.suppress(psycopg.OperationalError):
            while not enough.wait(0.005):
                assert connection.execute(HEADCOUNT).fetchone() == (120,)
                answers[connection] += 1

    with ThreadPoolExecutor(len(connections)) as pool:
        load = pool.map(keep_asking, connections)
        try:
            eventually(lambda: min(answers.values()) > 10)
            os.killpg(gateways[0].process.pid, signal.SIGKILL)
            eventually(lambda: sum(connection.closed for connection in connections) == 4)
            at_the_kill = dict(answers)
            assert [connect().execute(HEADCOUNT).fetchone() for _ in range(4)] == [(120,)] * 4
            eventually(lambda: sum(answers[each] > at_the_kill[each] + 10 for each in connections) == 4)
        finally:
            enough.set()
        list(load)
    assert sum(connection.closed for connection in connections) == 4


def test_in_front_of_pgbouncer_in_session_mode(start_gateway, database):
    pgbouncer, port = require_program("pgbouncer"), free_port()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text('"gateway" "gateway"\n"analyst" "analyst"\n')
        (folder / "ini").write_text(PGBOUNCER.format(upstream=database.server.port, port=port, folder=folder))
        with listening(port, pgbouncer, *(["-u", "nobody"] if os.geteuid() == 0 else []), folder / "ini"):
            upstream = f"postgresql://gateway:gateway@127.0.0.1:{port}/{database.name}"
            gateway = start_gateway(database, DEMO_POLICY, "--upstream", upstream)
            for _ in range(2):  # the second client gets the first one's server connection
                with psycopg.connect(gateway.url(), autocommit=True) as connection:
                    with pytest.raises(psycopg.errors.UndefinedTable):
                        connection.execute("SELECT salary FROM staff")
                    connection.execute("SET search_path = hr")
                    by_department = "SELECT count(*) FROM staff WHERE dept = %s"
                    assert connection.execute(by_department, ["Sales"], prepare=True).fetchone() == (40,)
                    with pytest.raises(psycopg.errors.InsufficientPrivilege):
                        connection.execute("SELECT salary FROM staff")
                    cancel_a_sleep(connection, database, connection.cancel_safe)
            gateway.stop()
