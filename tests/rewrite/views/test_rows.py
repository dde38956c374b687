"""Views that keep single rows: renamed, masked, converted, filtered, joined and split."""

import pytest

from tests.rewrite.views.harbour import Published, by_set, with_reasons

SETS = {
    "renamed": """CREATE VIEW v AS SELECT id AS ship, name AS called, hull::text AS made_of,
        NOT insured AS bare
        FROM ships; CREATE VIEW deeper AS SELECT x AS home, n FROM (SELECT name, id FROM ports) p (x, n)""",
    "nested": """CREATE VIEW src.first AS SELECT id AS a, miles AS b, state FROM trips WHERE night;
        CREATE VIEW src.second AS SELECT a AS x, b * 2 AS y FROM src.first WHERE state = 'done';
        CREATE VIEW src.tally AS SELECT kind, count(*) AS n FROM trips GROUP BY 1;
        CREATE VIEW v AS SELECT x AS trip, y FROM src.second;
        CREATE VIEW w AS SELECT kind AS sort, n AS trips FROM src.tally""",
    "masked": """CREATE VIEW v AS SELECT id, left(name, 2) AS name, extract(year FROM built)::int AS built,
        CASE WHEN crew < 2 THEN 'few' WHEN crew < 4 THEN 'some' ELSE 'many' END AS crew FROM ships;
        CREATE VIEW w AS SELECT md5(kind) AS kind, date_trunc('day', sailed) AS sailed, coalesce(toll,
        0) AS toll,
        docked IS NULL AS at_sea, CASE state WHEN 'done' THEN 'D' WHEN 'lost' THEN 'L' ELSE 'P' END AS state
        FROM trips""",
    "starred": """CREATE VIEW v AS SELECT id, left(name, 2) || '***' AS name FROM ships;
        CREATE VIEW w AS SELECT id, '(..' || right(kind, 3) || ')' AS kind FROM trips""",
    "units": """CREATE VIEW v AS SELECT id, (toll / 100.0)::numeric(9, 2) AS pounds, round(miles / 3.0,
        1) AS leagues,
        (fee * 100)::int AS pence FROM trips;
        CREATE VIEW w AS SELECT trip_id, grams / 1000 AS kilos, crates * 12 + 1 AS tins FROM loads""",
    "filtered": """CREATE VIEW v AS SELECT id, ship_id, miles, sailed FROM trips WHERE state = 'done'
        AND NOT night;
        CREATE VIEW w AS SELECT id, kind, toll, sailed FROM trips WHERE sailed >= '2024-01-01'
        AND sailed < '2025-01-01';
        CREATE VIEW x AS SELECT id, name, coast FROM ports WHERE coast IN ('east', 'west');
        CREATE VIEW y AS SELECT id, name, crew FROM ships WHERE crew > 1 AND hull <> 'wood';
        CREATE VIEW z AS SELECT crates, grams FROM loads WHERE grams IS NOT NULL""",
    "recent": """CREATE VIEW v AS SELECT id, sailed FROM trips WHERE sailed > now() - interval '40000 days';
        CREATE VIEW w AS SELECT id, name FROM ships s WHERE EXISTS (SELECT FROM trips WHERE ship_id = s.id
        AND night)""",
    "parts": """CREATE VIEW a AS SELECT id, miles FROM trips WHERE state = 'done';
        CREATE VIEW b AS SELECT id, miles, state FROM trips WHERE state <> 'done';
        CREATE VIEW c AS SELECT name, crew FROM ships WHERE crew < 4;
        CREATE VIEW d AS SELECT name, crew FROM ships WHERE crew >= 2;
        CREATE VIEW e AS SELECT crates FROM loads WHERE goods = 'tea';
        CREATE VIEW f AS SELECT crates FROM loads WHERE goods <> 'tea'""",
    "tagged": """CREATE VIEW v AS SELECT 'port' AS what, id, name FROM ports
        UNION ALL SELECT 'ship', id, name FROM ships""",
    "joined": """CREATE VIEW v AS SELECT t.id, t.miles, t.port_id, s.id AS ship, s.name, s.crew,
        p.name AS port, p.coast
        FROM trips t JOIN ships s ON s.id = t.ship_id LEFT JOIN ports p ON p.id = t.port_id""",
    "lossy": """CREATE VIEW v AS SELECT s.id, s.name, p.id AS port, p.coast
        FROM ships s JOIN ports p ON p.id = s.port_id;
        CREATE VIEW w AS SELECT t.id, t.miles, l.crates FROM trips t JOIN loads l ON l.trip_id = t.id""",
    "fanned": """CREATE VIEW v AS SELECT s.id, s.name, t.id AS trip, t.miles FROM ships s
        LEFT JOIN trips t ON t.ship_id = s.id;
        CREATE VIEW w AS SELECT p.coast, s.crew FROM ports p LEFT JOIN ships s ON s.port_id = p.id""",
    "insured": """CREATE VIEW v AS SELECT t.id, t.miles FROM trips t JOIN ships s ON s.id = t.ship_id
        WHERE s.insured""",
    "split": """CREATE VIEW a AS SELECT id, ship_id, miles FROM trips; CREATE VIEW b AS SELECT id AS k, kind
        FROM trips;
        CREATE VIEW c AS SELECT id, toll FROM trips WHERE kind = 'mail'; CREATE VIEW d AS SELECT fee
        FROM trips;
        CREATE VIEW e AS SELECT id, name FROM ships; CREATE VIEW f AS SELECT id, crew FROM ships;
        CREATE VIEW g AS SELECT trip_id, line, goods FROM loads; CREATE VIEW h AS SELECT line, trip_id, crates
        FROM loads;
        CREATE VIEW i AS SELECT trip_id, grams FROM loads""",
}

