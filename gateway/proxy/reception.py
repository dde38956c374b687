"""Takes each new socket through login to its relay, and knows a worker's open connections."""

import asyncio
import contextlib
import logging
import re
from collections.abc import Awaitable, Callable

from gateway.catalog.watch import Catalogs, CatalogWatch
from gateway.errors import UserError
from gateway.events import Event
from gateway.proxy.login.authentication import LoginError, Safeguards, authenticate
from gateway.proxy.login.channel import Channel
from gateway.proxy.login.handshake import Welcome, read_opening, read_welcome
from gateway.proxy.login.listener import address_of, load_tls
from gateway.proxy.login.upstream import Upstream
from gateway.proxy.planning.gate import Gate, Gates, denies_anything
from gateway.proxy.planning.planner import Planner, Services
from gateway.proxy.planning.reporting import Reporter
from gateway.proxy.relay.connection import Connection
from gateway.proxy.relay.presentation import screen_error
from gateway.proxy.relay.server import Server
from gateway.proxy.relay.tunnel import Tunnel
from gateway.settings import Settings
from gateway.wire import startup
from gateway.wire.frames import ProtocolError
from gateway.wire.replies import ReplyStream

logger = logging.getLogger(__name__)

_SPARE_SOCKETS = 100  # beyond the limit on connections, so that cancel requests and refusals get through


