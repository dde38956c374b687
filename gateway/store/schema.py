"""The store's tables. A migration is only ever appended, and must leave older gateways working."""

import asyncpg

MIGRATIONS = (
    """
    CREATE TABLE pgintent.replies (
        key text PRIMARY KEY,
        reply text NOT NULL,
        kept_at timestamptz NOT NULL DEFAULT now()
    );
    CREATE INDEX ON pgintent.replies (kept_at);
    CREATE TABLE pgintent.spending (
        day date,
        role text,
        tokens bigint NOT NULL,
        PRIMARY KEY (day, role)
    );
    CREATE TABLE pgintent.audit (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        kept_at timestamptz NOT NULL DEFAULT now(),
        record json NOT NULL
    );
    CREATE INDEX ON pgintent.audit (kept_at);
    """,
)

_LOCK = int.from_bytes(b"pgintent")


async def migrate(connection: asyncpg.Connection) -> None:
    """Replicas that start at once take turns."""
    async with connection.transaction(isolation="read_committed"):
        await connection.execute("SELECT pg_catalog.pg_advisory_xact_lock($1)", _LOCK)
        # IF NOT EXISTS would ask for the CREATE privilege even when there is nothing to create.
        if not await connection.fetchval(
            "SELECT true FROM pg_catalog.pg_namespace WHERE nspname = 'pgintent'"
        ):
            await connection.execute("CREATE SCHEMA pgintent")
        if not await connection.fetchval(
            "SELECT true FROM pg_catalog.pg_tables WHERE schemaname = 'pgintent' AND tablename = 'migrations'"
        ):
            await connection.execute("CREATE TABLE pgintent.migrations (version integer PRIMARY KEY)")
        applied = await connection.fetchval("SELECT coalesce(max(version), 0) FROM pgintent.migrations")
        for version, migration in enumerate(MIGRATIONS[applied:], start=applied + 1):
            await connection.execute(migration)
            await connection.execute("INSERT INTO pgintent.migrations VALUES ($1)", version)
