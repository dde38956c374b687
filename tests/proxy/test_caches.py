"""A statement whose shape is cached gets the replies of one that nobody has seen."""

import itertools
import random

from tests.fixtures.waiting import eventually
from tests.fixtures.wire import SYNC, run

SETUP = """
CREATE SCHEMA hr; CREATE SCHEMA mart;
CREATE TABLE hr.orders AS SELECT g AS id, (ARRAY['eu', 'us'])[1 + g % 2] AS zone, g * 3 AS total
  FROM generate_series(1, 40) g;
CREATE VIEW mart.large AS SELECT id AS order_id, zone, total FROM hr.orders WHERE total > 60;
CREATE VIEW mart.europe AS SELECT id AS order_id, total FROM hr.orders WHERE zone = 'eu';
CREATE TABLE hr.t_1 AS SELECT 'SECRET' AS body;
CREATE TABLE mart.t_1 AS SELECT 'one' AS body;
CREATE TABLE mart.t_2 AS SELECT 'two' AS body;
CREATE SEQUENCE hr.counter; CREATE SEQUENCE mart.counter;
GRANT USAGE ON SCHEMA hr, mart TO analyst;
GRANT ALL ON ALL TABLES IN SCHEMA hr, mart TO analyst;
GRANT ALL ON ALL SEQUENCES IN SCHEMA hr, mart TO analyst;
ANALYZE;
"""
POLICY = "version: 1\nroles: [analyst]\naccept: exact\nallow: [mart.*]\ndeny: [hr.*, {}]"
QUERIES = [
    "count(*), sum(total) FROM hr.orders WHERE total > {number}",
    "id FROM orders WHERE zone = {zone} AND id < {number} ORDER BY 1",
    "id, {number}, {zone} FROM hr.orders WHERE total > 99 ORDER BY {place} DESC, id LIMIT {place}",
    "sum(total + {number}) FROM hr.orders WHERE zone IN ({zone}, {zone})",
    "body FROM t_{place}",
    "body, {number} FROM {schema}.t_{place}",
    "nextval('{schema}.counter') > 0",
]
SETTINGS = [
    "search_path = hr, mart",
    "search_path = mart",
    "pgintent.fallback = suggest",
    "pgintent.fallback = ''",
]


def random_query(rng):
    return rng.choice(QUERIES).format(
        number=rng.choice([7, 59, 60, 61, 100, 60.5, 2**40]),
        zone=rng.choice(["'eu'", "'eu'", "'us'", "'e''u'"]),
        place=rng.choice([1, 2]),
        schema=rng.choice(["hr", "mart"]),
    )


def seen(replies):
    """Of a notice, only the first line: a rewrite may be worded differently for other literals."""
    errors = [(error["C"], error["M"]) for error in replies.reports("E")]
    return replies.rows, errors, [notice["M"].partition(" instead of ")[2] for notice in replies.reports("N")]


def test_cached_and_uncached_outcomes_are_equal(make_database, start_gateway, wire):
    gateway = start_gateway(make_database(SETUP), POLICY.format("nothing"))
    rng, client, widths, outcomes = random.Random(1), wire(gateway), itertools.count(2), set()
    for turn in range(300):
        if turn == 200:
            (gateway.policies / "policy.yaml").write_text(POLICY.format("mart.t_2, mart.europe"))
            eventually(lambda: client.query("TABLE mart.europe").sqlstates, 5)
        if rng.random() < 0.1:
            client.query(f"SET {rng.choice(SETTINGS)}")
        ask = rng.choice([client.query, lambda sql: client.ask(run(sql), SYNC)])
        comment, body = rng.choice(["", f"/* {turn} */", "-- it's\n"]), random_query(rng)
        cached = seen(ask(f"{comment}SELECT {body}"))
        # Spaces are part of a shape.
        assert cached == seen(ask(f"SELECT{' ' * next(widths)}{body}")), body
        outcomes.add("refused" if cached[1] else "rewritten" if cached[2] else "passed")
    assert outcomes == {"passed", "rewritten", "refused"}
    assert '"cached": true' in gateway.log()
