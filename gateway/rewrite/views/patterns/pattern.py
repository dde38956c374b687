"""A substitute, with the one SELECT that says what its rows are."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from gateway.catalog.objects import Relation
from gateway.policy.rules import Grade
from gateway.rewrite.views.algebra.queries import Block, Query
from gateway.rewrite.views.algebra.types import Type


class MismatchError(Exception):
    """A substitute cannot serve. The message says why, for people, and quotes no definition."""


@dataclass(frozen=True, eq=False)
class Pattern:
    label: str
    read: Callable[[], Relation | Query]  # gives what a FROM item reads, with new source ids each time
    block: Block  # its outputs are named after the columns that hold them, and a column may hold several
    types: Mapping[str, Type | None]  # of those columns
    relations: tuple[Relation, ...]  # that `read` reads
    evidence: tuple[str, ...]
    grade: Grade = Grade.EXACT
    confidence: float = 1.0
    column_confidence: Mapping[str, float] = field(default_factory=dict)
    column_evidence: Mapping[str, str] = field(default_factory=dict)
    withheld: Mapping[str, str] = field(default_factory=dict)  # why an output is not in `block`
    key: tuple[str, ...] = ()
    declared: bool = False  # by an admin
    live: bool = False  # reading it reads the very tables of `block`
    whole_grain: bool = True  # its groups are the ones that `block.group` makes now

    def confidence_in(self, columns: Iterable[str]) -> float:
        return min([self.confidence, *(self.column_confidence.get(name, 1.0) for name in columns)])