ANSWERED = by_set(
    renamed="""
    SELECT id, name FROM src.ships WHERE insured ORDER BY id
    SELECT hull, count(*) FROM src.ships WHERE hull > 'wood' GROUP BY hull ORDER BY hull
    SELECT name AS id, id AS name FROM src.ports ORDER BY ports.id
    SELECT s.name, count(*) FROM src.ships s, src.ships o WHERE o.name = s.name GROUP BY s.id
    """,
    nested="""
    SELECT id, miles / 2 FROM src.trips WHERE night AND state = 'done'
    SELECT a, b FROM src.first WHERE state = 'done'
    SELECT * FROM src.second
    SELECT * FROM src.tally WHERE n > 1
    SELECT count(*) FROM src.trips WHERE kind = 'mail'
    """,
    masked="""
    SELECT left(name, 2), substring(name FROM 1 FOR 1), extract(year FROM built) FROM src.ships
    SELECT id FROM src.ships WHERE name LIKE 'Au%' AND built >= '2024-01-01'
    SELECT count(*), count(built) FROM src.ships WHERE crew >= 2
    SELECT count(id), count(DISTINCT id), count(kind), count(docked) FROM src.trips WHERE toll > 0
    SELECT date_trunc('week', sailed), sailed::date, state FROM src.trips WHERE docked IS NOT NULL
    """,
    starred="""
    SELECT left(name, 2), left(name, 1), count(name) FROM src.ships GROUP BY 1, 2
    SELECT id FROM src.ships WHERE name LIKE 'A%'
    SELECT right(kind, 3), right(kind, 1) FROM src.trips
    """,
    units="""
    SELECT toll, toll / 7, miles, fee FROM src.trips WHERE toll > 1
    SELECT sum(toll), avg(miles), sum(fee), sum(toll) / 100.0 FROM src.trips
    SELECT grams / 1000, crates FROM src.loads
    """,
    filtered="""
    SELECT id, state, night FROM src.trips WHERE night = false AND state IN ('done')
    SELECT id FROM src.trips WHERE state NOT IN ('lost', 'planned') AND night IS NOT TRUE
    SELECT id FROM src.trips WHERE NOT night AND ((state = 'done' AND miles > 2) OR (state = 'done'
      AND id < 9))
    SELECT miles FROM (SELECT * FROM src.trips WHERE NOT night) t WHERE state = 'done'
    SELECT * FROM (SELECT state, night, sum(miles) FROM src.trips GROUP BY 1, 2) t WHERE state = 'done'
      AND NOT night
    SELECT id, n FROM (SELECT id, state, rank() OVER (PARTITION BY state ORDER BY miles) AS n FROM src.trips
      WHERE NOT night) t WHERE state = 'done'
    SELECT n, t.id, t.state FROM generate_series(1, 30) n
      LEFT JOIN src.trips t ON t.ship_id = n AND t.state = 'done' AND NOT t.night
    SELECT sum(miles) FILTER (WHERE state = 'done' AND NOT night) FROM src.trips
    SELECT kind FROM src.trips WHERE sailed BETWEEN '2024-02-01' AND '2024-12-31 23:59:59'
    SELECT kind FROM src.trips WHERE extract(year FROM sailed) = 2024
    SELECT kind FROM src.trips WHERE sailed::date > '2023-12-31'
      AND date_trunc('month', sailed) <= '2024-12-01'
    SELECT kind FROM src.trips WHERE to_char(sailed, 'YYYY-MM') = '2024-01'
    SELECT id FROM src.trips WHERE night = 'f' AND state LIKE 'done'
    SELECT id FROM src.trips WHERE NOT night AND CASE WHEN state = 'done' THEN 1 ELSE 0 END = 1
    WITH wanted AS (SELECT 'done' AS s, 2 AS least) SELECT wanted.s, count(*) FROM wanted, src.trips
      WHERE state = wanted.s AND NOT night AND miles > wanted.least GROUP BY 1
    SELECT name FROM src.ports WHERE coast = ANY (ARRAY['east', 'west'])
    SELECT name FROM src.ports WHERE coast = ANY ('{east}')
    SELECT id FROM src.trips WHERE NOT night AND state <> ALL ('{lost,planned}'::text[])
    SELECT name FROM src.ports WHERE coast = 'east'
    SELECT name FROM src.ships WHERE crew >= 2 AND hull <> 'wood'
    SELECT avg(grams), count(grams) FROM src.loads
    """,
    recent="""
    SELECT id FROM src.trips WHERE sailed >= now() - interval '39999 days'
    SELECT name FROM src.ships WHERE EXISTS (SELECT 1 FROM src.trips x WHERE x.night AND ships.id = x.ship_id)
    """,
    parts="""
    SELECT state, sum(miles) FROM src.trips GROUP BY 1
    SELECT name, crew FROM src.ships
    SELECT sum(crates) FROM src.loads WHERE goods IS NOT NULL
    """,
    tagged="SELECT id, name FROM src.ships",
    joined="""
    SELECT id, ship_id, miles FROM src.trips
    SELECT s.name, p.coast FROM src.ships s JOIN src.trips t ON s.id = t.ship_id
      LEFT JOIN src.ports p ON t.port_id = p.id
    SELECT p.id, p.name, sum(miles) FROM src.trips t, src.ports p WHERE p.id = t.port_id GROUP BY p.id
    SELECT s.crew, t.miles FROM src.ships s RIGHT JOIN src.trips t ON s.id = t.ship_id
    SELECT t.id, p.name FROM src.trips t LEFT JOIN src.ports p ON p.id = t.port_id AND p.coast = 'east'
    SELECT t.id, s.name FROM src.trips t LEFT JOIN src.ships s ON s.id = t.ship_id AND s.crew > 2
    SELECT t.id FROM src.trips t LEFT JOIN src.ports p ON p.id = t.port_id WHERE p.id IS NULL
    SELECT id, (SELECT name FROM src.ships s WHERE s.id = t.ship_id) FROM src.trips t
    SELECT id FROM src.trips WHERE ship_id IN (SELECT id FROM src.ships WHERE crew > 2)
    SELECT id FROM src.trips t WHERE NOT EXISTS (SELECT FROM src.ports WHERE id = t.port_id
      AND coast = 'east')
    SELECT n, t.miles, s.name FROM generate_series(50, 70) n LEFT JOIN src.trips t ON t.id = n
      LEFT JOIN src.ships s ON s.id = t.ship_id
    """,
    lossy="""
    SELECT name FROM src.ships WHERE port_id IS NOT NULL
    SELECT name, port_id FROM src.ships WHERE port_id > 2
    SELECT trip_id, crates FROM src.loads WHERE trip_id < 50
    """,
    fanned="""
    SELECT name, count(*) FROM src.ships GROUP BY 1
    SELECT ship_id, miles FROM src.trips
    SELECT s.name, count(t.id) FROM src.ships s LEFT JOIN src.trips t ON t.ship_id = s.id GROUP BY s.id
    SELECT DISTINCT coast FROM src.ports
    """,
    insured="""
    SELECT miles FROM src.trips t JOIN src.ships s ON s.id = t.ship_id AND s.insured = true
    SELECT miles FROM src.trips WHERE ship_id IN (SELECT id FROM src.ships WHERE insured)
    """,
    split="""
    SELECT kind, sum(miles) FROM src.trips GROUP BY 1
    SELECT miles, toll FROM src.trips WHERE kind = 'mail'
    SELECT s.name, s.crew, t.miles, t.kind FROM src.ships s LEFT JOIN src.trips t ON t.ship_id = s.id
      AND t.miles > 7
    SELECT s.id, t.id FROM src.ships s LEFT JOIN src.trips t ON t.ship_id = s.id AND t.kind = 'mail'
    SELECT goods, crates FROM src.loads
    """,
)

