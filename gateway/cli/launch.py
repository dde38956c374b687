"""A gateway as a child process, for commands and tests that act as its client."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from typing import IO

from gateway.demo.cleanup import Cleanup
from gateway.errors import UserError


class RunningGateway:
    def __init__(self, process: subprocess.Popen[bytes], output: IO[bytes]) -> None:
        self.process = process
        self.port = 0
        self._output = output

    def log(self) -> str:
        """All that it has written to standard output and standard error."""
        descriptor = self._output.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def wait_for(self, pattern: str, timeout: float = 90) -> re.Match[str]:
        """The first match in the log, once there is one. If the gateway ends, its last line is raised."""
        deadline = time.monotonic() + timeout
        while True:
            ended = self.process.poll() is not None
            log = self.log()
            if match := re.search(pattern, log):
                return match
            if ended or time.monotonic() > deadline:
                last_line = log.strip().rpartition("\n")[2].removeprefix("pgintent: ")
                error = UserError(last_line if ended else f"the gateway is stuck after: {last_line}")
                error.add_note(log)
                raise error
            time.sleep(0.02)

    def stop(self, patience: float = 3) -> None:
        """Let it drain for some seconds, then kill it and its children."""
        if self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(patience)
            except subprocess.TimeoutExpired:
                os.killpg(self.process.pid, signal.SIGKILL)
                self.process.wait()


@contextlib.contextmanager
def running_gateway(*serve_args: str, env: Mapping[str, str] | None = None) -> Iterator[RunningGateway]:
    """Run `pgintent serve` on a free loopback port. `env` replaces the environment, as in `subprocess`."""
    with tempfile.TemporaryFile("a+b") as output:
        process = subprocess.Popen(
            # -P: a folder named gateway in the working directory is not this package.
            [sys.executable, "-P", "-m", "gateway", "serve", "--listen", "127.0.0.1:0", *serve_args],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=env,
            start_new_session=True,  # Ctrl-C in psql is not meant for it
        )
        cleanup = Cleanup('kill "$1"', str(process.pid))
        gateway = RunningGateway(process, output)
        try:
            gateway.port = int(gateway.wait_for(r"pgintent: listening on \S+:(\d+)\s")[1])
            yield gateway
        finally:
            gateway.stop()
            cleanup.cancel()
