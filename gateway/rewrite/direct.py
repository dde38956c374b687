"""Probes and describes on a connection of its own."""

import asyncio
import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import psycopg
from psycopg import generators, pq
from psycopg.pq.abc import PGresult
from psycopg.sql import SQL, Identifier

from gateway.errors import UserError
from gateway.policy.verdict import Refusal
from gateway.rewrite.request import Description, Output, Row

DESCRIBE_TIMEOUT = 2.0


async def connect(url: str, database: str | None = None) -> psycopg.AsyncConnection:
    try:
        return await psycopg.AsyncConnection.connect(
            url,
            autocommit=True,
            prepare_threshold=None,
            dbname=database,
            client_encoding="utf8",
            connect_timeout=5,
            application_name="pgintent rewriter",
        )
    except psycopg.Error as error:
        raise UserError(f"cannot connect to Postgres: {' '.join(str(error).split())}") from None


async def describe(
    connection: psycopg.AsyncConnection, sql: str, parameter_types: Sequence[int]
) -> Description | Refusal:
    """Has Postgres analyse a statement, which neither plans nor runs it."""
    async with connection.lock:
        connection.pgconn.send_prepare(b"", sql.encode(), param_types=parameter_types)
        result = await _result(connection)
        if result.status != pq.ExecStatus.FATAL_ERROR:
            connection.pgconn.send_describe_prepared(b"")
            result = await _result(connection)
    if result.status == pq.ExecStatus.FATAL_ERROR:
        error = psycopg.errors.error_from_result(result)
        if connection.closed or error.sqlstate is None:
            raise error
        fields = error.diag
        position = int(fields.statement_position) if fields.statement_position else None
        return Refusal(
            error.sqlstate, fields.message_primary or "", fields.message_detail, fields.message_hint, position
        )
    outputs = (
        Output((result.fname(i) or b"").decode(), result.ftype(i), result.fmod(i))
        for i in range(result.nfields)
    )
    return Description(tuple(outputs), tuple(result.param_type(i) for i in range(result.nparams)))


async def _result(connection: psycopg.AsyncConnection) -> PGresult:
    results: list[PGresult] = await connection.wait(generators.execute(connection.pgconn))
    return results[0]


class DirectProber:
    """A `Prober` for commands that have no client: it logs in by itself."""

    def __init__(self, connection: psycopg.AsyncConnection) -> None:
        self._connection = connection
        self._turn = asyncio.Lock()

    @classmethod
    @asynccontextmanager
    async def open(
        cls, url: str, role: str | None = None, search_path: Sequence[str] = ("public",)
    ) -> AsyncIterator["DirectProber"]:
        """With `role`, the login must be able to SET ROLE to it."""
        async with await connect(url) as connection:
            await connection.set_read_only(True)
            if role is not None:
                try:
                    await connection.execute(SQL("SET ROLE {}").format(Identifier(role)))
                except psycopg.Error as error:
                    raise UserError(f"cannot act as {role}: {error.diag.message_primary}") from None
            await connection.execute(SQL("SET search_path = {}").format(SQL(", ").join(search_path)))
            yield cls(connection)

    async def rows(self, sql: str, timeout: float = 0.25) -> list[Row] | None:
        try:
            async with self._transaction(timeout):
                return await self._read(sql)
        except psycopg.Error:
            return None

    async def cost(self, sql: str, parameter_types: Sequence[int] = ()) -> float | None:
        connection = self._connection
        try:
            async with self._transaction(DESCRIBE_TIMEOUT):
                await connection.execute("DEALLOCATE ALL; SET LOCAL plan_cache_mode = force_generic_plan")
                described = await describe(connection, sql, parameter_types)
                if isinstance(described, Refusal):
                    return None
                connection.pgconn.send_prepare(b"probe", sql.encode(), param_types=parameter_types)
                await _result(connection)
                nulls = ", ".join(["NULL"] * len(described.parameter_types))
                rows = await self._read(f"EXPLAIN (FORMAT JSON) EXECUTE probe{f'({nulls})' if nulls else ''}")
                return float(json.loads(rows[0][0] or "")[0]["Plan"]["Total Cost"])
        except psycopg.Error:
            return None

    async def describe(self, sql: str, parameter_types: Sequence[int] = ()) -> Description | Refusal | None:
        try:
            async with self._transaction(DESCRIBE_TIMEOUT):
                return await describe(self._connection, sql, parameter_types)
        except psycopg.Error:
            return None

    @asynccontextmanager
    async def _transaction(self, timeout: float) -> AsyncIterator[None]:
        async with self._turn, self._connection.transaction(force_rollback=True):
            await self._connection.execute(
                SQL("SET LOCAL statement_timeout = {}").format(max(1, round(timeout * 1000)))
            )
            yield

    async def _read(self, sql: str) -> list[Row]:
        """By the extended protocol, which takes one statement only."""
        self._connection.pgconn.send_query_params(sql.encode(), None)
        result = await _result(self._connection)
        if result.status == pq.ExecStatus.FATAL_ERROR:
            raise psycopg.errors.error_from_result(result)
        values = ([result.get_value(row, i) for i in range(result.nfields)] for row in range(result.ntuples))
        return [tuple(None if value is None else value.decode() for value in row) for row in values]
