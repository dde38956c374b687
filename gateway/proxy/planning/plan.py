"""What to do about one statement."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from gateway.events import Event
from gateway.policy.verdict import Refusal
from gateway.sql.statement import Command, Edit, Statement

# A miss only costs a rewrite: the policy goes by the login, and Postgres enforces the grants.
_SETS_ROLE = re.compile(
    r"set(?:_config)?[\s('\"]+(?:(?:local|session)[\s_]+)*(?:role|authorization)\b", re.IGNORECASE
)


class Notice(NamedTuple):
    message: str
    detail: str


@dataclass(frozen=True, slots=True)
class Plan:
    command: Command = Command.OTHER
    target: str | None = None
    may_set_role: bool = False
    stores_rows: bool = False  # of the statement that it executes: CREATE TABLE AS EXECUTE
    sql: str | None = None  # None: as the client wrote it
    edits: tuple[Edit, ...] | None = ()  # that led to `sql`; None if it is another statement altogether
    notice: Notice | None = None
    refusal: Refusal | None = None
    describable: bool = False  # refused, but as for a missing grant: only when it is run
    event: Event | None = None
    edition: int | None = None  # it holds on any connection for as long as this edition does

    @classmethod
    def as_written(cls, statement: Statement, edition: int | None = None) -> "Plan":
        may_set_role = not statement.keeps_session and bool(_SETS_ROLE.search(statement.text))
        stores_rows = statement.command is Command.EXECUTE and statement.writes
        return cls(statement.command, statement.target, may_set_role, stores_rows, edition=edition)

    @property
    def is_followed(self) -> bool:
        """Whether the gateway has work to do before it runs, or after."""
        return self.command in (Command.PREPARE, Command.EXECUTE, Command.DEALLOCATE, Command.COPY_IN)

    @property
    def uses_cursor(self) -> bool:
        return self.command in (Command.DECLARE, Command.FETCH)


# For a statement that the gateway cannot read, from a role that Postgres's own grants hold in check.
# It might be a COPY FROM STDIN, so it is treated as one.
UNREAD = Plan(Command.COPY_IN, may_set_role=True)
