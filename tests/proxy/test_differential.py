"""Random messages, cut at random bytes, get the same replies from Postgres and from the gateway."""

import os
import random
import time

import pytest

from gateway.wire import backend, frontend
from gateway.wire.frames import frame
from tests.fixtures.wire import FLUSH, SYNC, bind, close, describe, execute, parse, query

# `notes` is a name that must be looked up, and `temporary` is one that no snapshot holds.
STATEMENTS = [
    "SELECT 1",
    "SELECT 'é', E'a\\\\b'",
    "SELECT 1 / 0",
    "SELECT g FROM generate_series(1, 5) g",
    "SELECT * FROM mart.notes",
    "SELECT * FROM notes",
    "SELECT n.body, nothing FROM notes n",
    "SELECT * FROM notes WHERE id = 'é'",
    "SELECT count(*) FROM temporary",
    "INSERT INTO temporary VALUES (1)",
    "INSERT INTO temporary SELECT id + 1 FROM notes RETURNING *",
    "DELETE FROM temporary",
    "SET search_path = mart",
    "RESET search_path",
    "SET application_name = 'other'",
    "BEGIN",
    "COMMIT",
    "ROLLBACK",
    "ROLLBACK",
    "SAVEPOINT s",
    "ROLLBACK TO s",
    "PREPARE a AS SELECT body FROM notes",
    "PREPARE b AS SELECT 2",
    "EXECUTE a",
    "EXECUTE b",
    "DEALLOCATE a",
    "DEALLOCATE ALL",
    "DECLARE c CURSOR FOR SELECT * FROM notes",
    "FETCH 1 FROM c",
    "COPY (SELECT * FROM notes) TO STDOUT",
    "SELEC 1",
    "",
]
NAMES = ["", "", "a", "b"]
PORTALS = ["", "", "", "p"]
SEEDS = range(int(os.environ.get("DIFFERENTIAL_SEEDS", 12)))


def random_messages(rng):
    name, portal, sql = rng.choice(NAMES), rng.choice(PORTALS), rng.choice(STATEMENTS)
    if name and not sql.startswith(("SELECT", "INSERT", "DELETE")):
        name = "utility"  # out of the reach of EXECUTE
    whole = [
        parse(sql, name),
        bind(name, portal),
        describe("P", portal),
        execute(portal, rng.choice([0, 0, 2])),
    ]
    return rng.choice(
        [
            whole,
            whole,
            [*whole, SYNC],
            [*whole[1:], SYNC],
            [parse(sql, name), SYNC, *whole[1:], SYNC, bind(name), execute(), SYNC],
            # Not the unnamed portal: executing the one that a failed Query left behind can crash the server.
            [rng.choice([parse(sql, name), bind(name, portal), describe("P", "p"), execute("p")])],
            [
                close("S", "v"),
                parse("SELECT body FROM notes WHERE id = $1", "v"),
                bind("v", values=[1]),
                execute(),
            ],
            [parse(sql, name), describe("S", name)],
            [close("S", name), close("P", portal)],
            [SYNC],
            [FLUSH],
            [frame(frontend.COPY_DATA, b"stray"), frame(frontend.COPY_DONE)],
            [SYNC, query(sql)],
            [SYNC, query(sql)],
            [SYNC, query("; ".join(rng.choices(STATEMENTS, k=rng.randint(2, 4))))],
        ]
    )


def comparable(message):
    """Without what differs between any two connections, and without the server's source positions."""
    if message[0] in (backend.ERROR, backend.NOTICE):
        return chr(message[0]), {c: v for c, v in backend.read_fields(message).items() if c in b"VCMDHP"}
    if message[0] == backend.ROW_DESCRIPTION:
        return backend.read_result_type(message)
    return message


def cut_anywhere(client, messages, rng):
    data = b"".join([*messages, frame(frontend.TERMINATE)])
    cuts = sorted(rng.sample(range(len(data)), 12))
    for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
        client.send(data[start:end])
    return client.until("")


def cycle_by_cycle(client, messages, rng):
    """As drivers do it."""
    replies, cycle = [], []
    for message in messages:
        cycle.append(message)
        if message[0] in (frontend.SYNC, frontend.QUERY):
            replies += client.ask(*cycle)
            cycle = []
    return replies


def replies_to(client, send, messages, rng):
    replies = send(client, [*messages, SYNC], rng)
    # Within a message of several statements, the server reports a changed setting only at the end.
    return [comparable(message) for message in replies if message[0] != backend.PARAMETER_STATUS]


@pytest.mark.parametrize("send", [cut_anywhere, cycle_by_cycle])
@pytest.mark.parametrize("seed", SEEDS)
def test_replies_are_those_of_postgres(office, postgres, wire, seed, send):
    rng = random.Random(seed)
    messages = [query("CREATE TEMP TABLE temporary (id int UNIQUE DEFERRABLE INITIALLY DEFERRED)")]
    for _ in range(120):
        messages += random_messages(rng)
    direct = wire(postgres.port).log_in(office.database.name)
    assert replies_to(wire(office), send, messages, rng) == replies_to(direct, send, messages, rng)


def test_a_known_query_is_skipped_after_an_error_without_sync(office, wire):
    client = wire(office)
    client.query("SELECT 1")
    client.send(parse("SELECT nothing"), FLUSH, query("SELECT 2"))
    assert client.until("E").kinds == "E"
    client.send(query("SELECT 3"))
    time.sleep(0.1)  # so that it arrives alone
    assert client.ask(SYNC).kinds == "Z"
    assert client.query("SELECT count(*) FROM hr.staff").kinds == "NTDCZ"
