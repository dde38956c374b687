"""One database's catalog at one moment, and what Postgres's grants say in it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from gateway.catalog.acl import TABLE_PRIVILEGES
from gateway.catalog.dependencies import Dependencies
from gateway.catalog.objects import PUBLIC, Function, Grant, Relation, Role, Schema

_Named = TypeVar("_Named", Relation, Function)

# Predefined roles that hold privileges on every table, and USAGE on every schema, without a grant.
BLANKET_ROLES = {
    "pg_read_all_data": frozenset({"SELECT"}),
    "pg_write_all_data": frozenset({"INSERT", "UPDATE", "DELETE"}),
}


@dataclass(frozen=True, eq=False, repr=False)
class Catalog:
    database: str
    version: str  # a digest of the content
    server_version: int
    time_zone: str  # of a fresh connection
    relations: Mapping[int, Relation]
    functions: Mapping[int, Function]
    roles: Mapping[str, Role]
    schemas: Mapping[str, Schema]
    extensions: frozenset[str]
    encoding: str = "UTF8"
    dependencies: Dependencies = field(default_factory=Dependencies)
    _grantees: dict[str, frozenset[str]] = field(default_factory=dict, init=False)

    def find(self, schema: str, name: str) -> Relation | None:
        return self._by_full_name.get((schema, name))

    def named(self, name: str) -> tuple[Relation, ...]:
        """The relations of this name, in every schema."""
        return self._relations_by_name.get(name, ())

    def functions_named(self, name: str) -> tuple[Function, ...]:
        return self._functions_by_name.get(name, ())

    def memberships(self, role: str) -> frozenset[str]:
        """The role, and every role that it is a member of, inheriting or not."""
        return self._reach(role, lambda found: found.member_of)

    def grantees(self, role: str) -> frozenset[str]:
        """Whose grants the role holds without SET ROLE: its own, PUBLIC's and those that it inherits."""
        if role not in self._grantees:
            self._grantees[role] = self._reach(role, lambda found: found.inherits) | {PUBLIC}
        return self._grantees[role]

    def is_superuser(self, role: str) -> bool:
        return role in self.roles and self.roles[role].superuser

    def can_use_schema(self, role: str, schema: str) -> bool:
        grantees = self.grantees(role)
        if self.is_superuser(role) or not grantees.isdisjoint(BLANKET_ROLES):
            return True
        grants = self.schemas[schema].grants if schema in self.schemas else ()
        return any(grant.grantee in grantees and "USAGE" in grant.privileges for grant in grants)

    def readable_columns(self, role: str, relation: Relation) -> frozenset[str]:
        """What SELECT grants cover. For a relation that the snapshot lacks, all: Postgres will decide."""
        known = self.relations.get(relation.oid)
        if known is not None and not self.can_use_schema(role, known.schema):
            return frozenset()
        granted = [grant.column for grant in self.held(role, relation) if "SELECT" in grant.privileges]
        return frozenset(c.name for c in relation.columns if None in granted or c.name in granted)

    def privileges(self, role: str, relation: Relation) -> frozenset[str]:
        """Those held on the relation or on any of its columns."""
        return frozenset().union(*(grant.privileges for grant in self.held(role, relation)))

    def held(self, role: str, relation: Relation) -> list[Grant]:
        """The grants on a relation that count for the role, those that no access list shows included."""
        known = self.relations.get(relation.oid)
        if known is None or self.is_superuser(role):
            return [Grant(role, TABLE_PRIVILEGES, role)]
        grantees = self.grantees(role)
        blanket = [Grant(name, held, name) for name, held in BLANKET_ROLES.items() if name in grantees]
        return [grant for grant in known.grants if grant.grantee in grantees] + blanket

    def _reach(self, role: str, step: Callable[[Role], tuple[str, ...]]) -> frozenset[str]:
        reached, waiting = set(), [role]
        while waiting:
            name = waiting.pop()
            if name not in reached:
                reached.add(name)
                waiting.extend(step(self.roles[name]) if name in self.roles else ())
        return frozenset(reached)

    @cached_property
    def _by_full_name(self) -> dict[tuple[str, str], Relation]:
        return {(relation.schema, relation.name): relation for relation in self.relations.values()}

    @cached_property
    def _relations_by_name(self) -> dict[str, tuple[Relation, ...]]:
        return _by_name(self.relations.values())

    @cached_property
    def _functions_by_name(self) -> dict[str, tuple[Function, ...]]:
        return _by_name(self.functions.values())


def _by_name(things: Iterable[_Named]) -> dict[str, tuple[_Named, ...]]:
    groups = defaultdict(list)
    for thing in things:
        groups[thing.name].append(thing)
    return {name: tuple(group) for name, group in groups.items()}
