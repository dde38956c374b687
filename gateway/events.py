"""What the relaying processes report to the audit trail and the metrics."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Event:
    """One rewrite or refusal. The texts are raw: whoever logs them removes the literals."""

    time: float
    outcome: Literal["rewritten", "refused"]
    observed: bool  # under `mode: observe` the statement ran as written
    database: str
    role: str
    client: str
    application_name: str
    statement: str
    tables: tuple[str, ...] = ()  # the denied, costly or missing ones
    rule: str | None = None  # file and line
    sqlstate: str | None = None
    reason: str | None = None  # why it was refused; never holds a literal
    rewrite: str | None = None
    sources: tuple[str, ...] = ()
    grade: str | None = None
    confidence: float | None = None
    seconds: float = 0.0
    tokens: int = 0
    cached: bool = False


@dataclass(slots=True)
class Traffic:
    """One worker's counts since its last report, and its open connections now."""

    statements: int = 0
    logins: int = 0
    failed_logins: int = 0
    open_connections: int = 0
