"""Turns one connection's rewrites and refusals into events."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from gateway.events import Event
from gateway.policy.verdict import Obstacle, Refusal
from gateway.proxy.planning.gate import Edition
from gateway.proxy.planning.plan import Plan
from gateway.rewrite.request import Rewrite

_MAX_TEXT = 100_000
# Other errors may quote the statement's literals.
_OWN_WORDS = ("42501", "42P01", "54000", "54001", "28000", "57P03", "0A000")


@dataclass(frozen=True, slots=True)
class Reporter:
    database: str
    login: str
    client: str
    parameters: dict[bytes, bytes]  # the server keeps these up to date
    record: Callable[[Event], None]

    def refused(
        self,
        written: Plan,
        sql: str,
        refusal: Refusal | None,
        edition: Edition,
        obstacles: Sequence[Obstacle] = (),
    ) -> Plan:
        """The plan that refuses a statement. Under `mode: observe` it only tells of that."""
        if refusal is None:
            return written
        event = self.event(sql, refusal, obstacles)
        if edition.access.policy.observe:
            return replace(written, event=replace(event, observed=True))
        return replace(written, refusal=refusal, event=event)

    def event(self, sql: str, result: Rewrite | Refusal, obstacles: Sequence[Obstacle] = ()) -> Event:
        rule = next((obstacle.rule for obstacle in obstacles if obstacle.rule), None)
        event = partial(
            Event,
            time=time.time(),
            outcome="refused" if isinstance(result, Refusal) else "rewritten",
            observed=False,
            database=self.database,
            role=self.login,
            client=self.client,
            application_name=self.parameters.get(b"application_name", b"").decode(errors="replace"),
            statement=sql[:_MAX_TEXT],
            tables=tuple(dict.fromkeys(map(_table, obstacles))),
            rule=rule.origin if rule else None,
        )
        if isinstance(result, Refusal):
            reason = "the statement is not valid"
            if result.sqlstate in _OWN_WORDS:
                reason = ": ".join(filter(None, (result.message, result.detail))).replace("\n", " ")
            return event(sqlstate=result.sqlstate, reason=reason)
        return event(
            rewrite=result.query[:_MAX_TEXT],
            sources=result.sources,
            grade=str(result.grade),
            confidence=result.confidence,
        )


def _table(obstacle: Obstacle) -> str:
    return obstacle.relation.full_name if obstacle.relation else ".".join(filter(None, obstacle.name))
