"""The process that rewrites for all workers, so that none of them spends CPU time on it."""

import asyncio
import contextlib
import os
import socket
from collections import OrderedDict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gateway.catalog.watch import Catalogs, CatalogWatch
from gateway.errors import UserError
from gateway.policy.access import Access
from gateway.policy.pooling import Policies
from gateway.proxy.planning.outcomes import Outcomes
from gateway.proxy.processes.child import run_child
from gateway.proxy.processes.link import Link
from gateway.rewrite.pipeline import Rewriter
from gateway.rewrite.request import Outcome, Request
from gateway.rewrite.trial import Trial, try_statement
from gateway.settings import Settings
from gateway.sql.parse import ParseError

_MAX_ACCESSES = 64  # each holds what the stages have worked out for a role


@dataclass(frozen=True, slots=True)
class _RemoteProber:
    """The `Prober` of a connection in a worker."""

    worker: Link
    ticket: int

    async def rows(self, sql: str, timeout: float = 0.25) -> Any:
        return await self.worker.call("probe", self.ticket, "rows", sql, timeout)

    async def cost(self, sql: str, parameter_types: Sequence[int] = ()) -> Any:
        return await self.worker.call("probe", self.ticket, "cost", sql, parameter_types)

    async def describe(self, sql: str, parameter_types: Sequence[int] = ()) -> Any:
        return await self.worker.call("probe", self.ticket, "describe", sql, parameter_types)


class RewriterProcess:
    def __init__(self, supervisor: Link, listening: socket.socket) -> None:
        self._listening = listening
        self._policies = Policies()
        self._accesses: OrderedDict[tuple[str, str, str], Access] = OrderedDict()
        self._outcomes = Outcomes()
        self._started = asyncio.Event()
        supervisor.handlers = {
            "start": self._start,
            "policies": self._set_policies,
            "trial": self._trial,
            "ping": lambda: None,
        }

    async def run(self) -> None:
        await self._started.wait()
        server = await asyncio.start_unix_server(self._serve_worker, sock=self._listening)
        await server.serve_forever()

    def _set_policies(self, policies: Policies) -> None:
        self._policies = policies
        self._accesses.clear()

    async def _start(self, settings: Settings) -> None:
        self._catalogs, self._rewriter = Catalogs(settings.upstream), Rewriter(settings)
        loading = asyncio.create_task(self._rewriter.start())
        try:
            watch = await self._catalogs.open()
        except UserError:  # the workers report it, and the first rewrite tries again
            watch = None
        await loading
        self._started.set()
        if watch:
            await self._rewriter.prepare(watch)

    async def _serve_worker(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        link: Link = Link(reader, writer, {"rewrite": lambda *arguments: self._rewrite(link, *arguments)})
        await link.closed

    async def _rewrite(
        self, worker: Link, ticket: int, request: Request, versions: tuple[str, str]
    ) -> Outcome:
        if outcome := self._outcomes.get(request, versions):
            return outcome
        session = request.session
        async with self._opened(session.database) as watch:
            if watch.catalog.version != versions[1]:
                await watch.refresh()
            access = self._access(watch, session.login, session.role)
            is_in_step = (self._policies.version, access.catalog.version) == versions
            # Relations are compared by identity, so the worker's copies give way to our own.
            known = access.catalog.relations
            names = {name: found and known.get(found.oid, found) for name, found in request.names.items()}
            prober = _RemoteProber(worker, ticket)
            outcome = await self._rewriter.rewrite(replace(request, names=names), access, watch, prober)
        if not is_in_step:
            return replace(outcome, keep_seconds=0)
        self._outcomes.put(request, versions, outcome)
        return outcome

    async def _trial(self, database: str | None, role: str, sql: str, ask_model: bool = True) -> Trial:
        await self._started.wait()
        async with self._opened(database) as watch:
            access = self._access(watch, role, role)
            try:
                return await try_statement(self._rewriter, watch, access, sql, ask_model=ask_model)
            except ParseError as error:
                raise UserError(error.message) from None

    @contextlib.asynccontextmanager
    async def _opened(self, database: str | None) -> AsyncIterator[CatalogWatch]:
        watch = await self._catalogs.open(database)
        try:
            yield watch
        finally:
            watch.release()

    def _access(self, watch: CatalogWatch, login: str, role: str) -> Access:
        catalog = watch.catalog
        key = (catalog.database, login, role)
        for stale in [k for k, a in self._accesses.items() if k[0] == key[0] and a.catalog is not catalog]:
            del self._accesses[stale]
        if key not in self._accesses:
            policy = self._policies.for_role(login, catalog)
            if policy is None:
                raise UserError(f"no policy names role {login}")
            self._accesses[key] = Access(policy, catalog, role, login)
            if len(self._accesses) > _MAX_ACCESSES:
                self._accesses.popitem(last=False)
        self._accesses.move_to_end(key)
        return self._accesses[key]


if __name__ == "__main__":
    os.nice(5)  # ordinary queries come first
    run_child(lambda link, listening: RewriterProcess(link, listening).run())
