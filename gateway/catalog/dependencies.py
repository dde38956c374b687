"""The ways in which one object leads to another without a statement naming it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gateway.catalog.digest import TEMPORARY_SCHEMAS


class Signature(NamedTuple):
    fewest: int  # arguments
    most: int | None  # None: it is variadic
    takes_row: bool  # its first argument may be a table's row, so `t.f` may call it
    compiled: bool  # written in C, not in SQL or a procedural language
    of_range: bool  # a constructor that came with a range type

    def accepts(self, count: int) -> bool:
        return self.fewest <= count and (self.most is None or count <= self.most)


class Operator(NamedTuple):
    """A user's or an extension's. An operand that is a domain stands here as its base type."""

    schema: str
    name: str
    function: int
    left: int  # a type; 0 for a prefix operator
    right: int


class Cast(NamedTuple):
    """A user's or an extension's, that runs a function."""

    source: int
    target: int
    function: int
    automatic: bool  # it can run without being written


class Type(NamedTuple):
    schema: str
    name: str
    category: str
    built_in: bool
    holders: frozenset[int]  # itself, and for a user's type every array, domain, range and row made of it
    checks: tuple[int, ...]  # the functions that a domain's constraints and default call


@dataclass(frozen=True, slots=True)
class Dependencies:
    tables: Mapping[int, int] = field(default_factory=dict)  # of each index, TOAST table and owned sequence
    signatures: Mapping[int, Signature] = field(default_factory=dict)
    operators: tuple[Operator, ...] = ()
    built_in_operators: frozenset[str] = frozenset()
    casts: tuple[Cast, ...] = ()
    types: Mapping[int, Type] = field(default_factory=dict)  # the built-in ones, and all that the above use
    view_calls: Mapping[int, Sequence[int]] = field(default_factory=dict)  # the user functions of each view
    powerful_roles: frozenset[str] = frozenset()  # they can get at any table, whatever its grants


TABLES = f"""
SELECT json_agg(json_build_array(part::int8, whole::int8) ORDER BY part)::text FROM (
    SELECT indexrelid, indrelid FROM pg_index
    UNION ALL SELECT reltoastrelid, oid FROM pg_class WHERE reltoastrelid <> 0
    UNION ALL SELECT d.objid, d.refobjid FROM pg_depend d JOIN pg_sequence s ON s.seqrelid = d.objid
        WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_class'::regclass
) parts (part, whole)
JOIN pg_class c ON c.oid = whole AND c.relnamespace NOT IN ({TEMPORARY_SCHEMAS})
"""

SIGNATURES = f"""
SELECT json_agg(json_build_array(
    p.oid::int8, p.pronargs - p.pronargdefaults, CASE WHEN p.provariadic = 0 THEN p.pronargs END,
    coalesce(t.typcategory IN ('C', 'P') OR v.typcategory IN ('C', 'P'), false), l.lanname = 'c',
    l.lanname = 'internal' AND p.prosrc ~ '^(multi)?range_constructor'
) ORDER BY p.oid)::text
FROM pg_proc p
JOIN pg_language l ON l.oid = p.prolang
LEFT JOIN pg_type t ON t.oid = p.proargtypes[0]
LEFT JOIN pg_type v ON v.oid = p.provariadic
WHERE p.pronamespace NOT IN ({TEMPORARY_SCHEMAS})
"""

INDIRECT_CALLS = f"""
WITH RECURSIVE types AS (
    SELECT * FROM pg_type WHERE typnamespace NOT IN ({TEMPORARY_SCHEMAS})
), bases (domain, base) AS (
    SELECT oid, oid FROM pg_type WHERE typtype <> 'd' AND oid IN (SELECT typbasetype FROM pg_type)
    UNION ALL SELECT t.oid, b.base FROM bases b JOIN pg_type t ON t.typbasetype = b.domain
), operators AS (
    SELECT o.oid, n.nspname, o.oprname, o.oprcode::oid AS function,
        coalesce(l.base, o.oprleft) AS first, coalesce(r.base, o.oprright) AS second
    FROM pg_operator o
    JOIN pg_namespace n ON n.oid = o.oprnamespace
    LEFT JOIN bases l ON l.domain = o.oprleft
    LEFT JOIN bases r ON r.domain = o.oprright
    WHERE o.oid >= 16384 AND n.oid NOT IN ({TEMPORARY_SCHEMAS})
), casts AS (
    SELECT * FROM pg_cast WHERE oid >= 16384 AND castfunc <> 0
), checks AS (
    SELECT k.contypid AS domain, coalesce(o.function, d.refobjid) AS function
    FROM pg_constraint k
    JOIN pg_depend d ON d.classid = 'pg_constraint'::regclass AND d.objid = k.oid
    LEFT JOIN operators o ON d.refclassid = 'pg_operator'::regclass AND o.oid = d.refobjid
    WHERE k.contypid <> 0 AND (o.oid IS NOT NULL OR d.refclassid = 'pg_proc'::regclass)
    UNION SELECT t.oid, coalesce(o.function, d.refobjid)
    FROM types t
    JOIN pg_depend d ON d.classid = 'pg_type'::regclass AND d.objid = t.oid
    LEFT JOIN operators o ON d.refclassid = 'pg_operator'::regclass AND o.oid = d.refobjid
    WHERE t.typtype = 'd' AND t.typdefaultbin IS NOT NULL
        AND (o.oid IS NOT NULL OR d.refclassid = 'pg_proc'::regclass)
), used (type) AS (
    SELECT unnest(ARRAY[first, second]) FROM operators
    UNION SELECT unnest(ARRAY[castsource, casttarget]) FROM casts
    UNION SELECT domain FROM checks
), parts (part, whole) AS (
    SELECT greatest(typbasetype, typelem), oid FROM types WHERE greatest(typbasetype, typelem) >= 16384
    UNION ALL SELECT rngsubtype, rngtypid FROM pg_range
    UNION ALL SELECT rngtypid, (to_jsonb(r) ->> 'rngmultitypid')::oid FROM pg_range r
    UNION ALL SELECT a.atttypid, t.oid FROM pg_attribute a JOIN types t ON t.typrelid = a.attrelid
        WHERE a.atttypid >= 16384
), holders (type, holder) AS (
    SELECT type, type FROM used WHERE type >= 16384
    UNION SELECT h.type, p.whole FROM holders h JOIN parts p ON p.part = h.holder
)
SELECT json_build_array(
    ARRAY(SELECT json_build_array(nspname, oprname, function::int8, first::int8, second::int8)
        FROM operators ORDER BY oid),
    ARRAY(SELECT DISTINCT oprname FROM pg_operator WHERE oid < 16384 ORDER BY 1),
    ARRAY(SELECT json_build_array(castsource::int8, casttarget::int8, castfunc::int8, castcontext <> 'e')
        FROM casts ORDER BY oid),
    ARRAY(SELECT json_build_array(
            t.oid::int8, n.nspname, t.typname, t.typcategory, t.oid < 16384, h.list,
            ARRAY(SELECT function::int8 FROM checks WHERE domain = t.oid ORDER BY 1))
        FROM types t
        JOIN pg_namespace n ON n.oid = t.typnamespace
        LEFT JOIN (SELECT type, array_agg(holder::int8 ORDER BY holder) AS list FROM holders GROUP BY 1) h
            ON h.type = t.oid
        WHERE t.oid < 10000 OR t.oid IN (SELECT type FROM used UNION SELECT holder FROM holders)
        ORDER BY t.oid)
)::text
"""

# A view's text does not show its implicit casts, nor which `=` it means by USING, CASE or NULLIF.
VIEW_CALLS = f"""
SELECT json_agg(json_build_array(view::int8, functions) ORDER BY view)::text FROM (
    SELECT r.ev_class, array_agg(DISTINCT coalesce(o.oprcode::oid, d.refobjid)::int8)
    FROM pg_rewrite r
    JOIN pg_class c ON c.oid = r.ev_class AND c.relnamespace NOT IN ({TEMPORARY_SCHEMAS})
    JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid AND d.refobjid >= 16384
    LEFT JOIN pg_operator o ON d.refclassid = 'pg_operator'::regclass AND o.oid = d.refobjid
    WHERE r.ev_type = '1' AND d.refclassid IN ('pg_operator'::regclass, 'pg_proc'::regclass)
    GROUP BY 1
) calls (view, functions)
"""

# Before PostgreSQL 16, CREATEROLE could grant itself any role but a superuser.
POWERFUL_ROLES = """
WITH lists (acl) AS (
    SELECT proacl FROM pg_proc WHERE oid < 16384 AND proacl IS NOT NULL
        AND proname IN ('pg_read_file', 'pg_read_binary_file', 'lo_import', 'lo_export')
    UNION ALL SELECT relacl FROM pg_class
        WHERE oid IN ('pg_statistic'::regclass, 'pg_statistic_ext_data'::regclass)
    UNION ALL SELECT attacl FROM pg_attribute
        WHERE attrelid IN ('pg_statistic'::regclass, 'pg_statistic_ext_data'::regclass)
), grantees AS (
    SELECT (aclexplode(acl)).grantee FROM lists
)
SELECT json_agg(rolname ORDER BY oid)::text FROM pg_roles
WHERE rolsuper OR rolreplication OR (rolcreaterole AND current_setting('server_version_num')::int < 160000)
    OR rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')
    OR oid IN (TABLE grantees) OR 0 IN (TABLE grantees)
"""


def read_signatures(rows: list[Any]) -> dict[int, Signature]:
    shared: dict[Signature, Signature] = {}  # thousands of functions have a few dozen between them
    return {oid: shared.setdefault(signature := Signature(*rest), signature) for oid, *rest in rows}


def read_indirect_calls(lists: list[Any]) -> Dependencies:
    operators, built_in_operators, casts, types = lists
    return Dependencies(
        operators=tuple(Operator(*row) for row in operators),
        built_in_operators=frozenset(built_in_operators),
        casts=tuple(Cast(*row) for row in casts),
        types={
            oid: Type(schema, name, category, built_in, frozenset(holders or [oid]), tuple(checks))
            for oid, schema, name, category, built_in, holders, checks in types
        },
    )
