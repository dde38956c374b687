"""Random policies and statements: the gateway decides as Postgres does with the grants of `policy sql`."""

import asyncio
import random

import pytest
import yaml

from gateway.catalog.watch import Catalogs
from gateway.policy.access import Access
from gateway.policy.files import load_policies
from gateway.policy.grants import grant_statements
from tests.policy.enforcement.clients import PROTOCOLS, Client
from tests.policy.enforcement.queries import COLUMNS, SCHEMAS, TABLES, Queries

POLICIES = 6


def random_policy(chance, roles):
    names = [
        *TABLES,
        *(f"{schema}.*" for schema in SCHEMAS),
        *{name.split(".")[1] for name in sorted(TABLES)},
    ]
    names.sort()
    hidden = [
        {"table": table, "columns": [chance.choice(TABLES[table])]}
        for table in chance.sample(sorted(TABLES), 3)
    ]
    return {
        "version": 1,
        "roles": roles,
        "default": chance.choice(["allow", "allow", "deny"]),
        "fallback": "reject",
        "missing": "reject",
        "allow": chance.sample(names, 6),
        "deny": [chance.choice(names), *hidden],
    }


async def narrow_grants(database, folder, roles):
    catalogs = Catalogs(database.url("gateway"))
    try:
        catalog = (await catalogs.open()).catalog
    finally:
        await catalogs.close()
    policies = load_policies(folder)
    for role in roles:
        database.run("\n".join(grant_statements(Access(policies.for_role(role, catalog), catalog, role))))


@pytest.fixture(scope="module")
def gateway(make_database, start_gateway):
    """Each policy has two roles. Postgres enforces it for the narrow one, the gateway for the wide one."""
    pairs = [[f"wide_{number}", f"narrow_{number}"] for number in range(POLICIES)]
    roles, schemas = [role for pair in pairs for role in pair], ", ".join(SCHEMAS)
    database = make_database(
        "".join(f"CREATE ROLE {role} LOGIN PASSWORD '{role}';" for role in roles)
        + "".join(f"CREATE SCHEMA {schema};" for schema in SCHEMAS)
        + "".join(
            f"CREATE TABLE {table} AS SELECT {', '.join(f'{COLUMNS.index(c) + n} AS {c}' for c in columns)};"
            for n, (table, columns) in enumerate(TABLES.items())
        )
        + f"GRANT USAGE ON SCHEMA {schemas} TO PUBLIC;"
        + f"GRANT SELECT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schemas} TO {', '.join(roles)}"
    )
    policies = [random_policy(random.Random(number), pair) for number, pair in enumerate(pairs)]
    gateway = start_gateway(database, yaml.safe_dump_all(policies))
    asyncio.run(narrow_grants(database, gateway.policies, roles[1::2]))
    return gateway


def compare(gateway, seed, count):
    number, chance, outcomes = seed % POLICIES, random.Random(seed), []
    ours, theirs = Client(gateway.url(f"wide_{number}")), Client(gateway.database.url(f"narrow_{number}"))
    with ours.connection, theirs.connection:
        for _ in range(count):
            script = Queries(chance).script()
            state, content, _ = theirs.run(script)[-1]
            if state in (None, "42501", "42P01"):  # other mistakes may be reported after a refusal, or before
                got = ours.run(script, chance.choice(PROTOCOLS))[-1]
                assert (got[0], got[0] or got[1]) == (state, state or content), script
                outcomes.append(state)
    assert min(outcomes.count(None), outcomes.count("42501")) > count / 12


@pytest.mark.parametrize("seed", range(POLICIES))
def test_the_gateway_decides_as_grants_do(gateway, seed):
    compare(gateway, seed, 200)


@pytest.mark.heavy
@pytest.mark.parametrize("seed", range(POLICIES, 3 * POLICIES))
def test_the_gateway_decides_as_grants_do_at_length(gateway, seed):
    compare(gateway, seed, 2500)


def test_a_role_whose_grants_enforce_its_policy_loses_nothing(gateway):
    script = "DO 'BEGIN END'\nCREATE FUNCTION pg_temp.f() RETURNS int RETURN 1\nSELECT pg_temp.f()"
    for role, states in (("narrow_0", [None] * 3), ("wide_0", ["42501"] * 3)):
        client = Client(gateway.url(role))
        with client.connection:
            assert [answer[0] for answer in client.run(script)] == states
