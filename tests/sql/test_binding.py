import pytest

from gateway.catalog.objects import Column, Kind, Relation
from gateway.sql.binding import bind
from gateway.sql.tree import parse_statement


def table(name, *columns):
    described = tuple(Column(column, number, 25, "text", "S") for number, column in enumerate(columns, 1))
    return Relation(1, "s", name, Kind.TABLE, described)


TABLES = {"t": table("t", "id", "a"), "u": table("u", "id", "b")}


def uses(sql):
    binding = bind(parse_statement(sql), lambda name: TABLES.get(name.name))
    return sorted(
        " ".join([use.usage.name, *(f"{source.alias}.{column or '*'}" for source, column in use.fields)])
        for use in binding.uses
    )


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT a, u.id, nothing FROM t, u", ["COLUMN", "COLUMN t.a", "COLUMN u.id"]),
        ("SELECT s.t.a, other.t.a FROM t", ["COLUMN", "COLUMN t.a"]),
        ("SELECT y FROM t x (id, y)", ["COLUMN x.a"]),
        ("SELECT t, t.f, t.* FROM t", ["ATTRIBUTE t.id t.a", "ROW t.id t.a", "STAR t.id t.a"]),
        ("SELECT (SELECT id || a FROM u) FROM t", ["COLUMN t.a", "COLUMN u.id"]),
        ("SELECT id FROM t NATURAL JOIN u", ["COLUMN t.id u.id", "USING t.id u.id"]),
        ("SELECT j.b, t.a FROM (t CROSS JOIN u) j", ["COLUMN", "COLUMN u.b"]),
        ("SELECT FROM t, (SELECT a) x, LATERAL (SELECT id) y", ["COLUMN", "COLUMN t.id"]),
        ("WITH t (x) AS (SELECT a FROM t) SELECT x, a FROM t", ["COLUMN", "COLUMN t.a", "COLUMN t.x"]),
        ("WITH RECURSIVE r AS (SELECT 1 AS n UNION SELECT n FROM r) SELECT", ["COLUMN r.n"]),
        ("SELECT 1 AS a, 2 AS z FROM t GROUP BY a, z ORDER BY a", ["COLUMN t.a", "OUTPUT", "OUTPUT"]),
        ("SELECT a, x FROM gone, lost, t", ["COLUMN gone.x lost.x", "COLUMN t.a"]),
        ("SELECT (SELECT a FROM gone), * FROM t, lost", ["COLUMN gone.a t.a", "STAR t.id t.a lost.*"]),
        ("UPDATE t SET a = b FROM u RETURNING old.a", ["COLUMN t.a", "COLUMN u.b"]),
        ("MERGE INTO t USING u ON true WHEN NOT MATCHED THEN INSERT VALUES (id)", ["COLUMN u.id"]),
    ],
)
def test_what_names_mean(sql, expected):
    assert uses(sql) == expected


def test_a_star_expands_with_shared_columns_first():
    tree = parse_statement("SELECT * FROM u JOIN t USING (id)")
    binding = bind(tree, lambda name: TABLES[name.name])
    assert [output.name for output in binding.use(tree.targetList[0].val).outputs] == ["id", "b", "a"]
    assert binding.source(tree.fromClause[0].rarg).relation is TABLES["t"]


def test_thousands_of_union_arms():
    assert uses(" UNION ".join(["SELECT a FROM t"] * 3000)) == ["COLUMN t.a"] * 3000
