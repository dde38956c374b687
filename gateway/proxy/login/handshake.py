"""The steps of a login, in order."""

from dataclasses import dataclass

from gateway.proxy.login.authentication import LoginError
from gateway.proxy.login.channel import Channel
from gateway.proxy.login.listener import Tls
from gateway.wire import backend, startup
from gateway.wire.frames import HEADER_SIZE


@dataclass(frozen=True, slots=True)
class Welcome:
    """What the server says after authentication, up to its first ReadyForQuery."""

    messages: bytes
    parameters: dict[bytes, bytes]
    cancel_key: bytes


async def read_opening(client: Channel, tls: Tls | None) -> bytes:
    """Settles on encryption, and returns the startup packet or cancel request."""
    unanswered = {startup.SSL_REQUEST, startup.GSS_REQUEST}
    while True:
        head = await client.read(4)
        packet = head + await client.read(startup.read_size(head) - 4)
        code = startup.read_code(packet)
        if code not in unanswered:
            break
        unanswered.remove(code)
        if code == startup.SSL_REQUEST and tls:
            client.write(b"S")
            await client.start_tls(tls.context)
            unanswered.clear()
        else:
            client.write(b"N")
    major, minor = divmod(code, 2**16)
    if code != startup.CANCEL_REQUEST and major != 3:
        raise LoginError.of("0A000", f"unsupported frontend protocol {major}.{minor}: server supports 3.0")
    return packet


async def read_welcome(server: Channel) -> Welcome:
    messages = [backend.authentication(backend.AUTH_OK)]
    parameters, cancel_key = {}, b""
    while messages[-1][0] != backend.READY:
        messages.append(message := await server.read_message())
        if message[0] == backend.ERROR:
            raise LoginError(b"".join(messages))
        if message[0] == backend.PARAMETER_STATUS:
            name, value = backend.read_parameter_status(message)
            parameters[name] = value
        elif message[0] == backend.KEY_DATA:
            cancel_key = message[HEADER_SIZE:]
    return Welcome(b"".join(messages), parameters, cancel_key)
