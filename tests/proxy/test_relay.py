"""What is not a statement is relayed faithfully, and input past a limit is refused."""

import struct
import time

import psycopg
import pytest

from gateway.wire import frontend
from gateway.wire.frames import frame
from tests.fixtures.office import POLICY
from tests.fixtures.waiting import eventually
from tests.fixtures.wire import SYNC, bind, close, execute, parse, query, run, startup_packet

DONE = frame(frontend.COPY_DONE)


def data(text):
    return frame(frontend.COPY_DATA, text)


def is_sleeping(gateway):
    return gateway.database.run(
        "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    )


@pytest.fixture
def client(office, wire):
    client = wire(office)
    client.query("CREATE TEMP TABLE t (n int)")
    return client


def test_sync_is_ignored_during_an_extended_copy(client):
    replies = client.ask(run("COPY t FROM STDIN"), SYNC, data(b"1\n"), SYNC, data(b"2\n"), DONE, SYNC)
    assert replies.kinds == "12GCZ"
    assert client.query("SELECT sum(n) FROM t").rows == [("3",)]


@pytest.mark.parametrize("start", [query("COPY t FROM STDIN"), run("COPY t FROM STDIN") + SYNC])
def test_an_error_in_mid_copy_ends_it(client, start):
    client.send(start, data(b"1\nx\n"))
    assert client.until("E").sqlstates == ["22P02"]
    ending = [data(b"3\n"), DONE] + [SYNC] * start.endswith(SYNC)
    assert client.ask(*ending).kinds == "Z"
    assert client.query("SELECT count(*) FROM t").kinds == "TDCZ"


def test_copy_among_other_statements(client):
    sql = "COPY t FROM STDIN; COPY t FROM STDIN; SELECT sum(n) FROM t"
    replies = client.ask(query(sql), data(b"1\n"), DONE, data(b"2\n"), DONE)
    assert (replies.kinds, replies.rows) == ("GCGCTDCZ", [("3",)])


def test_the_idle_timeout_still_works_after_a_copy(client):
    client.query("SET idle_in_transaction_session_timeout = 200; BEGIN")
    assert client.ask(query("COPY t FROM STDIN"), DONE).kinds == "GCZ"
    assert client.until("").sqlstates == ["25P03"]


def test_a_looked_up_statement_is_still_the_first_of_its_transaction(client):
    client.ask(run("SELECT 1"), SYNC)
    assert client.query("VACUUM t").kinds == "CZ"
    assert client.ask(run("VACUUM t"), SYNC).kinds == "12CZ"
    assert client.ask(close("S", "old"), run("VACUUM t"), SYNC).kinds == "312CZ"


def test_a_query_during_copy_ends_the_connection(client):
    client.send(query("COPY t FROM STDIN"), query("TABLE hr.notes"))
    replies = client.until("")
    assert (replies.sqlstates, replies.rows) == (["08P01"], [])


def test_large_copies_and_parameters_arrive_whole(office):
    text = b"".join(b"%d\t%b\n" % (n, b"x" * (n % 300)) for n in range(30_000))
    with psycopg.connect(office.url()) as connection, connection.cursor() as cursor:
        cursor.execute("CREATE TEMP TABLE t (n int, body text)")
        with cursor.copy("COPY t FROM STDIN") as copy:
            copy.write(text)
        with cursor.copy("COPY t TO STDOUT") as copy:
            assert b"".join(copy) == text
        assert cursor.execute("SELECT %b::bytea FROM notes", [text]).fetchone() == (text,)


def test_a_refused_long_bind_is_discarded_whole(client):
    replies = client.ask(
        parse("SELECT body, $1::text FROM hr.notes"), bind(values=["x" * 500_000]), execute(), SYNC
    )
    assert replies.sqlstates == ["42501"]
    assert client.query("SELECT 1").rows == [("1",)]


def test_notifications_reach_an_idle_client(office, client):
    client.query("LISTEN news")
    office.database.run("NOTIFY news, 'hello'")
    assert client.read().endswith(b"news\0hello\0")


def test_cancel_stops_the_running_query_and_no_later_one(office, client):
    client.send(query("SELECT pg_sleep(60)"))
    eventually(lambda: is_sleeping(office))
    client.cancel()
    assert client.until("Z").sqlstates == ["57014"]
    client.cancel()
    assert client.query("SELECT pg_sleep(0.1) FROM hr.staff LIMIT 1").kinds == "NTDCZ"
    assert client.query("SELECT 1").kinds == "TDCZ"


def test_terminating_the_backend_tells_the_client(office, client):
    office.database.run("SELECT pg_terminate_backend(%s)", [int.from_bytes(client.key[:4])])
    assert client.until("").sqlstates == ["57P01"]


@pytest.mark.parametrize("version", [(3, 2), (3, 9999)])
def test_newer_protocols_are_negotiated_by_the_server(office, postgres, wire, version):
    ours, theirs = (
        wire(port).log_in(office.database.name, version=version, **{"_pq_.feature": "on"})
        for port in (office.port, postgres.port)
    )
    assert ours.greeting.kinds[0] == "v"
    assert (ours.greeting[0], len(ours.key)) == (theirs.greeting[0], len(theirs.key))
    assert ours.query("SELECT 1").rows == [("1",)]


def test_a_startup_packet_may_arrive_in_pieces(office, wire):
    client = wire(office.port)
    client.send(struct.pack("!II", 8, 80877104))
    assert client.socket.recv(1) == b"N"
    for byte in startup_packet(user="analyst", database=office.database.name):
        client.send(bytes([byte]))
        time.sleep(0.001)
    assert client.authenticate("analyst").query("SELECT 1").rows == [("1",)]


def test_what_was_sent_before_the_client_left_is_run(office, wire):
    client = wire(office)
    client.send(query("INSERT INTO scratch SELECT 77, body FROM notes"), frame(frontend.TERMINATE))
    client.close()
    eventually(lambda: office.database.run("SELECT 1 FROM scratch WHERE id = 77"))


def test_fast_path_calls_are_refused_where_only_the_policy_protects(office, wire):
    backend_pid = frame(frontend.FUNCTION_CALL, struct.pack("!IHHH", 2026, 0, 0, 0))
    assert wire(office).ask(backend_pid).sqlstates == ["42501"]


def test_replication_needs_a_policy_that_denies_nothing(office, start_gateway, wire):
    office.database.run("CREATE ROLE standby LOGIN REPLICATION PASSWORD 'standby'")
    guarded = start_gateway(office.database, POLICY.replace("analyst", "standby"))
    assert wire(guarded, user="standby", replication="database").greeting.sqlstates == ["42501"]
    client = wire(start_gateway(office.database), user="standby", replication="database")
    assert client.query("IDENTIFY_SYSTEM").kinds == "TDCZ"


@pytest.mark.parametrize("junk", [b"?\0\0\0\4", b"Q\0\0\0\1", b"S\0\0\0\5x", b"B\x7f\xff\xff\xff"])
def test_broken_framing_ends_only_that_connection(office, wire, junk):
    other, client = wire(office), wire(office)
    client.send(junk)
    assert client.until("").sqlstates == ["08P01"]
    assert other.query("SELECT 1").rows == [("1",)]


def test_large_statements_work(client):
    values = ",".join(f"({n} /* {'x' * 80} */)" for n in range(110_000))
    assert len(values) > 10_000_000
    assert client.query(f"INSERT INTO t VALUES {values}").kinds == "CZ"
    listed = ",".join(map(str, range(100_000)))
    assert client.query(f"SELECT count(*) FROM t WHERE n IN ({listed})").rows == [("100000",)]
    assert client.query(f"SELECT body FROM hr.notes WHERE id IN ({listed})").sqlstates == ["42501"]


def test_deep_nesting_is_refused(client):
    assert client.query("SELECT 1" + "+1" * 200_000).sqlstates == ["54001"]
    assert client.query("SELECT 1").rows == [("1",)]


def test_the_limits_on_size_connections_and_login_time(office, start_gateway, wire):
    flags = "--max-statement-bytes", 2000, "--max-connections", 1, "--login-timeout", 2
    gateway = start_gateway(office.database, POLICY, *flags)
    silent, client = wire(gateway.port), wire(gateway)
    assert client.query("SELECT 1" + " " * 3000).sqlstates == ["54000"]
    assert client.ask(run("SELECT 1" + " " * 3000), SYNC).kinds == "EZ"
    assert wire(gateway).greeting.sqlstates == ["53300"]
    assert silent.until("").sqlstates == ["57014"]
