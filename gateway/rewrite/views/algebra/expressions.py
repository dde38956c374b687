"""Expressions. Two are equal if they are written alike over the same sources."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from functools import cached_property
from typing import TYPE_CHECKING, Self

from gateway.rewrite.views.algebra.types import Type

if TYPE_CHECKING:
    from gateway.rewrite.views.algebra.queries import Query

Change = Callable[["Expr"], "Expr"]

WHOLE_ROW = "\0"  # as a column's name
COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")


class UnsupportedError(Exception):
    """The text uses something that proofs do not cover. The message names it."""


class Trait(Flag):
    NONE = 0
    MOVING = auto()  # the same within a statement, but not from one to the next
    VOLATILE = auto()
    SET = auto()  # returns a set
    AGGREGATE = auto()
    WINDOW = auto()
    SUBQUERY = auto()


# Such an expression cannot be moved, repeated or dropped.
UNRULY = Trait.VOLATILE | Trait.SET


@dataclass(frozen=True)
class Expr:
    def parts(self) -> Iterable["Expr"]:
        return ()

    def map(self, change: Change) -> Self:
        return self

    @cached_property
    def columns(self) -> frozenset["Column"]:
        """Those that it reads from outside itself."""
        return frozenset().union(*(part.columns for part in self.parts()))

    @cached_property
    def sources(self) -> frozenset[int]:
        return frozenset(column.source for column in self.columns)

    @cached_property
    def traits(self) -> Trait:
        return traits_of(self.parts())

    @cached_property
    def size(self) -> int:
        return 1 + sum(part.size for part in self.parts())


@dataclass(frozen=True)
class Column(Expr):
    source: int
    name: str
    type: Type | None = None

    @cached_property
    def columns(self) -> frozenset["Column"]:
        return frozenset([self])


@dataclass(frozen=True)
class Constant(Expr):
    text: str  # a string's content, or else SQL
    quoted: bool = False


@dataclass(frozen=True)
class Parameter(Expr):
    number: int


@dataclass(frozen=True)
class Cast(Expr):
    arg: Expr
    type: Type

    def parts(self) -> Iterable[Expr]:
        return (self.arg,)

    def map(self, change: Change) -> Self:
        return type(self)(change(self.arg), self.type)


@dataclass(frozen=True)
class Compound(Expr):
    name: str
    args: tuple[Expr, ...]
    own: Trait = field(default=Trait.NONE, compare=False)

    def parts(self) -> Iterable[Expr]:
        return self.args

    def map(self, change: Change) -> Self:
        return replace(self, args=tuple(map(change, self.args)))

    @cached_property
    def traits(self) -> Trait:
        return self.own | traits_of(self.parts())


@dataclass(frozen=True)
class Operator(Compound):
    """A symbol, or AND, OR, NOT, IN, IS NULL, IS TRUE, IS FALSE, IS DISTINCT FROM, COALESCE, NULLIF,
    GREATEST, LEAST, or CASE, whose arguments are conditions and results in turn, then the default."""


@dataclass(frozen=True)
class Function(Compound):
    """Its name is SQL, and leaves pg_catalog out."""

    qualified: bool = field(default=False, compare=False)  # written with pg_catalog


@dataclass(frozen=True)
class Template(Compound):
    """Syntax that proofs do not look into. Its name is SQL with a marker for each argument."""

    type: Type | None = None


@dataclass(frozen=True)
class Window(Template):
    partition: int = 0  # how many of its last arguments are the PARTITION BY list


@dataclass(frozen=True)
class GroupingSet(Compound):
    """ROLLUP, CUBE, GROUPING SETS, or without a name a list in parentheses."""


@dataclass(frozen=True)
class Aggregate(Compound):
    own: Trait = field(default=Trait.AGGREGATE, compare=False)
    distinct: bool = False
    conditions: tuple[Expr, ...] = ()  # FILTER
    template: str | None = None  # of the call, if it has an order

    def parts(self) -> Iterable[Expr]:
        return (*self.args, *self.conditions)

    def map(self, change: Change) -> Self:
        return replace(
            self, args=tuple(map(change, self.args)), conditions=tuple(map(change, self.conditions))
        )


@dataclass(frozen=True)
class Subquery(Expr):
    name: str  # what stands before it: EXISTS, ARRAY, nothing, or after `args` IN, `< ALL` and the like
    args: tuple[Expr, ...]
    query: "Query"

    def parts(self) -> Iterable[Expr]:
        return (*self.args, *self.query.parts())

    def map(self, change: Change) -> Self:
        return type(self)(self.name, tuple(map(change, self.args)), self.query.map(change))

    @cached_property
    def columns(self) -> frozenset[Column]:
        return self.query.columns.union(*(arg.columns for arg in self.args))

    @cached_property
    def traits(self) -> Trait:
        inner = traits_of(self.query.parts()) & (Trait.MOVING | Trait.VOLATILE)
        return Trait.SUBQUERY | inner | traits_of(self.args)


NULL = Constant("NULL")
TRUE = Constant("TRUE")
FALSE = Constant("FALSE")
ZERO = Constant("0")
ONE = Constant("1")


def operator(name: str, *args: Expr) -> Operator:
    return Operator(name, args)


def negation(condition: Expr) -> Expr:
    match condition:
        case Operator("NOT", (inner,)):
            return inner
    return operator("NOT", condition)


def not_null(value: Expr) -> Expr:
    return negation(operator("IS NULL", value))


def not_true(condition: Expr) -> Expr:
    return negation(operator("IS TRUE", condition))


def conjunction(conditions: Iterable[Expr]) -> Expr:
    parts = tuple(conditions)
    return Operator("AND", parts) if len(parts) > 1 else parts[0] if parts else TRUE


def conjuncts(condition: Expr) -> tuple[Expr, ...]:
    match condition:
        case Operator("AND", args):
            return tuple(each for arg in args for each in conjuncts(arg))
    return () if condition == TRUE else (condition,)


def traits_of(expressions: Iterable[Expr]) -> Trait:
    found = Trait.NONE
    for expression in expressions:
        if expression.traits is not Trait.NONE:
            found |= expression.traits
    return found


def walk(expressions: Iterable[Expr]) -> Iterator[Expr]:
    """With all that is in them, subqueries too."""
    pending = list(expressions)
    while pending:
        expression = pending.pop()
        yield expression
        pending.extend(expression.parts())


def substitution(values: Mapping[Column, Expr]) -> Change:
    def change(expression: Expr) -> Expr:
        if isinstance(expression, Column):
            return values.get(expression, expression)
        return expression if expression.columns.isdisjoint(values) else expression.map(change)

    return change


def renumbering(sources: Mapping[int, int]) -> Change:
    def change(expression: Expr) -> Expr:
        if isinstance(expression, Column) and expression.source in sources:
            return Column(sources[expression.source], expression.name, expression.type)
        return expression.map(change)

    return change
