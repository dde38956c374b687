"""One way to answer a query from other tables, and the clues for it."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from gateway.catalog.objects import Column, Relation
from gateway.rewrite.layout import Lookup
from gateway.rewrite.mapping.asked import AskedColumn, AskedTable
from gateway.rewrite.mapping.weights import Clues
from gateway.sql.text import quote_name

# For a column that is computed to be just what its name says.
AS_IF_SAME: Clues = {
    "likeness": 1,
    "last_term": 1,
    "worst_term": 1,
    "their_worst_term": 1,
    "column_meaning": 1,
    "ahead": 0.2,
}
AS_IF_SAME |= {"behind": 0, "faint": 0, "unrecognisable": 0}


class Cut(NamedTuple):
    """A condition that picks some of a table's rows."""

    column: Column
    template: str

    def sql(self, *qualifier: str) -> str:
        return self.template.format(quote_name(*qualifier, self.column.name))


@dataclass(frozen=True, slots=True)
class Origin:
    """Where an asked column's values come from."""

    relation: Relation
    columns: tuple[Column, ...]  # none for count(*)
    lookup: Lookup | None = None  # how `relation` is reached, unless it is the substitute itself
    template: str = "{}"  # SQL, with a place for each column
    aggregate: str | None = None
    cut: Cut | None = None  # of the rows that `lookup` finds, which leaves at most one

    @property
    def column(self) -> Column | None:
        """The column, if its values are taken as they are."""
        return self.columns[0] if self.template == "{}" and not self.aggregate else None

    def sql(self, *qualifier: str) -> str:
        value = self.template.format(*(quote_name(*qualifier, column.name) for column in self.columns))
        return f"{self.aggregate}({value})" if self.aggregate else value


@dataclass(frozen=True, slots=True, eq=False)
class Choice:
    table: AskedTable
    origin: Origin | None  # None: the substitute has no such column
    clues: Clues
    score: float

    @property
    def ignores_case(self) -> bool:
        """The column holds the query's values, but in another letter case."""
        return bool(self.clues.get("other_case"))


@dataclass(slots=True)
class Substitute:
    """What stands in for one asked table."""

    relation: Relation
    siblings: tuple[Relation, ...] = ()  # further tables, whose rows are added
    distinct: bool = False  # it is repeated over the rows of a wider table
    fold: Column | None = None  # its rows that agree in this column are one
    row_count: Column | None = None  # it is a rollup, and this column counts the rows that were asked for
    qualifier: str | None = None  # the word of the asked name that narrows the substitute's
    cut: Cut | None = None
    caveat: str | None = None  # why its rows may not be those that were asked for


@dataclass(slots=True, eq=False)
class Plan:
    substitutes: dict[AskedTable, Substitute]
    choices: dict[AskedColumn, Choice]
    clues: list[Clues] = field(default_factory=list)  # other than those of the choices
    score: float = 0.0

    @property
    def is_complete(self) -> bool:
        return all(choice.origin for choice in self.choices.values())

    @property
    def caveats(self) -> list[str]:
        return [each.caveat for each in self.substitutes.values() if each.caveat]

    @property
    def relations(self) -> tuple[Relation, ...]:
        own = (table for each in self.substitutes.values() for table in (each.relation, *each.siblings))
        joined = (choice.origin.relation for choice in self.choices.values() if choice.origin)
        return tuple(dict.fromkeys((*own, *joined)))

    @property
    def label(self) -> str:
        return ", ".join(relation.full_name for relation in self.relations)

    def origins_of(self, table: AskedTable) -> dict[AskedColumn, Origin]:
        return {asked: c.origin for asked, c in self.choices.items() if c.table is table and c.origin}


def scaled(factor: Fraction) -> str:
    """A template that multiplies, without integer division."""
    if factor == 1:
        return "{}"
    times = "" if factor.numerator == 1 else f" * {factor.numerator}.0"
    return "{}" + times + ("" if factor.denominator == 1 else f" / {factor.denominator}.0")
