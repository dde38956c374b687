"""A role's policy, pooled from the files that name it."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

from gateway.policy.patterns import Pattern as Pattern

DEFAULT_MIN_CONFIDENCE = 0.7


class Grade(IntEnum):
    """How close a rewrite is to the original. Higher is closer."""

    RELATED = 1
    MATCHED = 2
    EXACT = 3

    def __str__(self) -> str:
        return self.name.lower()


class Fallback(IntEnum):
    """What happens to a read that cannot run as written. Higher is stricter."""

    REWRITE = 1
    SUGGEST = 2
    REJECT = 3

    def __str__(self) -> str:
        return self.name.lower()


class Action(StrEnum):
    ALLOW = "allow"
    COSTLY = "costly"
    DENY = "deny"


@dataclass(frozen=True, slots=True)
class Rule:
    action: Action
    table: Pattern
    origin: str  # file:line
    columns: tuple[Pattern, ...] = ()  # empty: the whole table
    reason: str | None = None
    means: str | None = None
    instead: str | None = None
    fallback: Fallback | None = None
    accept: Grade | None = None
    min_confidence: float | None = None
    max_cost: float | None = None
    reject_otherwise: bool = False


@dataclass(frozen=True, slots=True)
class RolePolicy:
    """The defaults are the policy of a gateway without policy files."""

    observe: bool = False
    default: Action = Action.ALLOW
    fallback: Fallback = Fallback.REWRITE
    missing: Fallback = Fallback.SUGGEST
    accept: Grade = Grade.MATCHED
    min_confidence: float = DEFAULT_MIN_CONFIDENCE
    rules: tuple[Rule, ...] = ()
    functions: tuple[Pattern, ...] = ()
    extensions: frozenset[str] = frozenset()
