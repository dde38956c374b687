"""A rewrite stands in for the original in every way that a client can send a read."""

import asyncpg
import psycopg
import pytest

from gateway.wire import backend
from tests.fixtures.office import POLICY
from tests.fixtures.wire import FLUSH, SYNC, bind, close, describe, execute, parse, query, run

BY_DEPT = "SELECT dept, count(*) FROM hr.staff GROUP BY 1 ORDER BY 1"
COUNTS = [("art", "10"), ("law", "10"), ("ops", "10")]
ONE = "SELECT id, dept FROM hr.staff WHERE id = $1"
SALARIES = "SELECT salary FROM hr.staff"
NOTICE = "pgintent: answered from mart.people instead of hr.staff (exact, confidence 1.00)"


def notices(replies):
    return [notice["M"] for notice in replies.reports("N")]


def description(replies):
    return next(message for message in replies if message[0] == backend.ROW_DESCRIPTION)


def test_a_simple_query_is_answered_with_a_notice(office, wire):
    replies = wire(office).query(BY_DEPT)
    assert (replies.rows, notices(replies)) == (COUNTS, [NOTICE])
    assert "mart.people" in replies.reports("N")[0]["D"]


def test_the_description_is_the_originals_but_names_no_table(office, postgres, wire):
    messages = parse(ONE, "s"), describe("S", "s"), bind("s", values=[3]), describe("P"), SYNC
    ours, theirs = (
        wire(office).ask(*messages),
        wire(postgres.port).log_in(office.database.name).ask(*messages),
    )
    expected = [backend.without_origins(m) if m[0] == backend.ROW_DESCRIPTION else m for m in theirs]
    assert [message for message in ours if message[0] != backend.NOTICE] == expected


def test_parse_and_describe_are_answered_at_a_flush(office, wire):
    client = wire(office)
    client.send(parse(ONE), describe("S"), FLUSH)
    assert client.until("T").kinds == "1tT"


def test_each_execution_has_its_notice(office, wire):
    client = wire(office)
    assert notices(client.ask(parse(ONE, "s"), SYNC)) == []
    replies = client.ask(bind("s", values=[1]), execute(), bind("s", values=[2]), execute(), SYNC)
    assert (replies.rows, notices(replies)) == ([("1", "law"), ("2", "art")], [NOTICE] * 2)


def test_a_portal_is_read_in_parts(office, wire):
    replies = wire(office).ask(parse(BY_DEPT), bind(portal="p"), execute("p", 2), execute("p", 2), SYNC)
    assert (replies.kinds.replace("N", ""), replies.rows) == ("12DDsDCZ", COUNTS)


async def test_binary_parameters_and_results(office):
    connection = await asyncpg.connect(office.url())
    rows = await connection.fetch("SELECT id, dept FROM hr.staff WHERE id = ANY($1) ORDER BY 1", [2, 3])
    await connection.close()
    assert [tuple(row) for row in rows] == [(2, "art"), (3, "ops")]


def test_a_server_side_cursor(office):
    with psycopg.connect(office.url()) as connection, connection.cursor("c") as cursor:
        cursor.execute("SELECT id, dept FROM hr.staff WHERE id < %s ORDER BY id", [3])
        assert cursor.pgresult.ftable(0) == 0
        assert cursor.fetchall() == [(1, "law"), (2, "art")]


def test_a_cursor_in_one_message(office, wire):
    replies = wire(office).query(f"BEGIN;declare c cursor with hold for {BY_DEPT};fetch 2 in c")
    assert (replies.rows, notices(replies), replies.status) == (COUNTS[:2], [NOTICE], "T")
    assert description(replies) == backend.without_origins(description(replies))


def test_prepare_and_execute(office, wire):
    client = wire(office)
    assert client.query(f"PREPARE p AS {ONE}").kinds == "CZ"
    for replies in (client.query("EXECUTE p(3)"), client.ask(run("EXECUTE p(3)"), SYNC)):
        assert (replies.rows, notices(replies)) == ([("3", "ops")], [NOTICE])


def test_a_rewritten_statement_is_never_stored(office, wire):
    client = wire(office)
    client.query(f"PREPARE p AS {BY_DEPT}")
    store = "CREATE TEMP TABLE t AS EXECUTE p"
    assert client.query(store).sqlstates == client.ask(run(store), SYNC).sqlstates == ["42501"]


