"""Most traffic is one read that holds one whole cycle, for a statement that is known to pass.

Such a cycle needs little bookkeeping, so it skips the handlers. Each line here costs far more than it
seems to: the process wakes with cold caches for every statement.
"""

from gateway.proxy.planning.planner import Planner
from gateway.proxy.relay.extended import ExtendedProtocol
from gateway.proxy.relay.server import Server
from gateway.wire import frontend
from gateway.wire.frames import HEADER_SIZE, ProtocolError, read_header
from gateway.wire.frontend import PARSE, QUERY, SYNC, read_whole_run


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
            name = read_whole_run(data[length + 1 :] if kind == PARSE else data)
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
