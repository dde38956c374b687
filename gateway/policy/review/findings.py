"""All the findings on a set of policies, with a database or without."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gateway.catalog.snapshot import Catalog
from gateway.policy.access import Access
from gateway.policy.excess import peers
from gateway.policy.pooling import Policies, Policy
from gateway.policy.review.exposure import role_findings
from gateway.policy.review.finding import Finding, Topic
from gateway.policy.review.unmatched import unmatched
from gateway.policy.rules import Action, Pattern


def governed(policies: Policies, catalog: Catalog) -> list[Access]:
    """The roles that policies name: those that can log in, and groups that are named without a wildcard."""
    entries = [entry for policy in policies.documents for entry in policy.roles if not entry.has_wildcard]
    return [
        Access(policy, catalog, name)
        for name, role in sorted(catalog.roles.items())
        if (role.can_login or any(entry.matches_name(name) for entry in entries))
        and (policy := policies.for_role(name, catalog))
    ]


def findings(policies: Policies, catalog: Catalog | None) -> list[Finding]:
    by_entry: dict[Pattern, list[Policy]] = defaultdict(list)
    for policy in policies.documents:
        for entry in policy.roles:
            by_entry[entry].append(policy)
    found = [finding for pooled in by_entry.values() for finding in _conflicts(pooled)]
    if catalog is not None:
        found += unmatched(policies.documents, catalog)
        found += _of_roles(policies, catalog)
    return sorted(dict.fromkeys(found), key=lambda finding: list(Topic).index(finding.topic))


def _of_roles(policies: Policies, catalog: Catalog) -> Iterator[Finding]:
    accesses = governed(policies, catalog)
    roles: dict[Finding, list[str]] = defaultdict(list)
    for access, names in peers(accesses).items():
        yield from _conflicts(policies.naming(access.role, catalog), access.policy.default)
        for finding in role_findings(access):
            roles[finding] += names
    yield from (replace(finding, roles=tuple(sorted(names))) for finding, names in roles.items())
    logins = {name for name, role in catalog.roles.items() if role.can_login}
    if unnamed := sorted(logins - {access.role for access in accesses}):
        yield Finding(Topic.UNNAMED, "no policy names them", roles=tuple(unnamed))


def _conflicts(pooled: Sequence[Policy], default: Action | None = None) -> Iterator[Finding]:
    """What a stricter setting for the same role overrules."""
    enforcing = next((policy for policy in pooled if not policy.observe), None)
    denials = {
        r.table: r for policy in pooled for r in policy.rules if r.action is Action.DENY and not r.columns
    }
    for policy in pooled:
        if policy.observe and enforcing:
            message = f"`mode: observe` is overruled by {enforcing.origin}, so these rules are enforced"
            yield Finding(Topic.CONFLICT, message, policy.origin)
        if policy.default is Action.ALLOW and default is Action.DENY:
            closing = next(other for other in pooled if other.default is not Action.ALLOW)
            message = f"`default: allow` is overruled by {closing.origin}, which does not say so too"
            yield Finding(Topic.CONFLICT, message, policy.origin)
        for rule in policy.rules:
            if rule.action is not Action.DENY and (denial := denials.get(rule.table)):
                message = f"{rule.action} {rule.table} is overruled by the deny rule at {denial.origin}"
                yield Finding(Topic.CONFLICT, message, rule.origin)