REFUSED = with_reasons(
    renamed="""
    SELECT crew FROM src.ships -- lacks src.ships.crew
    SELECT id FROM src.ships ORDER BY built -- lacks src.ships.built
    SELECT to_jsonb(s) FROM src.ships s -- whole row
    SELECT id FROM src.trips -- no allowed view holds
    """,
    nested="SELECT id FROM src.trips WHERE night -- keeps only some rows",
    starred="""
    SELECT left(name, 3) FROM src.ships -- only in a changed form
    SELECT right(name, 2) FROM src.ships -- only in a changed form
    SELECT left(kind, 3) FROM src.trips -- only in a changed form
    """,
    masked="""
    SELECT name FROM src.ships -- only in a changed form
    SELECT id FROM src.ships WHERE name LIKE 'Auk%' -- only in a changed form
    SELECT id FROM src.ships WHERE crew >= 3 -- only in a changed form
    SELECT count(DISTINCT kind) FROM src.trips -- only in a changed form
    SELECT count(*) FROM src.trips WHERE toll >= 0 -- only in a changed form
    SELECT avg(toll) FROM src.trips -- only in a changed form
    SELECT count(*) FROM src.trips WHERE sailed > '2024-01-01' -- only in a changed form
    """,
    units="SELECT grams FROM src.loads -- only in a changed form",
    filtered="""
    SELECT kind FROM src.trips WHERE to_char(sailed, 'YYYY-MM') = '2023-12' -- keeps only some rows
    SELECT id FROM src.trips WHERE night = 't' AND state = 'done' -- keeps only some rows
    SELECT id FROM src.trips WHERE NOT night AND state LIKE 'd_ne' -- keeps only some rows
    SELECT name FROM src.ports WHERE coast = ANY ('{east,north}') -- keeps only some rows
    SELECT id FROM src.trips WHERE NOT night AND state <> ALL ('{lost}') -- keeps only some rows
    SELECT miles FROM src.trips WHERE state = 'done' -- keeps only some rows, by src.trips.night
    SELECT miles FROM src.trips WHERE state <> 'lost' AND NOT night -- keeps only some rows
    SELECT miles FROM src.trips WHERE (state = 'done' OR miles > 2) AND NOT night -- keeps only some rows
    SELECT kind FROM src.trips WHERE sailed BETWEEN '2024-02-01' AND '2025-01-01' -- keeps only some rows
    SELECT name FROM src.ports WHERE coast IS DISTINCT FROM 'north' -- keeps only some rows
    SELECT name FROM src.ships WHERE crew >= 1 AND hull = 'steel' -- keeps only some rows
    SELECT name FROM src.ships WHERE crew >= 2 AND hull = 'steel' -- src.ships.hull
    SELECT avg(grams), count(*) FROM src.loads -- keeps only some rows
    SELECT id FROM (SELECT id, state, rank() OVER (ORDER BY miles) AS n FROM src.trips WHERE NOT night) t
      WHERE state = 'done' AND n = 1 -- keeps only some rows
    SELECT id FROM (SELECT id, state FROM src.trips WHERE NOT night LIMIT 5) t WHERE state = 'done'
      -- only some rows
    SELECT t.id FROM src.trips t LEFT JOIN generate_series(1, 3) n ON t.state = 'done' AND NOT t.night
      WHERE t.miles > 0 -- keeps only some rows
    """,
    recent="SELECT id FROM src.trips WHERE sailed >= now() - interval '40001 days' -- keeps only some rows",
    parts="SELECT sum(crates) FROM src.loads -- keeps only some rows",
    joined="SELECT name FROM src.ships -- also joins",
    lossy="""
    SELECT name FROM src.ships -- keeps only some rows, by src.ships.port_id
    SELECT s.name, p.coast FROM src.ships s LEFT JOIN src.ports p ON p.id = s.port_id -- inner join loses
    SELECT DISTINCT miles FROM src.trips -- also joins src.loads
    """,
    fanned="SELECT coast, count(*) FROM src.ports GROUP BY 1 -- count(*) cannot be computed",
    insured="SELECT miles FROM src.trips -- also joins src.ships",
    split="""
    SELECT miles, fee FROM src.trips -- share no key
    SELECT miles, toll FROM src.trips -- keeps only some rows
    SELECT goods, grams FROM src.loads -- share no key
    """,
)


