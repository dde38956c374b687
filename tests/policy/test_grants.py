"""`policy sql`: Postgres ends up enforcing the policy, and no other role loses anything."""

import random
from pathlib import Path

import psycopg
import pytest

from gateway.policy.access import Access
from gateway.policy.files import parse_policies
from gateway.policy.grants import grant_statements, missing_grants

TABLES = ["s.open", "s.closed", 's."Half; open"']
CREATE_TABLES = "".join(f"CREATE TABLE {table} (a int, b int, c int);" for table in TABLES)
ROLES = ["g_team", "g_aside", "g_ann", "g_bob", "g_other", "g_helper"]
SETUP = f"""
CREATE ROLE g_team; CREATE ROLE g_helper; CREATE ROLE g_aside;
CREATE ROLE g_ann IN ROLE g_team; CREATE ROLE g_other IN ROLE g_team;
CREATE ROLE g_bob NOINHERIT IN ROLE g_aside;
CREATE SCHEMA s; GRANT USAGE ON SCHEMA s TO PUBLIC;
{CREATE_TABLES}
"""
POLICY = """
roles: [g_ann, g_bob]
allow: [s.*]
deny: [s.closed, {table: 's."Half; open"', columns: [b]}]
---
roles: g_bob
deny: {table: '*', columns: [c]}
"""
HELD = """
SELECT r.rolname::text, c.relname::text, a.attname::text, p
FROM pg_roles r, pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0,
    unnest('{SELECT,UPDATE}'::text[]) p
WHERE r.rolname LIKE 'g\\_%' AND c.relnamespace = 's'::regnamespace AND c.relkind = 'r'
    AND has_column_privilege(r.oid, c.oid, a.attnum, p)
"""


@pytest.fixture(scope="module")
def database(make_database):
    return make_database(SETUP)


@pytest.fixture
async def accesses(database, follow):
    watch = await follow(database.url("gateway"))

    async def accesses(*roles, policy=POLICY):
        catalog = await watch.refresh()
        policies = parse_policies(Path(), {Path("p.yaml"): policy.encode()})
        return [Access(policies.for_role(role, catalog), catalog, role) for role in roles]

    return accesses


def random_grants(chance):
    for table in TABLES:
        passed_on = chance.sample(["g_helper", "g_ann"], chance.choice([0, 0, 1, 2]))
        for grantor, grantee in zip(["NONE", *passed_on], passed_on, strict=False):
            yield f"SET ROLE {grantor}; GRANT ALL ON {table} TO {grantee} WITH GRANT OPTION; RESET ROLE"
        for _ in range(chance.randrange(4)):
            what = chance.choice(["ALL", "SELECT", "UPDATE", "SELECT (a, b)", "SELECT (c), UPDATE (b)"])
            grantor, grantee = chance.choice(["NONE", *passed_on]), chance.choice(["PUBLIC", *ROLES])
            yield f"SET ROLE {grantor}; GRANT {what} ON {table} TO {grantee}; RESET ROLE"


def is_denied(role, table, column):
    denied = table == "closed" or (table, column) == ("Half; open", "b")
    return denied or (role in ("g_bob", "g_aside") and column == "c")


async def test_exactly_what_the_policy_denies_is_taken_away(database, accesses):
    chance = random.Random(3)
    with psycopg.connect(database.url(), autocommit=True) as admin:
        for _ in range(30):
            admin.execute(f"DROP TABLE {', '.join(TABLES)}; {CREATE_TABLES}")
            admin.execute(granted := ";\n".join(random_grants(chance)))
            before = set(admin.execute(HELD))
            admin.execute(script := "\n".join(grant_statements(*await accesses("g_ann", "g_bob"))))
            # A member can SET ROLE to its groups, so they are bound too.
            lost = {row for row in before if row[0] not in ("g_other", "g_helper") and is_denied(*row[:3])}
            assert set(admin.execute(HELD)) == before - lost, f"{granted}\n\n{script}"
            ann, bob = await accesses("g_ann", "g_bob")
            assert not ann.guarded and not bob.guarded and not grant_statements(ann, bob)


async def test_members_that_differ_only_in_name_are_all_covered(database, accesses):
    database.run("""
        CREATE ROLE crowd; CREATE ROLE crowd_1 IN ROLE crowd; CREATE ROLE crowd_2 IN ROLE crowd;
        CREATE ROLE crowd_3 IN ROLE crowd; CREATE ROLE outsider IN ROLE crowd;
        CREATE TABLE hidden (a int); GRANT SELECT ON hidden TO crowd, crowd_3""")
    policy = "roles: crowd_?\ndefault: allow\ndeny: hidden"
    assert grant_statements(*await accesses("crowd_1", "crowd_2", "crowd_3", policy=policy)) == [
        "REVOKE ALL ON public.hidden FROM crowd, crowd_3;",
        "GRANT SELECT ON public.hidden TO outsider;",
    ]


async def test_sequences_and_routines_that_read_for_their_caller(database, accesses):
    database.run("""
        CREATE SCHEMA t; GRANT USAGE ON SCHEMA t TO PUBLIC;
        CREATE TABLE t.secret (id serial); GRANT ALL ON t.secret, t.secret_id_seq TO g_team;
        CREATE FUNCTION t.peek(t.secret, int) RETURNS int SECURITY DEFINER LANGUAGE sql AS 'TABLE t.secret';
        CREATE FUNCTION t.listed() RETURNS int SECURITY DEFINER LANGUAGE sql AS 'TABLE t.secret'""")
    policy = "roles: g_ann\ndefault: allow\ndeny: t.secret\nfunctions: t.listed"
    database.run("\n".join(grant_statements(*await accesses("g_ann", policy=policy))))
    assert database.run("""
        SELECT has_sequence_privilege(role, 't.secret_id_seq', 'USAGE'),
            has_schema_privilege(role, 't', 'USAGE'),
            has_function_privilege(role, 't.peek(t.secret, int)', 'EXECUTE'),
            has_function_privilege(role, 't.listed()', 'EXECUTE')
        FROM unnest('{g_ann,g_other}'::name[]) role""") == [(False, True, False, True), (True,) * 4]


async def test_only_what_a_rule_names_is_offered_as_a_missing_grant(database, accesses):
    database.run("CREATE SCHEMA u; CREATE TABLE u.named (a int, b int); CREATE TABLE u.unnamed (a int)")
    policy = "roles: g_ann\ndefault: allow\nallow: u.named\ndeny: {table: u.*, columns: b}"
    assert missing_grants(*await accesses("g_ann", policy=policy), ["g_ann"]) == [
        "GRANT USAGE ON SCHEMA u TO g_ann;",
        "GRANT SELECT (a) ON u.named TO g_ann;",
    ]
