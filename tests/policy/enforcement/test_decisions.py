"""Precedence, inheritance and verdicts, on a real catalog but without a gateway."""

import pickle

import pytest
import yaml

from gateway.policy.access import Access
from gateway.policy.check import check
from gateway.policy.files import load_policies
from gateway.policy.rules import Action, Fallback, Grade
from gateway.policy.verdict import Blocked, Cause, Forward, Lookup
from gateway.sql.parse import parse
from gateway.sql.text import apply_edits

SETUP = """
CREATE SCHEMA raw; CREATE SCHEMA mart;
CREATE TABLE raw.sales (id int, card text) PARTITION BY LIST (id);
CREATE TABLE raw.sales_1 PARTITION OF raw.sales FOR VALUES IN (1);
CREATE TABLE mart.sales_2 PARTITION OF raw.sales FOR VALUES IN (2);
CREATE TABLE raw.users (id serial, phone text);
CREATE TABLE mart.users (id int);
CREATE TABLE mart.locked (id int);
CREATE TABLE mart.partly (id int, hidden text);
CREATE VIEW raw.phones AS SELECT id, phone FROM raw.users;
CREATE VIEW mart.phones AS SELECT id, phone AS number FROM raw.phones;
CREATE VIEW mart.sorted AS SELECT id, phone FROM raw.users ORDER BY 2;
CREATE VIEW mart.digits AS SELECT id, regexp_split_to_table(phone, '') FROM raw.users;
CREATE VIEW mart.over_locked AS TABLE mart.locked;
CREATE VIEW mart.chain_0 AS TABLE raw.users;
DO $$ BEGIN FOR n IN 1..400 LOOP
    EXECUTE format('CREATE VIEW mart.chain_%s AS TABLE mart.chain_%s', n, n - 1);
END LOOP; END $$;
CREATE FUNCTION mart.as_owner() RETURNS int SECURITY DEFINER RETURN 1;
CREATE ROLE held_tight; CREATE ROLE held_group; CREATE ROLE held_member NOINHERIT IN ROLE held_group;
CREATE ROLE held_replica REPLICATION; CREATE ROLE held_caller;
CREATE ROLE held_landlord; ALTER SCHEMA raw OWNER TO held_landlord;
GRANT USAGE ON SCHEMA raw, mart TO PUBLIC;
GRANT SELECT ON ALL TABLES IN SCHEMA raw, mart TO analyst, held_group;
REVOKE SELECT ON mart.locked, mart.partly FROM analyst;
GRANT SELECT (id) ON mart.partly, raw.users TO analyst, held_tight;
REVOKE ALL ON FUNCTION mart.as_owner FROM PUBLIC;
GRANT ALL ON FUNCTION mart.as_owner TO held_caller;
CREATE SCHEMA closed; CREATE ROLE held_viewer; CREATE ROLE held_tuner; CREATE ROLE held_reader;
CREATE FUNCTION closed.hidden() RETURNS int SECURITY DEFINER RETURN 1;
CREATE VIEW mart.calls_hidden AS SELECT closed.hidden();
GRANT SELECT ON mart.calls_hidden TO held_viewer;
GRANT SELECT ON pg_statistic TO held_tuner;
GRANT EXECUTE ON FUNCTION pg_read_binary_file(text) TO held_reader;
"""
PHONE = {"table": "raw.users", "columns": ["phone"]}


@pytest.fixture(scope="module")
def database(make_database):
    return make_database(SETUP)


@pytest.fixture(scope="module")
def snapshots():
    return []


@pytest.fixture
async def access(database, snapshots, follow, tmp_path):
    if not snapshots:
        snapshots.append((await follow(database.url("gateway"))).catalog)
    (catalog,) = snapshots

    def access(role="analyst", **policy):
        document = {"version": 1, "roles": [role], "default": "allow", **policy}
        (tmp_path / "policy.yaml").write_text(yaml.safe_dump(document))
        return Access(load_policies(tmp_path).for_role(role, catalog), catalog, role)

    return access


def verdict(access, sql, schema="mart"):
    (statement,) = parse(sql)
    names = {name: access.catalog.find(name.schema or schema, name.name) for name in statement.names}
    return pickle.loads(pickle.dumps(check(statement, access, names)))


