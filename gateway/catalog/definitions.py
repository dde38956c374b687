"""Reads view definitions and CHECK expressions: the part of a snapshot that needs locks on users' tables."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import asyncpg

from gateway.catalog.connection import Connection

_BATCH = 200  # locks are held until a batch ends, and the server's lock table is small

# The stamp changes when the text would: with the object itself, or the name of anything that it uses.
# An object is blocked while someone holds or awaits an exclusive lock on one of its relations.
_STAMPS = """
WITH objects AS (
    SELECT tableoid AS class, oid, xmin::text AS written, ev_class AS relation, true AS is_view
    FROM pg_rewrite WHERE ev_type = '1'
    UNION ALL
    SELECT k.tableoid, k.oid, k.xmin::text, k.conrelid, false FROM pg_constraint k
    WHERE k.contype = 'c' AND k.convalidated
        AND NOT (k.connoinherit AND k.conrelid IN (SELECT inhparent FROM pg_inherits))
), locked AS MATERIALIZED (
    SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND locktype = 'relation'
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
)
SELECT o.relation, o.is_view, o.oid,
    md5(concat(o.written, (SELECT string_agg(xmin::text, ' ' ORDER BY oid) FROM pg_enum), uses.names,
        ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = o.relation AND o.is_view AND o.oid >= 16384
            ORDER BY attnum))),
    o.relation IN (SELECT * FROM locked) OR coalesce(uses.locked, false)
FROM objects o
JOIN pg_class c ON c.oid = o.relation AND c.relpersistence <> 't',
LATERAL (
    SELECT string_agg(pg_describe_object(refclassid, refobjid, refobjsubid), ' '
            ORDER BY refclassid, refobjid, refobjsubid) AS names,
        bool_or(refobjid IN (SELECT * FROM locked)) AS locked
    FROM pg_depend WHERE classid = o.class AND objid = o.oid AND o.oid >= 16384
) uses
ORDER BY o.oid
"""

_TEXTS = """
SELECT CASE WHEN is_view THEN rtrim(ltrim(pg_get_viewdef(relation)), ';')
    ELSE (SELECT pg_get_expr(conbin, conrelid) FROM pg_constraint WHERE oid = object) END
FROM unnest($1::oid[], $2::bool[], $3::oid[]) WITH ORDINALITY AS wanted (relation, is_view, object, place)
ORDER BY place
"""


class Source(NamedTuple):
    """One version of a view's query or of a CHECK constraint."""

    relation: int
    is_view: bool
    oid: int
    stamp: str


Texts = Mapping[Source, str | None]  # None: it could not be read


class Definitions(NamedTuple):
    view: str | None = None
    checks: tuple[str, ...] = ()


async def read_texts(connection: Connection, known: Texts) -> Texts:
    """Inside a transaction. Only what is new since `known` is read, so a long lock hides nothing old."""
    blocked = {Source(*row[:4]): row[4] for row in await connection.fetch(_STAMPS)}
    texts = {source: known.get(source) for source in blocked}
    wanted = [source for source, text in texts.items() if text is None and not blocked[source]]
    for start in range(0, len(wanted), _BATCH):
        batch = wanted[start : start + _BATCH]
        texts.update(zip(batch, await _read(connection, batch), strict=True))
    return texts


def by_relation(texts: Texts) -> Mapping[int, Definitions]:
    found: dict[int, Definitions] = defaultdict(Definitions)
    for source, text in texts.items():
        if text is not None:
            view, checks = found[source.relation]
            found[source.relation] = (
                Definitions(text, checks) if source.is_view else Definitions(view, (*checks, text))
            )
    return dict(found)


async def _read(connection: Connection, batch: list[Source]) -> list[str | None]:
    await connection.execute("SAVEPOINT texts; SET LOCAL lock_timeout = '20ms'")
    relations, are_views, oids, _ = zip(*batch, strict=True)
    try:
        texts = [row[0] for row in await connection.fetch(_TEXTS, relations, are_views, oids)]
    except asyncpg.PostgresError:  # locked or dropped just now, or too deep to print
        texts = None
    await connection.execute("ROLLBACK TO texts; RELEASE texts")
    if texts is not None:
        return texts
    if len(batch) == 1:
        return [None]
    half = len(batch) // 2
    return await _read(connection, batch[:half]) + await _read(connection, batch[half:])
