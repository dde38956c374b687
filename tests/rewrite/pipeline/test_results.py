"""A rewrite has the original's rows, column names, types, parameters and errors."""

from dataclasses import replace

import psycopg
import pytest

from gateway.catalog.objects import Column, Kind, Relation
from gateway.rewrite import direct
from gateway.rewrite.reshape import reshape
from gateway.sql.statement import Name
from gateway.sql.tree import parse_select, to_sql


async def described(url, sql, types=()):
    async with await direct.connect(url) as connection:
        return await direct.describe(connection, sql, types)


async def test_same_columns_and_rows(bench):
    for sql in [
        "SELECT id, name, pay, hired, mood FROM hr.staff ORDER BY id",
        "SELECT hr.staff.name FROM ONLY hr.staff WHERE hr.staff.id = 2",
        "SELECT id, name, count(*) FROM hr.staff GROUP BY id ORDER BY 1",
        "SELECT mart.quarter(hired), max(pay) FROM hr.staff WHERE mood = 'calm'::hr.mood GROUP BY 1",
        "WITH staff AS (SELECT dept FROM hr.staff) SELECT dept FROM staff UNION SELECT 'x' ORDER BY 1",
        "SELECT E'a\\\\' || name FROM hr.staff WHERE name <> E'\\\\' ORDER BY id -- the end",
        "SELECT * FROM hr.badges ORDER BY weight DESC",
        "SELECT DISTINCT colour FROM hr.badges ORDER BY colour",
        "SELECT colour, sum(weight), avg(weight) FROM hr.badges GROUP BY 1 ORDER BY 2",
    ]:
        outcome = await bench.ask(sql)
        assert outcome.rewrite, (sql, outcome)
        assert bench.run(outcome.rewrite.sql) == bench.run(sql, user="postgres"), sql


@pytest.mark.parametrize(
    ("condition", "types", "value"),
    [("id = $1", (), 2), ("weight > $1", (), 9), ("mood = $1", (), "busy"), ("id = $1", (21,), 2)],
)
async def test_same_parameters(bench, company, condition, types, value):
    sql = f"SELECT id FROM hr.badges WHERE {condition} AND colour <> 'green' ORDER BY id"
    rewrite = (await bench.ask(sql, types)).rewrite
    ours = await described(company.url("analyst"), rewrite.sql, rewrite.parameter_types)
    assert ours == await described(company.url(), sql, types)
    assert bench.run(rewrite.sql, [value]) == bench.run(sql, [value], user="postgres")


async def test_wrappers(bench, company):
    query = "SELECT name FROM hr.staff WHERE id = 2"
    with psycopg.connect(company.url("analyst")) as connection:

        async def rewritten(sql):
            return (await bench.ask(sql)).rewrite.sql

        connection.execute(await rewritten(f"DECLARE c CURSOR WITH HOLD FOR {query}"))
        assert connection.execute("FETCH c").fetchall() == [("name 2",)]
        connection.execute(
            await rewritten("PREPARE p (smallint) AS SELECT id + $1 FROM hr.badges WHERE id = $2")
        )
        assert connection.execute("EXECUTE p (1, 2)").fetchall() == [(3,)]
        types = connection.execute(
            "SELECT parameter_types::text FROM pg_prepared_statements WHERE name = 'p'"
        )
        assert types.fetchall() == [("{smallint,integer}",)]
        assert connection.execute(await rewritten(f"EXPLAIN (FORMAT JSON) {query}")).fetchone()[0][0]["Plan"]
        with connection.cursor().copy(await rewritten(f"COPY ({query}) TO STDOUT (HEADER)")) as copy:
            assert b"".join(copy) == b"name\nname 2\n"


async def test_an_invalid_original_gets_its_own_error(bench, company):
    for sql in [
        "SELECT 'é', dpt FROM hr.staff",
        "EXPLAIN SELECT name FROM hr.staff s WHERE s.id = 'x'",
        "SELECT name, count(*) FROM hr.staff GROUP BY dept",
        "SELECT name FROM hr.staff WHERE name > 3",
    ]:
        outcome = await bench.outcome(sql)
        assert outcome.refusal == await described(company.url(), sql), sql
        assert outcome.free_literals == ()


async def test_a_temporary_table_is_described_from_its_columns(bench):
    sql = "SELECT s.name FROM hr.staff s JOIN picks USING (id)"
    picks = Relation(
        1 << 30, "pg_temp_7", "picks", Kind.TABLE, (Column("id", 1, 23, "integer", "N"),), temporary=True
    )
    request = bench.request(sql)
    request = replace(request, names={**request.names, Name(None, "picks"): picks})
    outcome = await bench.rewriter.rewrite(request, bench.access, bench.watch, bench.prober)
    assert outcome.rewrite, outcome.refusal.detail
    with psycopg.connect(bench.database.url("analyst")) as connection:
        connection.execute("CREATE TEMP TABLE picks AS SELECT 4 AS id")
        assert connection.execute(outcome.rewrite.sql).fetchall() == [("name 4",)]


async def test_a_domains_check_never_runs_as_the_service_role(make_database, open_bench):
    database = make_database("""
        CREATE FUNCTION who(integer) RETURNS boolean LANGUAGE plpgsql
            AS $$ BEGIN RAISE 'checked as %', current_user; END $$;
        CREATE DOMAIN checked AS integer CHECK (who(VALUE));
        CREATE TABLE closed (id integer, list checked[]);
        CREATE VIEW open AS SELECT id, list FROM closed;
        GRANT SELECT ON open TO analyst;
    """)
    bench = await open_bench(database, "default: allow")
    assert (await bench.ask("SELECT id FROM closed WHERE id::text = '1'")).rewrite
    for condition in ("list = '{1}'", "'{1}'::checked[] IS NULL", "'{1}'::public.checked[] IS NULL"):
        refusal = (await bench.ask(f"SELECT id FROM closed WHERE {condition}")).refusal
        assert refusal.message == "checked as analyst"


@pytest.mark.parametrize(
    ("sql", "names", "types"),
    [
        ("SELECT a, b FROM t ORDER BY a", ["b", "a"], [None, None]),
        ("SELECT a AS x, b FROM t ORDER BY x", ["y", "b"], [None, None]),
        ("SELECT -a AS x, b FROM t ORDER BY a", ["a", "b"], [None, None]),
        ("SELECT a, b FROM t ORDER BY 1", ["a", "b"], ["text", None]),
        ("SELECT a, b FROM t ORDER BY a", ["a", "b"], ["text", None]),
        ("SELECT a, b FROM t ORDER BY a", ["z", "b"], ["text", None]),
        ("SELECT * FROM t ORDER BY 1", ['Odd " name', "?column?"], [None, "bigint"]),
    ],
)
def test_reshaping_keeps_the_order(company, sql, names, types):
    with psycopg.connect(company.url()) as connection:
        connection.execute("CREATE TEMP TABLE t (a, b) AS VALUES (10, 1), (9, 2), (100, 0)")
        before = connection.execute(sql)
        old = [column.name for column in before.description]
        after = connection.execute(to_sql(reshape(parse_select(sql), old, names, types)))
        assert [column.name for column in after.description] == names
        assert [tuple(map(int, row)) for row in after] == before.fetchall()
