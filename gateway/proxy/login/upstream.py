"""Connecting to Postgres for a client, with the upstream URL's host and TLS options as libpq means them."""

import asyncio
import os
import socket
import ssl
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gateway.errors import UserError, did_you_mean
from gateway.proxy.login.channel import Channel
from gateway.wire import backend, startup

# Whether each attempt asks for TLS. There is a second one if the server turns the first away.
_ATTEMPTS = {
    "disable": (False,),
    "allow": (False, True),
    "prefer": (True, False),
    "require": (True,),
    "verify-ca": (True,),
    "verify-full": (True,),
}


class Upstream:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        pairs = (pair.partition("=") for pair in parts.query.split("&"))
        self._options = {unquote(name): unquote(value) for name, _, value in pairs}
        host = parts.netloc.rpartition("@")[2]
        host = (parts.hostname or "") if host.startswith("[") else unquote(host.partition(":")[0])
        self.host = self._options.get("host") or host or os.environ.get("PGHOST") or "localhost"
        port = self._options.get("port") or str(parts.port or os.environ.get("PGPORT") or 5432)
        if "," in self.host or not port.isdecimal():
            raise UserError("--upstream takes one host and port: put a balancer before several")
        self.port = int(port)
        self._mode = self._option("sslmode") or (
            "verify-full" if self._option("sslrootcert") == "system" else "prefer"
        )
        if self._mode not in _ATTEMPTS:
            raise UserError(f"there is no sslmode {self._mode!r}{did_you_mean(self._mode, _ATTEMPTS)}")
        self._attempts = (False,) if self.host.startswith("/") else _ATTEMPTS[self._mode]
        try:
            self._tls = self._tls_context()
        except OSError as error:
            raise UserError(
                f"cannot read the sslrootcert, sslcert or sslkey for sslmode={self._mode}: {error}"
            ) from None

    async def start(self, packet: bytes) -> tuple[Channel, bytes]:
        """Sends a startup packet. Returns the connection and the server's first reply."""
        *earlier, last = self._attempts
        for with_tls in earlier:
            try:
                channel, reply = await self._start(packet, with_tls)
            except ssl.SSLError:
                continue
            if reply[0] != backend.ERROR or (with_tls and channel.tls is None):
                return channel, reply
            channel.transport.close()
        return await self._start(packet, last)

    async def cancel(self, packet: bytes) -> None:
        """Returns once the server has acted on it, so that it cannot hit a later statement."""
        channel = await self._connect(self._attempts[0])
        try:
            channel.write(packet)
            await channel.wait_closed()
        finally:
            channel.transport.close()

    async def _start(self, packet: bytes, with_tls: bool) -> tuple[Channel, bytes]:
        channel = await self._connect(with_tls)
        try:
            channel.write(packet)
            return channel, await channel.read_message()
        except BaseException:
            channel.transport.abort()
            raise

    async def _connect(self, with_tls: bool) -> Channel:
        loop = asyncio.get_running_loop()
        if self.host.startswith("/"):
            return (await loop.create_unix_connection(Channel, f"{self.host}/.s.PGSQL.{self.port}"))[1]
        transport, channel = await loop.create_connection(Channel, self.host, self.port)
        try:
            transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            if with_tls:
                channel.write(startup.SSL_REQUEST_PACKET)
                if await channel.read(1) == b"S":
                    await channel.start_tls(self._tls, self.host)
                elif False not in self._attempts:
                    raise ConnectionRefusedError(f"it does not offer TLS, which sslmode={self._mode} needs")
        except BaseException:
            transport.abort()
            raise
        return channel

    def _option(self, name: str) -> str | None:
        return self._options.get(name) or os.environ.get(f"PG{name.upper()}")

    def _file(self, option: str, default_name: str) -> Path:
        return Path(self._option(option) or f"{os.path.expanduser('~')}/.postgresql/{default_name}")  # noqa: PTH111

    def _tls_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = self._mode == "verify-full"
        if True not in self._attempts:
            return context
        roots = self._file("sslrootcert", "root.crt")
        if self._option("sslrootcert") == "system":
            context.load_default_certs()
        elif self._mode.startswith("verify") or os.access(roots, os.R_OK):
            context.load_verify_locations(roots)
            if os.access(revoked := self._file("sslcrl", "root.crl"), os.R_OK):
                context.load_verify_locations(revoked)
                context.verify_flags |= ssl.VERIFY_CRL_CHECK_CHAIN
        else:
            context.verify_mode = ssl.CERT_NONE
        if os.access(certificate := self._file("sslcert", "postgresql.crt"), os.R_OK):
            key = self._file("sslkey", "postgresql.key")
            context.load_cert_chain(certificate, key, self._options.get("sslpassword", ""))
        return context
