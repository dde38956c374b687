"""The REVOKE and GRANT statements that make Postgres enforce what the gateway does.

They take nothing from other roles: what those held through PUBLIC or a group is granted to them directly.
Schema USAGE stays, as without it a bare name silently resolves to another table.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gateway.catalog.acl import REACH_NO_COLUMN
from gateway.catalog.objects import PUBLIC, Function, Grant, Kind, Relation
from gateway.policy.access import Access
from gateway.policy.excess import excess_grants, peers
from gateway.policy.matching import Matcher
from gateway.policy.rules import Action
from gateway.sql.text import quote_name

_COLUMN_PRIVILEGES = ("SELECT", "INSERT", "UPDATE", "REFERENCES")


class _Right(NamedTuple):
    privilege: str
    column: str | None = None


class _Role(NamedTuple):
    name: str
    grantees: frozenset[str]
    bounds: tuple[Access, ...]  # the policies that limit what it is given back


@dataclass(frozen=True, eq=False)
class _Securable:
    """A relation or a routine."""

    source: Relation | Function
    name: str  # as GRANT writes it
    owner: str | None
    grants: tuple[Grant, ...]
    columns: tuple[str, ...] = ()


def grant_statements(first: Access, *others: Access) -> list[str]:
    """For one or more roles of the same catalog, to be run in order by a superuser."""
    catalog = first.catalog
    bounds: dict[str, list[Access]] = defaultdict(list)  # what a group is given, its members are given too
    excesses: dict[str, tuple[_Securable, set[Grant]]] = {}
    for access, names in peers([first, *others]).items():
        for role in catalog.memberships(access.role).union(names):
            bounds[role].append(access)
        for target, grants in _excesses(access):
            excesses.setdefault(target.name, (target, set()))[1].update(grants)
    ordinary = (name for name, role in catalog.roles.items() if not role.superuser and name[:3] != "pg_")
    groups_first = sorted(ordinary, key=lambda name: (len(catalog.memberships(name)), name))
    roles = [_Role(name, catalog.grantees(name), tuple(bounds[name])) for name in groups_first]
    statements: list[str] = []
    for _, (target, excess) in sorted(excesses.items()):
        revoked = _with_dependants(target, excess)
        statements += [*_revokes(target, revoked), *_grants_back(target, revoked, roles)]
    return statements


def missing_grants(access: Access, roles: Sequence[str]) -> list[str]:
    """Statements that would let the role and its peers read what a rule allows and no grant covers."""
    catalog, role, matcher = access.catalog, access.role, Matcher(access.policy.rules)
    schemas, statements = set(), []
    for relation in sorted(catalog.relations.values(), key=lambda relation: relation.full_name):
        if not relation.is_user_data or not matcher.match(relation).rule:
            continue
        target = _securable(relation)
        wanted = _narrow({_Right("SELECT")}, target, [access])
        if wanted and not catalog.can_use_schema(role, relation.schema):
            schemas.add(relation.schema)
        if lacking := _lacking(wanted, _rights(catalog.held(role, relation))):
            statements.append(_grant(target, lacking, *roles))
    usage = [f"GRANT USAGE ON SCHEMA {quote_name(name)} TO {_grantees(roles)};" for name in sorted(schemas)]
    return usage + statements


def _excesses(access: Access) -> Iterator[tuple[_Securable, Sequence[Grant]]]:
    for relation, _, grants in excess_grants(access):
        yield _securable(relation), grants
    # Once its grants are narrow, the gateway lets the role call anything, and these would read for it.
    holders = access.catalog.memberships(access.role) | {PUBLIC}
    for function in access.catalog.functions.values() if access.guarded else ():
        if (definer := function.definer) and not access.routines.permits(function):
            name = f"ROUTINE {quote_name(function.schema, function.name)}({definer.arguments})"
            held = [grant for grant in definer.grants if grant.grantee in holders]
            yield _Securable(function, name, definer.owner, definer.grants), held


def _securable(relation: Relation) -> _Securable:
    name = ("SEQUENCE " if relation.kind is Kind.SEQUENCE else "") + quote_name(
        relation.schema, relation.name
    )
    columns = tuple(column.name for column in relation.columns)
    return _Securable(relation, name, relation.owner, relation.grants, columns)


def _with_dependants(target: _Securable, revoked: set[Grant]) -> set[Grant]:
    """REVOKE ALL also takes a grantee's column grants, and what it passed on must go before its own."""
    while True:
        pairs = {(grant.grantee, grant.grantor) for grant in revoked}
        losers = {grant.grantee for grant in revoked} - {target.owner}
        grown = {g for g in target.grants if (g.grantee, g.grantor) in pairs or g.grantor in losers}
        if grown == revoked:
            return revoked
        revoked = grown


