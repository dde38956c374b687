"""A process that relays connections."""

import asyncio
import contextlib
import gc
import socket
from dataclasses import replace

from gateway.catalog.watch import Catalogs
from gateway.events import Event, Traffic
from gateway.policy.pooling import Policies
from gateway.proxy.login.listener import BACKLOG, is_loopback
from gateway.proxy.planning.examiner import Examiner
from gateway.proxy.planning.gate import Gates
from gateway.proxy.planning.planner import Services
from gateway.proxy.planning.rewriter_client import RewriterClient
from gateway.proxy.processes.child import run_child
from gateway.proxy.processes.link import Link
from gateway.proxy.reception import Reception
from gateway.settings import Settings

_REPORT_SECONDS = 0.5
_EVENT_SECONDS = 0.02  # waking the supervisor for each would delay the statement that it tells of


class Worker:
    def __init__(self, supervisor: Link, listening: socket.socket) -> None:
        self._supervisor, self._listening = supervisor, listening
        self._started = asyncio.Event()
        self._gates = Gates(Policies())
        self._events: list[Event] = []
        supervisor.handlers = {"start": self._start, "policies": self._gates.set_policies}

    async def run(self) -> None:
        await self._started.wait()
        while True:
            self._report()
            self._services.examiner.sweep()
            await asyncio.sleep(_REPORT_SECONDS)

    async def _start(self, settings: Settings, rewriter_path: str) -> None:
        catalogs = Catalogs(settings.upstream)
        self._services = Services(Examiner(), RewriterClient(rewriter_path), Traffic())
        self._reception = Reception(
            settings,
            is_loopback(self._listening),
            catalogs,
            self._gates,
            self._services,
            record=self._record,
            cancel_everywhere=lambda key: self._supervisor.call("cancel", key),
        )
        self._watch = await catalogs.open()
        gc.freeze()  # the collector need not walk the modules again
        loop = asyncio.get_running_loop()
        self._server = await loop.create_server(self._reception.accept, sock=self._listening, backlog=BACKLOG)
        self._supervisor.handlers = {
            "policies": self._gates.set_policies,
            "cancel": self._reception.cancel,
            "drain": self._drain,
        }
        self._started.set()

    def _record(self, event: Event) -> None:
        if not self._events:
            asyncio.get_running_loop().call_later(_EVENT_SECONDS, self._send_events)
        self._events.append(event)

    def _send_events(self) -> None:
        events, self._events = self._events, []
        self._supervisor.tell("record", events)

    def _report(self) -> None:
        traffic = self._services.traffic
        report = replace(traffic, open_connections=len(self._reception.connections))
        self._supervisor.tell("report", report, self._watch.healthy)
        traffic.statements = traffic.logins = traffic.failed_logins = 0

    async def _drain(self, seconds: float) -> None:
        self._server.close()
        self._reception.drain()
        if self._reception.visits:
            await asyncio.wait(self._reception.visits, timeout=seconds)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._reception.cut_off(), 2)
        self._send_events()
        self._report()


if __name__ == "__main__":
    run_child(lambda link, listening: Worker(link, listening).run())
