"""What one role may do with each relation of one database, by its policy and by its grants."""

from functools import cached_property

from gateway.catalog.acl import REACH_NO_COLUMN
from gateway.catalog.objects import PUBLIC, Function, Kind, Relation
from gateway.catalog.snapshot import Catalog
from gateway.policy.denials import Denials, Ground
from gateway.policy.matching import Matcher, strictest
from gateway.policy.routines import Routines
from gateway.policy.rules import Action, RolePolicy, Rule
from gateway.policy.statistics import holds_statistics
from gateway.policy.verdict import Decision
from gateway.sql.statement import Name

NO_GRANT = "no grant"


class Access:
    """The policy is the login's. The grants are those of `role`, which SET ROLE may have made another."""

    def __init__(self, policy: RolePolicy, catalog: Catalog, role: str, login: str | None = None) -> None:
        self.policy, self.catalog, self.role, self.login = policy, catalog, role, login or role
        self.routines = Routines(policy, catalog)
        self.denies = policy.default is Action.DENY or any(
            rule.action is Action.DENY for rule in policy.rules
        )
        self._matcher = Matcher(policy.rules)
        self.denials = Denials(policy, catalog, self._matcher, self.routines)
        self._decisions: dict[tuple[int, str, str, bool, bool], Decision] = {}
        self._hindered: dict[tuple[Name, bool], tuple[Relation, ...]] = {}

    def __reduce__(self) -> tuple[type["Access"], tuple[RolePolicy, Catalog, str, str]]:
        return Access, (self.policy, self.catalog, self.role, self.login)

    def decide(self, relation: Relation, *, only: bool = False, grants: bool = True) -> Decision:
        """For a read. With `only`, it leaves out inheritance children; without `grants`, the rules decide."""
        grants = grants and not relation.newly_granted
        key = relation.oid, relation.schema, relation.name, only, grants
        if decision := self._decisions.get(key):
            return decision
        if grants:
            decision = self._with_grants(relation, self.decide(relation, only=only, grants=False))
        else:
            decision = self._by_rules(relation, only)
            unseen = decision.action is not Action.DENY and self.denials.of(relation, only).unseen
            if unseen and self.guarded:
                decision = _denied(relation, unseen)
        if relation.oid in self.catalog.relations:
            self._decisions[key] = decision
        return decision

    def column_ground(self, relation: Relation, column: str, only: bool = False) -> Ground:
        """Why one of a decision's `denied_columns` is denied."""
        return self.denials.of(relation, only).columns.get(column) or Ground(None, NO_GRANT)

    def _by_rules(self, relation: Relation, only: bool = False) -> Decision:
        if relation.temporary or relation.kind == Kind.COMPOSITE_TYPE:
            return _allowed(None, "a temporary table" if relation.temporary else "a type")
        rule = self._matcher.match(relation).rule
        table = self.catalog.relations.get(self.catalog.dependencies.tables.get(relation.oid, 0))
        if table and not (relation.kind == Kind.SEQUENCE and rule and not rule.table.has_wildcard):
            whole = self._by_rules(table, only=True)
            holds_values = relation.kind == Kind.TOAST_TABLE and (
                whole.denied_columns or holds_statistics(table)
            )
            ground = Ground(whole.rule, f"it belongs to {table.full_name}")
            return (
                _denied(relation, ground)
                if whole.action is Action.DENY or holds_values
                else _allowed(*ground)
            )
        denial = self.denials.of(relation, only)
        if denying := denial.table or denial.rows:
            return _denied(relation, denying)
        if relation.is_system:
            return _allowed(None, "a system catalog")
        if rule:
            decision = Decision(rule.action, frozenset(), rule, f"{rule.action} rule {rule.table}")
        elif self.routines.trusts(relation.extension):
            decision = _allowed(None, f"part of extension {relation.extension}")
        elif self.policy.default is Action.DENY:
            return _denied(relation, Ground(None, "no rule allows it"))
        else:
            decision = _allowed(None, "no rule denies it")
        if not denial.columns:
            return decision
        if decision.action is Action.COSTLY:
            return Decision(Action.COSTLY, frozenset(denial.columns), rule, decision.why)
        rules = list(dict.fromkeys(ground.rule for ground in denial.columns.values() if ground.rule))
        why = next(iter(denial.columns.values())).why
        return Decision(Action.ALLOW, frozenset(denial.columns), strictest(rules), why)

    def _with_grants(self, relation: Relation, decision: Decision) -> Decision:
        if decision.action is Action.DENY or not relation.is_user_data or relation.temporary:
            return decision
        readable = self.catalog.readable_columns(self.role, relation)
        if not readable and (
            relation.columns or "SELECT" not in self.catalog.privileges(self.role, relation)
        ):
            return _denied(relation, Ground(None, NO_GRANT))
        ungranted = {column.name for column in relation.columns} - readable - decision.denied_columns
        if not ungranted:
            return decision
        plain = decision.action is Action.ALLOW and not decision.denied_columns
        rule, why = (None, NO_GRANT) if plain else (decision.rule, decision.why)
        return Decision(decision.action, decision.denied_columns | ungranted, rule, why)

    @cached_property
    def guarded(self) -> bool:
        """Only the policy keeps this login from some data: its grants, or those of its roles, are wider."""
        if not self.denies:
            return False
        powerful = not self._roles.isdisjoint(self.catalog.dependencies.powerful_roles)
        powerful = powerful or any(map(self._reads_for_the_login, self.catalog.functions.values()))
        for relation in self.catalog.relations.values():
            if relation.kind in "rpvmfS" and (reach := {None} if powerful else self._reach(relation)):
                decision = self._by_rules(relation)
                if decision.action is Action.DENY or (
                    decision.denied_columns and not reach.isdisjoint({None, *decision.denied_columns})
                ):
                    return True
        return False

    @cached_property
    def _roles(self) -> frozenset[str]:
        return self.catalog.memberships(self.login)

    def _reads_for_the_login(self, function: Function) -> bool:
        """An unlisted SECURITY DEFINER function that it may call has the grants of its owner."""
        definer = function.definer
        if definer is None or definer.owner in self._roles or self.routines.permits(function):
            return False
        may_execute = any(grant.grantee in self._roles or grant.grantee == PUBLIC for grant in definer.grants)
        may_name = (self.catalog.can_use_schema(role, function.schema) for role in self._roles)
        return may_execute and (any(may_name) or self._runs_unseen_code)

    @cached_property
    def _runs_unseen_code(self) -> bool:
        """Through a view, which calls its functions without USAGE on their schema."""
        views = (each for each in self.catalog.relations.values() if each.kind == Kind.VIEW)
        return any(self.denials.of(view).unseen and self._reach(view) for view in views)

    def may_write(self, relation: Relation) -> bool:
        held = (self.catalog.privileges(role, relation) for role in self._roles)
        return any(not each.isdisjoint({"INSERT", "UPDATE", "DELETE"}) for each in held)

    def _reach(self, relation: Relation) -> set[str | None]:
        """The columns that grants open to any of the login's roles. None: all; "": the rows alone."""
        if self.can_alter(relation):
            return {None}
        reach: set[str | None] = set()
        for role in self._roles:
            for grant in self.catalog.held(role, relation):
                reach.add("" if grant.privileges <= REACH_NO_COLUMN else grant.column)
        # pg_stats and the sequence functions do not ask for USAGE on the schema, so only a view needs it.
        usable = (self.catalog.can_use_schema(role, relation.schema) for role in self._roles)
        return reach if reach and (relation.kind != Kind.VIEW or any(usable)) else set()

    def can_alter(self, relation: Relation) -> bool:
        """The login could change or replace it at any moment, so the snapshot proves nothing about it."""
        schema = self.catalog.schemas.get(relation.schema)
        return (
            relation.oid not in self.catalog.relations
            or relation.owner in self._roles
            or (schema is not None and schema.owner in self._roles)
            or any(map(self.catalog.is_superuser, self._roles))
        )

    def meanings(self, name: Name) -> tuple[Relation, ...]:
        """The snapshot's relations that a name means under some search path."""
        if name.schema is None:
            return self.catalog.named(name.name)
        relation = self.catalog.find(name.schema, name.name)
        return (relation,) if relation else ()

    def hindered(self, name: Name, grants: bool) -> tuple[Relation, ...] | None:
        """Those of a name's meanings that not every statement may use. None: the name is unknown."""
        found = self._hindered.get((name, grants))
        if found is None and (meanings := self.meanings(name)):
            found = tuple(relation for relation in meanings if self._is_hindered(relation, grants))
            self._hindered[name, grants] = found
        return found

    def _is_hindered(self, relation: Relation, grants: bool) -> bool:
        decision = self.decide(relation, grants=grants)
        if decision.action is not Action.ALLOW or decision.denied_columns:
            return True
        return holds_statistics(relation) and self.guarded

    def substitutes(self) -> tuple[Relation, ...]:
        """The tables and views that a rewrite may read."""
        return self._substitutes

    @cached_property
    def _substitutes(self) -> tuple[Relation, ...]:
        return tuple(
            relation
            for relation in self.catalog.relations.values()
            if relation.is_user_data
            and (decision := self.decide(relation)).action is Action.ALLOW
            and len(decision.denied_columns) < len(relation.columns)
        )

    @cached_property
    def holds_denied_sequence(self) -> bool:
        sequences = (each for each in self.catalog.relations.values() if each.kind == Kind.SEQUENCE)
        return any(self._by_rules(each).action is Action.DENY and self._reach(each) for each in sequences)


def _allowed(rule: Rule | None, why: str) -> Decision:
    return Decision(Action.ALLOW, frozenset(), rule, why)


def _denied(relation: Relation, ground: Ground) -> Decision:
    return Decision(Action.DENY, frozenset(column.name for column in relation.columns), *ground)
