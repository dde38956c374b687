"""The tables and columns that a query asks for, as far as the query itself tells."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from pglast import ast

from gateway.catalog.objects import Column, Relation
from gateway.policy.verdict import Obstacle
from gateway.sql.binding import Binding
from gateway.sql.scope import Source


class Need(Enum):
    """What a column must be for the query's use of it to work."""

    NUMBER = auto()
    TEXT = auto()
    TIME = auto()
    BOOLEAN = auto()


class Comparison(NamedTuple):
    """`column OPERATOR value`. IN and BETWEEN make several."""

    operator: str
    value: ast.Node  # a constant, marker or parameter, without its cast


@dataclass(slots=True, eq=False)
class AskedTable:
    obstacle: Obstacle
    sources: list[Source] = field(default_factory=list)
    whole: bool = False  # a star or a whole-row value reads all its columns

    @property
    def name(self) -> str:
        return self.obstacle.name.name


@dataclass(slots=True, eq=False)
class AskedColumn:
    name: str
    tables: tuple[AskedTable, ...]  # it belongs to one of these
    needs: set[Need] = field(default_factory=set)
    comparisons: list[Comparison] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)  # that take it as an argument
    is_grouped: bool = False
    is_sorted: bool = False
    is_linked: bool = False

    @property
    def is_summed(self) -> bool:
        return not self.functions.isdisjoint({"sum", "avg"})


class Reference(NamedTuple):
    """One mention of an asked column."""

    node: ast.ColumnRef
    column: AskedColumn
    sources: tuple[Source, ...]  # one for each of the column's tables


class KnownColumn(NamedTuple):
    relation: Relation
    column: Column


class Link(NamedTuple):
    """Two columns that the query takes to hold the same sort of value: joined, or in IN or EXCEPT."""

    left: AskedColumn
    right: AskedColumn | KnownColumn


@dataclass(slots=True)
class Demand:
    query: ast.SelectStmt
    binding: Binding
    tables: list[AskedTable] = field(default_factory=list)
    columns: list[AskedColumn] = field(default_factory=list)
    references: dict[int, Reference] = field(default_factory=dict)  # by the id of the node
    links: list[Link] = field(default_factory=list)
    known: list[Relation] = field(default_factory=list)  # the query's other tables
    # Bare names that mean a column of another source, which a substitute's columns must not capture.
    bystanders: dict[int, Source] = field(default_factory=dict)
    # Names reach the tables through USING, a star or the like, so they cannot be changed where they stand.
    keeps_names: bool = False

    def column_at(self, node: object) -> AskedColumn | None:
        reference = self.references.get(id(node))
        return reference.column if reference else None
