"""The service role's connections."""

import os
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeAlias
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import asyncpg

from gateway.catalog import encodings
from gateway.errors import UserError

Connection: TypeAlias = (
    "asyncpg.Connection[asyncpg.Record] | asyncpg.pool.PoolConnectionProxy[asyncpg.Record]"
)

# What the server, the network or the driver can answer to a well-formed request.
FAILURES = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)

_CONNECT_SECONDS = 5
_IDLE_SECONDS = 60

# libpq's own parameters, which asyncpg would send to the server as settings.
_CLIENT_PARAMETERS = {
    "channel_binding",
    "connect_timeout",
    "fallback_application_name",
    "gssencmode",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "sslcompression",
    "sslsni",
    "tcp_user_timeout",
}

# Set after login, as poolers refuse most startup parameters. They override the role's own defaults.
_SETUP = """
SET search_path = ''; SET default_transaction_read_only = on; SET standard_conforming_strings = on;
SET default_transaction_isolation = 'read committed'; SET quote_all_identifiers = off;
SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3;
SET jit = off; SET max_parallel_workers_per_gather = 0; SET work_mem = '32MB'
"""


class ServicePool:
    """Up to `size` connections to one database, made when needed. Passwords are found as libpq finds them."""

    def __init__(self, url: str, database: str | None, size: int) -> None:
        self._url, self._database, self._size = url, database, size
        self._pool: asyncpg.Pool[asyncpg.Record] | None = None

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        """Raises UserError if there is none to be had."""
        try:
            if self._pool is None:
                self._pool = await self._create()
            pool = self._pool
            connection = await pool.acquire()
        except (*FAILURES, ValueError) as error:
            raise UserError(self._explain(error)) from None
        try:
            yield connection
        finally:
            await pool.release(connection)

    def disconnect(self) -> None:
        """The next use connects again."""
        if self._pool is not None:
            self._pool.terminate()
            self._pool = None

    def _create(self) -> "asyncpg.Pool[asyncpg.Record]":
        parameters = dict(parse_qsl(urlsplit(self._url).query.replace("+", "%2B")))
        passed_on = {key: value for key, value in parameters.items() if key not in _CLIENT_PARAMETERS}
        trusts_system = (parameters.get("sslrootcert") or os.environ.get("PGSSLROOTCERT")) == "system"
        return asyncpg.create_pool(
            f"{self._url.partition('?')[0]}?{urlencode(passed_on, quote_via=quote)}",
            database=self._database,
            ssl=ssl.create_default_context() if trusts_system else None,
            timeout=float(parameters.get("connect_timeout", 0)) or _CONNECT_SECONDS,
            server_settings={"application_name": parameters.get("application_name", "pgintent")},
            min_size=0,
            max_size=self._size,
            max_inactive_connection_lifetime=_IDLE_SECONDS,
            init=_set_up,
            reset=_keep_settings,
        )

    def _explain(self, error: Exception) -> str:
        cause = str(error).partition("\n")[0] or "timed out"
        if isinstance(error, asyncpg.ClientConfigurationError) and "DSN" not in cause:
            return f"the upstream URL is not valid: {cause}"
        if isinstance(error, ValueError) and not isinstance(error, ssl.SSLError):
            # Its text can quote a password that was taken for a port.
            return (
                "the upstream URL is not valid: write postgresql://ROLE@HOST:PORT/DATABASE, "
                "with any of @ : / ? # in a password percent-encoded"
            )
        if isinstance(error, asyncpg.InvalidPasswordError):
            advice = "put the right password in the upstream URL, PGPASSWORD or ~/.pgpass"
        elif isinstance(error, asyncpg.InsufficientPrivilegeError):
            advice = "grant CONNECT on it to the upstream role"
        elif isinstance(error, asyncpg.CannotConnectNowError | asyncpg.TooManyConnectionsError):
            advice = "wait until it takes connections"
        elif isinstance(error, asyncpg.PostgresError):
            advice = "check the role and the database in the upstream URL"
        elif isinstance(error, ssl.SSLCertVerificationError):
            cause = f"its certificate could not be verified: {error.verify_message}"
            advice = "check sslrootcert and the host name in the upstream URL"
        elif isinstance(error, ssl.SSLError) or "SSL" in cause:
            advice = "check sslmode, sslrootcert, sslcert and sslkey in the upstream URL"
        elif isinstance(error, FileNotFoundError | PermissionError):
            advice = "check the socket folder and the certificate files that the upstream URL names"
        else:
            cause = os.strerror(error.errno) if isinstance(error, ConnectionError) and error.errno else cause
            advice = "check that it is running, and the host and port in the upstream URL"
        server = urlsplit(self._url).netloc.rpartition("@")[2]
        return f"cannot connect to Postgres{f' at {server}' if server else ''} ({cause}): {advice}"


async def _set_up(connection: Connection) -> None:
    await connection.execute(_SETUP)
    if connection.get_settings().server_encoding == "SQL_ASCII":
        # Otherwise one name or comment that is not UTF-8 would fail every poll.
        await connection.set_type_codec(
            "text",
            schema="pg_catalog",
            format="binary",
            encoder=partial(encodings.encode, encoding="SQL_ASCII"),
            decoder=partial(encodings.decode, encoding="SQL_ASCII"),
        )
        await connection.execute("SET client_encoding = 'SQL_ASCII'")


async def _keep_settings(connection: Connection) -> None:
    """In place of the pool's RESET ALL. An open transaction is still rolled back."""
