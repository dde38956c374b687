"""The rest of a query comes through unchanged, wherever in it the denied table stands."""

import time

import pytest

from tests.rewrite.views.harbour import Published, result, statements

SETS = {
    "pub": """CREATE VIEW "Fleet" AS SELECT id AS "Ship", name AS "order", port_id AS id, crew AS name,
        insured, built
        FROM ships; CREATE VIEW runs AS SELECT id AS run, ship_id AS vessel, miles AS n, state, toll, sailed
        FROM trips;
        CREATE VIEW docks AS SELECT id AS dock, name AS called, coast, depth FROM ports""",
}

QUERIES = statements(r"""
    SELECT "src"."ships"."name" AS "name", COUNT(*) FROM "src"."ships" GROUP BY "src"."ships"."name"
      ORDER BY "src"."ships"."name" DESC NULLS LAST LIMIT 3 OFFSET 1
    SELECT name, sum(crew) FROM (SELECT * FROM src.ships ORDER BY hull) AS virtual_table GROUP BY name
    SELECT "_"."a" FROM (SELECT "rows"."a", "rows"."hull" FROM (SELECT "$T"."id" AS "a", "$T"."hull"
      FROM src.ships "$T") "rows") "_" WHERE NOT "_"."a" IS NULL
    SELECT id FROM (SELECT id, crew FROM src.ships ORDER BY crew DESC, id) s LIMIT 3
    SELECT array_agg(id) FROM (SELECT id FROM src.ships ORDER BY crew, id DESC) s
    SELECT * FROM src.ports
    TABLE src.ports
    SELECT b, a FROM src.ports AS p (a, b)
    SELECT name AS id FROM src.ships ORDER BY id, ships.id
    SELECT crew AS name FROM src.ships GROUP BY name, crew
    SELECT id + 1, 7, 'x', NULL, -crew, crew % 2, 2 ^ crew, |/ crew FROM src.ships GROUP BY 1, 2, 3, id
    SELECT 1 - (crew - 1), -(-1), (1 + crew) * 2, - (crew + 1), (NOT insured) IS NULL, NOT insured IS NULL
      FROM src.ships
    SELECT DISTINCT ON (crew) crew, id FROM src.ships ORDER BY crew, id DESC
    SELECT crew FROM src.ships ORDER BY crew FETCH FIRST 2 ROWS WITH TIES
    SELECT * FROM src.ports JOIN (SELECT id, crew FROM src.ships) s USING (id)
    SELECT id, name, crew FROM src.ports NATURAL FULL JOIN (SELECT id + 5 AS id, crew FROM src.ships) s
    SELECT id, miles FROM src.ships RIGHT JOIN src.trips USING (id)
    SELECT * FROM (SELECT p.id, s.id, s.name FROM src.ports p JOIN src.ships s ON s.port_id = p.id) x
    SELECT p.name, s.id, t.id FROM src.ports p LEFT JOIN (src.ships s JOIN src.trips t ON t.ship_id = s.id)
      ON s.port_id = p.id AND t.miles > 7
    SELECT p.id, s.one, s.crew FROM src.ports p LEFT JOIN (SELECT port_id, 1 AS one, coalesce(crew, 9) AS crew
      FROM src.ships WHERE insured) s ON s.port_id = p.id
    SELECT s.id, t.* FROM src.ships s LEFT JOIN LATERAL (SELECT id, miles FROM src.trips WHERE ship_id = s.id
      ORDER BY miles DESC, id LIMIT 2) t ON true
    SELECT s.id, n, w.* FROM src.ships s, generate_series(1, s.crew) n,
      LATERAL (SELECT x.c, x.i FROM unnest(string_to_array(s.name, 'o')) WITH ORDINALITY AS x (c, i)) w
    SELECT id, generate_series(1, crew) FROM src.ships
    SELECT count(*) FROM (SELECT generate_series(1, crew) FROM src.ships) s
    SELECT count(*) FROM (SELECT DISTINCT name, crew FROM src.ships) s
    SELECT 1 FROM (SELECT max(crew) FROM src.ships WHERE id < 0) s
    SELECT 1 FROM src.ships GROUP BY ()
    SELECT d, count(s.id) FROM generate_series(0, 9) d LEFT JOIN src.ships s ON s.crew = d GROUP BY 1
    SELECT id, r.a FROM src.ships, jsonb_to_record(jsonb_build_object('a', crew)) AS r (a int)
    SELECT count(*) FROM (SELECT DISTINCT ON (crew) id FROM src.ships) s
    SELECT id FROM src.ships s WHERE crew > ALL (SELECT crew - 2 FROM src.ships WHERE name = s.name)
    SELECT id FROM src.ships WHERE (name, crew) IN (SELECT name, max(crew) FROM src.ships GROUP BY 1)
    SELECT id, ARRAY(SELECT t.id FROM src.trips t WHERE ship_id = ships.id ORDER BY 1) FROM src.ships
    SELECT s.name, (SELECT count(*) FROM src.trips t WHERE t.ship_id = s.id) FROM src.ships s GROUP BY s.id
    SELECT id, (SELECT count(*) FROM pub."Fleet" WHERE "Ship" < ships.id) FROM src.ships
    WITH ships AS (SELECT id, crew, hull FROM src.ships) SELECT a.id
      FROM ships a JOIN ships b ON a.id = b.crew
    WITH t (k, n, h) AS (SELECT name, count(*), max(hull) FROM src.ships GROUP BY 1)
      SELECT k FROM t WHERE n = (SELECT max(n) FROM t)
    WITH RECURSIVE up (id, depth) AS (SELECT id, 0 FROM src.ships WHERE crew = 5 UNION ALL
      SELECT s.port_id, depth + 1 FROM up JOIN src.ships s USING (id) WHERE depth < 3) SELECT * FROM up
    WITH unused AS (SELECT goods FROM src.loads) SELECT id FROM src.ships
    SELECT id, NULL FROM src.ships UNION SELECT id, miles FROM src.trips ORDER BY 2, id LIMIT 30
    (SELECT id FROM src.ships ORDER BY id LIMIT 2) UNION ALL (VALUES (0)) EXCEPT ALL SELECT 1
    SELECT x FROM (SELECT id AS x, hull::text AS y FROM src.ships UNION ALL SELECT id, kind FROM src.trips) u
      WHERE x < 4
    SELECT id, sum(crew) OVER w, count(*) FILTER (WHERE insured) OVER (w ROWS BETWEEN 1 PRECEDING
      AND CURRENT ROW)
      FROM src.ships WINDOW w AS (PARTITION BY name ORDER BY id DESC)
    SELECT name, insured, count(*) FROM src.ships GROUP BY GROUPING SETS ((name, insured), (name), ())
    SELECT string_agg(DISTINCT name, ',' ORDER BY name),
      mode() WITHIN GROUP (ORDER BY crew) FILTER (WHERE insured)
      FROM src.ships
    SELECT json_agg(s ORDER BY s.id) FROM (SELECT id, name, crew + 1 FROM src.ships) s
    SELECT (ARRAY[id, crew])[2], ROW(id, crew) < ROW(3, 3), name COLLATE "C" < 'a', name SIMILAR TO 'A%',
      name NOT ILIKE 'a!%' ESCAPE '!', id = ANY ('{1,2}'), crew NOT BETWEEN SYMMETRIC 3 AND 1 FROM src.ships
    SELECT trim(BOTH 'A' FROM name), position('o' IN name), overlay(name PLACING 'x'
      FROM 2), E'a\\b''c' || name,
      nullif(crew, 1), greatest(crew, id), make_interval(days => crew), CASE crew WHEN 1 THEN 'one' END
      FROM src.ships
    SELECT sailed AT TIME ZONE 'Asia/Tokyo', sailed + interval '1' day, sailed::timestamp(0), toll::numeric(7,
      1),
      state::char(2), state::char, state::"char", ARRAY[]::int[], current_date > sailed FROM src.trips
""")


