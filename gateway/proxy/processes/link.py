"""Calls in both directions between two of the gateway's own processes.

Messages are pickled, so a link must only ever run over a socket that no other user can reach.
"""

import asyncio
import contextlib
import inspect
import itertools
import logging
import pickle
from collections.abc import Callable, Mapping
from typing import Any

from gateway.errors import UserError

logger = logging.getLogger(__name__)

Handlers = Mapping[str, Callable[..., Any]]


class LinkError(Exception):
    """The other process has ended, or failed at the call."""


class Link:
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, handlers: Handlers
    ) -> None:
        self.handlers = handlers
        self._reader, self._writer = reader, writer
        self._numbers = itertools.count()
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._answering: dict[int, asyncio.Task[None]] = {}
        self.closed = asyncio.create_task(self._listen())

    def tell(self, name: str, *arguments: object) -> None:
        """Calls a handler that does not wait, without waiting for it."""
        self._send("tell", name, arguments)

    async def call(self, name: str, *arguments: object) -> Any:
        """Cancelling the call cancels its handler."""
        if self.closed.done():
            raise LinkError("the process has ended")
        number = next(self._numbers)
        self._asked[number] = answer = asyncio.get_running_loop().create_future()
        self._send("call", number, name, arguments)
        try:
            return await answer
        except asyncio.CancelledError:
            self._send("cancel", number)
            raise
        finally:
            del self._asked[number]

    def close(self) -> None:
        self._writer.close()

    def _send(self, *message: object) -> None:
        if not self._writer.is_closing():
            body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
            self._writer.write(len(body).to_bytes(4) + body)

    async def _listen(self) -> None:
        try:
            with contextlib.suppress(EOFError, ConnectionError):
                while True:
                    size = int.from_bytes(await self._reader.readexactly(4))
                    self._receive(pickle.loads(await self._reader.readexactly(size)))
        finally:
            self.close()
            for task in self._answering.values():
                task.cancel()
            for answer in self._asked.values():
                if not answer.done():
                    answer.set_exception(LinkError("the process has ended"))

    def _receive(self, message: tuple[Any, ...]) -> None:
        match message:
            case "tell", name, arguments:
                try:
                    self.handlers[name](*arguments)
                except Exception:
                    logger.exception("%s failed", name)
            case "call", number, name, arguments:
                self._answering[number] = task = asyncio.create_task(self._answer(number, name, arguments))
                task.add_done_callback(lambda _: self._answering.pop(number))
            case "cancel", number if number in self._answering:
                self._answering[number].cancel()
            case "answer", number, value, error if number in self._asked and not self._asked[number].done():
                if error is None:
                    self._asked[number].set_result(value)
                else:
                    self._asked[number].set_exception(error)

    async def _answer(self, number: int, name: str, arguments: tuple[Any, ...]) -> None:
        try:
            value = self.handlers[name](*arguments)
            self._send("answer", number, await value if inspect.isawaitable(value) else value, None)
        except (UserError, LinkError) as error:
            self._send("answer", number, None, error)
        except Exception as error:
            logger.exception("%s failed", name)
            self._send("answer", number, None, LinkError(f"{name} failed with {type(error).__name__}"))
