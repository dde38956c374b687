"""Follows a folder of policy files. The last good set stays in force."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

from gateway.errors import UserError
from gateway.policy.files import Contents, parse_policies, read_folder
from gateway.policy.pooling import Policies
from gateway.subscribers import Subscribers

POLL_SECONDS = 0.25
# Half a file can be valid YAML that lacks its last rules, so a change counts once it has stood still.
STEADY_POLLS = 4

logger = logging.getLogger(__name__)


class PolicyWatcher:
    """Loads at once, and raises UserError if that fails."""

    def __init__(self, folder: Path | None, log: bool = True) -> None:
        self._folder, self._log = folder, log
        self._subscribers = Subscribers()
        self._handled: Contents | str = read_folder(folder) if folder else {}
        self.policies = parse_policies(folder, self._handled) if folder else Policies()
        self.error: str | None = None  # why the files on disk are not the ones in force

    def subscribe(self, callback: Callable[[], object]) -> Callable[[], object]:
        """Calls back, without arguments, after `policies` has changed. Returns what ends that."""
        return self._subscribers.add(callback)

    def reload(self) -> None:
        """Takes the files as they are now."""
        if self._folder is not None:
            self._handled = _read(self._folder)
            self._adopt(_parse(self._folder, self._handled))

    async def run(self) -> None:
        if self._folder is None:
            await asyncio.Event().wait()
            return
        last, steady = self._handled, 0
        while True:
            await asyncio.sleep(POLL_SECONDS)
            found = await asyncio.to_thread(_read, self._folder)
            last, steady = found, steady + 1 if found == last else 0
            if steady >= STEADY_POLLS and found != self._handled:
                self._handled = found
                parsed = await asyncio.to_thread(_parse, self._folder, found)
                if self._handled is found:  # else `reload` came in between, with newer files
                    self._adopt(parsed)

    def _adopt(self, result: Policies | str) -> None:
        if isinstance(result, str):
            self.error = result
            if self._log:
                logger.error("policies not reloaded, the last good set stays in force: %s", result)
            return
        self.error = None
        if self._log:
            logger.info("policies reloaded from %s", self._folder)
        if result.version != self.policies.version:
            self.policies = result
            self._subscribers.notify()


def _read(folder: Path) -> Contents | str:
    """The files, or why they cannot be read."""
    try:
        return read_folder(folder)
    except UserError as error:
        return str(error)


def _parse(folder: Path, found: Contents | str) -> Policies | str:
    try:
        return found if isinstance(found, str) else parse_policies(folder, found)
    except UserError as error:
        return str(error)
