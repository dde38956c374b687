"""An event as the audit trail, the store and the console hold it: bounded, and without literals."""

import functools
import re
from datetime import UTC, datetime
from typing import TypedDict

from pglast.parser import ParseError, scan

from gateway.events import Event
from gateway.sql.text import redact

MAX_TEXT = 16_384
# As Metabase, Looker, Redash, Tableau and sqlcommenter name the person behind a shared login.
_USER_TAG = re.compile(r"""\buser[ _-]?(?:id|luid|name|email)?["']?\s?[:=]\s?["']?([\w.@%+-]{1,100})""", re.I)


class Entry(TypedDict):
    time: str
    outcome: str
    observed: bool
    database: str
    role: str
    client: str
    application_name: str
    user_tag: str | None
    statement: str
    truncated: bool
    tables: list[str]
    rule: str | None
    sqlstate: str | None
    reason: str | None
    rewrite: str | None
    sources: list[str]
    grade: str | None
    confidence: float | None
    seconds: float
    tokens: int
    cached: bool


def make_entry(event: Event, keep_literals: bool) -> Entry:
    def shown(sql: str) -> str:
        return _valid(sql[:MAX_TEXT]) if keep_literals else _redacted(_valid(sql[:MAX_TEXT]))

    return Entry(
        time=datetime.fromtimestamp(event.time, UTC).isoformat(timespec="milliseconds"),
        outcome=event.outcome,
        observed=event.observed,
        database=_valid(event.database),
        role=_valid(event.role),
        client=event.client,
        application_name=_valid(event.application_name[:256]),
        user_tag=_user_tag(event.statement),
        statement=shown(event.statement),
        truncated=max(len(event.statement), len(event.rewrite or "")) > MAX_TEXT,
        tables=[_valid(name) for name in event.tables[:100]],
        rule=event.rule,
        sqlstate=event.sqlstate,
        reason=event.reason and _valid(event.reason[:MAX_TEXT]),
        rewrite=event.rewrite and shown(event.rewrite),
        sources=list(event.sources),
        grade=event.grade,
        confidence=None if event.confidence is None else round(event.confidence, 3),
        seconds=round(event.seconds, 6),
        tokens=event.tokens,
        cached=event.cached,
    )


@functools.lru_cache(maxsize=256)
def _redacted(sql: str) -> str:
    return redact(sql).strip()


def _valid(text: str) -> str:
    """Without the lone surrogates that stand for a client's undecodable bytes."""
    return text.encode(errors="replace").decode()


def _user_tag(statement: str) -> str | None:
    sql = _valid(statement[:MAX_TEXT])
    if "--" not in sql and "/*" not in sql:
        return None
    try:
        comments = [
            sql[token.start : token.end + 1] for token in scan(sql) if token.name.endswith("_COMMENT")
        ]
    except ParseError:
        return None
    # A commented-out filter, such as `-- AND user_id = 7`, holds a literal: only the ends are tags.
    tags = [
        comment
        for comment in comments
        if sql.lstrip().startswith(comment) or sql.rstrip(" \n;").endswith(comment)
    ]
    return next((match[1] for comment in tags if (match := _USER_TAG.search(comment))), None)
