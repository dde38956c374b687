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


class Purpose(Enum):
    """What a statement does with a relation."""

    READ = auto()
    WRITE = auto()
    EMPTY_ALL = auto()  # TRUNCATE ... CASCADE, which also empties the tables that refer to it
    MANAGE = auto()  # DDL, locks and maintenance
    REPLACE = auto()  # CREATE OR REPLACE VIEW


PRIMARY_KEY = ("",)  # as a reference's columns; no column has an empty name


class Reference(NamedTuple):
    """One place that names a relation."""

    start: int
    name: Name
    purpose: Purpose
    in_query: bool = False  # the query around it decides which columns are used
    columns: tuple[str, ...] | None = None  # otherwise these are; None: all of them
    only: bool = False  # the rows of its inheritance children are left out
    optional: bool = False  # DROP or IF EXISTS: Postgres must be the one to say that it is missing
    implied: bool = False  # its schema is not written, but is the one that the statement creates
    unread: bool = False  # in a CTE that nothing refers to, which Postgres neither plans nor asks a grant for


class Call(NamedTuple):
    """One place that names a function."""

    start: int | None  # None if its place is not known
    name: Name
    arguments: int
    relation: Name | None = None  # the sequence, or its table, that a literal argument names
    resolved_late: bool = False  # that name follows the search path of the moment when the call runs


class Reach(NamedTuple):
    """What a statement runs or changes, apart from the relations that it names."""

    calls: tuple[Call, ...] = ()
    attributes: frozenset[str] = frozenset()  # each f of `t.f`, which Postgres may take for f(t)
    selections: frozenset[str] = frozenset()  # likewise, of `(value).f`
    operators: frozenset[Name] = frozenset()  # also those that IN, BETWEEN, CASE and USING imply
    types: frozenset[Name] = frozenset()
    schemas: tuple[str, ...] = ()  # that it drops, renames or grants as a whole
    roles: tuple[str, ...] = ()  # whose password or settings it changes
    opaque: str | None = None  # a name for it, if its text does not show what it will reach


@dataclass(frozen=True, slots=True)
class Statement:
    """Small and picklable: it keeps no tree."""

    text: str  # with the comments before it, without the semicolon
    start: int  # in characters, within the message
    command: Command
    target: str | None  # the prepared statement or cursor that the command names
    names: tuple[Name, ...]  # of every relation, not of CTEs
    query_span: (
        tuple[int, int] | None
    )  # where in `text` the SELECT is, if this is a read that may be rewritten
    intent: Intent | None
    keeps_session: bool  # it cannot change a setting, the role or what a name means
    literals_matter: bool  # with other literals, the verdict or these facts could differ
    references: tuple[Reference, ...] = ()  # in the order of the text
    reach: Reach = Reach()  # noqa: RUF009
    writes: bool = False  # it writes, locks or stores, as far as its text shows
    stores_query: bool = False  # as CREATE VIEW does: its query runs later
    analysed_late: bool = False  # Postgres resolves its names at Execute, not at Parse or Bind
    setting: tuple[str, str] | None = None  # the name and value of a SET
    # How servers before each version read it, oldest first, if it uses their successors' keywords.
    # None: they cannot parse it.
    older: tuple[tuple[int, "Statement | None"], ...] = ()

    def as_read_by(self, server_version: int) -> "Statement | None":
        for before, reading in self.older:
            if server_version < before:
                return reading
        return self
