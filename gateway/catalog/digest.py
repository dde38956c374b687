"""Cheap questions that tell whether the catalog may have changed."""

# Equal answers mean that nothing was committed in between. A replica does not list its running
# transactions, so there the answer is NULL unless there are none.
ACTIVITY = """
SELECT now_ || ' ' || pg_postmaster_start_time() FROM CAST(pg_current_snapshot() AS text) now_
WHERE NOT pg_is_in_recovery() OR split_part(now_, ':', 1) = split_part(now_, ':', 2)
"""

TEMPORARY_SCHEMAS = "SELECT oid FROM pg_namespace WHERE nspname ~ '^pg_(toast_)?temp_'"
_TEMPORARY_RELATIONS = "SELECT oid FROM temporary_relations"

# Before PostgreSQL 14, a table that was never analysed has 0 rows in 0 pages, not -1.
ROW_ESTIMATE = """CASE WHEN c.oid >= 16384 AND c.relkind IN ('r', 'p', 'm', 'f') AND c.reltuples >= 0
    AND (c.reltuples > 0 OR c.relpages > 0 OR current_setting('server_version_num')::int >= 140000)
    THEN c.reltuples END"""
# Steps of a quarter: estimates are followed, but not through every autovacuum.
ROW_ESTIMATE_STEP = f"floor(ln(1 + {ROW_ESTIMATE}) / ln(1.25::float8))::int"

# Every write leaves a row with a new xmin, or one row fewer. Vacuum and ANALYZE write in place and do not.
_WATCHED = {
    "pg_class": "relpersistence <> 't'",
    "pg_attribute": f"attnum > 0 AND attrelid NOT IN ({_TEMPORARY_RELATIONS})",
    "pg_index": f"indrelid NOT IN ({_TEMPORARY_RELATIONS})",
    "pg_inherits": f"inhrelid NOT IN ({_TEMPORARY_RELATIONS})",
    "pg_rewrite": f"ev_class NOT IN ({_TEMPORARY_RELATIONS})",
    "pg_trigger": f"tgrelid NOT IN ({_TEMPORARY_RELATIONS})",
    "pg_policy": f"polrelid NOT IN ({_TEMPORARY_RELATIONS})",
    "pg_attrdef": f"adrelid NOT IN ({_TEMPORARY_RELATIONS})",
    "pg_description": f"objoid >= 16384 AND objoid NOT IN ({_TEMPORARY_RELATIONS})",
    "pg_namespace": f"oid NOT IN ({TEMPORARY_SCHEMAS})",
    "pg_constraint": f"connamespace NOT IN ({TEMPORARY_SCHEMAS})",
    "pg_type": f"typnamespace NOT IN ({TEMPORARY_SCHEMAS})",
    "pg_proc": f"(oid >= 16384 OR proacl IS NOT NULL) AND pronamespace NOT IN ({TEMPORARY_SCHEMAS})",
    "pg_operator": f"oid >= 16384 AND oprnamespace NOT IN ({TEMPORARY_SCHEMAS})",
    "pg_depend": "refclassid = 'pg_extension'::regclass",
    "pg_database": "datname = current_database()",
    "pg_auth_members": "true",
    "pg_cast": "true",
    "pg_collation": "oid >= 16384",
    "pg_enum": "true",
    "pg_extension": "true",
}


def _sum(value: str, source: str) -> str:
    return f"(SELECT coalesce(sum(hash_array_extended(ARRAY[{value}], 0)), 0) FROM {source})"


_SUMS = [
    *(_sum("xmin", f"{table} WHERE {condition}") for table, condition in _WATCHED.items()),
    _sum(
        f"c.oid::int, {ROW_ESTIMATE_STEP}",
        "pg_class c WHERE relpersistence <> 't' AND relkind IN ('r', 'p', 'm', 'f')",
    ),
    _sum("r::text", "pg_roles r"),
]
DIGEST = f"""
WITH temporary_relations AS MATERIALIZED (SELECT oid FROM pg_class WHERE relpersistence = 't')
SELECT concat_ws(' ', version(), {", ".join(_SUMS)})
"""
