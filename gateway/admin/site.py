"""What --admin-listen serves: probes and metrics to anyone, and the console to those who have the token."""

import logging
import secrets
from collections.abc import Callable

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from gateway.admin.console.context import Context
from gateway.admin.console.routes import console_routes
from gateway.admin.entry import Entry
from gateway.admin.metrics import CONTENT_TYPE, Metrics
from gateway.admin.server import WebServer

log = logging.getLogger(__name__)


class Site:
    def __init__(self, address: str, token: str | None, context: Context, ready: Callable[[], bool]) -> None:
        self._context = context
        self._ready = ready
        self.metrics = Metrics()
        self._expose_state()
        secret = token or secrets.token_urlsafe(24)
        routes = [
            Route("/healthz", self._health),
            Route("/readyz", self._readiness),
            Route("/metrics", self._scrape),
            *console_routes(context, secret),
        ]
        self._server = WebServer(Starlette(routes=routes), address)
        log.info("console on %s%s", self._server.url, "" if token else f" with the token {secret}")

    def record(self, entry: Entry) -> None:
        self.metrics.record(entry)
        self._context.activity.add(entry)

    async def close(self) -> None:
        await self._server.close()

    def _expose_state(self) -> None:
        context, expose = self._context, self.metrics.expose
        expose("ready", "1 while /readyz succeeds.", self._ready)
        expose("policy_error", "1 while the policy files are broken.", lambda: bool(context.policies.error))
        expose("audit_lost_total", "Audit lines that could not be written.", lambda: context.trail.lost)
        if shared := context.shared:
            expose(
                "store_audit_lost_total", "Audit entries that never reached the store.", lambda: shared.lost
            )

    async def _health(self, _: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def _readiness(self, _: Request) -> Response:
        return PlainTextResponse("ready\n") if self._ready() else PlainTextResponse("not ready\n", 503)

    async def _scrape(self, _: Request) -> Response:
        return Response(self.metrics.text(), media_type=CONTENT_TYPE)
