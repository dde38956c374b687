"""A backup holds the real rows or fails, and can be restored through the gateway."""

import re

import pytest

from tests.clients.shop import DENIED, Login

ALLOWED = "--schema", "(shop|raw|mart)"
TO_DO_LISTS = """
CREATE TYPE work.state AS ENUM ('new', 'done');
CREATE TABLE work.lists (id serial PRIMARY KEY, title text NOT NULL UNIQUE CHECK (title <> ''));
CREATE TABLE work.items (
    id int GENERATED ALWAYS AS IDENTITY, list int REFERENCES work.lists, state work.state DEFAULT 'new'
);
CREATE INDEX ON work.items (list);
INSERT INTO work.lists (title) VALUES (E'it''s \\\\ é');
INSERT INTO work.items (list) VALUES (1), (1);
CREATE VIEW work.open AS SELECT title FROM work.lists l JOIN work.items ON list = l.id WHERE state = 'new';
CREATE MATERIALIZED VIEW work.sizes AS SELECT list, count(*) FROM work.items GROUP BY 1;
COMMENT ON TABLE work.lists IS 'To do';
GRANT SELECT ON work.open TO PUBLIC;
"""


def dump(login, *flags):
    """Without the lines that hold a random key."""
    return re.sub(r"(?m)^\\(un)?restrict .*", "", login.run("pg_dump", *flags).stdout)


@pytest.mark.parametrize("style", [(), ("--inserts",), ("--inserts", "--enable-row-security")], ids=" ".join)
def test_a_dump_holds_the_real_rows_of_a_costly_table(role, style):
    assert role.gateway.run("psql", "-XAtc", "SELECT count(*) FROM raw.events").stdout == "200\n"
    ours = dump(role.gateway, *ALLOWED, *style)
    assert "latest" in ours
    assert ours == dump(role.direct, *ALLOWED, *style)


def test_a_parallel_dump(role, tmp_path):
    role.gateway.run("pg_dump", *ALLOWED, "--jobs", 2, "--format", "directory", "--file", tmp_path / "dump")
    assert "201\tlatest" in role.direct.run("pg_restore", "--file", "-", tmp_path / "dump").stdout


@pytest.mark.parametrize("style", [(), ("--inserts",), ("--inserts", "--enable-row-security")], ids=" ".join)
def test_a_denied_table_is_refused_though_a_view_has_all_of_it(role, style):
    done = role.gateway.run("pg_dump", "--table", "sales.orders", *style, check=False)
    assert done.returncode == 1
    assert DENIED.replace("staff", "orders") in done.stderr
    assert "paid" not in done.stdout


def test_denied_tables_can_be_left_out(role):
    flags = "--exclude-table", "(hr|sales).*"
    assert dump(role.gateway, *flags) == dump(role.direct, *flags)


@pytest.mark.parametrize("flags", [("--single-transaction",), ("--jobs", 2)], ids=["at once", "in parallel"])
def test_restoring(role, work, tmp_path, flags):
    role.direct.run("psql", "-Xc", TO_DO_LISTS)
    # A view that is locked before the gateway has first seen it counts as denied: see docs/policy.md.
    role.gateway.run("psql", "-Xc", "TABLE work.sizes")
    before = dump(role.direct, "--schema", "work")
    role.gateway.run("pg_dump", "--schema", "work", "--format", "custom", "--file", tmp_path / "dump")
    restore = "--dbname", role.gateway.database, "--schema", "work", "--clean", "--exit-on-error"
    role.gateway.run("pg_restore", *restore, *flags, tmp_path / "dump")
    assert dump(role.direct, "--schema", "work") == before


def test_an_administrator_copies_a_whole_database(shop, shop_gateway, make_database, request):
    [(large_object,)] = shop.run("SELECT lo_from_bytea(0, 'a picture')")
    request.addfinalizer(lambda: shop.run("SELECT lo_unlink(%s)", [large_object]))
    copy = make_database("SELECT 1")
    script = dump(Login(shop_gateway.port, shop.name, "postgres"))
    Login(shop_gateway.port, copy.name, "postgres").run("psql", "-X1f-", "-vON_ERROR_STOP=1", stdin=script)
    assert b"a picture".hex() in script
    for database in (shop, copy):
        assert dump(Login(shop.server.port, database.name, "postgres")) == script
