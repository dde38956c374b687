"""Pools the policies that name a role into one, so that order and file boundaries do not matter."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from gateway.catalog.snapshot import Catalog
from gateway.policy.patterns import Pattern
from gateway.policy.rules import Action, Fallback, Grade, RolePolicy, Rule

_Setting = TypeVar("_Setting", Fallback, Grade, float)
_REMEMBERED_POOLS = 256


@dataclass(frozen=True, slots=True, eq=False)
class Policy:
    """One document of a file. A setting that it omits is None."""

    origin: str  # file:line
    roles: tuple[Pattern, ...]
    observe: bool
    default: Action | None
    fallback: Fallback | None
    missing: Fallback | None
    accept: Grade | None
    min_confidence: float | None
    rules: tuple[Rule, ...]
    functions: tuple[Pattern, ...]
    extensions: frozenset[str]


@dataclass(frozen=True, eq=False)
class Policies:
    """All that a folder holds. Without a folder there are no documents, and grants alone decide."""

    version: str = "grants"
    documents: tuple[Policy, ...] = ()
    _pools: dict[frozenset[Pattern], RolePolicy] = field(default_factory=dict, init=False, repr=False)

    def for_role(self, login: str, catalog: Catalog) -> RolePolicy | None:
        """None: no policy names the role, so it cannot log in. Roles with equal policies share one object."""
        entries = self._entries(login, catalog)
        if self.documents and not entries:
            return None
        if entries not in self._pools:
            if len(self._pools) >= _REMEMBERED_POOLS:
                self._pools.clear()
            self._pools[entries] = _pool(self.naming(login, catalog), entries) if entries else RolePolicy()
        return self._pools[entries]

    def naming(self, login: str, catalog: Catalog) -> list[Policy]:
        entries = self._entries(login, catalog)
        return [policy for policy in self.documents if not entries.isdisjoint(policy.roles)]

    def _entries(self, login: str, catalog: Catalog) -> frozenset[Pattern]:
        """The entries of `roles`, in any document, that name the role or one that it is a member of."""
        names = catalog.memberships(login)
        return frozenset(
            entry
            for policy in self.documents
            for entry in policy.roles
            if any(map(entry.matches_name, names))
        )


def _pool(policies: Sequence[Policy], entries: frozenset[Pattern]) -> RolePolicy:
    usual = RolePolicy()
    rules = (rule for policy in policies for rule in policy.rules)
    return RolePolicy(
        # One file on trial must not switch off the others.
        observe=all(policy.observe for policy in policies),
        default=_default(policies, entries),
        fallback=_strictest((policy.fallback for policy in policies), usual.fallback),
        missing=_strictest((policy.missing for policy in policies), usual.missing),
        accept=_strictest((policy.accept for policy in policies), usual.accept),
        min_confidence=_strictest((policy.min_confidence for policy in policies), usual.min_confidence),
        rules=tuple(sorted(rules, key=_content)),
        functions=tuple(sorted({name for policy in policies for name in policy.functions}, key=str)),
        extensions=frozenset().union(*(policy.extensions for policy in policies)),
    )


def _strictest(values: Iterable[_Setting | None], usual: _Setting) -> _Setting:
    return max((value for value in values if value is not None), default=usual)


def _default(policies: Sequence[Policy], entries: frozenset[Pattern]) -> Action:
    """Files for the same `roles` entry complete one another, but one for "*" cannot open up a role's own."""
    opened = {entry for policy in policies if policy.default is Action.ALLOW for entry in policy.roles}
    closed = any(policy.default is Action.DENY for policy in policies)
    covered = all(entries.intersection(policy.roles) & opened for policy in policies)
    return Action.ALLOW if covered and not closed else Action.DENY


def _content(rule: Rule) -> tuple[str, ...]:
    return rule.action, rule.table.text, rule.instead or "", rule.reason or "", rule.means or ""
