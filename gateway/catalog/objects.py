"""The things that a catalog snapshot holds."""

from dataclasses import dataclass
from enum import StrEnum

PUBLIC = "public"  # as a grantee; no role can have this name


class Kind(StrEnum):
    """`pg_class.relkind`."""

    TABLE = "r"
    PARTITIONED_TABLE = "p"
    VIEW = "v"
    MATERIALIZED_VIEW = "m"
    FOREIGN_TABLE = "f"
    SEQUENCE = "S"
    INDEX = "i"
    PARTITIONED_INDEX = "I"
    COMPOSITE_TYPE = "c"
    TOAST_TABLE = "t"


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    number: int
    type_oid: int
    type_name: str  # as SQL, with its modifier, and qualified unless built in
    category: str  # pg_type.typcategory
    not_null: bool = False
    comment: str | None = None
    collation: str | None = None  # as SQL, qualified; None for the default


@dataclass(frozen=True, slots=True)
class Key:
    """Columns that are unique over all rows: valid, immediate and not partial."""

    columns: tuple[str, ...]
    primary: bool = False


@dataclass(frozen=True, slots=True)
class ForeignKey:
    columns: tuple[str, ...]
    target: int
    target_columns: tuple[str, ...]
    validated: bool = True


@dataclass(frozen=True, slots=True)
class Grant:
    """One entry of an access list, the owner's own included."""

    grantee: str
    privileges: frozenset[str]  # as GRANT spells them: SELECT, INSERT, USAGE...
    grantor: str
    column: str | None = None
    grantable: bool = False  # some of the privileges, at least


@dataclass(frozen=True, slots=True)
class Role:
    name: str
    superuser: bool = False
    can_login: bool = False
    bypasses_row_security: bool = False
    member_of: tuple[str, ...] = ()  # directly
    inherits: tuple[str, ...] = ()  # those of them whose privileges it holds without SET ROLE


@dataclass(frozen=True, slots=True)
class Schema:
    name: str
    owner: str
    grants: tuple[Grant, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Relation:
    """Compared by identity; across snapshots or processes, compare `oid`."""

    oid: int
    schema: str
    name: str
    kind: Kind
    columns: tuple[Column, ...] = ()
    keys: tuple[Key, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    checks: tuple[str, ...] = ()  # validated CHECK expressions, as SQL
    comment: str | None = None
    row_estimate: float | None = None  # None until it is analysed
    definition: str | None = None  # a view's query with every name qualified; None if it could not be read
    parents: tuple[int, ...] = ()
    children: tuple[int, ...] = ()
    row_security: bool = False
    populated: bool = True
    extension: str | None = None
    temporary: bool = False  # only a client's connection sees these, so no snapshot holds one
    owner: str | None = None
    grants: tuple[Grant, ...] = ()
    newly_granted: bool = False  # in a client's open transaction, so only Postgres knows its grants

    @property
    def full_name(self) -> str:
        """For people to read; not quoted for SQL."""
        return f"{self.schema}.{self.name}"

    @property
    def is_system(self) -> bool:
        return self.schema == "information_schema" or self.schema.startswith("pg_")

    @property
    def is_user_data(self) -> bool:
        """A table or view of any kind outside the system's schemas."""
        return self.kind in "rpvmf" and not self.is_system


@dataclass(frozen=True, slots=True)
class Definer:
    """Who may call a SECURITY DEFINER routine, which runs with its owner's grants."""

    arguments: str  # their types, as SQL
    owner: str
    grants: tuple[Grant, ...]


@dataclass(frozen=True, slots=True)
class Function:
    oid: int
    schema: str
    name: str
    kind: str  # pg_proc.prokind
    volatility: str  # pg_proc.provolatile
    built_in: bool
    extension: str | None = None
    returns_set: bool = False
    definer: Definer | None = None  # None also for a trigger's function, which nobody calls
