"""Many connections run mixed queries through two restarts of Postgres: `python -m benchmarks.soak`."""

import asyncio
import contextlib
import random
import statistics
import time
from collections import Counter

import asyncpg
import click
import uvloop

from benchmarks import stack
from gateway.cli.launch import RunningGateway
from gateway.demo.postgres import ThrowawayPostgres

SETUP = """
CREATE SCHEMA hr; CREATE SCHEMA mart;
CREATE TABLE hr.staff AS SELECT g AS id, g % 7 AS team, g * 10 AS salary FROM generate_series(1, 100) g;
CREATE VIEW mart.people AS SELECT id AS person_id, team AS team_number FROM hr.staff;
CREATE TABLE mart.visits (token text);
GRANT USAGE ON SCHEMA hr, mart TO analyst; GRANT ALL ON ALL TABLES IN SCHEMA hr, mart TO analyst
"""
POLICY = "version: 1\nroles: [analyst]\nallow: [mart.*]\ndeny: [hr.*]"
HANG_SECONDS = 60
FAULTS = ("wrong", "hang", "dropped", "run twice", "leaked backends", "tracebacks")
# What a restart may look like to a client.
OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,  # an idle connection has had the FATAL, but not yet its end
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
)


async def ask(connection: asyncpg.Connection, rng: random.Random) -> str:
    """Returns what kind of query it was, or "wrong"."""
    number = rng.randint(1, 100)
    kind, sql, values, truth = rng.choice(
        [
            ("ordinary", "SELECT team_number FROM mart.people WHERE person_id = $1", [number], number % 7),
            ("ordinary", f"SELECT count(*) FROM mart.people WHERE person_id <= {number}", [], number),
            ("write", "INSERT INTO mart.visits VALUES ($1) RETURNING 1", [rng.randbytes(16).hex()], 1),
            ("rewritten", "SELECT team FROM hr.staff WHERE id = $1", [number], number % 7),
            (
                "rewritten",
                f"SELECT count(*) AS n{rng.randrange(50)} FROM hr.staff WHERE id <= {number}",
                [],
                number,
            ),
            ("refused", f"SELECT salary FROM hr.staff WHERE id = {number}", [], None),
        ]
    )
    try:
        return kind if await connection.fetchval(sql, *values) == truth else "wrong"
    except asyncpg.InsufficientPrivilegeError:
        return kind if truth is None else "refused though answerable"


async def client(port: int, seed: int, end: float, counts: Counter[str]) -> None:
    rng = random.Random(seed)
    while time.monotonic() < end:
        await asyncio.sleep(rng.random() * 5)
        connection, restarts_before = None, counts["restarts ended"]
        try:
            connection = await asyncpg.connect(stack.url(port, "soak"), timeout=HANG_SECONDS)
            while time.monotonic() < end:
                counts[await asyncio.wait_for(ask(connection, rng), HANG_SECONDS)] += 1
                await asyncio.sleep(rng.random() / 2)
        except TimeoutError:
            counts["hang"] += 1
        except OUTAGES:
            counts["lost to a restart" if counts["restarts begun"] > restarts_before else "dropped"] += 1
        finally:
            if connection:
                with contextlib.suppress(*OUTAGES):
                    connection.terminate()


async def soak(
    server: ThrowawayPostgres, gateway: RunningGateway, clients: int, seconds: int
) -> Counter[str]:
    counts: Counter[str] = Counter()
    end = time.monotonic() + seconds
    running = asyncio.gather(*(client(gateway.port, seed, end, counts) for seed in range(clients)))
    for restart in ("fast", "immediate", None):
        samples = []
        for _ in range(10):
            await asyncio.sleep(seconds / 32)
            samples.append(stack.memory(gateway))
        click.echo(f"memory {statistics.median(samples[5:]) / 1e6:.0f} MB, {dict(counts)}")
        if restart:
            counts["restarts begun"] += 1
            await asyncio.to_thread(server.restart, restart)
            counts["restarts ended"] += 1
    await running
    return counts


@click.command()
@click.option("--clients", default=500, show_default=True)
@click.option("--seconds", default=300, show_default=True)
def main(clients: int, seconds: int) -> None:
    with stack.postgres() as server:
        stack.create_database(server, "soak", SETUP, "ANALYZE")
        with stack.gateway(server, "soak", POLICY, "--audit-log", "/dev/null") as gateway:
            counts = uvloop.run(soak(server, gateway, clients, seconds))
            time.sleep(2)
            with stack.connect(server.port, "soak", "postgres") as connection:
                ((counts["run twice"], counts["leaked backends"]),) = connection.execute("""
                    SELECT count(*) - count(DISTINCT token),
                      (SELECT count(*) FROM pg_stat_activity WHERE usename = 'analyst')
                    FROM mart.visits""").fetchall()
            counts["tracebacks"] = gateway.log().count("Traceback")
    click.echo(dict(counts))
    if any(counts[fault] for fault in FAULTS):
        raise SystemExit("failed")


if __name__ == "__main__":
    main()
