"""What a snapshot holds, read by a role without any grant."""

import pickle

import pytest

from gateway.catalog.objects import Column, ForeignKey, Key, Kind

SETUP = """
CREATE SCHEMA shop;
CREATE EXTENSION citext SCHEMA shop;
CREATE TYPE shop.size AS ENUM ('s', 'l');
CREATE TABLE shop.items (
    gone int, id int PRIMARY KEY, code varchar(8) COLLATE "C" NOT NULL, size shop.size, price numeric,
    UNIQUE (code, size) INCLUDE (price), UNIQUE (price) DEFERRABLE, CHECK (price > 0));
ALTER TABLE shop.items DROP gone, ADD CHECK (id > 0) NOT VALID;
CREATE UNIQUE INDEX ON shop.items (code) WHERE price > 1;
CREATE UNIQUE INDEX ON shop.items (size, lower(code));
COMMENT ON TABLE shop.items IS 'For sale'; COMMENT ON COLUMN shop.items.code IS 'Printed "code"';
CREATE TABLE shop.days (day int PRIMARY KEY) PARTITION BY RANGE (day);
CREATE TABLE shop.early PARTITION OF shop.days FOR VALUES FROM (0) TO (10);
CREATE TABLE shop.sales (item int, day int REFERENCES shop.days);
ALTER TABLE shop.sales ADD FOREIGN KEY (item) REFERENCES shop.items NOT VALID, ENABLE ROW LEVEL SECURITY;
CREATE TABLE shop.parent (id int PRIMARY KEY REFERENCES shop.items, CHECK (id = 1) NO INHERIT);
CREATE TABLE shop.child () INHERITS (shop.parent);
CREATE TABLE "Odd ""Name" AS SELECT generate_series(1, 50) AS "é"; ANALYZE "Odd ""Name";
CREATE VIEW plain AS SELECT * FROM "Odd ""Name";
CREATE MATERIALIZED VIEW shop.later AS SELECT 1 AS one WITH NO DATA;
CREATE FUNCTION shop.many() RETURNS SETOF int STABLE LANGUAGE sql AS 'SELECT 1';
"""


@pytest.fixture(scope="module")
def database(make_database):
    return make_database(SETUP)


@pytest.fixture
async def catalog(database, follow):
    return (await follow(database.url("gateway"))).catalog


def test_columns_have_qualified_types_and_comments(catalog):
    items = catalog.find("shop", "items")
    assert items.comment == "For sale"
    assert items.columns[1] == Column(
        "code", 3, 1043, "character varying(8)", "S", True, 'Printed "code"', 'pg_catalog."C"'
    )
    assert [column.type_name for column in items.columns[2:]] == ["shop.size", "numeric"]


def test_only_constraints_that_hold_for_all_rows_count(catalog):
    items, parent, days = (catalog.find("shop", name) for name in ("items", "parent", "days"))
    assert items.keys == (Key(("id",), primary=True), Key(("code", "size")))
    assert items.checks == ("(price > (0)::numeric)",)
    assert (parent.keys, parent.checks, parent.foreign_keys[0].validated) == ((), (), False)
    assert days.keys == (Key(("day",), primary=True),)
    assert catalog.find("shop", "sales").foreign_keys == (
        ForeignKey(("day",), days.oid, ("day",)),
        ForeignKey(("item",), items.oid, ("id",), validated=False),
    )


def test_relations_of_every_kind(catalog):
    days, early = catalog.find("shop", "days"), catalog.find("shop", "early")
    assert (days.kind, days.children, early.parents) == (Kind.PARTITIONED_TABLE, (early.oid,), (days.oid,))
    assert catalog.find("shop", "sales").row_security
    assert not catalog.find("shop", "later").populated
    assert catalog.find("shop", "items_pkey").kind is Kind.INDEX
    assert catalog.named("plain")[0].definition.endswith('FROM public."Odd ""Name"')
    assert "pg_statistic" in catalog.find("pg_catalog", "pg_stats").definition


def test_a_table_that_was_never_analysed_has_no_estimate(catalog):
    assert catalog.find("shop", "items").row_estimate is None
    assert catalog.find("public", 'Odd "Name').row_estimate == 50


def test_functions(catalog):
    (many,) = catalog.functions_named("many")
    assert (many.schema, many.volatility, many.built_in, many.returns_set) == ("shop", "s", False, True)
    assert {f.extension for f in catalog.functions_named("citext_eq")} == {"citext"}
    assert all(function.built_in for function in catalog.functions_named("lower"))


async def test_every_process_sees_the_same_version(catalog, database, follow):
    copy = pickle.loads(pickle.dumps((await follow(database.url("analyst"))).catalog))
    assert copy.version == catalog.version
    assert copy.find("shop", "items").columns == catalog.find("shop", "items").columns
