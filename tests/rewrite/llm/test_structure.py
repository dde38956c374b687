import pytest

from gateway.rewrite.llm.structure import lost_part
from gateway.sql.tree import parse_select

QUERY = (
    "SELECT dept, avg(pay) AS mean FROM staff WHERE hired > $1 AND site = $2 "
    "GROUP BY dept HAVING count(*) > $3 ORDER BY mean DESC LIMIT $4"
)
REWRITE = (
    "SELECT u.title, avg(p.wage) FROM m.people p JOIN m.units u ON u.id = p.unit "
    "WHERE p.city = $2 AND p.since > $1::date GROUP BY 1 HAVING count(*) > $3 ORDER BY 2 DESC LIMIT $4"
)


def lost(original, rewrite):
    return lost_part(parse_select(original), parse_select(rewrite))


@pytest.mark.parametrize(
    ("original", "rewrite"),
    [
        (QUERY, REWRITE),
        ("SELECT full_name FROM t", "SELECT concat(first, ' ', last) FROM u"),
        (
            "SELECT a FROM (SELECT a, b FROM t) v ORDER BY b",
            "SELECT a FROM (SELECT x AS a, y FROM u) v ORDER BY y",
        ),
        (
            "SELECT a FROM t UNION SELECT a FROM s ORDER BY a",
            "SELECT x FROM u UNION SELECT y FROM v ORDER BY x",
        ),
        ("SELECT sum(price) FROM t", "SELECT sum(cents / 100.0) FROM u"),
        ("SELECT * FROM (SELECT a FROM t WHERE b = $1) v", "SELECT * FROM (SELECT x FROM u WHERE y = $1) w"),
        (
            "SELECT a FROM t WHERE EXISTS (SELECT * FROM s WHERE s.t = t.id AND s.b LIKE $1)",
            "SELECT x FROM u WHERE EXISTS (SELECT 1 FROM v WHERE v.u = u.id AND v.y LIKE $1)",
        ),
    ],
)
def test_kept(original, rewrite):
    assert lost(original, rewrite) is None


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("p.city = $2 AND ", "", "a filter is not kept"),
        ("p.city = $2", "p.city <> $2", "a filter is not kept"),
        ("p.city = $2", "p.city = 'Oslo'", "a filter is not kept"),
        ("p.city = $2", "(p.city = $2 OR true)", "a filter is not kept"),
        ("p.city = $2", "$2 = $2", "a filter is not kept"),
        ("p.city = $2", "u.title = $2", "a filter is not kept"),
        ("p.city = $2", "p.city = $2 AND p.active", "a filter is added"),
        (" HAVING count(*) > $3", "", "a filter is not kept"),
        ("avg(p.wage)", "sum(p.wage)", "an output is not kept"),
        ("avg(p.wage)", "avg(DISTINCT p.wage)", "an output is not kept"),
        ("u.title,", "NULL,", "an output is not kept"),
        ("u.title,", "max(u.title),", "an output is not kept"),
        ("GROUP BY 1", "GROUP BY 1, p.city", "a grouping is not kept"),
        ("GROUP BY 1", "GROUP BY u.id", "a grouping is not kept"),
        (" JOIN", " LEFT JOIN", "an outer join is not kept"),
        ("SELECT", "SELECT DISTINCT", "DISTINCT is not kept"),
        ("DESC", "ASC", "the order is not kept"),
        (" LIMIT $4", "", "a limit or window is not kept"),
    ],
)
def test_lost(old, new, phrase):
    assert lost(QUERY, REWRITE.replace(old, new)) == phrase


@pytest.mark.parametrize(
    ("original", "rewrite"),
    [
        ("SELECT a FROM t UNION SELECT a FROM s", "SELECT x FROM u UNION ALL SELECT y FROM v"),
        ("SELECT * FROM (SELECT a FROM t WHERE b = $1) v", "SELECT * FROM (SELECT x FROM u) w"),
        ("SELECT a FROM (SELECT a, b FROM t) v", "SELECT y FROM (SELECT x, y FROM u) v"),
        ("SELECT (SELECT max(a) FROM s WHERE s.t = t.id) FROM t", "SELECT (SELECT max(x) FROM v) FROM u"),
        ("SELECT a FROM t WHERE t.b = t.c", "SELECT x FROM u"),
        (
            "SELECT a FROM t WHERE EXISTS (SELECT * FROM s WHERE s.t = t.id)",
            "SELECT x FROM u WHERE EXISTS (SELECT * FROM v)",
        ),
        (
            "SELECT t.a FROM t LEFT JOIN s ON s.t = t.id AND s.b = $1",
            "SELECT u.a FROM u LEFT JOIN v ON v.u = u.id WHERE v.b = $1",
        ),
        (
            "SELECT a.id FROM t a JOIN s b ON a.id = b.t WHERE a.city = b.city",
            "SELECT a.id FROM u a JOIN v b ON a.id = b.u",
        ),
    ],
)
def test_lost_deeper(original, rewrite):
    assert lost(original, rewrite)
