"""What the pipeline is asked, and what it answers. All of it crosses between processes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from gateway.policy.rules import Fallback, Grade
from gateway.policy.verdict import Refusal
from gateway.sql.markers import fill
from gateway.sql.statement import Resolution
from gateway.sql.text import tokens

Row = tuple[str | None, ...]


@dataclass(frozen=True, slots=True)
class Session:
    """The state of a client's connection that can change an outcome."""

    database: str
    login: str  # decides the policy
    role: str  # current_user, which decides the grants
    search_path: tuple[str, ...] = ("public",)
    accept: Grade | None = None  # SET pgintent.accept
    fallback: Fallback | None = None  # SET pgintent.fallback
    row_security: bool = True
    has_written: bool = False  # in the open transaction
    time_zone: str | None = None


@dataclass(frozen=True, slots=True)
class Request:
    session: Session
    sql: str  # one whole statement, as the client sent it
    names: Resolution  # of every name in it
    parameter_types: tuple[int, ...] = ()  # as the client declared them; 0 is unspecified


class Output(NamedTuple):
    name: str
    type_oid: int
    modifier: int


@dataclass(frozen=True, slots=True)
class Description:
    """What RowDescription and ParameterDescription say of a statement."""

    outputs: tuple[Output, ...]
    parameter_types: tuple[int, ...]


class Prober(Protocol):
    """Reads on the client's own connection, so under its role, and leaves no trace there.

    Only one read that the policy allows is run. None means that it failed or timed out, or that the
    connection cannot be asked now, as in mid-pipeline.
    """

    async def rows(self, sql: str, timeout: float = 0.25) -> list[Row] | None:
        """The result, in Postgres's text format."""

    async def cost(self, sql: str, parameter_types: Sequence[int] = ()) -> float | None:
        """The planner's total cost; of the generic plan, if there are parameters."""

    async def describe(self, sql: str, parameter_types: Sequence[int] = ()) -> Description | Refusal | None:
        """Parse and Describe, or the error that they gave. Nothing runs, and `sql` names no relation."""


@dataclass(frozen=True, slots=True)
class Rewrite:
    sql: str  # the whole statement to run in the original's place
    parameter_types: tuple[int, ...]
    notice: str  # "pgintent: answered from …"
    query: str  # the rewritten SELECT alone, for the notice's DETAIL
    grade: Grade
    confidence: float
    sources: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Outcome:
    """At most one of `rewrite`, `refusal` and `report` is set. With none, the statement runs as written."""

    rewrite: Rewrite | None = None
    refusal: Refusal | None = None
    report: str | None = None  # for EXPLAIN (INTENT): a SELECT over constants that yields its rows
    tokens: int = 0
    # Offsets in the request's SQL of the literals that the outcome does not depend on. In its texts,
    # `gateway.sql.markers.fill` puts them back, or puts others in their place.
    free_literals: tuple[int, ...] = ()
    keep_seconds: float = 0.0  # how long it may be reused while session, policy and catalog stay the same


def filled(outcome: Outcome, sql: str) -> Outcome:
    """With the literals of `sql` in the places of its markers."""
    if not outcome.free_literals:
        return outcome
    literals = [next(tokens(sql, offset)).text for offset in outcome.free_literals]
    if rewrite := outcome.rewrite:
        rewrite = replace(rewrite, sql=fill(rewrite.sql, literals), query=fill(rewrite.query, literals))
    if (refusal := outcome.refusal) and refusal.hint:
        refusal = replace(refusal, hint=fill(refusal.hint, literals))
    return replace(outcome, rewrite=rewrite, refusal=refusal, free_literals=())
