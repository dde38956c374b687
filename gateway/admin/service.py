"""What the supervisor hosts for admins: the audit trail and, if asked for, metrics, probes and the console."""

import asyncio
from collections.abc import Callable
from typing import Any

from gateway.admin.audit import AuditTrail
from gateway.admin.entry import make_entry
from gateway.events import Event, Traffic
from gateway.settings import Settings


class Admin:
    def __init__(
        self, settings: Settings, policies: Any, catalogs: Any, ready: Callable[[], bool], ask_trial: Any
    ) -> None:
        self._settings = settings
        self._trail = AuditTrail(settings.audit_log)

    async def start(self) -> None:
        pass

    async def close(self) -> None:
        await asyncio.to_thread(self._trail.close)

    def record(self, event: Event) -> None:
        self._trail.write(make_entry(event, self._settings.audit_literals))

    def count(self, worker: int, traffic: Traffic) -> None:
        pass

    def reopen(self) -> None:
        self._trail.reopen()
