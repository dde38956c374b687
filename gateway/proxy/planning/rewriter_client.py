"""A worker's way to the rewriter process."""

import asyncio
import itertools
from typing import Any

from gateway.proxy.planning.gate import Edition
from gateway.proxy.planning.outcomes import Outcomes
from gateway.proxy.processes.link import Link, LinkError
from gateway.rewrite.request import Outcome, Prober, Request, filled

_DEADLINE = 300  # a last resort: each stage has a much shorter one


class RewriterClient:
    def __init__(self, socket_path: str) -> None:
        self._socket_path = socket_path
        self._link: Link | None = None
        self._connecting = asyncio.Lock()
        self._outcomes = Outcomes()
        self._probers: dict[int, Prober] = {}
        self._tickets = itertools.count()

    def recall(self, request: Request, edition: Edition) -> Outcome | None:
        outcome = self._outcomes.get(request, _versions(edition))
        return outcome and filled(outcome, request.sql)

    async def ask(self, request: Request, edition: Edition, prober: Prober) -> Outcome | None:
        """None if the rewriter ended or failed before it answered."""
        ticket, versions = next(self._tickets), _versions(edition)
        self._probers[ticket] = prober
        try:
            async with asyncio.timeout(_DEADLINE):
                link = await self._connected()
                outcome: Outcome = await link.call("rewrite", ticket, request, versions)
        except (LinkError, OSError):
            return None
        finally:
            del self._probers[ticket]
        self._outcomes.put(request, versions, outcome)
        return filled(outcome, request.sql)

    async def _connected(self) -> Link:
        async with self._connecting:
            if self._link is None or self._link.closed.done():
                self._link = Link(
                    *await asyncio.open_unix_connection(self._socket_path), {"probe": self._probe}
                )
            return self._link

    async def _probe(self, ticket: int, method: str, *arguments: Any) -> Any:
        prober = self._probers.get(ticket)
        return prober and await getattr(prober, method)(*arguments)


def _versions(edition: Edition) -> tuple[str, str]:
    return edition.policies.version, edition.catalog.version
