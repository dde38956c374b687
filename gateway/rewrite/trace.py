"""What each stage did with one query, for people. It holds nothing that the role may not read."""

from dataclasses import dataclass, field

from gateway.policy.rules import Grade


@dataclass(frozen=True, slots=True)
class Correction:
    sql: str  # before it
    error: str  # as sent to the model


@dataclass(frozen=True, slots=True)
class Entry:
    """One candidate."""

    rank: int | None  # from 1; None if it was pruned
    generator: str  # views, copies, mapping or llm; chained ones are joined by +
    status: str  # "runs", "pruned: …", or why it does not run
    sql: str | None  # None if it names something that the role may not read
    grade: Grade
    confidence: float
    sources: tuple[str, ...]
    evidence: tuple[str, ...]
    corrections: tuple[Correction, ...] = ()
    cost: float | None = None
    rows: int | None = None  # this and `divergence` only with ANALYZE
    divergence: str | None = None


@dataclass(slots=True)
class Trace:
    decision: str = ""  # a sentence
    obstacles: tuple[str, ...] = ()  # such as "hr.staff (denied)"
    tables: tuple[str, ...] = ()  # that the filter kept for the model
    intent: str | None = None  # as the model put it
    candidates: tuple[Entry, ...] = ()  # the ranked ones, then the pruned ones
    near_misses: tuple[tuple[str, str], ...] = ()  # what, and why it is no candidate
    original_cost: float | None = None
    original_rows: int | None = None
    seconds: dict[str, float] = field(default_factory=dict)  # by stage
    calls: int = 0  # to the model
    tokens: int = 0
