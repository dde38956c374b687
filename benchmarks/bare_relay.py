"""Passes bytes on without reading them: the least that a proxy on uvloop can cost. Arguments: two ports."""

import asyncio
import socket
import sys

import uvloop


class Side(asyncio.Protocol):
    """Nothing is read before `far` is set: the server never speaks first."""

    far: asyncio.Transport

    def data_received(self, data: bytes) -> None:
        self.far.write(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.far.close()


async def main(port: int, upstream_port: int) -> None:
    loop, listening = asyncio.get_running_loop(), socket.create_server(("127.0.0.1", port))
    listening.setblocking(False)
    while True:
        accepted, _ = await loop.sock_accept(listening)
        client = Side()
        client.far, server = await loop.create_connection(Side, "127.0.0.1", upstream_port)
        server.far, _ = await loop.connect_accepted_socket(lambda client=client: client, accepted)


uvloop.run(main(*map(int, sys.argv[1:])))
