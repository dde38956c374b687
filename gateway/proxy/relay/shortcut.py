"""Most traffic is one read that holds one whole cycle, for a statement that is known to pass.

Such a cycle needs little bookkeeping, so it skips the handlers. Each line here costs far more than it
seems to: the process wakes with cold caches for every statement.
"""

from gateway.proxy.planning.planner import Planner
from gateway.proxy.relay.extended import ExtendedProtocol
from gateway.proxy.relay.server import Server
from gateway.wire import frontend
from gateway.wire.frames import HEADER_SIZE, ProtocolError, read_header
from gateway.wire.frontend import BIND, PARSE, QUERY, SYNC

_RUN = frontend.execute(b"") + frontend.SYNC_MESSAGE
_AFTER_BIND = (frontend.describe(frontend.PORTAL, b"") + _RUN, _RUN)


class Shortcut:
    def __init__(self, server: Server, planner: Planner, extended: ExtendedProtocol, longest: int) -> None:
        self._server, self._planner, self._extended, self._longest = server, planner, extended, longest
        self._prepared, self._portals = extended.prepared, extended.portals

    def takes(self, data: bytes) -> bool:
        """Sends it if it can. `data` must begin a message and a cycle, and all before must have been sent."""
        planner, prepared = self._planner, self._prepared
        edition = planner.gate.edition
        if edition is None or prepared.pending or not HEADER_SIZE < len(data) <= self._longest:
            return False
        kind, length = read_header(data)
        if kind == QUERY:
            if (
                not length == len(data) - 1 == data.find(0, HEADER_SIZE)
                or b"" in prepared.held
                or planner.pass_quickly(data[HEADER_SIZE:-1], edition) is not edition.plain
            ):
                return False
        else:
            name = _statement_run(data[length + 1 :] if kind == PARSE else data)
            if name is None or self._portals.held or self._portals.pending:
                return False
            if kind == PARSE:
                try:
                    parsed_name, sql, types = frontend.read_parse(data[: length + 1])
                except ProtocolError:
                    return False
                entry = self._extended.prepare_quickly(sql, types) if parsed_name == name else None
            else:
                entry = prepared.held.get(name)
            if entry is None or entry.plan is not edition.plain:
                return False
            if kind == PARSE:
                self._server.replies.expect(PARSE, prepared.change(name, entry, self._server.cycle))
        planner.traffic.statements += 1
        self._server.send_cycle(data, QUERY if kind == QUERY else SYNC)
        return True


def _statement_run(data: bytes) -> bytes | None:
    """Its name, if these messages bind it to the unnamed portal, run that to its end and sync."""
    if len(data) > HEADER_SIZE:
        kind, length = read_header(data)
        if kind == BIND and not data[HEADER_SIZE] and data[length + 1 :] in _AFTER_BIND:
            end = data.find(0, HEADER_SIZE + 1, length + 1)
            return data[HEADER_SIZE + 1 : end] if end > 0 else None
    return None
