"""Asks Postgres for a query's result columns and parameter types, without running it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import psycopg

from gateway.errors import UserError
from gateway.policy.verdict import Refusal
from gateway.rewrite import direct
from gateway.rewrite.request import Description
from gateway.rewrite.stubs import FIRST_USER_OID, Unchecked, stub
from gateway.rewrite.task import Task

T = TypeVar("T")

_IDLE_SECONDS = 60
# With these, the service connection may only lack the client's search path, grants or DateStyle.
_INCONCLUSIVE = ("42501", "42883", "42704", "42725", "42P18", "3F", "22007", "22008", "XX", "57", "53")
_SET_UP = "SET search_path = ''; SET default_transaction_read_only = on; SET statement_timeout = '2s'"


class Type(NamedTuple):
    name: str  # as SQL
    category: str


class Service:
    """The service role's connection to one database. It opens on demand, and closes when idle."""

    def __init__(self, url: str, database: str) -> None:
        self._url = url
        self._database = database
        self._connection: psycopg.AsyncConnection | None = None
        self._turn = asyncio.Lock()
        self._idle: asyncio.TimerHandle | None = None
        self._built_in: dict[tuple[int, int], Type] = {}

    async def describe(self, sql: str, parameter_types: Sequence[int] = ()) -> Description | Refusal:
        return await self._use(lambda connection: direct.describe(connection, sql, parameter_types))

    async def type(self, oid: int, modifier: int = -1) -> Type:
        async def look_up(connection: psycopg.AsyncConnection) -> Type:
            query = "SELECT format_type(oid, %s::int), typcategory FROM pg_type WHERE oid = %s::oid"
            row = await (await connection.execute(query, (modifier, oid))).fetchone()
            if row is None:
                raise Unchecked("it uses a type that is not committed yet")
            return Type(*row)

        found = self._built_in.get((oid, modifier)) or await self._use(look_up)
        if oid < FIRST_USER_OID and len(self._built_in) < 4096:
            self._built_in[oid, modifier] = found
        return found

    def close(self) -> None:
        if self._idle:
            self._idle.cancel()
        if self._connection:
            self._connection.pgconn.finish()
            self._connection = None

    async def _use(self, work: Callable[[psycopg.AsyncConnection], Awaitable[T]]) -> T:
        async with self._turn:
            if self._idle:
                self._idle.cancel()
            # A connection that was open before may have died with the server.
            for _ in range(2 if self._connection else 1):
                try:
                    async with asyncio.timeout(5):
                        return await work(await self._connect())
                except (psycopg.Error, UserError, TimeoutError):
                    self.close()
                except asyncio.CancelledError:
                    self.close()
                    raise
                finally:
                    if self._connection:
                        self._idle = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self.close)
            raise Unchecked("the gateway's own connection to Postgres is down")

    async def _connect(self) -> psycopg.AsyncConnection:
        if self._connection is None:
            self._connection = await direct.connect(self._url, self._database)
            await self._connection.execute(_SET_UP)
        return self._connection


async def describe(
    sql: str, declared: Sequence[int], task: Task, service: Service, *, built_ins_only: bool = False
) -> Description | Refusal:
    """Uses the client's connection only for what the service connection cannot analyse. Raises Unchecked."""
    stubbed = stub(sql, task.resolve, declared)
    answer = await service.describe(stubbed.sql, stubbed.parameter_types) if stubbed.harmless else None
    if answer is None and built_ins_only:
        raise Unchecked("it uses a user-defined type, function or operator")
    if (
        not isinstance(answer, Description)
        and not built_ins_only
        and (task.user_functions or _is_inconclusive(answer))
    ):
        theirs = await task.prober.describe(stubbed.sql, stubbed.parameter_types)
        if theirs is None:
            doubt = f"it gave error {answer.sqlstate}" if answer else "it uses user-defined objects"
            raise Unchecked(f"{doubt}, and the client's connection could not be asked")
        answer = theirs
    assert answer
    if isinstance(answer, Refusal):
        task.literals.pin_all()  # with other values it might be valid
        return replace(answer, position=stubbed.position_in_query(answer.position))
    return replace(answer, parameter_types=answer.parameter_types[: stubbed.own_parameters])


def _is_inconclusive(error: Refusal | None) -> bool:
    # 42P01 comes from a name in a string, such as 'orders'::regclass.
    return error is None or error.sqlstate.startswith((*_INCONCLUSIVE, "42P01"))
