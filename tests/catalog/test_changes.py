"""Which changes make a new snapshot, and which do not."""

import asyncio

import psycopg
import pytest

from gateway.catalog.digest import DIGEST

SETUP = """
CREATE SCHEMA s;
CREATE TYPE s.mood AS ENUM ('low');
CREATE FUNCTION s.f(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1';
CREATE TABLE s.t (id int CHECK (s.f(id) > 0), mood s.mood) WITH (autovacuum_enabled = off);
INSERT INTO s.t SELECT generate_series(1, 1000); ANALYZE s.t;
CREATE VIEW v AS SELECT s.f(id) FROM s.t WHERE mood = 'low';
CREATE MATERIALIZED VIEW m AS SELECT 1 AS one WITH NO DATA;
CREATE TABLE bystander (id int);
"""


@pytest.fixture
def database(make_database):
    return make_database(SETUP)


@pytest.fixture
async def watch(database, follow):
    return await follow(database.url("gateway"))


def view(catalog):
    return catalog.find("public", "v")


async def test_each_change_is_seen_and_leaves_other_relations_alone(database, watch):
    bystander = watch.catalog.find("public", "bystander")
    for change, seen in {
        "COMMENT ON VIEW v IS 'new'": lambda c: view(c).comment == "new",
        "COMMENT ON VIEW v IS NULL": lambda c: view(c).comment is None,
        "GRANT SELECT (f) ON v TO analyst": lambda c: c.readable_columns("analyst", view(c)) == {"f"},
        "REFRESH MATERIALIZED VIEW m": lambda c: c.find("public", "m").populated,
        "ALTER TABLE s.t RENAME TO u": lambda c: "s.u" in view(c).definition,
        "ALTER TABLE s.u RENAME id TO key": lambda c: "key" in c.find("s", "u").checks[0],
        "ALTER VIEW v RENAME f TO output": lambda c: "AS output" in view(c).definition,
        "ALTER FUNCTION s.f RENAME TO g": lambda c: "s.g(" in view(c).definition,
        "ALTER TYPE s.mood RENAME VALUE 'low' TO 'high'": lambda c: "'high'" in view(c).definition,
        "ALTER SCHEMA s RENAME TO z": lambda c: "s." not in view(c).definition,
        "ALTER TABLE z.u ADD UNIQUE (key)": lambda c: c.find("z", "u").keys,
        "ALTER TABLE z.u ENABLE ROW LEVEL SECURITY": lambda c: c.find("z", "u").row_security,
        "CREATE OR REPLACE VIEW v AS SELECT 7 AS output": lambda c: "7" in view(c).definition,
        "CREATE EXTENSION citext; ALTER EXTENSION citext ADD VIEW v": lambda c: view(c).extension,
        "ALTER EXTENSION citext DROP VIEW v": lambda c: not view(c).extension,
        "INSERT INTO z.u SELECT generate_series(1001, 2000); ANALYZE z.u": lambda c: (
            c.find("z", "u").row_estimate == 2000
        ),
        "DROP VIEW v": lambda c: view(c) is None,
    }.items():
        before = watch.catalog
        database.run(change)
        after = await watch.refresh()
        assert seen(after) and after.version != before.version, change
        assert after.find("public", "bystander") is bystander


async def test_temporary_objects_and_routine_work_change_nothing(database, watch):
    before, digest = watch.catalog, database.run(DIGEST)
    with psycopg.connect(database.url(), autocommit=True) as other:
        for statement in (
            "CREATE TEMP TABLE mine (id serial PRIMARY KEY CHECK (id > 0), body text)",
            "CREATE TEMP VIEW my_view AS SELECT * FROM s.t; COMMENT ON TABLE mine IS 'x'",
            "CREATE FUNCTION pg_temp.f() RETURNS int LANGUAGE sql AS 'SELECT 1'",
            "INSERT INTO s.t VALUES (1), (2)",
            "VACUUM ANALYZE s.t",
        ):
            other.execute(statement)
            assert await watch.refresh() is before and database.run(DIGEST) == digest, statement
        other.execute("TRUNCATE bystander")
        assert await watch.refresh() is before


async def test_subscribers_hear_of_a_change_unasked(database, watch):
    heard, dropped = asyncio.Event(), []
    watch.subscribe(heard.set)
    watch.subscribe(lambda: dropped.append(1))()
    database.run("CREATE TABLE fresh ()")
    await asyncio.wait_for(heard.wait(), 5)
    assert watch.catalog.find("public", "fresh") and not dropped


async def test_a_commit_is_seen_although_a_later_transaction_ended_first(database, watch):
    with psycopg.connect(database.url()) as slow:
        slow.execute("CREATE TABLE slow ()")
        database.run("INSERT INTO bystander VALUES (1)")
        assert (await watch.refresh()).find("public", "slow") is None
    assert (await watch.refresh()).find("public", "slow")


async def test_a_long_lock_hides_only_definitions_that_changed(database, watch):
    old = view(watch.catalog).definition
    database.run("CREATE VIEW fresh AS SELECT id FROM s.t; CREATE VIEW free AS SELECT 1 AS one")
    with psycopg.connect(database.url()) as loader:
        loader.execute("TRUNCATE s.t")
        locked = await asyncio.wait_for(watch.refresh(), 5)
        assert view(locked).definition == old and locked.find("s", "t").checks
        assert locked.find("public", "free").definition
        assert locked.find("public", "fresh").definition is None
        loader.rollback()
    assert "s.t" in (await watch.refresh()).find("public", "fresh").definition


async def test_a_view_that_cannot_be_printed_does_not_hide_the_rest(database, follow):
    database.run(f"""
        CREATE ROLE shallow LOGIN PASSWORD 'shallow'; ALTER ROLE shallow SET max_stack_depth = '200kB';
        CREATE VIEW deep AS SELECT {"+".join("1" * 2000)} AS sum""")
    watch = await follow(database.url("shallow"))
    catalog = watch.catalog
    assert catalog.find("public", "deep").definition is None and view(catalog).definition
    assert await watch.refresh() is catalog
