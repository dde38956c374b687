"""A small shipping company whose `src` schema is denied, and the means to put questions to it."""

import asyncio
import random
import re
import tempfile
import textwrap
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import psycopg

from gateway.catalog.watch import Catalogs
from gateway.policy.access import Access
from gateway.policy.files import load_policies
from gateway.rewrite.offline import build_task
from gateway.rewrite.views.generate import view_candidates
from gateway.sql.tree import to_sql

TABLES = """
CREATE SCHEMA src;
CREATE TYPE src.hull AS ENUM ('wood', 'steel', 'carbon');
CREATE TABLE src.ports (id int PRIMARY KEY, name text NOT NULL, coast varchar(9), depth numeric(5, 1));
CREATE TABLE src.ships (
  id int PRIMARY KEY, name varchar(20) NOT NULL, port_id int REFERENCES src.ports, hull src.hull,
  crew smallint NOT NULL CHECK (crew BETWEEN 0 AND 5), insured boolean, built date);
CREATE TABLE src.trips (
  id bigint PRIMARY KEY, ship_id int NOT NULL REFERENCES src.ships, port_id int REFERENCES src.ports,
  state text NOT NULL CHECK (state IN ('planned', 'done', 'lost')), kind text, sailed timestamp NOT NULL,
  docked timestamptz, miles int NOT NULL, toll int, fee numeric(8, 2), night boolean NOT NULL);
CREATE TABLE src.loads (
  trip_id bigint REFERENCES src.trips, line int, goods text, crates int NOT NULL, grams bigint,
  PRIMARY KEY (trip_id, line));
"""


def random_rows(seed, size):
    """SQL that fills the tables afresh. Values repeat, are often NULL, and lie at the edges of periods."""
    pick = random.Random(seed).choice

    def moment():
        day = datetime(*pick([(2023, 12, 31), (2024, 1, 1), (2024, 1, 31), (2024, 2, 1), (2024, 4, 1)]))
        return str(day + timedelta(days=pick([0, 0, 0, 1, 9]), seconds=pick([0, 0, 1, 43200, 86399.5])))

    ports, ships, trips = (range(1, size * share // 4 + 1) for share in (1, 2, 6))
    rows = {
        "ports": [
            (n, pick(["Ayr", "Bude", "Cobh"]), pick(["east", "west", None]), pick([None, 2.5, 7]))
            for n in ports
        ],
        "ships": [
            (
                *(n, pick(["Auk", "Bream", "Cod", "auk"]), pick([None, *ports])),
                *(pick([None, "wood", "steel", "carbon"]), pick(range(6)), pick([True, False, None])),
                pick([None, moment()[:10], moment()[:10]]),
            )
            for n in ships
        ],
        "trips": [
            (
                *(n, pick(ships), pick([None, *ports]), pick(["planned", "done", "done", "lost"])),
                *(pick([None, "mail", "fish"]), moment(), pick([None, moment(), moment()])),
                *(pick([0, 1, 2, 3, 7, 150]), pick([None, None, -3, 0, 2, 199]), pick([None, 0, 1.25, 30])),
                pick([True, False]),
            )
            for n in trips
        ],
        "loads": [
            (n, line, pick([None, "salt", "tea"]), pick([0, 1, 2, 5]), pick([None, 1, 1500, 2000]))
            for n in trips
            for line in range(pick([0, 1, 1, 3]))
        ],
    }
    inserts = (
        f"INSERT INTO src.{table} VALUES " + ", ".join(map(str, values)).replace("None", "NULL")
        for table, values in rows.items()
        if values
    )
    return "; ".join([*(f"DELETE FROM src.{table}" for table in reversed(rows)), *inserts]) + ";"


def publish(*schemas):
    """SQL that lets the analyst read some schemas, and name the types in `src`."""
    names = ", ".join(schemas)
    grants = (f"USAGE ON SCHEMA src, {names}", f"SELECT ON ALL TABLES IN SCHEMA {names}")
    return "".join(f"GRANT {grant} TO analyst;" for grant in grants)


def load_catalog(database):
    async def load():
        catalogs = Catalogs(database.url("gateway"))
        try:
            return (await catalogs.open(None)).catalog
        finally:
            await catalogs.close()

    return asyncio.run(load())


def access_under(policy, catalog):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "policy.yaml").write_text("version: 1\nroles: [analyst]\n" + policy)
        return Access(load_policies(Path(folder)).for_role("analyst", catalog), catalog, "analyst")


@dataclass
class Answer:
    candidates: list
    texts: list
    misses: list
    free_literals: int


def ask(sql, access, inferred=(), time_zone=None):
    task = build_task(sql, access, None)
    session = replace(task.request.session, time_zone=time_zone or access.catalog.time_zone)
    task.request = replace(task.request, session=session)
    candidates = view_candidates(task, inferred)
    texts = [task.literals.reveal(to_sql(each.query)) for each in candidates]
    return Answer(candidates, texts, task.near_misses, len(task.literals.free()))


def connect(database, user):
    return psycopg.connect(database.url(user), autocommit=True, cursor_factory=psycopg.RawCursor)


def result(connection, sql, parameters=None, ordered=False):
    """The type of each column, with varchar as text, and the rows."""
    cursor = connection.execute(sql, parameters)
    types = [{1043: 25}.get(column.type_code, column.type_code) for column in cursor.description or ()]
    rows = [tuple(str(each) if isinstance(each, list | dict) else each for each in row) for row in cursor]
    return types, rows if ordered else Counter(rows)


class Published:
    """Sets of views, each allowed alone in a schema of its name, over full tables and over empty ones."""

    def __init__(self, make_database, sets, tables=""):
        views = "".join(
            f"CREATE SCHEMA {name}; SET search_path = {name}, src; {sql}; {publish(name)}"
            for name, sql in sets.items()
        )
        self.databases = [make_database(TABLES + random_rows(7, size) + tables + views) for size in (40, 0)]
        self.catalog = load_catalog(self.databases[0])
        self.connections = [
            [connect(each, user) for user in ("postgres", "analyst")] for each in self.databases
        ]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pair in self.connections:
            for connection in pair:
                connection.close()

    def ask(self, name, sql, policy="", **options):
        return ask(sql, access_under(f"allow: ['{name}.*']\n{policy}", self.catalog), **options)

    def answers(self, name, sql, parameters=None, **options):
        """Checks that there are rewrites and that each gives the original's result."""
        answer = self.ask(name, sql, **options)
        assert answer.texts, answer.misses
        ordered = "ORDER BY" in sql.rpartition(")")[2]
        truths = [result(owner, sql, parameters, ordered) for owner, _ in self.connections]
        assert truths[0][1], "the query must find rows to show anything"
        for text in answer.texts:
            assert [
                result(analyst, text, parameters, ordered) for _, analyst in self.connections
            ] == truths, text
        return answer

    def refuses(self, name, sql, why, **options):
        answer = self.ask(name, sql, **options)
        assert answer.texts == []
        assert why in str(answer.misses)


def statements(text):
    """The lines of a text. An indented line continues the one before it."""
    return [" ".join(each.split()) for each in re.split(r"\n(?=\S)", textwrap.dedent(text).strip())]


def by_set(**texts):
    return [(name, sql) for name, text in texts.items() for sql in statements(text)]


def with_reasons(**texts):
    """Each statement ends in a comment: some words of the reason to refuse it."""
    return [(name, *sql.split(" -- ")) for name, sql in by_set(**texts)]
