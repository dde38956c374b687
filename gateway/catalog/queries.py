"""The queries that read a snapshot. They need no grant and take no lock on a user's relation.

Rows come as JSON text, so that what has not changed is recognised without being parsed.
"""

from gateway.catalog.digest import ROW_ESTIMATE, ROW_ESTIMATE_STEP, TEMPORARY_SCHEMAS


def _extension_members(catalog: str) -> str:
    return f"""(
    SELECT d.objid, e.extname FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
    WHERE d.refclassid = 'pg_extension'::regclass
        AND d.classid = '{catalog}'::regclass AND d.deptype = 'e')"""


RELATIONS = f"""
WITH columns AS (
    SELECT a.attrelid AS oid, json_agg(json_build_array(
        a.attname, a.attnum, a.atttypid::int8, format_type(a.atttypid, a.atttypmod), t.typcategory,
        a.attnotnull AND (a.attrelid, a.attnum) NOT IN (
            SELECT conrelid, conkey[1] FROM pg_constraint WHERE contype = 'n' AND NOT convalidated),
        d.description,
        CASE WHEN a.attcollation NOT IN (0, 'default'::regcollation) THEN (
            SELECT format('%s.%I', collnamespace::regnamespace, collname) FROM pg_collation
            WHERE oid = a.attcollation) END,
        a.attacl) ORDER BY a.attnum) AS list
    FROM pg_attribute a
    JOIN pg_class c ON c.oid = a.attrelid AND c.relkind NOT IN ('i', 'I')
    JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_description d
        ON d.objoid = a.attrelid AND d.classoid = 'pg_class'::regclass AND d.objsubid = a.attnum
    WHERE a.attnum > 0 AND NOT a.attisdropped
    GROUP BY 1
), keys AS (
    SELECT indrelid AS oid, json_agg(json_build_array((indkey::int2[])[:indnkeyatts - 1], indisprimary)
        ORDER BY NOT indisprimary, indexrelid) AS list
    FROM pg_index
    WHERE indisunique AND indisvalid AND indimmediate AND NOT indisexclusion
        AND indpred IS NULL AND indexprs IS NULL
    GROUP BY 1
), foreign_keys AS (
    SELECT k.conrelid AS oid, json_agg(json_build_array(k.conkey, k.confrelid::int8, ARRAY(
            SELECT a.attname FROM unnest(k.confkey) WITH ORDINALITY u (number, place)
            JOIN pg_attribute a ON a.attrelid = k.confrelid AND a.attnum = u.number ORDER BY u.place
        ), k.convalidated) ORDER BY k.oid) AS list
    FROM pg_constraint k
    JOIN pg_index i ON i.indexrelid = k.conindid AND NOT i.indisexclusion
    -- A key to a partitioned table is repeated for each partition, of which it is not true.
    LEFT JOIN pg_constraint whole ON whole.oid = k.conparentid AND whole.conrelid = k.conrelid
    WHERE k.contype = 'f' AND whole.oid IS NULL
    GROUP BY 1
), family AS (
    SELECT i.* FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhrelid AND c.relpersistence <> 't'
), parents AS (
    SELECT inhrelid AS oid, json_agg(inhparent::int8 ORDER BY inhseqno) AS list FROM family GROUP BY 1
), children AS (
    SELECT inhparent AS oid, json_agg(inhrelid::int8 ORDER BY inhrelid) AS list FROM family GROUP BY 1
)
SELECT c.oid, {ROW_ESTIMATE}, json_build_array(
    n.nspname, c.relname, c.relkind, columns.list, keys.list, foreign_keys.list, d.description,
    parents.list, children.list, c.relrowsecurity, c.relispopulated, e.extname, pg_get_userbyid(c.relowner),
    coalesce(c.relacl, acldefault(CASE c.relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", c.relowner)),
    {ROW_ESTIMATE_STEP})::text
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN columns ON columns.oid = c.oid
LEFT JOIN keys ON keys.oid = c.oid
LEFT JOIN foreign_keys ON foreign_keys.oid = c.oid
LEFT JOIN parents ON parents.oid = c.oid
LEFT JOIN children ON children.oid = c.oid
LEFT JOIN pg_description d ON d.objoid = c.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = 0
LEFT JOIN {_extension_members("pg_class")} e ON e.objid = c.oid
WHERE c.relpersistence <> 't' AND NOT (n.nspname = 'pg_toast' AND c.relkind = 'i')
ORDER BY c.oid
"""

FUNCTIONS = f"""
SELECT json_agg(json_build_array(
    p.oid::int8, n.nspname, p.proname, p.prokind, p.provolatile, p.oid < 16384, e.extname, p.proretset,
    CASE WHEN p.prosecdef AND p.prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype) THEN
        json_build_array(
            oidvectortypes(p.proargtypes), pg_get_userbyid(p.proowner),
            coalesce(p.proacl, acldefault('f', p.proowner)))
    END
) ORDER BY p.oid)::text
FROM pg_proc p
JOIN pg_namespace n ON n.oid = p.pronamespace
LEFT JOIN {_extension_members("pg_proc")} e ON e.objid = p.oid
WHERE n.oid NOT IN ({TEMPORARY_SCHEMAS})
"""

# Since PostgreSQL 16, each membership says whether it inherits; before, the member did.
ROLES = """
WITH memberships AS (
    SELECT member, roleid, (to_jsonb(m) ->> 'inherit_option')::bool AS inherits FROM pg_auth_members m
    UNION
    SELECT d.datdba, r.oid, CASE WHEN current_setting('server_version_num')::int >= 160000 THEN true END
    FROM pg_database d, pg_roles r WHERE d.datname = current_database() AND r.rolname = 'pg_database_owner'
)
SELECT json_agg(role ORDER BY oid)::text FROM (
    SELECT r.oid, json_build_array(
        r.rolname, r.rolsuper, r.rolcanlogin, r.rolbypassrls,
        array_remove(array_agg(DISTINCT g.rolname), NULL),
        array_remove(array_agg(DISTINCT g.rolname) FILTER (WHERE coalesce(m.inherits, r.rolinherit)), NULL)
    ) AS role
    FROM pg_roles r LEFT JOIN memberships m ON m.member = r.oid LEFT JOIN pg_roles g ON g.oid = m.roleid
    GROUP BY r.oid, r.rolname, r.rolsuper, r.rolcanlogin, r.rolbypassrls
) roles
"""

SCHEMAS = f"""
SELECT json_agg(json_build_array(
    nspname, pg_get_userbyid(nspowner), coalesce(nspacl, acldefault('n', nspowner))) ORDER BY oid)::text
FROM pg_namespace WHERE oid NOT IN ({TEMPORARY_SCHEMAS})
"""

SERVER = """
SELECT json_build_array(
    current_database(), current_setting('server_version_num')::int, current_setting('TimeZone'),
    ARRAY(SELECT extname FROM pg_extension ORDER BY 1), current_setting('server_encoding'))::text
"""
