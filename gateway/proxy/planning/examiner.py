"""Parses and checks long statements in other processes, so that they stall no other connection."""

import asyncio
import functools
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from gateway.policy.access import Access
from gateway.policy.check import check
from gateway.policy.checks.calls import runs_nothing_doubtful
from gateway.policy.verdict import Blocked, Refusal, Verdict
from gateway.sql.parse import ParseError, parse
from gateway.sql.statement import Resolution, Statement

SMALL = 32 * 1024  # the longest text that is parsed in the relaying process
_IDLE_SECONDS = 60
_TOO_LARGE = Refusal("54000", "pgintent ran out of memory while checking this statement")

Value = TypeVar("Value")


@functools.lru_cache(maxsize=128)
def parse_small(text: str) -> tuple[Statement, ...]:
    return tuple(parse(text))


def _parse_or_refuse(text: str) -> tuple[Statement, ...] | Refusal:
    try:
        return parse_small(text) if len(text) <= SMALL else tuple(parse(text))
    except ParseError as error:
        return Refusal(error.sqlstate, error.message, position=error.position)


class Examiner:
    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._last_used = 0.0

    async def parse(self, text: str) -> tuple[Statement, ...] | Refusal:
        if len(text) <= SMALL:
            return _parse_or_refuse(text)
        statements = await self._run(_parse_or_refuse, text)
        return _TOO_LARGE if statements is None else statements

    async def check(
        self,
        statement: Statement,
        access: Access,
        names: Resolution | None = None,
        search_path: tuple[str, ...] | None = None,
    ) -> Verdict:
        if len(statement.text) <= SMALL or not _may_need_tree(statement, access):
            return check(statement, access, names, search_path)
        return await self._run(check, statement, access, names, search_path) or Blocked(_TOO_LARGE)

    def sweep(self) -> None:
        if time.monotonic() - self._last_used > _IDLE_SECONDS:
            self.close()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False)
            self._pool = None

    async def _run(self, function: Callable[..., Value], *arguments: Any) -> Value | None:
        self._last_used = time.monotonic()
        self._pool = pool = self._pool or ProcessPoolExecutor(
            2, multiprocessing.get_context("spawn"), _attach
        )
        try:
            return await asyncio.get_running_loop().run_in_executor(pool, function, *arguments)
        except (BrokenProcessPool, MemoryError):
            if self._pool is pool:
                self.close()
            return None


def _may_need_tree(statement: Statement, access: Access) -> bool:
    """Otherwise the check looks at names alone, and is quicker than sending the catalog away."""
    relations = (relation for name in statement.names for relation in access.catalog.named(name.name))
    if any(relation.is_system or access.decide(relation).denied_columns for relation in relations):
        return True
    return access.guarded and not runs_nothing_doubtful(statement, access)


def _attach() -> None:
    """Has a pool process give way to the relay, and end with it."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(0)

    os.nice(5)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
