"""The address that clients connect to, and its TLS."""

import errno
import ipaddress
import re
import socket
import ssl
from dataclasses import dataclass

from gateway.errors import UserError
from gateway.settings import Settings, parse_address

_FIRST_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)
BACKLOG = 4096


@dataclass(frozen=True, slots=True)
class Tls:
    context: ssl.SSLContext
    certificate: bytes  # DER


def load_tls(settings: Settings) -> Tls | None:
    if settings.tls_cert is None:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.num_tickets = 0  # as in Postgres, sessions are not resumed
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
        pem = _FIRST_CERTIFICATE.findall(settings.tls_cert.read_text(errors="replace"))[0]
    except OSError as error:
        raise UserError(
            f"cannot use {settings.tls_cert} and {settings.tls_key} for TLS ({error.strerror}): "
            "give a PEM certificate and its key, without a passphrase"
        ) from None
    return Tls(context, ssl.PEM_cert_to_DER_cert(pem))


def open_sockets(address: str, count: int) -> list[socket.socket]:
    """One listening socket per worker, all on one port. The kernel spreads connections over them."""
    host, port = parse_address(address)
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, local = min(found, key=lambda entry: entry[0])
        # Without SO_REUSEPORT first, or a second gateway would silently share the port.
        with socket.create_server(local, family=family) as probe:
            local = probe.getsockname()
        sockets = [
            socket.create_server(local, family=family, backlog=BACKLOG, reuse_port=count > 1)
            for _ in range(count)
        ]
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(f"{address} is already in use: stop what uses it, or change --listen") from None
        raise UserError(f"cannot listen on {address} ({error.strerror}): change --listen") from None
    for listening in sockets:
        listening.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return sockets


def is_loopback(listening: socket.socket) -> bool:
    return ipaddress.ip_address(listening.getsockname()[0]).is_loopback


def address_of(socket_name: tuple[str, int]) -> str:
    host, port = socket_name[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
