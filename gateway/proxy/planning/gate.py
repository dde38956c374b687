"""The policy as it holds for one role in one database, with the statements that are known to pass it."""

import itertools
from dataclasses import replace
from weakref import WeakValueDictionary

from gateway.catalog.watch import CatalogWatch
from gateway.policy.access import Access
from gateway.policy.check import check
from gateway.policy.pooling import Policies
from gateway.policy.rules import Action, RolePolicy
from gateway.policy.verdict import Forward, Refusal
from gateway.proxy.planning.examiner import parse_small
from gateway.proxy.planning.plan import Plan
from gateway.sql.parse import ParseError
from gateway.sql.shape import Shape, shape_of
from gateway.sql.statement import Command, Statement

_PASSED_BYTES = 16 * 2**20  # over all roles
_ENTRY_BYTES = 400
_MAX_ACTIVE_GATES = 1000

NO_CATALOG = Refusal(
    "57P03",
    "pgintent cannot read the catalog, so it cannot check this statement",
    hint="The gateway's log says why.",
)
_serials = itertools.count()


def denies_anything(access: Access) -> bool:
    return access.denies and not access.policy.observe


class Edition:
    """One state of the policy files and of the catalog."""

    def __init__(self, gate: "Gate") -> None:
        self.serial = next(_serials)
        self.catalog, self.policies, self.healthy = (
            gate.watch.catalog,
            gate.gates.policies,
            gate.watch.healthy,
        )
        policy = self.policies.for_role(gate.login, self.catalog)
        self.access = Access(policy or RolePolicy(default=Action.DENY), self.catalog, gate.role, gate.login)
        self.refusal: Refusal | None = None  # of every statement
        if policy is None:
            self.refusal = Refusal("28000", f'no pgintent policy names role "{gate.login}"')
        elif not self.healthy and denies_anything(self.access):
            self.refusal = NO_CATALOG
        self.plain = Plan(edition=self.serial)
        self.passed: dict[Shape | bytes, Plan] = {}
        self._gates = gate.gates

    def pass_quickly(self, sql: bytes) -> Plan | None:
        """The plan for a short text in the standard reading, if it may run as written on any connection."""
        shape = shape_of(sql.decode("latin-1"))
        if plan := self.passed.get(shape) or self.passed.get(sql):
            return plan
        try:
            statements = parse_small(sql.decode())
        except (ParseError, UnicodeDecodeError):
            return None
        if self.refusal or any(
            s.intent or s.stores_query or not isinstance(check(s, self.access), Forward) for s in statements
        ):
            return None
        if plan := self.plan_together(statements):
            self._gates.make_room(len(sql) * 2 + _ENTRY_BYTES)
            self.passed[sql if any(s.literals_matter for s in statements) else shape] = plan
        return plan

    def plan_together(self, statements: tuple[Statement, ...]) -> Plan | None:
        """One plan for a message of statements that pass, unless they must be followed one by one."""
        plans = [Plan.as_written(statement, self.serial) for statement in statements]
        if len(plans) == 1:
            plan = plans[0]
        elif any(plan.is_followed for plan in plans):
            return None
        else:
            command = Command.FETCH if any(plan.uses_cursor for plan in plans) else Command.OTHER
            plan = replace(self.plain, command=command, may_set_role=any(plan.may_set_role for plan in plans))
        return self.plain if plan == self.plain else plan


class Gate:
    def __init__(self, gates: "Gates", watch: CatalogWatch, login: str, role: str) -> None:
        self.gates, self.watch, self.login, self.role = gates, watch, login, role
        self.edition: Edition | None = None

    def current(self) -> Edition:
        edition, watch = self.edition, self.watch
        if (
            edition is None
            or edition.catalog is not watch.catalog
            or edition.policies is not self.gates.policies
            or edition.healthy is not watch.healthy
        ):
            edition = self.edition = Edition(self)
            self.gates.keep(self)
        return edition


class Gates:
    """All of a worker's gates. They outlast connections, and share one bound on memory."""

    def __init__(self, policies: Policies) -> None:
        self.policies = policies
        self._gates: WeakValueDictionary[tuple[CatalogWatch, str, str], Gate] = WeakValueDictionary()
        self._active: dict[Gate, None] = {}  # those with an edition, oldest first
        self._passed_bytes = 0

    def get(self, watch: CatalogWatch, login: str, role: str) -> Gate:
        return self._gates.setdefault((watch, login, role), Gate(self, watch, login, role))

    def keep(self, gate: Gate) -> None:
        self._active[gate] = None
        if len(self._active) > _MAX_ACTIVE_GATES:
            self._rest(next(iter(self._active)))

    def make_room(self, size: int) -> None:
        self._passed_bytes += size
        if self._passed_bytes > _PASSED_BYTES:
            self._passed_bytes = size
            for gate in self._active:
                if gate.edition:
                    gate.edition.passed.clear()

    def sweep(self) -> None:
        """Lets go of old snapshots that only idle roles still hold."""
        for gate in list(self._active):
            if gate.edition and gate.edition.catalog is not gate.watch.catalog:
                self._rest(gate)

    def _rest(self, gate: Gate) -> None:
        del self._active[gate]
        gate.edition = None
