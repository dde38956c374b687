"""What the policy says of a relation, and of a statement."""

from dataclasses import dataclass
from enum import StrEnum

from gateway.catalog.objects import Relation
from gateway.policy.rules import Action, Fallback, Grade, Rule
from gateway.sql.statement import Edit, Name


@dataclass(frozen=True, slots=True)
class Decision:
    """Whether a role may read one relation, by policy and by grant."""

    action: Action  # ALLOW or COSTLY even when some columns are denied
    denied_columns: frozenset[str]  # all of them under DENY
    rule: Rule | None
    why: str  # a phrase for people, such as "no grant" or "it reads hr.staff"


@dataclass(frozen=True, slots=True)
class Refusal:
    """The error that the client gets."""

    sqlstate: str
    message: str
    detail: str | None = None
    hint: str | None = None
    position: int | None = None  # characters into the statement, from 1


class Cause(StrEnum):
    DENIED = "denied"
    COSTLY = "costly"
    MISSING = "missing"


@dataclass(frozen=True, slots=True)
class Obstacle:
    """A relation that keeps a statement from running as written, with the settings that hold for it."""

    cause: Cause
    name: Name
    relation: Relation | None  # None when missing
    rule: Rule | None
    fallback: Fallback
    accept: Grade
    min_confidence: float


@dataclass(frozen=True, slots=True)
class Forward:
    """Run it, after the edits that pin its bare names to the relations that were checked."""

    edits: tuple[Edit, ...] = ()


@dataclass(frozen=True, slots=True)
class Lookup:
    """The verdict depends on the connection: resolve the statement's names there and check again."""

    refresh: bool = False  # it names something that the snapshot lacks, so take a new one first


@dataclass(frozen=True, slots=True)
class Blocked:
    """It cannot run as written. Only a statement with obstacles and a `query_span` may be rewritten."""

    refusal: Refusal | None  # if no rewrite runs; None: run it after the edits, as `otherwise: run` does
    obstacles: tuple[Obstacle, ...] = ()
    edits: tuple[Edit, ...] = ()


Verdict = Forward | Lookup | Blocked
