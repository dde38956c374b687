import random

import pytest

from gateway.wire import backend, frontend, requests
from gateway.wire.frames import ProtocolError, frame
from gateway.wire.replies import ReplyStream, Result, Watch
from gateway.wire.startup import read_startup
from tests.fixtures.wire import startup_packet
from tests.wire.framing import check_all, pieces, read_requests


@pytest.mark.parametrize("seed", range(5))
def test_cuts_and_damage_change_nothing(seed):
    rng = random.Random(seed)
    for _ in range(200):
        kinds = rng.choices(b"QPBDEdddcSH12TDDCZ", k=rng.randint(1, 8))
        data = bytearray().join(frame(kind, rng.randbytes(rng.choice([0, 0, 1, 9, 2500]))) for kind in kinds)
        if rng.random() < 0.5:
            data[rng.randrange(len(data))] = rng.randrange(256)
        check_all(rng.randbytes(1) + data)


def test_a_long_bind_is_passed_on_as_it_arrives():
    message = frontend.bind(b"", b"", [bytes(1_000_000)])
    stream = requests.RequestStream(1024)
    stream.feed(message[:300_000])
    assert b"".join(data for _, data in stream.inbox) == message[:300_000]


def test_an_oversized_query_is_reported_from_its_header_and_skipped():
    data = frontend.query(bytes(5000)) + frontend.SYNC_MESSAGE
    assert read_requests([data[:5]]) == [(requests.OVERSIZED, data[:5])]
    assert [kind for kind, _ in read_requests(pieces(data, 7))] == [requests.OVERSIZED, frontend.SYNC]


def test_an_error_skips_what_is_awaited_up_to_the_next_sync():
    stream, results = ReplyStream({}, lambda error: error), []
    for kind in b"PBQESP":
        stream.expect(kind, Watch(done=results.append))
    stream.feed(
        frame(backend.PARSE_COMPLETE) + backend.report("ERROR", "22012", b"") + backend.ready(backend.IDLE)
    )
    assert results == [Result.SUCCEEDED, Result.FAILED, Result.SKIPPED, Result.SKIPPED, Result.SUCCEEDED]
    assert len(stream.awaited) == 1


def test_a_row_that_looks_like_ready_for_query_ends_nothing():
    stream = ReplyStream({}, lambda error: error)
    stream.expect(frontend.QUERY)
    row = frame(backend.DATA_ROW, b"xx" + backend.ready(backend.IDLE))
    assert stream.feed(row[:7]) + stream.feed(row[7:]) == row
    assert stream.awaited


def test_the_last_of_two_users_counts_and_is_cut_as_postgres_cuts_it():
    packet = startup_packet(user="first")[:-1] + b"user\0" + b"x" * 70 + b"\0\0"
    assert read_startup(packet).user == "x" * 63


def test_parameters_after_the_terminator_are_refused():
    with pytest.raises(ProtocolError):
        read_startup(startup_packet(user="first") + b"user\0second\0\0")


@pytest.mark.parametrize(
    ("value", "meaning"), [("OFF", None), ("f", None), ("o", "o"), ("on", "on"), ("1", "1")]
)
def test_replication_is_off_only_where_postgres_reads_it_so(value, meaning):
    assert read_startup(startup_packet(user="u", replication=value)).replication == meaning
