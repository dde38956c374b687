"""psqlODBC, through unixODBC and pyodbc, in each of the ways that it can send a query."""

import contextlib

import pytest

from tests.clients.shop import COUNTS, DENIED, NOTICE, ORDINARY, PRODUCTS, REFUSED, REWRITTEN
from tests.fixtures.programs import unavailable

DRIVER = "PostgreSQL Unicode"
STYLES = [
    "UseServerSidePrepare=1",
    "UseServerSidePrepare=0",
    "UseDeclareFetch=1;Fetch=7",
    "UseDeclareFetch=1;Fetch=7;UseServerSidePrepare=0",
]


@pytest.fixture(scope="module")
def pyodbc():
    try:
        import pyodbc
    except ImportError:
        unavailable("unixODBC")
    return pyodbc if DRIVER in pyodbc.drivers() else unavailable("psqlODBC")


@pytest.fixture(params=STYLES)
def cursor_of(request, pyodbc):
    with contextlib.ExitStack() as stack:

        def cursor_of(login):
            # Protocol=7.4-2 undoes only a failed statement, with a savepoint around each.
            connection = pyodbc.connect(
                f"Driver={DRIVER};Server=127.0.0.1;Port={login.port};Database={login.database};"
                f"Uid={login.user};Pwd={login.user};CommLog=0;Protocol=7.4-2;{request.param}"
            )
            stack.callback(connection.close)
            return connection.cursor()

        yield cursor_of


def rows(cursor):
    return [tuple(row) for row in cursor.fetchall()]


def browse(cursor):
    orders = {"table": "orders", "schema": "sales"}
    questions = cursor.tables, cursor.columns, cursor.primaryKeys, cursor.statistics
    return [
        *(rows(question(**orders)) for question in questions),
        rows(cursor.tables(schema="mart")),
        rows(cursor.foreignKeys(foreignTable="orders", foreignSchema="sales")),
        rows(cursor.procedures(schema="shop")),
        rows(cursor.getTypeInfo()),
    ]


def test_catalog_functions(role, cursor_of):
    theirs = browse(cursor_of(role.direct))
    assert all(theirs)
    assert browse(cursor_of(role.gateway)) == theirs


def test_a_rewrite_has_the_originals_rows_and_types(role, cursor_of):
    sql = "SELECT * FROM sales.orders WHERE status = ? AND id > ? ORDER BY id"
    ours, theirs = cursor_of(role.gateway), cursor_of(role.truth)
    for values in (("paid", 200), ("open", 10)):
        assert rows(ours.execute(sql, values)) == rows(theirs.execute(sql, values)) != []
        # The last item says whether it can be null, which a driver learns from the column's table.
        assert [column[:-1] for column in ours.description] == [column[:-1] for column in theirs.description]


def test_a_transaction_goes_on_after_a_refusal(role, cursor_of, pyodbc):
    cursor = cursor_of(role.gateway)
    cursor.execute("CREATE TEMP TABLE kept (id int); INSERT INTO kept VALUES (1); SELECT * FROM kept")
    assert [name for (name,) in cursor.execute(ORDINARY)] == PRODUCTS
    with pytest.raises(pyodbc.ProgrammingError, match=f"42501.*{DENIED}"):
        cursor.execute(REFUSED)
    cursor.execute(REWRITTEN)
    assert any(NOTICE in text for _, text in cursor.messages)
    assert rows(cursor) == COUNTS
    assert rows(cursor.execute("SELECT * FROM kept")) == [(1,)]
