"""Finds the grants that give a role more than its policy does."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gateway.catalog.acl import REACH_NO_COLUMN
from gateway.catalog.objects import PUBLIC, Grant, Kind, Relation
from gateway.catalog.snapshot import BLANKET_ROLES
from gateway.policy.access import Access
from gateway.policy.rules import Action
from gateway.policy.verdict import Decision


class Excess(NamedTuple):
    relation: Relation
    decision: Decision  # of the rules alone
    grants: tuple[Grant, ...]


def peers(accesses: Sequence[Access]) -> dict[Access, list[str]]:
    """One access for all roles that differ only in name, as the many members of one group do."""
    if not accesses:
        return {}
    catalog = accesses[0].catalog
    definers = (function.definer for function in catalog.functions.values() if function.definer)
    distinct = set(catalog.dependencies.powerful_roles)
    for things in (catalog.relations.values(), catalog.schemas.values(), definers):
        for thing in things:
            distinct.update([thing.owner or PUBLIC], (grant.grantee for grant in thing.grants))
    groups: dict[object, list[Access]] = defaultdict(list)
    for access in accesses:
        role = catalog.roles[access.role]
        alike = id(access.policy), role.member_of, role.inherits
        groups[role.name if role.superuser or role.name in distinct else alike].append(access)
    return {group[0]: [access.role for access in group] for group in groups.values()}


def excess_grants(access: Access) -> list[Excess]:
    """Those of PUBLIC count, and those of every role that this one is a member of: SET ROLE reaches them."""
    holders = access.catalog.memberships(access.role) | {PUBLIC}
    found = []
    for relation, decision in denied_relations(access):
        held = (grant for grant in relation.grants if grant.grantee in holders)
        if grants := tuple(grant for grant in held if _exceeds(grant, decision)):
            found.append(Excess(relation, decision, grants))
    return found


def beyond_grants(access: Access) -> Iterator[str]:
    """The role's ways to denied data that no REVOKE on a table closes, a sentence each."""
    catalog = access.catalog
    denied = [relation for relation, _ in denied_relations(access)]
    for role in sorted(catalog.memberships(access.role)) if denied else ():
        subject = role if role == access.role else f"{role}, a group of theirs,"
        if catalog.is_superuser(role):
            yield f"{subject} is a superuser"
        elif role in BLANKET_ROLES:
            yield f"{subject} needs no grant, in any database"
        elif role in catalog.dependencies.powerful_roles:
            yield f"{subject} can get at any table through replication, roles, statistics or server files"
        elif owned := [relation.full_name for relation in denied if relation.owner == role]:
            more = f" and {len(owned) - 1} more" if owned[1:] else ""
            yield f"{subject} owns {owned[0]}{more}, and an owner can grant itself anything"


def denied_relations(access: Access) -> list[tuple[Relation, Decision]]:
    """The tables, views and sequences that the rules deny in whole or in part, by name."""
    relations = (r for r in access.catalog.relations.values() if r.is_user_data or r.kind is Kind.SEQUENCE)
    decided = ((relation, access.decide(relation, grants=False)) for relation in relations)
    denied = (pair for pair in decided if pair[1].action is Action.DENY or pair[1].denied_columns)
    return sorted(denied, key=lambda pair: pair[0].full_name)


def _exceeds(grant: Grant, decision: Decision) -> bool:
    if decision.action is Action.DENY:
        return True
    if grant.column is None:
        return not grant.privileges <= REACH_NO_COLUMN
    return grant.column in decision.denied_columns
