"""Queries. A source's id is unique in the process, so a column means the same at any depth."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from itertools import count
from typing import NamedTuple, Self

from gateway.catalog.objects import Relation
from gateway.rewrite.views.algebra.expressions import (
    ZERO,
    Aggregate,
    Change,
    Column,
    Expr,
    GroupingSet,
    Subquery,
    Template,
    Trait,
    UnsupportedError,
    traits_of,
)
from gateway.sql.markers import marker

new_id = count(1).__next__
NO_ROWS = Template(f"LIMIT {marker(0)}", (ZERO,))


class Join(Enum):
    INNER = "JOIN"
    LEFT = "LEFT JOIN"
    FULL = "FULL JOIN"  # only as the second of a block's two sources, neither of them a table


class Output(NamedTuple):
    name: str
    value: Expr


class Sort(NamedTuple):
    value: Expr
    direction: str


class Shared(NamedTuple):
    """A CTE that must be computed once."""

    id: int


@dataclass(frozen=True)
class Query:
    def own_parts(self) -> Iterable[Expr]:
        """Its expressions, without those of the queries that it reads."""
        return ()

    def inputs(self) -> Iterable["Query"]:
        return ()

    def rebuilt(self, change: Change, change_input: Callable[["Query"], "Query"]) -> Self:
        raise NotImplementedError

    def parts(self) -> Iterator[Expr]:
        yield from self.own_parts()
        for query in self.inputs():
            yield from query.parts()

    def map(self, change: Change) -> Self:
        return self.rebuilt(change, lambda query: query.map(change))

    def map_queries(self, change: Callable[["Query", Subquery | None], "Query"]) -> Self:
        """Changes the queries directly inside it. `change` also gets the expression that holds one."""

        def visit(expression: Expr) -> Expr:
            if not expression.traits & Trait.SUBQUERY:
                return expression
            if isinstance(expression, Subquery):
                args = tuple(map(visit, expression.args))
                return Subquery(expression.name, args, change(expression.query, expression))
            return expression.map(visit)

        return self.rebuilt(visit, lambda query: change(query, None))

    def descend(self) -> Iterator["Query"]:
        """Itself and every query in it."""
        yield self
        for query in self.inputs():
            yield from query.descend()
        for expression in own_level(self.own_parts(), Trait.SUBQUERY):
            if isinstance(expression, Subquery):
                yield from expression.query.descend()

    @cached_property
    def read_columns(self) -> frozenset[Column]:
        """Those of its own sources, and those from outside it."""
        own = frozenset().union(*(part.columns for part in self.own_parts()))
        return own.union(*(query.columns for query in self.inputs()))

    @cached_property
    def columns(self) -> frozenset[Column]:
        """Those from outside it."""
        own = {source.id for source in self.sources} if isinstance(self, Block) else ()
        return frozenset(column for column in self.read_columns if column.source not in own)


@dataclass(frozen=True)
class Source:
    id: int
    alias: str = field(compare=False)
    body: Relation | Query | Shared | Template  # a Template is a whole FROM item, such as a function
    join: Join = Join.INNER
    on: tuple[Expr, ...] = ()  # of an outer join; an inner join's conditions are in the block's `where`
    only: bool = False

    @property
    def optional(self) -> bool:
        return self.join is not Join.INNER

    @property
    def relation(self) -> Relation | None:
        return self.body if isinstance(self.body, Relation) else None

    @property
    def lateral(self) -> frozenset[int]:
        """The sources that its body reads."""
        columns = self.body.columns if isinstance(self.body, Query | Template) else ()
        return frozenset(column.source for column in columns)

    @property
    def needs(self) -> frozenset[int]:
        return self.lateral.union(*(condition.sources for condition in self.on)) - {self.id}


@dataclass(frozen=True)
class Block(Query):
    """One SELECT. Each source in turn extends the rows so far, and `where` then filters them."""

    sources: tuple[Source, ...] = ()
    where: tuple[Expr, ...] = ()
    outputs: tuple[Output, ...] = ()
    group: tuple[Expr, ...] | None = None  # None: it does not aggregate
    having: tuple[Expr, ...] = ()
    distinct: tuple[Expr, ...] | None = None  # DISTINCT ON; empty for DISTINCT
    order: tuple[Sort, ...] = ()
    limit: Expr | None = None  # a Template of the LIMIT and OFFSET clauses

    def upper_parts(self) -> list[Expr]:
        """The expressions that are computed after grouping."""
        values = [*(each.value for each in self.outputs), *(each.value for each in self.order)]
        return [*values, *self.having, *(self.distinct or ()), *([self.limit] if self.limit else ())]

    def own_parts(self) -> Iterable[Expr]:
        bodies = (source.body for source in self.sources if isinstance(source.body, Template))
        return (*self.upper_parts(), *self.conditions, *(self.group or ()), *bodies)

    def inputs(self) -> Iterable[Query]:
        return [source.body for source in self.sources if isinstance(source.body, Query)]

    def map_upper(self, change: Change) -> Self:
        return replace(
            self,
            outputs=tuple(Output(name, change(value)) for name, value in self.outputs),
            having=tuple(map(change, self.having)),
            distinct=self.distinct and tuple(map(change, self.distinct)),
            order=tuple(Sort(change(value), direction) for value, direction in self.order),
            limit=self.limit and change(self.limit),
        )

    def rebuilt(self, change: Change, change_input: Callable[[Query], Query]) -> Self:
        def changed(source: Source) -> Source:
            body = source.body
            if isinstance(body, Query):
                body = change_input(body)
            elif isinstance(body, Template):
                body = body.map(change)
            return Source(
                source.id, source.alias, body, source.join, tuple(map(change, source.on)), source.only
            )

        return replace(
            self.map_upper(change),
            sources=tuple(map(changed, self.sources)),
            where=tuple(map(change, self.where)),
            group=self.group and tuple(map(change, self.group)),
        )

    def source(self, identity: int) -> Source:
        return next(source for source in self.sources if source.id == identity)

    def with_source(self, old: Source, *new: Source) -> Self:
        sources = (each for source in self.sources for each in (new if source.id == old.id else [source]))
        return replace(self, sources=tuple(sources))

    def used(self, source: Source) -> set[Column]:
        return {column for column in self.read_columns if column.source == source.id}

    @property
    def ids(self) -> frozenset[int]:
        return frozenset(source.id for source in self.sources)

    @property
    def required(self) -> tuple[Source, ...]:
        """The sources that have a row in every one of its rows."""
        return () if self.has_full_join else tuple(each for each in self.sources if not each.optional)

    @property
    def conditions(self) -> list[Expr]:
        return [*self.where, *(condition for source in self.sources for condition in source.on)]

    @property
    def has_full_join(self) -> bool:
        return any(source.join is Join.FULL for source in self.sources)

    @property
    def has_grouping_sets(self) -> bool:
        return any(isinstance(key, GroupingSet) for key in self.group or ())

    @property
    def keys(self) -> list[Expr]:
        """The grouping expressions, also those inside grouping sets."""
        return _flat_keys(self.group or ())

    @cached_property
    def traits(self) -> Trait:
        """Of its own expressions. A function in FROM does not count as returning a set."""
        return traits_of(self.upper_parts()) | (traits_of(self.own_parts()) & ~Trait.SET)

    def aggregates(self) -> list[Aggregate]:
        found = own_level(self.own_parts(), Trait.AGGREGATE)
        return [each for each in found if isinstance(each, Aggregate)]

    def require_own_aggregates(self) -> None:
        """Postgres gives an aggregate to the nearest query whose columns it reads."""
        if any(each.sources and each.sources.isdisjoint(self.ids) for each in self.aggregates()):
            raise UnsupportedError("an aggregate of an outer query's columns")


@dataclass(frozen=True)
class SetOperation(Query):
    name: str  # such as UNION ALL
    arms: tuple[Query, ...]

    def inputs(self) -> Iterable[Query]:
        return self.arms

    def rebuilt(self, change: Change, change_input: Callable[[Query], Query]) -> Self:
        return type(self)(self.name, tuple(map(change_input, self.arms)))


@dataclass(frozen=True)
class Values(Query):
    rows: tuple[tuple[Expr, ...], ...]

    def own_parts(self) -> Iterable[Expr]:
        return [value for row in self.rows for value in row]

    def rebuilt(self, change: Change, change_input: Callable[[Query], Query]) -> Self:
        return type(self)(tuple(tuple(map(change, row)) for row in self.rows))


class CommonTable(NamedTuple):
    id: int
    name: str
    query: Query


@dataclass(frozen=True)
class With(Query):
    """Only at the top. Each table may read itself and those before it."""

    tables: tuple[CommonTable, ...]
    query: Query

    def inputs(self) -> Iterable[Query]:
        return [*(table.query for table in self.tables), self.query]

    def rebuilt(self, change: Change, change_input: Callable[[Query], Query]) -> Self:
        tables = tuple(table._replace(query=change_input(table.query)) for table in self.tables)
        return type(self)(tables, change_input(self.query))


def own_level(expressions: Iterable[Expr], trait: Trait) -> Iterator[Expr]:
    """The expressions that have a trait, with such parts of them as are not inside a subquery."""
    for expression in expressions:
        if expression.traits & trait:
            yield expression
            inner = expression.args if isinstance(expression, Subquery) else expression.parts()
            yield from own_level(inner, trait)


def all_sources(query: Query) -> list[Source]:
    return [source for each in query.descend() if isinstance(each, Block) for source in each.sources]


def output_names(query: Query) -> list[str]:
    match query:
        case Block():
            return [output.name for output in query.outputs]
        case Values(rows):
            return [f"column{place}" for place in range(1, len(rows[0]) + 1)]
        case With(_, inner) | SetOperation(_, (inner, *_)):
            return output_names(inner)
    raise TypeError(query)


def _flat_keys(keys: Iterable[Expr]) -> list[Expr]:
    return [
        each for key in keys for each in (_flat_keys(key.args) if isinstance(key, GroupingSet) else [key])
    ]
