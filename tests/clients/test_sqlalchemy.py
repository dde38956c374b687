"""SQLAlchemy and pandas."""

import pandas as pd
import pytest
import sqlalchemy as sa
from pandas.testing import assert_frame_equal

from tests.clients.shop import DENIED, NOTICE, ORDINARY, PRODUCTS, REFUSED, REWRITTEN

LISTS = "table_names view_names materialized_view_names sequence_names enums domains"
DETAILS = "columns pk_constraint foreign_keys indexes unique_constraints check_constraints table_comment"


@pytest.fixture
def engine():
    engines = []

    def create(login):
        engines.append(sa.create_engine(login.url.replace("postgresql:", "postgresql+psycopg:")))
        return engines[-1]

    yield create
    for each in engines:
        each.dispose()


def reflect(engine):
    inspector = sa.inspect(engine)
    found = [inspector.get_schema_names(), inspector.get_view_definition("people", "mart")]
    questions = LISTS.split() + [f"multi_{detail}" for detail in DETAILS.split()]
    for schema in ("shop", "hr", "sales"):
        found += [getattr(inspector, f"get_{question}")(schema=schema) for question in questions]
    return [repr(sorted(each.items()) if isinstance(each, dict) else each) for each in found]


def test_reflection(role, engine):
    assert reflect(engine(role.gateway)) == reflect(engine(role.direct))


def test_an_ordinary_query(role, engine):
    assert list(pd.read_sql(ORDINARY, engine(role.gateway))["name"]) == PRODUCTS


def test_a_whole_denied_table_as_a_frame(role, engine):
    ours, theirs = (
        pd.read_sql_table("orders", engine(login), schema="sales", index_col="id").sort_index()
        for login in (role.gateway, role.truth)
    )
    assert len(ours) == 250
    assert_frame_equal(ours, theirs)


def test_a_query_built_on_reflected_tables_and_streamed(role, engine):
    ours, tables = engine(role.gateway), sa.MetaData()
    orders = sa.Table("orders", tables, schema="sales", autoload_with=ours)
    products = tables.tables["shop.products"]
    query = (
        sa.select(products.c.name, sa.func.sum(orders.c.amount))
        .join_from(orders, products)
        .where(orders.c.status.in_(["paid", "lost"]), orders.c.size == "large")
        .group_by(products.c.name)
        .order_by(products.c.name)
        .limit(5)
    )
    expected = pd.read_sql(query, engine(role.truth))
    assert not expected.empty
    assert_frame_equal(pd.read_sql(query, ours), expected)
    assert_frame_equal(pd.read_sql(query, ours.execution_options(stream_results=True)), expected)


def test_a_frame_is_written_and_read_back(role, engine, work):
    ours, frame = engine(role.gateway), pd.DataFrame({"word": ["it's", "é%"], "score": [1.5, 2.0]})
    for _ in range(2):
        frame.to_sql("scores", ours, schema="work", if_exists="replace")
    assert_frame_equal(pd.read_sql_table("scores", ours, schema="work", columns=list(frame)), frame)


def test_the_notice_is_logged(role, engine, caplog):
    with caplog.at_level("INFO", "sqlalchemy.dialects.postgresql"):
        pd.read_sql(REWRITTEN, engine(role.gateway))
    assert NOTICE in caplog.text


def test_a_refusal(role, engine):
    with engine(role.gateway).connect() as connection, pytest.raises(sa.exc.ProgrammingError, match=DENIED):
        connection.execute(sa.text(REFUSED))
