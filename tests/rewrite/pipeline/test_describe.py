"""A query on stubs is described as Postgres describes it on the tables."""

import pytest

from gateway.rewrite import direct
from gateway.rewrite.describe import Service, describe
from gateway.rewrite.offline import build_task
from gateway.rewrite.stubs import Unchecked
from gateway.rewrite.syntax import print_faithfully
from gateway.sql.tree import parse_select

QUERIES = [
    "TABLE hr.staff",
    "SELECT FROM hr.staff",
    'SELECT * FROM ONLY (hr.staff) s (a, b) NATURAL JOIN hr . /* c */ "badges" *',
    "SELECT hr.staff.*, hr.badges.id FROM hr.staff JOIN hr.badges USING (mood)",
    "WITH staff AS (SELECT 1 AS n) SELECT hr.staff.name, s.n FROM hr.staff, staff s",
    "WITH RECURSIVE r AS (SELECT id FROM hr.staff UNION SELECT id + 1 FROM r) SELECT * FROM r",
    "SELECT * FROM hr.staff GROUP BY 1",
    "SELECT id AS n, upper(name), mood FROM hr.staff s GROUP BY n ORDER BY pay",
    "SELECT name FROM hr.staff GROUP BY ROLLUP (id)",
    "SELECT name FROM hr.staff GROUP BY (dept, id)",
    "SELECT row_to_json(s), max(mood) OVER (), 'x', NULL FROM hr.staff s",
    "SELECT pay * $2, $3::date FROM hr.staff WHERE mood = $1 LIMIT $4",
    "SELECT x FROM hr.staff, LATERAL generate_series(1, id) x WHERE hired > date '2020-01-01'",
    "SELECT mart.quarter($1), 'calm'::hr.mood FROM hr.staff",
    "SELECT relname, oid FROM pg_class JOIN hr.staff ON name = relname",
    "SELECT 'ü', nme FROM hr.staff",
    "SELECT hr.staff.id FROM hr.staff, hr.badges WHERE mood IS NULL",
    "SELECT name FROM hr.staff WHERE mood = 'elated'",
    "SELECT s.nope FROM hr.staff s",
    "SELECT id FROM hr.staff UNION SELECT name FROM hr.staff",
]


@pytest.fixture
async def service(company):
    service = Service(company.url("gateway"), company.name)
    yield service
    service.close()


async def test_stubs_change_nothing(bench, company, service):
    async with await direct.connect(company.url()) as superuser:
        for sql in QUERIES:
            task = build_task(sql, bench.access, None, bench.prober)
            assert await describe(sql, (), task, service) == await direct.describe(superuser, sql, ()), sql


async def test_what_stubs_cannot_stand_for(bench, service):
    for sql in [
        "SELECT ctid FROM hr.staff",
        "SELECT id FROM hr.staff TABLESAMPLE SYSTEM (5)",
        "SELECT mart.quarter(hired) FROM hr.staff",  # without a client's connection
    ]:
        with pytest.raises(Unchecked):
            await describe(sql, (), build_task(sql, bench.access, None), service)


@pytest.mark.parametrize(
    "sql",
    [
        *QUERIES,
        "SELECT a AND (b AND c), (a OR b) AND NOT c, -(-1), 2 ^ (3 ^ 4), a - (b - c), (a = b) IS NULL FROM t",
        "SELECT extract(year FROM a), a AT TIME ZONE 'UTC', interval '1' day, trim(both 'x' FROM b) FROM t",
        "SELECT substring(a FROM 1 FOR 2), position('a' IN b), a::char(3), a::timestamptz, a::int4[] FROM t",
        "SELECT sum(a) FILTER (WHERE b) OVER (ORDER BY c ROWS 2 PRECEDING), a LIKE 'x' ESCAPE '\\' FROM t",
        "(SELECT DISTINCT ON (a) a FROM t ORDER BY a FETCH FIRST 2 ROWS ONLY) EXCEPT ALL VALUES (1)",
    ],
)
def test_ordinary_queries_print_faithfully(sql):
    text, tree = print_faithfully(parse_select(sql))
    assert print_faithfully(tree)[0] == text
