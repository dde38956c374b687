"""What must hold of the framing code for any bytes. Used by the seeded tests and by the fuzzer."""

import contextlib

from gateway.wire import frontend, requests, startup
from gateway.wire.frames import ProtocolError, frame, read_length
from gateway.wire.replies import ReplyStream


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def read_requests(chunks):
    """The items, with a long message put together again and with the bytes of a COPY joined."""
    stream, items = requests.RequestStream(max_statement_bytes=2000), []
    for chunk in chunks:
        stream.feed(chunk)
    for kind, data in stream.inbox:
        if kind == frontend.COPY_DATA:
            data = copied_bytes(data)
        if kind == requests.REST or (kind == frontend.COPY_DATA and items and items[-1][0] == kind):
            items[-1] = (items[-1][0], items[-1][1] + data)
        elif data:
            items.append((kind, data))
    return items


def copied_bytes(run):
    body = b""
    while run:
        size = read_length(run, 1)[0] + 1
        assert run[0] == frontend.COPY_DATA and size <= len(run)
        body, run = body + run[5:size], run[size:]
    return body


def check_requests(data, size):
    items = read_requests([data])
    assert read_requests(pieces(data, size)) == items
    for kind, message in items:
        if chr(kind) in "QPDECSH":
            assert frame(kind, message[5:]) == message
        for read in (frontend.read_query, frontend.read_parse, frontend.read_bind, frontend.read_subject):
            with contextlib.suppress(ProtocolError):
                read(message)


def check_whole_run(data):
    if (name := frontend.read_whole_run(data)) is not None and len(data) < 60_000:
        items = read_requests([data])
        assert bytes(kind for kind, _ in items) in (b"BES", b"BDES")
        assert frontend.read_bind(items[0][1]) == (b"", name)


def check_startup(data):
    with contextlib.suppress(ProtocolError):
        hello = startup.read_startup(bytes(8) + data)
        assert len(hello.user.encode()) <= startup.MAX_NAME_BYTES


def check_replies(data, size):
    """Whatever is passed on is passed on unchanged."""
    stream = ReplyStream({}, lambda error: error)
    for kind in b"PBDESQ" * 4:
        stream.expect(kind)
    with contextlib.suppress(ProtocolError):
        assert data.startswith(b"".join(stream.feed(chunk) for chunk in pieces(data, size)))


def check_all(data):
    size, data = 1 + (data[0] if data else 0), data[1:]
    check_requests(data, size)
    check_whole_run(data + frontend.execute(b"") + frontend.SYNC_MESSAGE)
    check_startup(data)
    check_replies(data, size)
