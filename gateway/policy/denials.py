"""What `deny` rules keep from a role in each relation, directly or through what the relation exposes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gateway.catalog.objects import Kind, Relation
from gateway.catalog.snapshot import Catalog
from gateway.policy.lineage import exposed_columns, is_updatable_through, read_definition
from gateway.policy.matching import Matcher, strictest
from gateway.policy.routines import Routines
from gateway.policy.rules import Action, RolePolicy, Rule
from gateway.policy.statistics import holds_statistics
from gateway.sql.statement import Name, Statement

_VIEWS = (Kind.VIEW, Kind.MATERIALIZED_VIEW)


class Ground(NamedTuple):
    """Why something is denied."""

    rule: Rule | None
    why: str


@dataclass(frozen=True, slots=True)
class Denial:
    table: Ground | None = None  # by a rule on a whole table; any `allow` rule on a view lifts it
    rows: Ground | None = None  # a view's rows depend on a denied column; only its full name lifts it
    columns: Mapping[str, Ground] = field(default_factory=dict)
    unseen: Ground | None = None  # a view runs something that a guarded role may not
    writing: Ground | None = None  # a view is over a denied table, even if it is published
    altering: Ground | None = None  # a new column of this table could merge with a child's denied one


_NONE = Denial()
_CATALOG_TABLE = Denial(writing=Ground(None, "a write to it could change what the rules mean"))
_UNREADABLE = Ground(None, "its definition cannot be read now")


class Denials:
    def __init__(self, policy: RolePolicy, catalog: Catalog, matcher: Matcher, routines: Routines) -> None:
        self._catalog, self._matcher, self._routines = catalog, matcher, routines
        self._has_rules = any(rule.action is Action.DENY for rule in policy.rules)
        self._has_column_rules = any(rule.columns for rule in policy.rules)
        self._closed = policy.default is Action.DENY
        self._views: dict[tuple[int, str, str], Denial] = {}

    def of(self, relation: Relation, only: bool = False) -> Denial:
        """With `only`, the rows of inheritance children are not read."""
        if relation.temporary or not (self._has_rules or self._closed):
            return _NONE
        if relation.is_system:
            rule = self._matcher.match(relation).denying
            if rule and rule.table.is_full_name:
                return Denial(Ground(rule, _named_by(rule)))
            return _CATALOG_TABLE if relation.kind == Kind.TABLE else _NONE
        if self._is_user_view(relation):
            return self._of_view(relation)
        return self._of_table(relation, only and relation.kind != Kind.PARTITIONED_TABLE)

    def _is_user_view(self, relation: Relation) -> bool:
        # One that the snapshot lacks is the client's own, and its query was checked when it was created.
        return relation.kind in _VIEWS and not relation.is_system and relation.oid in self._catalog.relations

    def _own(self, relation: Relation) -> Denial:
        match = self._matcher.match(relation)
        columns = {}
        for column in relation.columns if match.column_rules else ():
            if rules := [
                r for r in match.column_rules if any(c.matches_name(column.name) for c in r.columns)
            ]:
                rule = strictest(rules)
                columns[column.name] = Ground(rule, _named_by(rule))
        return Denial(
            Ground(match.denying, _named_by(match.denying)) if match.denying else None, columns=columns
        )

    def _of_table(self, relation: Relation, only: bool) -> Denial:
        denial = self._own(relation)
        if not relation.parents and not relation.children:
            return denial
        above = self._kin([relation], lambda each: each.parents)
        below = [] if only else self._kin([relation], lambda each: each.children)
        beside = self._kin(below, lambda each: each.parents)  # a child's other parents hold its rows too
        own_rule = self._matcher.match(relation).rule
        is_named = own_rule is not None and own_rule.table.is_full_name
        names = {column.name for column in relation.columns}
        table, columns, altering = denial.table, dict(denial.columns), None
        for other in dict.fromkeys([*above, *below, *beside]):
            theirs = self._own(other) if other.oid != relation.oid else _NONE
            why = f"it {'is part of' if other in above else 'holds rows of'} {other.full_name}"
            if not table and theirs.table and (rule := theirs.table.rule):
                # A full name makes an exception to a wildcard, but opens no child that is denied apart.
                covered = other in above or rule.table.matches(relation.schema, relation.name)
                if rule.table.is_full_name or not (is_named and covered):
                    table = Ground(rule, why)
            for name in theirs.columns.keys() & names:
                columns.setdefault(name, Ground(theirs.columns[name].rule, why))
            if theirs.columns and other not in above:
                altering = Ground(next(iter(theirs.columns.values())).rule, why)
        return Denial(table, columns=columns, altering=altering)

    def _kin(self, start: list[Relation], step: Callable[[Relation], tuple[int, ...]]) -> list[Relation]:
        found: dict[int, Relation] = {}
        pending = list(start)
        while pending:
            for oid in step(pending.pop()):
                if oid not in found and (relation := self._catalog.relations.get(oid)):
                    found[oid] = relation
                    pending.append(relation)
        return list(found.values())

    def _of_view(self, view: Relation) -> Denial:
        # Settles the views beneath it first, without recursion, since their depth has no limit.
        path = [] if _key(view) in self._views else [view]
        while path:
            top = path[-1]
            self._views.setdefault(_key(top), Denial(_UNREADABLE, _UNREADABLE))  # what a cycle sees
            waiting = (each for each in self._beneath(top) if _key(each) not in self._views)
            if (following := next(waiting, None)) is not None:
                path.append(following)
            else:
                self._views[_key(top)] = self._settle(path.pop())
        return self._views[_key(view)]

    def _beneath(self, view: Relation) -> Iterator[Relation]:
        query = self._query(view)
        for name in query.names if query else ():
            if (relation := self._find(name)) and self._is_user_view(relation):
                yield relation

    def _query(self, view: Relation) -> Statement | None:
        query = read_definition(view.definition)
        return query and query.as_read_by(self._catalog.server_version)

    def _find(self, name: Name) -> Relation | None:
        return self._catalog.find(name.schema or "pg_catalog", name.name)

    def _settle(self, view: Relation) -> Denial:
        own, allowing = self._own(view), self._matcher.match(view).allowing
        if query := self._query(view):
            exposed = self._exposed(view, query)
        else:
            unknown = _UNREADABLE if self._has_rules else None
            exposed = Denial(unknown, unknown if self._has_column_rules else None, {}, _UNREADABLE, unknown)
        if allowing and allowing.table.is_full_name:
            exposed = Denial(writing=exposed.writing)
        elif allowing or self._routines.trusts(view.extension):
            exposed = replace(exposed, table=None, unseen=None)
        return replace(exposed, table=own.table or exposed.table, columns={**exposed.columns, **own.columns})

    def _sequences(self, query: Statement) -> Iterator[Relation]:
        """Those that it calls nextval and the like on, or the tables that they belong to and follow."""
        for call in query.reach.calls:
            if call.relation and (sequence := self._find(call.relation)):
                table = self._catalog.relations.get(self._catalog.dependencies.tables.get(sequence.oid, 0))
                rule = self._matcher.match(sequence).rule
                yield table if table and (rule is None or rule.table.has_wildcard) else sequence

    def _exposed(self, view: Relation, query: Statement) -> Denial:
        table = rows = unseen = writing = None
        denied_columns: dict[int, Mapping[str, Ground]] = {}
        for reference in query.references:
            if (relation := self._find(reference.name)) is None:
                return Denial(_UNREADABLE, _UNREADABLE)
            theirs, why = self.of(relation, reference.only), f"it reads {relation.full_name}"
            table = table or _because(theirs.table, why)
            rows = rows or _because(theirs.rows, why)
            if (beneath := theirs.table or theirs.writing) and is_updatable_through(
                query, reference, self._catalog
            ):
                writing = Ground(beneath.rule, f"a write to it changes {relation.full_name}")
            unseen = unseen or (Ground(None, why) if theirs.unseen or holds_statistics(relation) else None)
            # pg_stats shows what the reader's grants allow. These show what the view's owner may see.
            if holds_statistics(relation) and not relation.kind == view.kind == Kind.VIEW:
                table = table or Ground(None, why)
            if theirs.columns:
                denied_columns[reference.start] = {
                    name: Ground(ground.rule, f"{why}.{name}") for name, ground in theirs.columns.items()
                }
        for sequence in self._sequences(query):
            table = table or _because(self.of(sequence, only=True).table, f"it uses {sequence.full_name}")
        if unlisted := self._routines.unlisted_in_view(view, query):
            unseen = Ground(None, f"it calls {unlisted}, which the policy does not list under functions")
        columns: Mapping[str, Ground] = {}
        if denied_columns:
            columns, everything = exposed_columns(view, query.text, self._catalog, self._find, denied_columns)
            rows = rows or everything
        return Denial(table, rows, columns, unseen, writing)


def _key(relation: Relation) -> tuple[int, str, str]:
    return relation.oid, relation.schema, relation.name


def _named_by(rule: Rule) -> str:
    return f"{rule.action} rule {rule.table}"


def _because(ground: Ground | None, why: str) -> Ground | None:
    return ground and Ground(ground.rule, why)
