"""The gateway's own messages. A thread writes them, so that a stuck standard error stalls no event loop."""

import contextlib
import logging
import os
import queue
import threading

_STDERR = 2


class _Handler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.Queue[bytes | None] = queue.Queue(maxsize=1000)
        self._writer = threading.Thread(target=self._write, name="log", daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        self._offer(f"{self.format(record)}\n".encode(errors="replace"))

    def close(self) -> None:
        """`logging` calls this at exit."""
        self._offer(None)
        self._writer.join(timeout=1)

    def _offer(self, line: bytes | None) -> None:
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(line)

    def _write(self) -> None:
        for line in iter(self._lines.get, None):
            with contextlib.suppress(OSError):
                os.write(_STDERR, line)


def configure_logging() -> None:
    logging.basicConfig(format="pgintent: %(message)s", level=logging.WARNING, handlers=[_Handler()])
    logging.getLogger("gateway").setLevel(logging.INFO)
