"""The memory that 5 GB take on their way through the gateway, with a receiver that stalls."""

import time
from collections.abc import Iterable, Iterator

import psycopg

from benchmarks import stack
from benchmarks.figures import Figure
from gateway.demo.postgres import ThrowawayPostgres

ROWS, ROW_BYTES = 50_000, 100_000
SELECT = f"SELECT repeat('x', {ROW_BYTES}) FROM generate_series(1, {ROWS})"
SETUP = """
CREATE SCHEMA hr; CREATE TABLE hr.staff (); CREATE TABLE sink (line text); GRANT ALL ON sink TO analyst;
CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS
  'BEGIN PERFORM pg_sleep(3) WHERE left(NEW.line, 1) = ''z''; RETURN NULL; END';
CREATE TRIGGER stall BEFORE INSERT ON sink FOR EACH ROW EXECUTE FUNCTION stall()
"""
POLICY = "version: 1\nroles: [analyst]\ndefault: allow\ndeny: [hr.*]"


def measure(server: ThrowawayPostgres) -> Figure:
    stack.create_database(server, "streams", SETUP)
    with (
        stack.gateway(server, "streams", POLICY) as gateway,
        stack.connect(gateway.port, "streams") as client,
    ):
        before = stack.memory(gateway)

        def added(rows: Iterable[object]) -> str:
            peak = max(stack.memory(gateway) for number, _ in enumerate(rows) if number % 500 == 0)
            return f"{max(peak - before, 0) / 1e6:.0f} MB"

        result = added(_stalling(client.cursor().stream(SELECT)))
        with client.cursor().copy(f"COPY ({SELECT}) TO STDOUT") as copy:
            out = added(_stalling(copy))
        with client.cursor().copy("COPY sink FROM STDIN") as copy:
            into = added(_written(copy))
    return Figure("Memory added by 5 GB", f"result {result}, COPY out {out}, COPY in {into}")


def _stalling(rows: Iterable[object]) -> Iterator[object]:
    for number, row in enumerate(rows):
        if number == ROWS // 2:
            time.sleep(3)
        yield row


def _written(copy: psycopg.Copy) -> Iterator[None]:
    for number in range(ROWS):
        yield copy.write((b"z" if number == ROWS // 2 else b"x") * ROW_BYTES + b"\n")