@pytest.fixture(scope="module")
def published(make_database):
    with Published(make_database, SETS) as views:
        yield views


@pytest.mark.parametrize(("name", "sql"), ANSWERED)
def test_answers_exactly(published, name, sql):
    best = published.answers(name, sql).candidates[0]
    assert (str(best.grade), best.confidence) == ("exact", 1)


@pytest.mark.parametrize(("name", "sql", "why"), REFUSED)
def test_refuses_and_says_why(published, name, sql, why):
    published.refuses(name, sql, why)


def test_writes_plain_sql(published):
    answer = published.answers("renamed", "SELECT name, count(*) FROM src.ships WHERE id > 1 GROUP BY name")
    assert answer.texts == ["SELECT called AS name, count(*) FROM renamed.v WHERE ship > 1 GROUP BY 1"]
    assert [source.full_name for source in answer.candidates[0].sources] == ["renamed.v"]


def test_offers_each_view_that_serves(published):
    answer = published.answers("split", "SELECT id FROM src.trips")
    assert [each.sources[0].name for each in answer.candidates] == ["a", "b"]


def test_looks_only_at_the_literals_that_decide(published):
    sql = "SELECT id FROM src.trips WHERE state = 'done' AND NOT night AND miles > 2 AND ship_id <> 3"
    assert published.answers("filtered", sql).free_literals >= 2


def test_joins_a_table_with_denied_columns_to_the_view_that_has_them(published):
    policy = "deny: [{table: joined.v, columns: [miles]}]"
    assert published.ask("joined", "SELECT miles FROM src.trips", policy).texts == []
    answer = published.answers("joined", "SELECT id FROM (SELECT * FROM joined.v) t", policy=policy)
    assert answer.texts == ["SELECT id FROM joined.v"]
