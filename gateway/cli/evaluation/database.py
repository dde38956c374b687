"""Builds a suite's database on a throwaway server."""

import asyncio
import gzip
import os
import subprocess
import zlib
from pathlib import Path

import psycopg
from psycopg.sql import SQL, Identifier

from gateway.catalog.objects import Kind
from gateway.catalog.snapshot import Catalog
from gateway.catalog.watch import Catalogs
from gateway.demo.postgres import ThrowawayPostgres
from gateway.errors import UserError
from gateway.policy.access import Access
from gateway.policy.files import load_policies

SERVICE_ROLE = "gateway"
_READABLE = (Kind.TABLE, Kind.PARTITIONED_TABLE, Kind.VIEW, Kind.MATERIALIZED_VIEW, Kind.FOREIGN_TABLE)


def setup_file(folder: Path) -> Path:
    for name in ("setup.sql", "setup.sql.gz"):
        if (folder / name).is_file():
            return folder / name
    raise UserError(f"{folder} has no setup.sql: add one, or name a database with --upstream")


def build(server: ThrowawayPostgres, setup: Path, policies: Path | None, asker: str) -> None:
    """Loads the server's `postgres` database. With policies, the asker may read what they allow."""
    with psycopg.connect(server.url(), autocommit=True) as connection:
        for role in {SERVICE_ROLE, asker}:
            try:
                connection.execute(SQL("CREATE ROLE {} LOGIN PASSWORD {}").format(Identifier(role), role))
            except psycopg.Error as error:
                raise UserError(
                    f"cannot create the asker: {error.diag.message_primary}; pick another --asker"
                ) from None
        _load(server, setup)
        if policies:
            _grant(connection, server.url(), policies, asker)


def _load(server: ThrowawayPostgres, setup: Path) -> None:
    try:
        script = gzip.decompress(setup.read_bytes()) if setup.suffix == ".gz" else setup.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"cannot read {setup}: {error}") from None
    done = subprocess.run(
        [server.bin / "psql", "-X", "-q", "-v", "ON_ERROR_STOP=1", "-f", "-", "-d", server.url()],
        input=script,
        capture_output=True,
        cwd=setup.parent,
        env={"PATH": os.environ.get("PATH", ""), "PGCLIENTENCODING": "UTF8"},
    )
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        cause = next((line for line in lines if "ERROR" in line), " ".join(lines))
        raise UserError(f"cannot load {cause.replace('psql:<stdin>', str(setup))}")


def _grant(connection: psycopg.Connection, url: str, policies: Path, asker: str) -> None:
    role = Identifier(asker)
    # A missing grant counts as a denial, so the policy alone decides only while everything is granted.
    connection.execute(SQL("GRANT pg_read_all_data TO {}").format(role))
    catalog = asyncio.run(_snapshot(url))
    policy = load_policies(policies).for_role(asker, catalog)
    if policy is None:
        raise UserError(f"no policy names the role {asker}: add it to `roles`, or pick another with --asker")
    access = Access(policy, catalog, asker)
    statements = [SQL("REVOKE pg_read_all_data FROM {}").format(role)]
    tables = [
        relation
        for relation in catalog.relations.values()
        if relation.kind in _READABLE and not relation.schema.startswith(("pg_", "information_schema"))
    ]
    for schema in {table.schema for table in tables}:
        statements.append(SQL("GRANT USAGE ON SCHEMA {} TO {}").format(Identifier(schema), role))
    for table in tables:
        denied = access.decide(table).denied_columns
        if allowed := [Identifier(column.name) for column in table.columns if column.name not in denied]:
            columns = SQL("({})").format(SQL(", ").join(allowed)) if denied else SQL("")
            name = Identifier(table.schema, table.name)
            statements.append(SQL("GRANT SELECT {} ON {} TO {}").format(columns, name, role))
    connection.execute(SQL("; ").join(statements))


async def _snapshot(url: str) -> Catalog:
    catalogs = Catalogs(url)
    try:
        return (await catalogs.open(None)).catalog
    finally:
        await catalogs.close()