class Reception:
    def __init__(
        self,
        settings: Settings,
        on_loopback: bool,
        catalogs: Catalogs,
        gates: Gates,
        services: Services,
        record: Callable[[Event], None],
        cancel_everywhere: Callable[[bytes], Awaitable[None]],
    ) -> None:
        self.connections: dict[Connection, bytes] = {}  # with their cancel keys
        self.visits: set[asyncio.Task[None]] = set()
        self._settings, self._catalogs, self._gates, self._services = settings, catalogs, gates, services
        self._record, self._cancel_everywhere = record, cancel_everywhere
        self._upstream, self._tls = Upstream(settings.upstream), load_tls(settings)
        # Behind a sidecar or a balancer a remote client looks local, so the listener's address decides.
        self._safeguards = Safeguards(
            certificate=self._tls.certificate if self._tls else None,
            must_be_challenged=not on_loopback,
            passwords_need_tls=not on_loopback and not settings.allow_cleartext_passwords,
        )
        self._admitted = 0
        self._draining = False

    def accept(self) -> Channel:
        return Channel(self._greet)

    def cancel(self, key: bytes) -> None:
        for connection, own_key in self.connections.items():
            if own_key == key:
                connection.cancel()

    def drain(self) -> None:
        self._draining = True
        for connection in list(self.connections):
            connection.drain()

    async def cut_off(self) -> None:
        """Ends the connections that are left, and what they are running."""
        keys = list(self.connections.values())
        for connection in list(self.connections):
            connection.terminate()
        cancels = (self._upstream.cancel(startup.cancel_request(key)) for key in keys)
        await asyncio.gather(*cancels, return_exceptions=True)

    def _greet(self, client: Channel) -> None:
        if len(self.visits) >= self._settings.max_connections + _SPARE_SOCKETS:
            client.transport.abort()
            return
        visit = asyncio.create_task(self._visit(client))
        self.visits.add(visit)
        visit.add_done_callback(self.visits.discard)

    async def _visit(self, client: Channel) -> None:
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(lambda: client.transport.close())
            try:
                async with asyncio.timeout(self._settings.login_timeout):
                    packet = await read_opening(client, self._tls)
                    if startup.read_code(packet) == startup.CANCEL_REQUEST:
                        await self._upstream.cancel(packet)
                        await self._cancel_everywhere(startup.read_cancel_key(packet))
                        return
                    hello = startup.read_startup(packet)
                    server, welcome, gate = await self._log_in(client, hello, cleanup)
            except LoginError as error:
                self._turn_away(client, error)
            except ProtocolError as error:
                self._turn_away(client, LoginError.of("08P01", str(error)))
            except TimeoutError:
                self._turn_away(client, LoginError.of("57014", "canceling authentication due to timeout"))
            except OSError:
                pass  # as when a client hangs up to ask its user for the password
            else:
                self._services.traffic.logins += 1
                client.write(welcome.messages)
                if hello.replication:
                    await _tunnel(client, server, gate)
                else:
                    await self._relay(client, server, hello, welcome, gate)

    def _turn_away(self, client: Channel, error: LoginError) -> None:
        self._services.traffic.failed_logins += 1
        client.write(error.message)

    async def _log_in(
        self, client: Channel, hello: startup.Startup, cleanup: contextlib.ExitStack
    ) -> tuple[Channel, Welcome, Gate]:
        if self._admitted >= self._settings.max_connections:
            raise LoginError.of(
                "53300", "sorry, too many clients already", "Raise pgintent's --max-connections."
            )
        self._admitted += 1
        cleanup.callback(self._leave)
        try:
            server, reply = await self._upstream.start(hello.packet)
        except OSError as error:
            logger.warning("cannot reach Postgres for a client: %s", error)
            raise LoginError.of("08006", "pgintent cannot reach the database server", "Try again.") from None
        cleanup.callback(server.transport.close)
        await authenticate(client, server, reply, self._safeguards)
        welcome = await read_welcome(server)
        try:
            is_physical = hello.replication not in (None, "database")
            watch = await self._catalogs.open(None if is_physical else hello.database)
            cleanup.callback(watch.release)
            gate = await self._gate(watch, hello.user)
        except UserError as error:
            logger.warning("%s", error)
            hint = "The gateway's role needs CONNECT on it. The gateway's log says more."
            raise LoginError.of(
                "57P03", f'pgintent cannot read the catalog of "{hello.database}"', hint
            ) from None
        if refusal := gate.current().refusal:
            raise LoginError.of(refusal.sqlstate, refusal.message, refusal.hint)
        if hello.replication and not _may_replicate(gate):
            raise LoginError.of("42501", f'the pgintent policy of role "{hello.user}" rules out replication')
        return server, welcome, gate

    def _leave(self) -> None:
        self._admitted -= 1

    async def _gate(self, watch: CatalogWatch, login: str) -> Gate:
        gate = self._gates.get(watch, login, login)
        if login not in watch.catalog.roles or gate.current().refusal:
            await watch.refresh()  # the role, or its membership, may be a moment old
        return gate

    async def _relay(
        self, client: Channel, upstream: Channel, hello: startup.Startup, welcome: Welcome, gate: Gate
    ) -> None:
        if client.transport.is_closing() or upstream.transport.is_closing():
            return
        replies = ReplyStream(
            welcome.parameters, lambda error: screen_error(error, planner.gate, replies.parameters)
        )
        server = Server(upstream.transport, client.transport, replies)
        peer = address_of(client.transport.get_extra_info("peername") or ("", 0))
        reporter = Reporter(hello.database, hello.user, peer, replies.parameters, self._record)
        planner = Planner(self._services, server, gate, reporter)
        planner.knows_role = not re.search(
            r"\brole\b", " ".join([*hello.parameters, hello.parameters.get("options", "")])
        )
        connection = Connection(server, planner, self._settings.max_statement_bytes)
        self.connections[connection] = welcome.cancel_key
        try:
            server.data_received(upstream.hand_over(server))
            connection.data_received(client.hand_over(connection))
            if self._draining:
                connection.drain()
            await connection.closed.wait()
        finally:
            del self.connections[connection]


def _may_replicate(gate: Gate) -> bool:
    """Replication reads every table, whatever the grants."""
    edition = gate.current()
    return not edition.refusal and not denies_anything(edition.access)


async def _tunnel(client: Channel, server: Channel, gate: Gate) -> None:
    closed = asyncio.Event()
    for near, far in ((client, server), (server, client)):
        far.write(near.hand_over(Tunnel(far.transport, closed)))
    while not closed.is_set() and _may_replicate(gate):
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(closed.wait(), 1)
