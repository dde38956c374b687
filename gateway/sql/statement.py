"""What is known of a statement from its text alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from gateway.catalog.objects import Relation


class Name(NamedTuple):
    """A relation's name as written, after case folding."""

    schema: str | None
    name: str


# What names mean on one connection at one moment. None: there is no such relation.
Resolution = Mapping[Name, Relation | None]


class Edit(NamedTuple):
    """Replaces the characters from `start` up to `end` of a statement's text."""

    start: int
    end: int
    text: str


class Command(Enum):
    """The statements whose effect on the connection the proxy follows."""

    BEGIN = auto()
    END = auto()  # COMMIT, ROLLBACK or PREPARE TRANSACTION
    NEEDS_BLOCK = auto()  # SAVEPOINT, RELEASE, ROLLBACK TO, and COMMIT or ROLLBACK AND CHAIN
    PREPARE = auto()
    EXECUTE = auto()  # also inside EXPLAIN and CREATE TABLE AS
    DEALLOCATE = auto()  # without a target: DEALLOCATE ALL or DISCARD ALL
    DECLARE = auto()
    FETCH = auto()
    COPY_IN = auto()
    OTHER = auto()


class Intent(NamedTuple):
    """The options of EXPLAIN (INTENT)."""

    analyze: bool
    json: bool


@dataclass(frozen=True, slots=True)
class Statement:
    """Small and picklable: it keeps no tree."""

    text: str  # with the comments before it, without the semicolon
    start: int  # in characters, within the message
    command: Command
    target: str | None  # the prepared statement or cursor that the command names
    names: tuple[Name, ...]  # of every relation, not of CTEs
    query_span: tuple[int, int] | None  # where in `text` the SELECT is, if this is a read that may be rewritten
    intent: Intent | None
    keeps_session: bool  # it cannot change a setting, the role or what a name means
    literals_matter: bool  # with other literals, the verdict or these facts could differ
