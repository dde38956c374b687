"""The columns that a copy of a table could draw on: its own, and those its foreign keys lead to."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from gateway.catalog.objects import Column, ForeignKey, Kind, Relation
from gateway.catalog.snapshot import Catalog
from gateway.sql.text import quote_name

_MAX_JOINS = 2
_MAX_ORIGINS = 12
_EXACTLY_COUNTED = 100_000
ESTIMATE_ERROR = 0.005


@dataclass(frozen=True, eq=False)
class Origin:
    table: Relation
    alias: str = "t"
    child: "Origin | None" = None  # the one whose foreign key leads here
    link: ForeignKey | None = None

    @property
    def depth(self) -> int:
        return self.child.depth + 1 if self.child else 0

    @cached_property
    def optional(self) -> bool:
        """Whether a row of the source may have no row here."""
        if not self.child or not self.link:
            return False
        required = {column.name for column in self.child.table.columns if column.not_null}
        return self.child.optional or not self.link.validated or not required.issuperset(self.link.columns)


@dataclass(frozen=True, eq=False)
class Input:
    origin: Origin
    column: Column

    @cached_property
    def sql(self) -> str:
        return quote_name(self.origin.alias, self.column.name)

    @property
    def nullable(self) -> bool:
        return self.origin.optional or not self.column.not_null

    @cached_property
    def unique(self) -> bool:
        return not self.origin.child and is_unique(self.origin.table, (self.column.name,))

    @cached_property
    def reference(self) -> ForeignKey | None:
        return next((key for key in self.origin.table.foreign_keys if self.column.name in key.columns), None)


def inputs_of(source: Relation, catalog: Catalog) -> list[Input]:
    origins = [Origin(source)]
    for origin in origins:
        for link in origin.table.foreign_keys if origin.depth < _MAX_JOINS else ():
            if len(origins) < _MAX_ORIGINS and (parent := catalog.relations.get(link.target)):
                origins.append(Origin(parent, f"t{len(origins)}", origin, link))
    return [
        Input(origin, column)
        for origin in origins
        for column in origin.table.columns
        if not origin.link or column.name not in origin.link.target_columns
    ]


def from_clause(source: Relation, inputs: Iterable[Input]) -> str:
    """Joins what these inputs need, and keeps each row of the source once."""
    joins: dict[Origin, str] = {}

    def join(origin: Origin) -> None:
        if origin.child and origin.link and origin not in joins:
            join(origin.child)
            pairs = zip(origin.link.columns, origin.link.target_columns, strict=True)
            on = " AND ".join(
                f"{quote_name(origin.child.alias, own)} = {quote_name(origin.alias, theirs)}"
                for own, theirs in pairs
            )
            kind = "LEFT JOIN" if origin.optional else "JOIN"
            joins[origin] = f"{kind} {qualified(origin.table)} AS {origin.alias} ON {on}"

    for each in inputs:
        join(each.origin)
    return " ".join([f"{qualified(source)} AS t", *joins.values()])


def qualified(table: Relation) -> str:
    return quote_name(table.schema, table.name)


def is_unique(table: Relation, columns: Iterable[str]) -> bool:
    names = set(columns)
    return any(names.issuperset(key.columns) for key in table.keys)


def first_key(table: Relation) -> Column:
    """The primary key's column, or else the first, which in a table without keys is mostly its id."""
    names = next((key.columns for key in table.keys if key.primary), ())
    return next((column for column in table.columns if (column.name,) == names), table.columns[0])


def are_equal(rows: float | None, other: float | None) -> bool:
    """ANALYZE counts a small table exactly, so there one missing row shows a subset or an old copy."""
    if rows is None or other is None:
        return False
    return abs(rows - other) <= (rows * ESTIMATE_ERROR if rows > _EXACTLY_COUNTED else 0)


def row_count(table: Relation, catalog: Catalog) -> float | None:
    """The planner's estimate. Autovacuum never analyses a partitioned table, only its partitions."""
    if not table.children:
        return table.row_estimate
    counts = [
        row_count(catalog.relations[oid], catalog) for oid in table.children if oid in catalog.relations
    ]
    if None in counts:
        return table.row_estimate
    own = 0.0 if table.kind is Kind.PARTITIONED_TABLE else table.row_estimate or 0.0
    return own + sum(filter(None, counts))
