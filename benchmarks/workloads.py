"""Databases of many tables, with queries that pass and queries that need the rewriter."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

from benchmarks import stack
from gateway.cli.evaluation import database as evaluation
from gateway.demo.postgres import ThrowawayPostgres

_THINGS = """harbour vessel crate orchard kiln loom quarry ferry beacon canal forge granary mill pasture
reservoir sawmill tannery turbine vineyard wharf aqueduct bakery brewery cellar dairy
foundry hangar hatchery nursery smelter"""
_RECORDS = """inspection permit shipment lease audit repair survey invoice claim booking tariff grant
outage roster sample delivery licence complaint forecast contract"""
_MEASURES = "weight height volume duration distance pressure humidity voltage salinity velocity depth"
_POLICY = "version: 1\nroles: [analyst]\ndefault: allow\nmissing: rewrite\ndeny: [site_0.*]"


@dataclass(frozen=True)
class Workload:
    database: str
    tables: int
    policy: str
    allowed: list[str]
    rewritten: list[str]


def from_cases(server: ThrowawayPostgres, folder: Path) -> Workload:
    """A folder as for `pgintent eval`, whose `sql` needs a rewrite and whose `gold` is allowed."""
    policy = (folder / "policy.yaml").read_text()
    with stack.connect(server.port, "postgres", "postgres") as connection:
        connection.execute("DROP ROLE gateway, analyst")  # the build makes them anew
    with stack.folder_with(policy_yaml=policy) as policies:
        evaluation.build(server, evaluation.setup_file(folder), policies, "analyst")
    cases = [json.loads(line) for line in (folder / "cases.jsonl").read_text().splitlines()]
    allowed = list(dict.fromkeys(case["gold"] for case in cases if case["expect"] == "answer"))
    with stack.connect(server.port, "postgres", "postgres") as connection:
        ((tables,),) = connection.execute("SELECT count(*) FROM pg_stat_user_tables").fetchall()
    rewritten = list(dict.fromkeys(case["sql"] for case in cases))
    return Workload("postgres", tables, policy, allowed, rewritten)


def invented(server: ThrowawayPostgres, tables: int) -> Workload:
    """Ten tables a schema. Some are asked for by a near name, and those of the denied schema have views."""
    rng, statements, allowed, rewritten = random.Random(tables), [], [], []
    things, records, measures = _THINGS.split(), _RECORDS.split(), _MEASURES.split()
    for number in range(tables):
        schema = f"site_{number // 10}"
        if number % 10 == 0:
            statements.append(f"CREATE SCHEMA {schema}; GRANT USAGE ON SCHEMA {schema} TO analyst")
        thing, record = rng.choice(things), records[number % 20]
        table, first, second = f"{rng.choice(things)}_{thing}_{record}", *rng.sample(measures, 2)
        statements.append(f"""
            CREATE TABLE {schema}.{table}
              ({record}_id int PRIMARY KEY, {thing}_name text, {thing}_{first} int, {second} int);
            INSERT INTO {schema}.{table}
              SELECT g, 'name ' || g % 5, g * 3, g * 7 FROM generate_series(1, 20) g;
            GRANT SELECT ON {schema}.{table} TO analyst""")
        select = f"SELECT {thing}_name, avg({thing}_{first}) FROM {{}} WHERE {second} > 10 GROUP BY 1"
        if number < 10:
            statements.append(
                f"CREATE VIEW {table} AS TABLE {schema}.{table}; GRANT SELECT ON {table} TO analyst"
            )
        elif number % (tables // 200) == 0:
            allowed.append(select.format(f"{schema}.{table}"))
            rewritten.append(select.format(f"{table}s"))
    stack.create_database(server, f"tables_{tables}", *statements, "VACUUM ANALYZE")
    return Workload(f"tables_{tables}", tables, _POLICY, allowed, rewritten)
