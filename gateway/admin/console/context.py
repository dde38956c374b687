"""What the console's pages can see of the running gateway."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from gateway.admin.activity import Activity
from gateway.admin.audit import AuditTrail
from gateway.admin.sharing import SharedTrail
from gateway.catalog.snapshot import Catalog
from gateway.catalog.watch import Catalogs
from gateway.errors import UserError, did_you_mean
from gateway.policy.access import Access
from gateway.policy.watch import PolicyWatcher

if TYPE_CHECKING:
    from gateway.rewrite.trial import Trial

AskTrial = Callable[[str, str, str, bool], Awaitable["Trial"]]  # database, role, SQL, whether to ask the LLM
Fields = Mapping[str, str]  # of a form or a query string
Values = dict[str, Any]  # for a template


@dataclass(frozen=True)
class Context:
    policies: PolicyWatcher
    catalogs: Catalogs
    ask_trial: AskTrial
    trail: AuditTrail
    shared: SharedTrail | None
    activity: Activity = field(default_factory=Activity)

    async def catalog(self, database: str | None) -> Catalog:
        watch = await self.catalogs.open(database or None)
        catalog = watch.catalog
        watch.release()
        return catalog

    def access(self, catalog: Catalog, role: str) -> Access:
        if role not in catalog.roles:
            raise UserError(f"there is no role {role!r}{did_you_mean(role, catalog.roles)}")
        policy = self.policies.policies.for_role(role, catalog)
        if policy is None:
            raise UserError(f"no policy names {role}, so it cannot log in through the gateway")
        return Access(policy, catalog, role)

    def roles(self, catalog: Catalog) -> list[str]:
        """Those that can log in through the gateway, superusers last."""
        logins = [role for role in catalog.roles.values() if role.can_login]
        logins.sort(key=lambda role: (role.superuser, role.name))
        return [role.name for role in logins if self.policies.policies.for_role(role.name, catalog)]
