"""Serves a web application inside the supervisor's event loop, which keeps its own signal handlers."""

import asyncio
import contextlib
import os
import socket

import uvicorn
from starlette.types import ASGIApp

from gateway.errors import UserError
from gateway.settings import parse_address


class WebServer(uvicorn.Server):
    def __init__(self, application: ASGIApp, address: str) -> None:
        config = uvicorn.Config(
            application,
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        super().__init__(config)
        host, port = parse_address(address)
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
            raise UserError(f"cannot listen on {address}: {why}; choose another --admin-listen") from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"
        self._serving = asyncio.create_task(self.serve([self._socket]))

    def capture_signals(self) -> contextlib.nullcontext[None]:  # type: ignore[override]
        return contextlib.nullcontext()

    async def close(self) -> None:
        self.should_exit = True
        await self._serving
