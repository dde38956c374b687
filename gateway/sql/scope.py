"""What a name can mean at one place in a query: FROM items, their columns, and the levels around them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pglast import ast

from gateway.catalog.objects import Kind, Relation
from gateway.sql.statement import Name

SYSTEM_COLUMNS = frozenset({"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"})


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    """A FROM item other than a join, or the target of a write."""

    node: ast.Node  # a RangeVar, RangeSubselect, RangeFunction, RangeTableFunc or JsonTable
    alias: str | None  # what qualifies its columns: the alias, or else its own name
    owner: ast.Node  # the SELECT, INSERT, UPDATE, DELETE or MERGE that has it
    name: Name | None = None  # of a table or view, as written; None for a CTE, subquery or function
    relation: Relation | None = None  # None too if there is no table of that name
    query: ast.Node | None = None  # of a subquery or CTE
    columns: tuple[str, ...] = ()  # those that are known, under their own names, before any alias list
    complete: bool = True  # False: it may have other columns, as a function or an unknown table does


class Field(NamedTuple):
    """A column of a source, under its own name. None: all columns, where the source is not `complete`."""

    source: Source
    column: str | None


class Output(NamedTuple):
    """A column under the name that the query sees. A USING column has the fields of both sides."""

    name: str
    fields: tuple[Field, ...]


@dataclass(frozen=True, slots=True)
class Item:
    """A source or a join, as names see it."""

    alias: str | None
    outputs: tuple[Output, ...]
    source: Source | None = None
    unlisted: tuple["Item", ...] = ()  # the parts of a join that may give it further columns
    qualified_only: bool = False  # as the sides of a join are, whose columns the join itself offers

    @property
    def complete(self) -> bool:
        return self.source.complete if self.source else not self.unlisted

    def find(self, name: str) -> list[Field]:
        """The columns that certainly have this name."""
        found = [part for output in self.outputs if output.name == name for part in output.fields]
        source = self.source
        if name in SYSTEM_COLUMNS and source and source.relation and source.relation.kind != Kind.VIEW:
            return found or [Field(source, name)]
        return found

    def guess(self, name: str) -> list[Field]:
        """The columns that may have this name."""
        if self.source:
            return [] if self.source.complete else [Field(self.source, name)]
        return [each for part in self.unlisted for each in part.find(name) or part.guess(name)]

    def row(self) -> list[Field]:
        found = [part for output in self.outputs for part in output.fields]
        if self.source and not self.source.complete:
            found.append(Field(self.source, None))
        return list(dict.fromkeys(found + [each for part in self.unlisted for each in part.row()]))

    def renamed(self, names: Sequence[str]) -> "Item":
        """After a column alias list."""
        if not names:
            return self
        if self.complete:
            renamed = (Output(name, old.fields) for name, old in zip(names, self.outputs, strict=False))
            return replace(self, outputs=(*renamed, *self.outputs[len(names) :]))
        # With columns unknown, so are the positions: each new name could be any of them.
        if self.source:
            source = self.source
            return replace(self, outputs=tuple(Output(name, (Field(source, name),)) for name in names))
        return Item(self.alias, tuple(Output(name, tuple(self.row())) for name in names), unlisted=(self,))

    def answers_to(self, qualifier: Sequence[str]) -> bool:
        if self.alias != qualifier[-1]:
            return False
        if len(qualifier) == 1:
            return True
        source = self.source
        if source is None or source.name is None or getattr(source.node, "alias", None):
            return False
        return (source.relation.schema if source.relation else source.name.schema) in (None, qualifier[-2])


@dataclass(frozen=True, slots=True)
class Scope:
    parent: "Scope | None" = None
    items: Sequence[Item] = ()
    ctes: Mapping[str, ast.CommonTableExpr] = field(default_factory=dict)

    def levels(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def cte(self, name: str) -> ast.CommonTableExpr | None:
        return next((level.ctes[name] for level in self.levels() if name in level.ctes), None)

    def unqualified(self) -> list[Item]:
        return [item for item in self.items if not item.qualified_only]

    def named(self, qualifier: Sequence[str]) -> list[Item]:
        """The nearest items that a qualifier can mean."""
        found = []
        for level in self.levels():
            here = [item for item in level.items if item.answers_to(qualifier)]
            found += here
            # An unknown table may turn out to be in another schema than the qualifier's.
            if any(len(qualifier) == 1 or (item.source and item.source.relation) for item in here):
                break
        return found

    def column(self, name: str) -> tuple[list[Field], bool]:
        """The columns that a bare name can mean, nearest first, and whether it must be one of them."""
        guesses: list[Field] = []
        for level in self.levels():
            items = level.unqualified()
            if found := [each for item in items for each in item.find(name)]:
                return guesses + found, True
            guesses += [each for item in items for each in item.guess(name)]
        return guesses, False
