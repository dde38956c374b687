"""What the supervisor hosts for admins: the audit trail and, if asked for, metrics, probes and console."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from gateway.admin.audit import AuditTrail
from gateway.admin.entry import make_entry
from gateway.admin.sharing import SharedTrail
from gateway.catalog.watch import Catalogs
from gateway.events import Event, Traffic
from gateway.policy.watch import PolicyWatcher
from gateway.settings import Settings

if TYPE_CHECKING:
    from gateway.admin.console.context import AskTrial
    from gateway.admin.site import Site


class Admin:
    def __init__(
        self,
        settings: Settings,
        policies: PolicyWatcher,
        catalogs: Catalogs,
        ready: Callable[[], bool],
        ask_trial: "AskTrial",
    ) -> None:
        self._settings = settings
        self._policies = policies
        self._catalogs = catalogs
        self._ready = ready
        self._ask_trial = ask_trial
        self._trail = AuditTrail(settings.audit_log)
        self._shared: SharedTrail | None = None
        self._site: Site | None = None

    async def start(self) -> None:
        if self._settings.store:
            self._shared = SharedTrail(self._settings.store)
        if address := self._settings.admin_listen:
            from gateway.admin.console.context import Context
            from gateway.admin.site import Site

            context = Context(self._policies, self._catalogs, self._ask_trial, self._trail, self._shared)
            self._site = Site(address, self._settings.admin_token, context, self._ready)

    async def close(self) -> None:
        closing = [part.close() for part in (self._site, self._shared) if part]
        await asyncio.gather(asyncio.to_thread(self._trail.close), *closing)

    def record(self, event: Event) -> None:
        entry = make_entry(event, self._settings.audit_literals)
        self._trail.write(entry)
        if self._shared:
            self._shared.write(entry)
        if self._site:
            self._site.record(entry)

    def count(self, worker: int, traffic: Traffic) -> None:
        if self._site:
            self._site.metrics.count(worker, traffic)

    def reopen(self) -> None:
        self._trail.reopen()
