"""Writes the audit trail on a thread of its own, so that a stuck reader or a full disk stalls nobody."""

import json
import logging
import os
import threading
import time
from pathlib import Path

from gateway.admin.entry import Entry
from gateway.errors import UserError

log = logging.getLogger(__name__)

_STDOUT = 1
_SECONDS_BETWEEN_COMPLAINTS = 10


class AuditTrail:
    """One JSON line per entry, to a file or to standard output. `lost` counts the lines not written."""

    def __init__(self, path: Path | None, max_backlog_bytes: int = 16 * 2**20) -> None:
        self.lost = 0
        self._path = path
        self._name = str(path or "standard output")
        self._max_backlog_bytes = max_backlog_bytes
        self._changed = threading.Condition()
        self._backlog = bytearray()
        self._closing = False
        self._reopen = False
        self._torn = False  # a failed write ended in the middle of a line
        self._next_complaint = 0.0
        try:
            self._descriptor = _open(path) if path else _STDOUT
        except OSError as error:
            raise UserError(f"cannot write the audit log {path}: {error.strerror}") from None
        self._thread = threading.Thread(target=self._run, name="audit", daemon=True)
        self._thread.start()

    def write(self, entry: Entry) -> None:
        line = json.dumps(entry).encode() + b"\n"
        with self._changed:
            if len(self._backlog) + len(line) <= self._max_backlog_bytes:
                self._backlog += line
                self._changed.notify()
                return
        self._lose(1, "it does not keep up")

    def reopen(self) -> None:
        self._reopen = True

    def close(self, patience: float = 2) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(patience)
        if self._thread.is_alive():
            log.error("the last audit lines are lost: %s is stuck", self._name)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._backlog or self._closing)
                lines, self._backlog = self._backlog, bytearray()
            if not lines:
                break
            self._append(lines)
        if self._path:
            os.close(self._descriptor)

    def _append(self, lines: bytearray) -> None:
        try:
            self._follow_rotation()
            if self._torn:
                os.write(self._descriptor, b"\n")
                self._torn = False
            while lines:
                written = os.write(self._descriptor, lines)
                self._torn = not lines.endswith(b"\n", 0, written)
                del lines[:written]
        except OSError as error:
            self._lose(lines.count(b"\n"), error.strerror)

    def _follow_rotation(self) -> None:
        if self._path is None:
            return
        in_place = self._path.exists() and os.path.samestat(self._path.stat(), os.fstat(self._descriptor))
        if self._reopen or not in_place:
            old, self._descriptor = self._descriptor, _open(self._path)
            self._reopen = False
            os.close(old)

    def _lose(self, count: int, why: str | None) -> None:
        with self._changed:
            self.lost += count
        if time.monotonic() >= self._next_complaint:
            self._next_complaint = time.monotonic() + _SECONDS_BETWEEN_COMPLAINTS
            log.error(
                "cannot write the audit trail to %s: %s; %d lines lost so far", self._name, why, self.lost
            )


def _open(path: Path) -> int:
    # Without O_NONBLOCK, opening a named pipe that has no reader would wait for ever.
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o640)
    os.set_blocking(descriptor, True)
    return descriptor
