"""The same answers with a real client, whose connection the rewriter has to borrow."""

import psycopg
import pytest

BY_KIND = "SELECT kind, count(*) FROM raw.events GROUP BY 1 ORDER BY 1"


@pytest.fixture(scope="module")
def gateway(start_gateway, company, policy):
    return start_gateway(company, "version: 1\nroles: [analyst]" + policy)


@pytest.fixture
def notices():
    return []


@pytest.fixture
def connection(gateway, notices):
    with psycopg.connect(gateway.url()) as connection:
        connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        yield connection


def test_a_user_function_and_type_on_the_search_path(connection, notices):
    connection.execute("SET search_path = mart, hr")
    cursor = connection.execute(
        "SELECT quarter(hired), mood FROM staff WHERE id = %s AND mood = 'busy'::mood", [1]
    )
    assert [column.name for column in cursor.description] == ["quarter", "mood"]
    assert cursor.fetchall() == [(1, "busy")]
    assert "instead of hr.staff" in notices[0]


def test_a_costly_table_before_and_after_a_write(connection, notices):
    before = connection.execute(BY_KIND).fetchall()
    connection.execute("CREATE TEMP TABLE picks AS SELECT 4 AS id")
    assert connection.execute(BY_KIND).fetchall() == before
    assert len(notices) == 1
    assert connection.execute("SELECT name FROM hr.staff JOIN picks USING (id)").fetchall() == [("name 4",)]


def test_the_hint_works_as_it_says(connection):
    sql = "SELECT height FROM lighthouse WHERE name = 'North'"
    with pytest.raises(psycopg.errors.UndefinedTable) as refusal:
        connection.execute(sql)
    connection.rollback()
    assert "'North'" in refusal.value.diag.message_hint
    connection.execute(refusal.value.diag.message_hint.partition("To accept it: ")[2])
    assert connection.execute(sql).fetchall() == [(30,)]


def test_explain(connection):
    first = connection.execute(f"EXPLAIN (INTENT, ANALYZE) {BY_KIND}").fetchone()
    assert (first[0], first[-2], first[-1]) == (1, 4, "the same rows as the original")
    assert (
        connection.execute("EXPLAIN (INTENT) SELECT name FROM hr.staff WHERE id = %s", [3]).fetchone()[4]
        == "runs"
    )
    assert connection.execute("EXPLAIN (INTENT) SELECT 1").fetchone()[4] == "original"