@pytest.mark.parametrize(
    ("policy", "name", "expected"),
    [
        ({"allow": ["raw.users"], "deny": ["raw.*", "users"]}, "raw.users", "allow"),
        ({"allow": ["users"], "deny": ["raw.*"]}, "raw.users", "deny"),
        ({"allow": ["raw.users"], "costly": ["raw.users"]}, "raw.users", "costly"),
        ({"costly": ["raw.*"], "deny": ["users"]}, "raw.users", "deny"),
        ({"default": "deny"}, "raw.users", "deny"),
        ({"default": "deny", "allow": ["raw.users"]}, "raw.users_id_seq", "allow"),
        ({"default": "deny", "deny": ["*"]}, "pg_catalog.pg_class", "allow"),
        ({"deny": ["pg_catalog.pg_locks"]}, "pg_catalog.pg_locks", "deny"),
        ({"allow": ["raw.users"], "deny": [{"table": "*", "columns": ["ph*"]}]}, "raw.users", "allow -phone"),
        ({"allow": ["mart.*"], "deny": ["raw.*"]}, "mart.sales_2", "deny"),
        ({"allow": ["mart.sales_2"], "deny": ["raw.*"]}, "mart.sales_2", "allow"),
        ({"allow": ["mart.sales_2"], "deny": ["raw.sales"]}, "mart.sales_2", "deny"),
        ({"allow": ["raw.sales"], "deny": ["raw.*"]}, "raw.sales", "allow"),
        ({"allow": ["raw.sales"], "deny": ["mart.*"]}, "raw.sales", "deny"),
        ({"deny": ["mart.sales_2"]}, "raw.sales_1", "allow"),
        ({"deny": [{"table": "sales_1", "columns": ["card"]}]}, "raw.sales", "allow -card"),
        ({"deny": ["raw.users"]}, "mart.chain_400", "deny"),
        ({"costly": ["mart.*"], "deny": ["raw.users"]}, "mart.phones", "deny"),
        ({"allow": ["raw.phones"], "deny": ["raw.users"]}, "mart.phones", "allow"),
        ({"allow": ["mart.*"], "deny": ["raw.*", PHONE]}, "mart.phones", "allow -number"),
        ({"allow": ["mart.phones"], "deny": ["raw.*", PHONE]}, "mart.phones", "allow"),
        ({"allow": ["mart.*"], "deny": [PHONE]}, "mart.sorted", "deny"),
        ({"allow": ["mart.*"], "deny": [PHONE]}, "mart.digits", "deny"),
        ({}, "mart.locked", "deny"),
        ({}, "mart.partly", "allow -hidden"),
        ({}, "mart.over_locked", "allow"),
    ],
)
def test_decisions(access, policy, name, expected):
    access = access(**policy)
    decision = access.decide(access.catalog.find(*name.split(".")))
    columns = () if decision.action is Action.DENY else decision.denied_columns
    assert " -".join([decision.action, *columns]) == expected


@pytest.mark.parametrize(
    ("role", "policy", "guarded"),
    [
        ("analyst", {"deny": [PHONE]}, True),
        ("analyst", {"deny": ["mart.locked"], "allow": ["over_locked"]}, False),
        ("analyst", {"costly": ["raw.*"]}, False),
        ("held_tight", {"deny": [PHONE]}, False),
        ("held_tight", {"deny": ["raw.users"]}, True),
        ("held_member", {"deny": [PHONE]}, True),
        ("held_landlord", {"deny": [PHONE]}, True),
        ("held_replica", {"deny": [PHONE]}, True),
        ("held_caller", {"deny": [PHONE]}, True),
        ("held_caller", {"deny": [PHONE], "functions": ["as_owner"]}, False),
        ("held_viewer", {"deny": [PHONE]}, True),
        ("held_viewer", {"deny": [PHONE], "allow": ["mart.*"]}, False),
        ("held_tuner", {"deny": [PHONE]}, True),
        ("held_reader", {"deny": [PHONE]}, True),
        ("postgres", {"deny": ["nothing.*"]}, False),
    ],
)
def test_a_role_is_guarded_if_postgres_would_let_it_at_denied_data(access, role, policy, guarded):
    assert access(role, **policy).guarded is guarded


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT count(*), max(u.id) FROM mart.users u JOIN sales_2 USING (id)", Forward()),
        ("SELECT id FROM users", Forward()),
        (
            "SELECT n.nspname, format_type(1, 1) FROM pg_class, pg_namespace n, information_schema.tables",
            Forward(),
        ),
        ("SELECT * FROM unnest($1::int[], $2::int[])", Forward()),
        ("INSERT INTO mart.locked VALUES (1)", Forward()),
        ("SELECT * FROM mart.locked FOR UPDATE", Forward()),
        ("CREATE TABLE users (id int)", Forward()),
        ("SELECT * FROM users", Lookup()),
        ("SELECT * FROM mart.locked", Lookup()),
        ("DROP TABLE IF EXISTS unknown", Lookup()),
        ("SELECT unknown()", Lookup(refresh=True)),
    ],
)
def test_a_lookup_is_asked_for_only_when_the_connection_matters(access, sql, expected):
    assert check(parse(sql)[0], access(deny=[PHONE])) == expected


