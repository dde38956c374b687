"""An event as the audit trail, the store and the console hold it: bounded, and without literals."""

import functools
import re
from datetime import UTC, datetime
from typing import TypedDict

from gateway.events import Event
from gateway.rewrite.wording import rounded_down
from gateway.sql.text import redact, tokens

MAX_TEXT = 16_384
# As Metabase, Looker, Redash, Tableau and sqlcommenter name the person behind a shared login.
# The forms are narrow, since a commented-out filter such as `-- AND user_id = 7` holds a literal.
_USER_TAG = re.compile(
    r"""(?: \buser[ _-]?(?:id|luid|name|email)?"?:\ ?"? | [*,]user(?:_id|name)?=' ) ([\w.@%+-]{1,100})""",
    re.IGNORECASE | re.VERBOSE,
)
without_literals = functools.lru_cache(maxsize=256)(redact)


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
        text = _valid(sql[:MAX_TEXT])
        return text if keep_literals and "password" not in text.lower() else without_literals(text)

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
        confidence=None if event.confidence is None else rounded_down(event.confidence),
        seconds=round(event.seconds, 6),
        tokens=event.tokens,
        cached=event.cached,
    )


def _valid(text: str) -> str:
    """Without the lone surrogates that stand for a client's undecodable bytes."""
    return text.encode(errors="replace").decode()


def _user_tag(statement: str) -> str | None:
    sql = _valid(statement[:MAX_TEXT])
    if not _USER_TAG.search(sql):
        return None
    comments = (token.text for token in tokens(sql) if token.kind == "comment")
    return next((match[1] for comment in comments if (match := _USER_TAG.search(comment))), None)
