"""The planner's statistics hold values from every table, so a guarded role sees only some of their rows."""

from collections.abc import Collection, Iterable

from gateway.catalog.objects import Relation
from gateway.sql.statement import Edit
from gateway.sql.text import quote_literal, quote_name, significant_tokens

_VIEWS = frozenset({"pg_stats", "pg_stats_ext", "pg_stats_ext_exprs"})
_TABLES = frozenset({"pg_statistic", "pg_statistic_ext_data"})


def holds_statistics(relation: Relation) -> bool:
    return relation.schema == "pg_catalog" and (relation.name in _VIEWS or relation.name in _TABLES)


def filter_statistics(
    text: str,
    start: int,
    view: Relation,
    has_alias: bool,
    allowed: Iterable[tuple[Relation, Collection[str]]],
) -> list[Edit] | None:
    """Edits that swap the name at `start` for a subquery with only the allowed rows. None if none can.

    `allowed` has the relations that may be read, each with its denied columns.
    """
    if view.name not in _VIEWS:
        return None
    tokens = list(significant_tokens(text))
    first = last = next(index for index, token in enumerate(tokens) if token.start == start)
    while last + 2 < len(tokens) and tokens[last + 1].text == ".":
        last += 2
    before = tokens[first - 1]
    if before.text.lower() == "only" or any(token.text.lower() == "uescape" for token in tokens):
        return None
    subquery = _allowed_rows(view, allowed) + ("" if has_alias else f" AS {view.name}")
    edits = [Edit(start, tokens[last].end, f" {subquery} ")]
    if before.text.lower() == "table":
        edits.append(Edit(before.start, before.end, "SELECT * FROM"))
    return edits


def _allowed_rows(view: Relation, allowed: Iterable[tuple[Relation, Collection[str]]]) -> str:
    tables, columns = [], []
    for relation, denied in allowed:
        key = f"{quote_literal(relation.schema)}.{quote_literal(relation.name)}"
        if not denied:
            tables.append(key)
        else:
            columns += [
                f"{key}.{quote_literal(each.name)}" for each in relation.columns if each.name not in denied
            ]
    conditions = [
        "pg_catalog.to_regnamespace(pg_catalog.quote_ident(s.schemaname))::pg_catalog.oid"
        " OPERATOR(pg_catalog.=) pg_catalog.pg_my_temp_schema()",
        _among(["schemaname", "tablename"], tables),
    ]
    if view.name == "pg_stats":
        conditions.append(_among(["schemaname", "tablename", "attname"], columns))
    # OFFSET keeps the client's own conditions, which could raise an error with a value in it, off other rows.
    return f"(SELECT * FROM {quote_name(view.schema, view.name)} s WHERE {' OR '.join(conditions)} OFFSET 0)"


def _among(columns: list[str], keys: list[str]) -> str:
    key = f"pg_catalog.format('{'.'.join('%L' for _ in columns)}', {', '.join(f's.{c}' for c in columns)})"
    return (
        f"{key} OPERATOR(pg_catalog.=) ANY (ARRAY[{', '.join(map(quote_literal, keys))}]::pg_catalog.text[])"
    )