def _revokes(target: _Securable, revoked: set[Grant]) -> Iterator[str]:
    """Only its grantor can revoke a grant, and only while it holds its own: so a chain's end goes first."""

    def distance(role: str, seen: frozenset[str | None]) -> int:
        sources = {g.grantor for g in target.grants if g.grantee == role and g.grantable} - seen
        return 1 + max((distance(source, seen | {source}) for source in sources), default=0)

    pairs = sorted({(grant.grantee, grant.grantor) for grant in revoked})
    for grantee, grantor in sorted(pairs, key=lambda pair: -distance(pair[1], frozenset({target.owner}))):
        if grantor != target.owner:
            yield f"SET ROLE {quote_name(grantor)};"
            yield f"REVOKE ALL ON {target.name} FROM {_grantees([grantee])};"
            yield "RESET ROLE;"
    if direct := [grantee for grantee, grantor in pairs if grantor == target.owner]:
        yield f"REVOKE ALL ON {target.name} FROM {_grantees(direct)};"


def _grants_back(target: _Securable, revoked: set[Grant], roles: Sequence[_Role]) -> Iterator[str]:
    left = [grant for grant in target.grants if grant not in revoked]
    holders = {grant.grantee for grant in target.grants}
    lost: dict[object, set[_Right]] = {}
    for role in roles:
        position = role.grantees & holders, role.bounds
        if position not in lost:
            had = _rights(grant for grant in revoked if grant.grantee in role.grantees)
            has = _rights(grant for grant in left if grant.grantee in role.grantees)
            lost[position] = _lacking(_narrow(had, target, role.bounds), has)
        if rights := lost[position]:
            holders.add(role.name)
            left += (Grant(role.name, frozenset({name}), role.name, column) for name, column in rights)
            yield _grant(target, rights, role.name)


def _rights(grants: Iterable[Grant]) -> set[_Right]:
    return {_Right(privilege, grant.column) for grant in grants for privilege in grant.privileges}


def _narrow(rights: set[_Right], target: _Securable, accesses: Sequence[Access]) -> set[_Right]:
    """To what all of these roles' policies allow."""
    if isinstance(target.source, Function):
        refused = any(access.guarded and not access.routines.permits(target.source) for access in accesses)
        return set() if refused else rights
    decisions = [access.decide(target.source, grants=False) for access in accesses]
    if any(decision.action is Action.DENY for decision in decisions):
        return set()
    denied = {column for decision in decisions for column in decision.denied_columns}
    if not denied:
        return rights
    return {right for right in rights if right.privilege in REACH_NO_COLUMN} | {
        _Right(privilege, column)
        for privilege in _COLUMN_PRIVILEGES
        for column in target.columns
        if column not in denied and not rights.isdisjoint({_Right(privilege), _Right(privilege, column)})
    }


def _lacking(wanted: set[_Right], held: set[_Right]) -> set[_Right]:
    on_table = {right.privilege for right in wanted | held if right.column is None}
    return {right for right in wanted - held if right.column is None or right.privilege not in on_table}


def _grant(target: _Securable, rights: set[_Right], *roles: str) -> str:
    privileges = []
    for privilege in sorted({right.privilege for right in rights}, key=lambda name: (name != "SELECT", name)):
        columns = [quote_name(column) for column in target.columns if _Right(privilege, column) in rights]
        privileges.append(f"{privilege} ({', '.join(columns)})" if columns else privilege)
    return f"GRANT {', '.join(privileges)} ON {target.name} TO {_grantees(roles)};"


def _grantees(names: Iterable[str]) -> str:
    return ", ".join("PUBLIC" if name == PUBLIC else quote_name(name) for name in names)
