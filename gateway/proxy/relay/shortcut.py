"""Most traffic is one read that holds one whole cycle, for a statement that is known to pass.

Such a cycle needs no bookkeeping but its ReadyForQuery, so it skips the handlers. Each line here costs
far more than it seems to: the process wakes with cold caches for every statement.
"""

from gateway.proxy.planning.planner import Planner
from gateway.proxy.relay.extended import ExtendedProtocol
from gateway.proxy.relay.prepared import PreparedStatements
from gateway.proxy.relay.server import Server
from gateway.wire import frontend
from gateway.wire.frames import HEADER_SIZE, read_header
from gateway.wire.frontend import BIND, QUERY, SYNC

_RUN = frontend.execute(b"") + frontend.SYNC_MESSAGE
_AFTER_BIND = (frontend.describe(frontend.PORTAL, b"") + _RUN, _RUN)


class Shortcut:
    def __init__(
        self,
        server: Server,
        planner: Planner,
        statements: PreparedStatements,
        extended: ExtendedProtocol,
        longest: int,
    ) -> None:
        self._server, self._planner, self._longest = server, planner, longest
        self._prepared, self._portals = statements.ledger, extended.portals

    def takes(self, data: bytes) -> bool:
        """Sends it if it can. `data` must begin with a message, and all before it must have been sent."""
        planner, prepared = self._planner, self._prepared
        edition = planner.gate.edition
        if edition is None or prepared.pending or not HEADER_SIZE < len(data) <= self._longest:
            return False
        kind, size = read_header(data)
        size += 1
        if kind == BIND:
            entry = prepared.held.get(data[HEADER_SIZE + 1 : data.find(0, HEADER_SIZE + 1, size)])
            if (
                entry is None
                or entry.plan is not edition.plain
                or data[HEADER_SIZE]  # a named portal
                or data[size:] not in _AFTER_BIND
                or self._portals.held
                or self._portals.pending
            ):
                return False
        elif (
            kind != QUERY
            or not size == len(data) == data.find(0, HEADER_SIZE) + 1
            or b"" in prepared.held
            or planner.pass_quickly(data[HEADER_SIZE:-1], edition) is not edition.plain
        ):
            return False
        planner.traffic.statements += 1
        self._server.send_cycle(data, SYNC if kind == BIND else QUERY)
        return True
