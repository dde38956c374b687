import pglast
import psycopg
import pytest
from pglast import ast

from gateway.sql.parse import ParseError
from gateway.sql.tree import copy, output_name, parse_select, parse_statement, to_sql, transform, walk


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT DISTINCT '', 'é', -1, 0, 1.5, true, false, NULL, b'1', $1, a[1:2], x::int[] "
        "FROM f() FOR UPDATE",
        "WITH RECURSIVE r (a) AS (VALUES (1) UNION ALL TABLE r) SELECT sum(a) FILTER (WHERE a IN (1, 2)) "
        "OVER (ORDER BY a DESC ROWS 1 PRECEDING) FROM r LEFT JOIN s USING (a) GROUP BY CUBE (a) LIMIT ALL",
        "INSERT INTO a VALUES (DEFAULT) ON CONFLICT (b) DO UPDATE SET (c, d) = (1, 2) RETURNING *",
        "MERGE INTO a USING b ON true WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (y)",
        "ALTER TABLE a ADD b int GENERATED ALWAYS AS (1) STORED, ALTER c SET DEFAULT 1",
        "CREATE FOREIGN TABLE a (x int) SERVER s OPTIONS (a '')",
    ],
)
def test_a_tree_equals_that_of_pglast(sql):
    expected = pglast.parse_sql(sql)[0].stmt
    assert parse_statement(sql)() == copy(expected)() == expected()


def test_a_deep_tree_is_built_and_walked():
    tree = parse_select("SELECT a" + " + a" * 5000)
    assert sum(isinstance(node, ast.ColumnRef) for node in walk(tree)) == 5001


@pytest.mark.parametrize("sql", ["", "SELECT 1; SELECT 2", "DELETE FROM t"])
def test_parse_select_takes_one_select(sql):
    with pytest.raises(ParseError):
        parse_select(sql)


def test_transform_leaves_the_original():
    tree = parse_select("SELECT a, f(a) FROM t")
    zero = ast.A_Const(val=ast.Integer(0))
    changed = transform(tree, lambda node: zero if isinstance(node, ast.ColumnRef) else None)
    assert (to_sql(tree), to_sql(changed)) == ("SELECT a, f(a) FROM t", "SELECT 0, f(0) FROM t")


def test_outputs_are_named_as_postgres_names_them(postgres):
    sql = """
        SELECT 1, 1 AS b, t.a, a::text, 1::bigint, '1'::int::text, (t).a, (ARRAY[a])[1], abs(a), -a,
            nullif(a, 1), CASE WHEN true THEN 1 END, CASE WHEN true THEN 1 ELSE a END,
            (CASE WHEN true THEN 1 END)::text, CASE WHEN true THEN 1 ELSE 1::int END, coalesce(a),
            greatest(a), ROW(a), EXISTS (SELECT), ARRAY(SELECT 1), (SELECT a), (SELECT 1)::text,
            (SELECT 1::int)::text, (VALUES (1)), a IN (SELECT 1), (SELECT 1 AS x UNION SELECT 1),
            current_date, localtime(1), user, 'a' COLLATE "C", trim('a'), extract(day FROM now()),
            now() AT TIME ZONE 'UTC', interval '1 day', a IS NULL
        FROM (SELECT 1 AS a) t
    """
    with psycopg.connect(postgres.url("postgres", "postgres")) as connection:
        expected = [column.name for column in connection.execute(sql).description]
    assert [output_name(target) for target in parse_select(sql).targetList] == expected
