"""psycopg 3: prepared statements, pipelines, cursors and COPY."""

import psycopg
import pytest
from psycopg.types.composite import CompositeInfo
from psycopg.types.enum import EnumInfo

from tests.clients.shop import COUNTS, DENIED, NOTICE, ORDINARY, PRODUCTS, REFUSED, REWRITTEN

ONE = "SELECT name FROM hr.staff WHERE id = %s"


@pytest.fixture
def connection(role):
    with psycopg.connect(role.gateway.url) as connection:
        connection.notices = []
        connection.add_notice_handler(lambda notice: connection.notices.append(notice.message_primary))
        yield connection


def test_type_lookups_and_an_ordinary_query(connection):
    assert EnumInfo.fetch(connection, "shop.size").labels == ["small", "large"]
    assert list(CompositeInfo.fetch(connection, "shop.address").field_names) == ["street", "town"]
    assert [name for (name,) in connection.execute(ORDINARY)] == PRODUCTS
    assert connection.notices == []


@pytest.mark.parametrize("binary", [False, True])
def test_a_rewrite_has_the_originals_rows_and_description(role, connection, binary):
    sql = "SELECT * FROM sales.orders WHERE amount > %s AND status = %s AND id <> ALL(%s) ORDER BY id"
    with psycopg.connect(role.truth.url) as truth:
        ours, theirs = (
            each.execute(sql, [99.5, "paid", [81, 83]], binary=binary) for each in (connection, truth)
        )
        assert list(map(tuple, ours.description)) == list(map(tuple, theirs.description))
        assert ours.fetchall() == theirs.fetchall() != []


def test_a_statement_that_the_driver_comes_to_prepare(connection):
    for number in range(1, 10):
        assert connection.execute(ONE, [number]).fetchall() == [(f"Zoë {number}",)]
    assert connection.execute("SELECT count(*) FROM pg_prepared_statements").fetchone() == (1,)
    connection.rollback()  # which makes psycopg send DEALLOCATE ALL
    assert connection.execute(ONE, [10], prepare=True).fetchall() == [("Zoë 10",)]
    assert connection.notices == [NOTICE] * 10


def test_a_pipeline_of_writes_and_rewrites(connection):
    with connection.pipeline():
        connection.execute("CREATE TEMP TABLE picked (id int)")
        connection.cursor().executemany("INSERT INTO picked VALUES (%s)", [[1], [2]])
        joined = connection.execute("SELECT name FROM hr.staff JOIN picked USING (id) ORDER BY id")
        counted = connection.execute(REWRITTEN)
    assert (joined.fetchall(), counted.fetchall()) == ([("Zoë 1",), ("Zoë 2",)], COUNTS)


def test_a_refusal_aborts_a_pipeline(connection):
    connection.autocommit = True
    connection.execute("CREATE TEMP TABLE picked (id int)")
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match=DENIED), connection.pipeline():
        for sql in ("INSERT INTO picked VALUES (1)", REFUSED, "INSERT INTO picked VALUES (2)"):
            connection.execute(sql)
    assert connection.execute("TABLE picked").fetchall() == []


def test_a_scrolling_cursor_that_outlives_its_transaction(connection):
    with connection.cursor("names", scrollable=True, withhold=True) as cursor:
        cursor.execute("SELECT name FROM hr.staff WHERE id < %s ORDER BY id", [9])
        connection.commit()
        cursor.scroll(6)
        assert cursor.fetchall() == [("Zoë 7",), ("Zoë 8",)]
        cursor.scroll(0, "absolute")
        assert cursor.fetchone() == ("Zoë 1",)


def test_streaming_and_copy(connection):
    assert list(connection.cursor().stream(REWRITTEN)) == COUNTS
    with connection.cursor().copy(f"COPY ({ONE}) TO STDOUT", [4]) as copy:
        assert list(copy.rows()) == [("Zoë 4",)]


def test_a_refusal_inside_a_savepoint(connection):
    with connection.transaction():
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match=DENIED), connection.transaction():
            connection.execute(REFUSED, prepare=True)
        assert connection.execute(REWRITTEN).fetchall() == COUNTS


def test_a_read_only_serializable_transaction(connection):
    connection.read_only, connection.isolation_level = True, psycopg.IsolationLevel.SERIALIZABLE
    assert connection.execute(REWRITTEN).fetchall() == COUNTS