@pytest.fixture(scope="module")
def published(make_database):
    with Published(make_database, SETS) as views:
        yield views


@pytest.mark.parametrize("sql", QUERIES)
def test_keeps_the_result_and_its_names(published, sql):
    (text,) = published.answers("pub", sql).texts
    owner, _ = published.connections[0]
    names = [[column.name for column in owner.execute(each).description] for each in (sql, text)]
    assert names[0] == names[1]


def test_keeps_parameters(published):
    sql = "SELECT id FROM src.trips WHERE miles > $1 AND state = ANY ($2) ORDER BY id LIMIT $3"
    assert "$3" in published.answers("pub", sql, (2, ["done"], 4)).texts[0]


def test_a_parameter_as_an_output_keeps_its_type(published):
    published.answers("pub", "SELECT n / 2 FROM (SELECT $1 AS n FROM src.ships) s", (7,))


@pytest.mark.parametrize("end", ["LIMIT 0", "WHERE 1 = 0"])
def test_describes_columns_that_are_not_published_when_no_rows_are_asked_for(published, end):
    sql = f"SELECT * FROM (SELECT * FROM src.ships) t {end}"
    owner, analyst = published.connections[0]
    assert result(analyst, published.ask("pub", sql).texts[0]) == result(owner, sql)
    published.refuses("pub", f"SELECT * FROM src.loads {end}", "no allowed view")


