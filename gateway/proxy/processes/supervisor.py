"""Starts the workers and the rewriter, keeps them running, and hands them each new set of policies."""

import asyncio
import contextlib
import logging
import socket
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Protocol

from gateway.errors import UserError
from gateway.events import Event, Traffic
from gateway.policy.watch import PolicyWatcher
from gateway.proxy.login.listener import address_of, open_sockets
from gateway.proxy.processes.child import Child
from gateway.proxy.processes.link import Handlers, LinkError
from gateway.settings import Settings

logger = logging.getLogger(__name__)

_REWRITER = -1  # workers are numbered from 0
_RESTART_SECONDS = 1.0
_PING_SECONDS, _STUCK_SECONDS = 5, 60


class Observer(Protocol):
    def record(self, event: Event) -> None: ...

    def count(self, worker: int, traffic: Traffic) -> None: ...


class Supervisor:
    def __init__(self, settings: Settings, policies: PolicyWatcher) -> None:
        self._settings, self._policies = settings, policies
        self._sockets = open_sockets(settings.listen, settings.workers)
        self._children: dict[int, Child] = {}
        self._running: set[int] = set()
        self._healthy: set[int] = set()
        self._draining = False
        policies.subscribe(self._push_policies)

    def is_ready(self) -> bool:
        return bool(self._healthy) and not self._draining

    async def ask_trial(self, database: str | None, role: str, sql: str, ask_model: bool = True) -> Any:
        try:
            return await self._children[_REWRITER].link.call("trial", database, role, sql, ask_model)
        except (KeyError, LinkError):
            raise UserError("the rewriter is not available: try again in a moment") from None

    async def run(self, observer: Observer, stop: asyncio.Event) -> None:
        """Serves until `stop` is set, then drains. Raises UserError if a child cannot start at all."""
        self._observer = observer
        self._address = address_of(self._sockets[0].getsockname())
        # Only this user can enter the folder, which is all that guards the socket.
        with (
            tempfile.TemporaryDirectory(prefix="pgintent-") as folder,
            socket.socket(socket.AF_UNIX) as private,
        ):
            self._rewriter_path = f"{folder}/rewriter"
            private.bind(self._rewriter_path)
            private.listen()
            jobs = [
                self._keep(number, partial(self._run_worker, number)) for number in range(len(self._sockets))
            ]
            jobs.append(self._keep(_REWRITER, lambda: self._run_rewriter(private)))
            tasks = [asyncio.create_task(job) for job in (*jobs, self._policies.run(), self._drain_on(stop))]
            try:
                done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                done.pop().result()
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

    async def _keep(self, number: int, run: Callable[[], Awaitable[None]]) -> None:
        name = "the rewriter" if number == _REWRITER else f"worker {number}"
        has_started = False
        while not self._draining:
            try:
                await run()
                problem = "it ended"
            except (UserError, LinkError) as error:
                if not has_started and number not in self._running:
                    raise UserError(
                        str(error) if isinstance(error, UserError) else f"{name} could not start"
                    ) from None
                problem = str(error)
            finally:
                was_running = number in self._running
                self._running.discard(number)
                self._healthy.discard(number)
                if child := self._children.pop(number, None):
                    await child.stop()
            has_started = True
            if number != _REWRITER:
                self._observer.count(number, Traffic())
            logger.error("starting %s again: %s", name, problem)
            await asyncio.sleep(0 if was_running else _RESTART_SECONDS)
        await asyncio.Event().wait()

    async def _start(self, number: int, module: str, handlers: Handlers, listening: socket.socket) -> Child:
        self._children[number] = child = await Child.start(
            f"gateway.proxy.processes.{module}", handlers, [listening]
        )
        child.link.tell("policies", self._policies.policies)
        return child

    async def _run_worker(self, number: int) -> None:
        def report(traffic: Traffic, healthy: bool) -> None:
            self._observer.count(number, traffic)
            (self._healthy.add if healthy else self._healthy.discard)(number)

        def record(events: list[Event]) -> None:
            for event in events:
                self._observer.record(event)

        handlers: Handlers = {"record": record, "report": report, "cancel": self._cancel}
        child = await self._start(number, "worker", handlers, self._sockets[number])
        await child.link.call("start", self._settings, self._rewriter_path)
        self._running.add(number)
        self._healthy.add(number)
        if self._address and len(self._healthy) == len(self._sockets):
            logger.info("listening on %s", self._address)
            self._address = ""
        await asyncio.shield(child.link.closed)

    async def _run_rewriter(self, listening: socket.socket) -> None:
        child = await self._start(_REWRITER, "rewriter", {}, listening)
        await child.link.call("start", self._settings)
        self._running.add(_REWRITER)
        logger.info("rewriter ready")
        while not (await asyncio.wait([child.link.closed], timeout=_PING_SECONDS))[0]:
            try:
                await asyncio.wait_for(child.link.call("ping"), _STUCK_SECONDS)
            except TimeoutError:
                raise LinkError("it is stuck") from None

    def _push_policies(self) -> None:
        for _, child in sorted(self._children.items()):
            child.link.tell("policies", self._policies.policies)

    async def _call_workers(self, name: str, *arguments: object) -> None:
        links = [self._children[number].link for number in self._running - {_REWRITER}]
        await asyncio.gather(*(link.call(name, *arguments) for link in links), return_exceptions=True)

    async def _cancel(self, key: bytes) -> None:
        await self._call_workers("cancel", key)

    async def _drain_on(self, stop: asyncio.Event) -> None:
        await stop.wait()
        self._draining = True
        for listening in self._sockets:
            listening.close()
        logger.info("shutting down once open transactions end")
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._settings.drain_timeout + 3):
                await self._call_workers("drain", self._settings.drain_timeout)
