"""Lets Postgres authenticate the client. The gateway holds no password of its own to do it with."""

import asyncio
import contextlib
from dataclasses import dataclass

from scramp import ScramClient, ScramException  # type: ignore[import-untyped]

from gateway.proxy.login.channel import Channel
from gateway.wire import backend, frontend
from gateway.wire.frames import HEADER_SIZE, ProtocolError, frame, read_string

_SCRAM, _SCRAM_WITH_BINDING = "SCRAM-SHA-256", "SCRAM-SHA-256-PLUS"


class LoginError(Exception):
    """Ends a login with this message to the client."""

    def __init__(self, message: bytes) -> None:
        self.message = message

    @classmethod
    def of(cls, sqlstate: str, text: str, hint: str | None = None) -> "LoginError":
        extra = {backend.HINT: hint.encode()} if hint else {}
        return cls(backend.report("FATAL", sqlstate, text.encode(errors="replace"), extra))


@dataclass(frozen=True, slots=True)
class Safeguards:
    certificate: bytes | None  # the gateway's own
    must_be_challenged: bool  # Postgres sees only the gateway's address, so `trust` would admit anyone
    passwords_need_tls: bool


async def authenticate(client: Channel, server: Channel, reply: bytes, safeguards: Safeguards) -> None:
    """Relays the exchange that begins with `reply`, up to but without AuthenticationOk."""
    challenged = False
    while True:
        if reply[0] == backend.ERROR:
            raise LoginError(reply)
        request, data = backend.read_authentication(reply)
        if reply[0] != backend.AUTHENTICATION or request == backend.AUTH_SASL_FINAL:
            client.write(reply)
        elif request == backend.AUTH_OK:
            break
        elif request == backend.AUTH_SASL and _binding_would_fail(client, server, data, safeguards):
            await _log_in_for(client, server)
            challenged = True
        else:
            client.write(_challenge(client, reply, safeguards))
            server.write(await _read_answer(client))
            challenged = True
        reply = await server.read_message()
    if safeguards.must_be_challenged and not challenged:
        raise LoginError.of(
            "28000",
            "pgintent refuses a remote login that the server did not ask a password for",
            "In pg_hba.conf, use scram-sha-256 for the gateway's address.",
        )


def _challenge(client: Channel, reply: bytes, safeguards: Safeguards) -> bytes:
    request, _ = backend.read_authentication(reply)
    if request == backend.AUTH_SASL:
        # Clients take an offer of channel binding without TLS for an attack.
        return reply if client.tls else backend.authentication(request, _SCRAM.encode() + b"\0\0")
    if request not in (backend.AUTH_SASL_CONTINUE, backend.AUTH_CLEARTEXT, backend.AUTH_MD5):
        raise LoginError.of("28000", "pgintent relays only scram-sha-256, md5 and password authentication")
    if request != backend.AUTH_SASL_CONTINUE and safeguards.passwords_need_tls and not client.tls:
        raise LoginError.of(
            "28000",
            "pgintent refuses to ask for a password on a connection without TLS",
            "Connect with sslmode=require to a gateway that has --tls-cert, or use scram-sha-256.",
        )
    return reply


async def _read_answer(client: Channel) -> bytes:
    answer = await client.read_message()
    if answer[0] != frontend.PASSWORD:
        raise ProtocolError(f"expected password response, got message type {answer[0]}")
    return answer


def _binding_would_fail(client: Channel, server: Channel, offer: bytes, safeguards: Safeguards) -> bool:
    """A client binds SCRAM to the certificate that it sees, and the server to its own."""
    if client.tls is None or server.tls is None or _SCRAM_WITH_BINDING.encode() not in offer:
        return False
    return server.tls.getpeercert(binary_form=True) != safeguards.certificate


async def _log_in_for(client: Channel, server: Channel) -> None:
    """Takes the password inside TLS, and does SCRAM with the server itself."""
    client.write(backend.authentication(backend.AUTH_CLEARTEXT))
    password, _ = read_string(await _read_answer(client), HEADER_SIZE)
    binding = ("tls-server-end-point", server.tls)
    with contextlib.suppress(ScramException, UnicodeDecodeError):
        # The server takes the role's name from the startup packet.
        scram = ScramClient([_SCRAM_WITH_BINDING], "-", password.decode(), channel_binding=binding)
        first = scram.get_client_first().encode()
        server.write(frontend.sasl_initial_response(_SCRAM_WITH_BINDING.encode(), first))
        scram.set_server_first(await _read_step(server, backend.AUTH_SASL_CONTINUE))
        proof = await asyncio.to_thread(scram.get_client_final)
        server.write(frame(frontend.PASSWORD, proof.encode()))
        scram.set_server_final(await _read_step(server, backend.AUTH_SASL_FINAL))
        return
    raise LoginError.of("28P01", "password authentication failed")


async def _read_step(server: Channel, expected: int) -> str:
    reply = await server.read_message()
    if reply[0] == backend.ERROR:
        raise LoginError(reply)
    request, data = backend.read_authentication(reply)
    if request != expected:
        raise ProtocolError("the server broke off SCRAM authentication")
    return data.decode()
