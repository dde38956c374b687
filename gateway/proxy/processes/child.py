"""Both ends of a child process: the supervisor's handle on it, and its own main function."""

import asyncio
import contextlib
import signal
import socket
import sys
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

import uvloop

from gateway.logs import configure_logging
from gateway.proxy.processes.link import Handlers, Link


class Child:
    def __init__(self, process: asyncio.subprocess.Process, link: Link) -> None:
        self.process, self.link = process, link

    @classmethod
    async def start(cls, module: str, handlers: Handlers, sockets: Sequence[socket.socket]) -> "Child":
        ours, theirs = socket.socketpair()
        with theirs:
            descriptors = [each.fileno() for each in (theirs, *sockets)]
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", module, *map(str, descriptors)),
                stdin=asyncio.subprocess.DEVNULL,
                pass_fds=descriptors,
            )
        return cls(process, Link(*await asyncio.open_unix_connection(sock=ours), handlers))

    async def stop(self) -> None:
        self.link.close()
        with contextlib.suppress(ProcessLookupError):
            self.process.kill()
        await self.process.wait()


def run_child(serve: Callable[[Link, socket.socket], Coroutine[Any, Any, None]]) -> None:
    """`serve` must set the link's handlers before it first waits. The process ends with the link."""

    async def main() -> None:
        to_supervisor, listening = (socket.socket(fileno=int(argument)) for argument in sys.argv[1:])
        to_supervisor.set_inheritable(False)
        listening.set_inheritable(False)
        link = Link(*await asyncio.open_unix_connection(sock=to_supervisor), {})
        link.closed.add_done_callback(lambda _: signal.raise_signal(signal.SIGKILL))
        await serve(link, listening)

    # A terminal or a service manager signals the whole group, but only the supervisor may act on it.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    configure_logging()
    uvloop.run(main())
