"""What each page of the console shows."""

import time

from gateway.admin.activity import Activity
from gateway.admin.console.chart import KINDS, SPANS, make_chart
from gateway.admin.console.context import Context, Fields, Values
from gateway.admin.console.instead import offer_rule
from gateway.errors import UserError
from gateway.policy.verdict import Blocked
from gateway.store.postgres import StoreUnavailable

_SHARED_ENTRIES = 5000
_RECENT_SHOWN = 50
_TABLES_SHOWN = 100
_ROLES_SHOWN = 8


async def current_activity(context: Context) -> tuple[Activity, str]:
    """With a sentence that says whose it is."""
    if context.shared is None:
        return context.activity, "This gateway, since it started."
    try:
        entries = await context.shared.latest(_SHARED_ENTRIES)
    except StoreUnavailable:
        return context.activity, "The store does not answer, so this is one replica, since it started."
    return Activity(entries), f"The last {len(entries):,} rewrites and refusals of all replicas."


async def activity(context: Context, fields: Fields) -> Values:
    summary, scope = await current_activity(context)
    span = fields["span"] if fields.get("span") in SPANS else "1h"
    show = fields.get("show", "all")
    problems = []
    if context.policies.error:
        problems.append(
            f"The policy files are broken; the last good set is in force. {context.policies.error}"
        )
    if context.trail.lost:
        problems.append(
            f"{context.trail.lost:,} audit lines could not be written. The gateway's log says why."
        )
    return {
        "scope": scope,
        "problems": problems,
        "kinds": KINDS,
        "spans": SPANS,
        "span": span,
        "show": show,
        "chart": make_chart(summary.minutes, SPANS[span], time.time()),
        "refused_tables": summary.most_refused(),
        "changes": summary.changes(),
        "recent": [seen for seen in summary.recent() if show in ("all", seen.entry["outcome"])][
            :_RECENT_SHOWN
        ],
    }


async def attempt(context: Context, fields: Fields) -> Values:
    """The Try page. Its trial has no connection of the role's, so it cannot read a row."""
    database, role, sql = (fields.get(name, "") for name in ("database", "role", "sql"))
    roles, trial, problem = [], None, None
    try:
        catalog = await context.catalog(database)
        database, roles = catalog.database, context.roles(catalog)
        if sql.strip() and "edit" not in fields:
            context.access(catalog, role)
            trial = await context.ask_trial(database, role, sql, True)
    except UserError as error:
        problem = str(error)
    values = {"database": database, "roles": roles, "role": role, "sql": sql, "problem": problem}
    if trial is None:
        return {**values, "trial": None}
    obstacles = trial.verdict.obstacles if isinstance(trial.verdict, Blocked) else ()
    sources = {source for entry in trial.trace.candidates for source in entry.sources}
    return {
        **values,
        "trial": trial,
        "kept": trial.trace.tables or sorted(sources),
        "replaced": sorted({obstacle.relation.full_name for obstacle in obstacles if obstacle.relation}),
    }


async def policies(context: Context, fields: Fields) -> Values:
    catalog = await context.catalog(fields.get("database"))
    table, role = (fields.get(name, "").strip() for name in ("table", "role"))
    roles = [name for name in context.roles(catalog) if role.lower() in name.lower()]
    relations = [
        relation
        for relation in catalog.relations.values()
        if relation.is_user_data and table.lower() in relation.full_name.lower()
    ]
    relations.sort(key=lambda relation: (relation.schema, relation.name))
    accesses = [context.access(catalog, name) for name in roles[:_ROLES_SHOWN]]
    return {
        "database": catalog.database,
        "table": table,
        "role": role,
        "documents": context.policies.policies.documents,
        "error": context.policies.error,
        "accesses": accesses,
        "role_count": len(roles),
        "relations": relations[:_TABLES_SHOWN],
        "relation_count": len(relations),
    }


async def rule(context: Context, fields: Fields) -> Values:
    database, role, table, sql = (fields.get(name, "") for name in ("database", "role", "table", "sql"))
    catalog = await context.catalog(database)
    access = context.access(catalog, role)
    relation = next((found for found in catalog.relations.values() if found.full_name == table), None)
    if relation is None:
        raise UserError(f"{table} does not exist, so no rule can name it; create a view of that name")
    return {
        "relation": relation,
        "role": role,
        "offer": await offer_rule(context.ask_trial, access, relation, sql),
        "documents": context.policies.policies.naming(role, catalog),
    }
