"""SQL types, as far as proofs need them."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from gateway.catalog import objects
from gateway.sql.text import quote_name
from gateway.sql.tree import parse_select, to_sql

INTEGERS = ("int2", "int4", "int8")
EXACT_NUMBERS = (*INTEGERS, "numeric")
NUMBERS = (*EXACT_NUMBERS, "float4", "float8")
TEXTS = ("text", "varchar")
MOMENTS = ("date", "timestamp", "timestamptz")

# The grammar has its own words for these, which it turns into qualified names.
_KEYWORD_TYPES = {*NUMBERS, "bool", "varchar", "timestamp", "timestamptz", "time", "timetz", "interval"}


@dataclass(frozen=True, slots=True)
class Type:
    name: str  # pg_type's name if built in, else quoted and qualified; an array's ends in []
    modifiers: tuple[str, ...] = ()
    category: str = field(default="", compare=False)  # known only for a column's type
    collation: str | None = field(default=None, compare=False)

    @property
    def family(self) -> str:
        """Types of one family compare with each other exactly."""
        return "integer" if self.name in INTEGERS else "text" if self.name in TEXTS else self.name

    @property
    def equal_means_same(self) -> bool:
        """Unlike 1.0 and 1.00, or 'a' and 'A' in citext."""
        if self.name in ("numeric", "bpchar"):
            return bool(self.modifiers) and not self.collation
        plain = self.family in ("integer", "text", "bool", "uuid", "time", *MOMENTS) or self.category == "E"
        return plain and not self.collation

    def acts_as(self, other: "Type") -> bool:
        """Whether every operator treats values of the two alike."""
        return self.name == other.name or self.family == other.family == "text"

    def sql(self) -> str:
        base = self.name.removesuffix("[]")
        schema = "pg_catalog." if base in _KEYWORD_TYPES or (base == "bpchar" and self.modifiers) else ""
        modifiers = f"({', '.join(self.modifiers)})" if self.modifiers else ""
        return schema + base + modifiers + self.name[len(base) :]


BOOLEAN = Type("bool")
INTEGER = Type("int4")
BIGINT = Type("int8")
NUMERIC = Type("numeric")
DOUBLE = Type("float8")
TEXT = Type("text")
DATE = Type("date")
TIMESTAMP = Type("timestamp")
TIMESTAMPTZ = Type("timestamptz")
INTERVAL = Type("interval")


def read_type(node: Any) -> Type:
    names = [part.sval for part in node.names]
    if names[0] == "pg_catalog":
        del names[0]
    name = names[0] if len(names) == 1 and names[0] in _KEYWORD_TYPES else quote_name(*names)
    return Type(name + ("[]" if node.arrayBounds else ""), tuple(map(to_sql, node.typmods or ())))


def column_type(column: objects.Column) -> Type:
    return _named_type(column.type_name, column.category, column.collation)


@lru_cache(maxsize=1024)
def _named_type(name: str, category: str, collation: str | None) -> Type:
    target: Any = parse_select(f"SELECT NULL::{name}").targetList
    return replace(read_type(target[0].val.typeName), category=category, collation=collation)