def test_a_name_with_a_denied_namesake_is_sent_qualified(access):
    sql = "SELECT 'é' FROM users, over_locked"
    edits = verdict(access(deny=["raw.users"]), sql).edits
    assert apply_edits(sql, edits) == "SELECT 'é' FROM mart.users, over_locked"


def test_obstacles_carry_the_strictest_settings_of_the_winning_rules(access):
    deny = [{"table": "raw.u*", "accept": "related", "reason": "Ask."}, {"table": "users", "accept": "exact"}]
    access = access(deny=deny, costly=["mart.sales_2"], fallback="suggest", missing="rewrite")
    blocked = verdict(access, "SELECT FROM sales_2, raw.users, gone")
    assert [(each.cause, each.fallback, each.accept) for each in blocked.obstacles] == [
        (Cause.MISSING, Fallback.REWRITE, Grade.MATCHED),
        (Cause.DENIED, Fallback.SUGGEST, Grade.EXACT),
        (Cause.COSTLY, Fallback.REWRITE, Grade.EXACT),
    ]
    assert (blocked.refusal.sqlstate, blocked.refusal.position) == ("42P01", 33)
    assert verdict(access, "TABLE raw.users").refusal.detail.endswith("Ask.")


def test_a_costly_table_blocks_only_reads(access):
    lenient, strict = (
        access(costly=["mart.users"]),
        access(costly=[{"table": "users", "otherwise": "reject"}]),
    )
    assert verdict(lenient, "TABLE users").refusal is None
    assert verdict(lenient, "COPY users TO STDOUT") == Forward()
    assert verdict(strict, "CREATE TABLE t AS TABLE users").refusal.sqlstate == "42501"
    assert (
        verdict(strict, "DELETE FROM users") == verdict(strict, "CREATE VIEW v AS TABLE users") == Forward()
    )


def test_a_superuser_cannot_go_around_the_policy_by_ordinary_means(access):
    access = access("postgres", deny=["raw.users"])
    toast = next(
        r
        for r in access.catalog.relations.values()
        if r.name == f"pg_toast_{access.catalog.find('raw', 'users').oid}"
    )
    for sql in (
        f"TABLE {toast.full_name}",
        "TABLE pg_catalog.pg_statistic",
        "UPDATE pg_catalog.pg_class SET relname = 'x'",
        "SELECT pg_read_binary_file('x')",
        "SELECT lo_import('x')",
        "COPY (SELECT) TO PROGRAM 'true'",
        "CREATE EXTENSION pageinspect",
        "CREATE PUBLICATION p FOR ALL TABLES",
        "CREATE ROLE other LOGIN SUPERUSER",
        "ALTER ROLE postgres RENAME TO other",
    ):
        assert verdict(access, sql).refusal.sqlstate == "42501", sql


def test_column_rules_hold_in_huge_statements(access):
    access = pickle.loads(pickle.dumps(access(deny=[PHONE])))
    numbers = ", ".join(map(str, range(100_000)))
    arms = " UNION ALL SELECT id FROM raw.users" * 2000
    assert verdict(access, f"SELECT id FROM raw.users WHERE id IN ({numbers})") == Forward()
    assert verdict(access, f"INSERT INTO raw.users VALUES {', '.join(['(1)'] * 20_000)}") == Forward()
    assert isinstance(verdict(access, f"SELECT phone FROM raw.users {arms}"), Blocked)
    nested = "SELECT id FROM " + "(SELECT id FROM " * 1000 + "raw.users" + ") s" * 1000
    assert verdict(access, nested).refusal.sqlstate == "54001"


def test_a_statement_whose_columns_multiply_is_refused(access):
    ctes = "".join(f", c{n + 1} AS (SELECT *, * FROM c{n})" for n in range(40))
    sql = f"WITH c0 AS (SELECT id FROM raw.users){ctes} TABLE c40"
    assert verdict(access(deny=[PHONE]), sql).refusal.sqlstate == "54001"
