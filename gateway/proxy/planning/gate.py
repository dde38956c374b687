"""The policy as it holds for one role in one database, with the statements that are known to pass it."""

import itertools
from collections.abc import Callable, Hashable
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
        self.gate, self.serial = gate, next(_serials)
        self.catalog, self.policies = gate.watch.catalog, gate.gates.policies
        policy = self.policies.for_role(gate.login, self.catalog)
        self.access = Access(policy or RolePolicy(default=Action.DENY), self.catalog, gate.role, gate.login)
        self.refusal: Refusal | None = None  # of every statement
        if policy is None:
            self.refusal = Refusal("28000", f'no pgintent policy names role "{gate.login}"')
        elif not gate.watch.healthy and denies_anything(self.access):
            self.refusal = NO_CATALOG
        self.plain = Plan(edition=self.serial)
        self.passed: dict[Shape | bytes, Plan | None] = {}  # None: it needs a closer look each time
        self.permitted: set[Hashable] = set()  # of the rewriter's statements, by kind and shape

    def pass_quickly(self, sql: bytes) -> Plan | None:
        """The plan for a short text in the standard reading, if it may run as written on any connection."""
        shape = shape_of(sql.decode("latin-1"))
        if plan := self.passed.get(shape) or self.passed.get(sql):
            return plan
        if self.refusal or shape in self.passed or sql in self.passed:
            return None
        try:
            statements = parse_small(sql.decode())
        except (ParseError, UnicodeDecodeError):
            return None
        plan = self.plan_together(statements) if all(map(self.passes_anywhere, statements)) else None
        self.gate.gates.make_room(len(sql))
        self.passed[sql if any(s.literals_matter for s in statements) else shape] = plan
        return plan

    def passes_anywhere(self, statement: Statement) -> bool:
        is_plain = not statement.intent and not statement.stores_query
        return is_plain and isinstance(check(statement, self.access), Forward)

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
        self.edition: Edition | None = None  # dropped the moment that the policies or the catalog change

    def current(self) -> Edition:
        if self.edition is None:
            self.edition = Edition(self)
            self.gates.keep(self)
        return self.edition


class Gates:
    """All of a worker's gates. They outlast connections, and share one bound on memory."""

    def __init__(self, policies: Policies) -> None:
        self.policies = policies
        self._gates: WeakValueDictionary[tuple[CatalogWatch, str, str], Gate] = WeakValueDictionary()
        # Those with an edition, oldest first, and what ends their subscriptions to the catalog.
        self._active: dict[Gate, Callable[[], object]] = {}
        self._passed_bytes = 0

    def get(self, watch: CatalogWatch, login: str, role: str) -> Gate:
        return self._gates.setdefault((watch, login, role), Gate(self, watch, login, role))

    def set_policies(self, policies: Policies) -> None:
        self.policies = policies
        for gate in list(self._active):
            self._rest(gate)

    def keep(self, gate: Gate) -> None:
        self._active[gate] = gate.watch.subscribe(lambda: self._rest(gate))
        if len(self._active) > _MAX_ACTIVE_GATES:
            self._rest(next(iter(self._active)))

    def make_room(self, characters: int) -> None:
        size = characters * 2 + _ENTRY_BYTES
        self._passed_bytes += size
        if self._passed_bytes > _PASSED_BYTES:
            self._passed_bytes = size
            for gate in self._active:
                if gate.edition:
                    gate.edition.passed.clear()
                    gate.edition.permitted.clear()

    def _rest(self, gate: Gate) -> None:
        gate.edition = None
        self._active.pop(gate)()
