"""What generators hand to the later stages."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pglast import ast

from gateway.catalog.objects import Relation
from gateway.policy.rules import Grade


@dataclass(slots=True)
class Candidate:
    """A whole query in the original's place: the same outputs in the same order, every table qualified.

    The correct stage gives the outputs their original names and types.
    """

    query: ast.SelectStmt
    grade: Grade
    confidence: float
    sources: tuple[Relation, ...]  # the substitutes that it reads
    evidence: tuple[str, ...]  # why it has this grade, a phrase each


@dataclass(frozen=True, slots=True)
class Derivation:
    """How an allowed relation's rows follow from other relations: a view's definition, or an inferred one."""

    relation: Relation
    # A SELECT with qualified names. Its output names are columns of `relation`, not necessarily all.
    sql: str
    grade: Grade
    confidence: float = 1.0
    column_confidence: Mapping[str, float] = field(default_factory=dict)  # caps it where a column is used
    evidence: tuple[str, ...] = ()
    # Output columns that identify a row and hold no NULL, where `relation` has no key to say so.
    key: tuple[str, ...] = ()
