"""The snapshot's reading of grants, against Postgres's own."""

import random

from gateway.sql.text import quote_name

ROLES = ["acl_a", "acl_b", 'acl "c"=/,', "acl_d", "acl_e"]
TABLES = ["one.t", "one.u", "two.t"]
ASK = """
SELECT r.rolname, c.oid::int, a.attname,
    has_schema_privilege(r.oid, c.relnamespace, 'USAGE')
        AND has_column_privilege(r.oid, c.oid, a.attnum, 'SELECT'),
    has_any_column_privilege(r.oid, c.oid, 'UPDATE')
FROM pg_roles r, pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
WHERE r.rolname LIKE 'acl%' AND c.relname IN ('t', 'u')
"""


def random_change(chance, database):
    names = [quote_name(role) for role in ROLES]
    role, table = chance.choice(names), chance.choice(TABLES)
    group, member = (names[index] for index in sorted(chance.sample(range(len(names)), 2)))
    grantee = chance.choice([*names, "PUBLIC", "pg_database_owner"])
    verb, to = chance.choice([("GRANT", "TO"), ("GRANT", "TO"), ("REVOKE", "FROM")])
    return chance.choice(
        [
            f"{verb} {chance.choice(['SELECT', 'UPDATE', 'ALL'])} ON {table} {to} {grantee}",
            f"{verb} {chance.choice(['SELECT (a)', 'SELECT (b)', 'UPDATE (a)'])} ON {table} {to} {grantee}",
            f"{verb} USAGE ON SCHEMA {table[:3]} {to} {grantee}",
            f"{verb} {group} {to} {member}",
            f"{verb} {chance.choice(['pg_read_all_data', 'pg_write_all_data'])} {to} {names[3]}",
            f"REVOKE ALL ON {table} FROM PUBLIC, {', '.join(names)}",
            f"ALTER ROLE {role} {chance.choice(['INHERIT', 'NOINHERIT'])}",
            f"ALTER ROLE {names[2]} {chance.choice(['SUPERUSER', 'NOSUPERUSER'])}",
            f"ALTER TABLE {table} OWNER TO {role}",
            f"ALTER DATABASE {database.name} OWNER TO {role}",
        ]
    )


async def test_privileges_equal_those_of_postgres_after_random_grants(make_database, follow):
    database = make_database(
        "CREATE SCHEMA one; CREATE SCHEMA two;"
        + "".join(f"CREATE TABLE {table} (a int, b int);" for table in TABLES)
        + "".join(f"CREATE ROLE {quote_name(role)};" for role in ROLES)
    )
    watch = await follow(database.url("gateway"))
    chance, answers = random.Random(1), set()
    for _ in range(25):
        changes = ";".join(random_change(chance, database) for _ in range(4))
        expected = database.run(f"{changes}; {ASK}")
        catalog = await watch.refresh()
        for role, oid, column, reads, updates in expected:
            relation = catalog.relations[oid]
            assert (column in catalog.readable_columns(role, relation)) == reads, changes
            assert ("UPDATE" in catalog.privileges(role, relation)) == updates, changes
            answers.add((reads, updates))
    assert len(answers) == 4


async def test_membership_does_not_need_inheritance(make_database, follow):
    database = make_database(
        "CREATE ROLE m_top; CREATE ROLE m_mid NOINHERIT IN ROLE m_top; CREATE ROLE m_low IN ROLE m_mid"
    )
    catalog = (await follow(database.url("gateway"))).catalog
    assert catalog.memberships("m_low") == {"m_low", "m_mid", "m_top"}
    assert catalog.grantees("m_low") == {"m_low", "m_mid", "public"}
    assert catalog.memberships("not yet known") == {"not yet known"}
