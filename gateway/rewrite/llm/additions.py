"""What a model may add to a query: allowed user tables, and built-in functions that only compute."""

from collections.abc import Sequence

from pglast import ast

from gateway.catalog.objects import Relation
from gateway.rewrite.syntax import calls
from gateway.rewrite.task import Task

# Not volatile, but they read the server's state, or relations by name.
_PRYING = ("pg_", "current_setting", "txid_", "has_", "to_reg", "inet_server", "inet_client")


def forbidden_addition(query: ast.SelectStmt, relations: Sequence[Relation], task: Task) -> str | None:
    named = {relation.oid for relation in task.request.names.values() if relation}
    allowed = task.memo("substitute oids", lambda: {table.oid for table in task.access.substitutes()})
    if not relations:
        return "it reads no table"
    for relation in relations:
        if relation.oid not in allowed and relation.oid not in named:
            return f"it adds {relation.full_name}, which is no substitute"
    original = set(calls(task.query()))
    for *schema, name in dict.fromkeys(calls(query)):
        if (*schema, name) in original:
            continue
        functions = task.catalog.functions_named(name)
        if schema not in ([], ["pg_catalog"]) or (functions and not any(each.built_in for each in functions)):
            return f"it adds the user-defined function {name}"
        if not schema and not all(each.built_in or each.extension for each in functions):
            return f"it adds {name}, which may mean a user-defined function"
        if any(each.built_in and each.volatility == "v" for each in functions):
            return f"it adds the volatile function {name}"
        if name.startswith(_PRYING) or "_to_xml" in name:
            return f"it adds the system function {name}"
    return None