def test_leaves_a_missing_table_as_it_is(published):
    (text,) = published.ask("pub", "SELECT s.crew, x.y FROM src.ships s JOIN nowhere x ON x.k = s.id").texts
    assert (
        text == 'SELECT s.name AS crew, x.y FROM pub."Fleet" AS s INNER JOIN nowhere AS x ON x.k = s."Ship"'
    )


@pytest.mark.parametrize(
    ("sql", "why"),
    [
        ("SELECT id FROM src.ships TABLESAMPLE SYSTEM (50)", "TABLESAMPLE"),
        ("SELECT ctid FROM src.ships", "system column"),
        ("SELECT nothing FROM src.ships", "unknown"),
        ("SELECT (SELECT sum(s.crew)) FROM src.ships s", "outer query"),
        ("SELECT name, crew FROM src.ships GROUP BY name", "does not group by"),
        ("SELECT id FROM src.ships ORDER BY 9", "no one output"),
        ("SELECT no_such(id) FROM src.ships", "unknown function"),
    ],
)
def test_refuses_what_it_cannot_follow(published, sql, why):
    published.refuses("pub", sql, why)


def nest(template, depth, core):
    for _ in range(depth):
        core = template.format(core)
    return core


@pytest.mark.parametrize(
    "sql",
    [
        nest("SELECT a + a AS a FROM ({}) s", 40, "SELECT id AS a FROM src.ships"),
        "SELECT " + nest("CASE {} WHEN 1 THEN 2 WHEN 3 THEN 4 END", 40, "id") + " FROM src.ships",
        "SELECT id FROM src.ships WHERE "
        + nest("(({} AND crew > 1) IS NULL OR id < 3)", 40, "hull > 'wood'"),
        "SELECT id" + " + 1" * 600 + " FROM src.ships",
        f"SELECT id FROM src.ships WHERE crew NOT IN ({', '.join(map(str, range(3000)))})",
        "SELECT 1 FROM " + ", ".join(f"src.ships s{n}" for n in range(60)),
    ],
    ids=["doubling", "cases", "conditions", "deep", "long list", "many tables"],
)
def test_ends_soon_on_a_huge_query(published, sql):
    started = time.process_time()
    answer = published.ask("pub", sql)
    assert answer.texts or answer.misses
    assert time.process_time() - started < 5