def test_a_write_may_read_a_costly_table_within_its_cost(office, start_gateway, wire):
    costly = "costly: [{table: public.notes, max_cost: 100, otherwise: reject}]"
    client = wire(start_gateway(office.database, POLICY + costly))
    assert client.query("CREATE TEMP TABLE t AS SELECT id FROM public.notes").kinds == "CZ"
    insert = "INSERT INTO t SELECT g FROM public.notes, generate_series(1, {}) g WHERE id = $1"
    assert client.ask(run(insert.format(2), 1), SYNC).kinds == "12CZ"
    assert client.ask(run(insert.format(100_000), 1), SYNC).sqlstates == ["42501"]


def test_copy_of_a_query_is_rewritten_and_copy_of_the_table_is_not(office, wire):
    client = wire(office)
    assert client.query(f"COPY ({BY_DEPT}) TO STDOUT").kinds == "NHdddcCZ"
    assert client.query("COPY hr.staff (dept) TO STDOUT").sqlstates == ["42501"]


@pytest.mark.parametrize("opening", ["SELECT 1", "BEGIN"])
def test_a_rewrite_in_mid_pipeline_keeps_earlier_writes(office, wire, opening):
    client = wire(office)
    client.query("CREATE TEMP TABLE t (id int)")
    sql = f"SELECT count(*) FROM hr.staff JOIN t USING (id) WHERE id > 0 AND '{opening}' <> ''"
    replies = client.ask(run(opening), run("INSERT INTO t VALUES (1), (2)"), run(sql), SYNC)
    assert replies.rows[-1] == ("2",)
    assert client.query("COMMIT; SELECT count(*) FROM t").rows == [("2",)]


def test_other_literals_give_their_own_answers(office, wire):
    client = wire(office)
    for number, comment in enumerate(["", "/* a */", "-- b\n", "/* it's */"], 1):
        replies = client.query(
            f"{comment} SELECT count(*) FROM hr.staff WHERE id <= {number * 7} AND dept <> 'x''{number}'"
        )
        assert replies.rows == [(str(number * 7),)]


def test_a_refusal_fails_the_transaction(office, wire):
    client = wire(office)
    replies = client.query(f"BEGIN; SELECT 1; {SALARIES}; SELECT 2")
    assert (replies.rows, replies.sqlstates, replies.status) == ([("1",)], ["42501"], "E")
    assert client.query(SALARIES).sqlstates == ["25P02"]
    assert client.query("ROLLBACK").status == "I"


@pytest.mark.parametrize(
    "send", [lambda *sql: query("; ".join(sql)), lambda *sql: b"".join(map(run, sql)) + SYNC]
)
def test_a_refusal_undoes_the_implicit_transaction_and_skips_the_rest(office, wire, send):
    client = wire(office)
    client.query("CREATE TEMP TABLE t (id int)")
    replies = client.ask(send("INSERT INTO t VALUES (1)", SALARIES, "INSERT INTO t VALUES (2)"))
    assert (replies.kinds.count("C"), replies.sqlstates, replies.status) == (1, ["42501"], "I")
    assert client.query("TABLE t").rows == []


def test_a_refusal_arrives_without_a_sync(office, wire):
    client = wire(office)
    client.send(run(SALARIES))
    assert client.until("E").sqlstates == ["42501"]


def test_a_refused_read_can_be_described_but_never_run(office, wire):
    client = wire(office)
    assert client.ask(parse(SALARIES, "s"), describe("S", "s"), SYNC).kinds == "1tTZ"
    assert client.query("SELECT statement FROM pg_prepared_statements").rows == [(b"",)]
    # The second Parse fails as a duplicate, while the Bind is already on its way.
    replies = client.ask(parse("SELECT 1", "s"), SYNC, bind("s"), execute(), SYNC, syncs=2)
    assert (replies.sqlstates, replies.rows) == (["42P05", "42501"], [])
    assert client.query("EXECUTE s").sqlstates == ["42501"]


@pytest.mark.parametrize("drop", [query("DISCARD ALL"), query("DEALLOCATE s"), close("S", "s") + SYNC])
def test_a_dropped_statement_is_forgotten(office, wire, drop):
    client = wire(office)
    client.ask(parse(BY_DEPT, "s"), SYNC, drop, syncs=2)
    replies = client.ask(bind("s"), SYNC)
    assert (replies.sqlstates, notices(replies)) == (["26000"], [])
    assert client.ask(parse("SELECT 7", "s"), bind("s"), execute(), SYNC).rows == [("7",)]


def test_a_missing_table_is_reported_where_it_stands(office, wire):
    (error,) = wire(office).query("SELECT 'é'; SELECT * FROM zzqx").reports("E")
    assert (error["C"], error["M"], error["P"]) == ("42P01", 'relation "zzqx" does not exist', "27")
