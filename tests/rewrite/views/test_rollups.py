"""Views that aggregate."""

import pytest

from tests.rewrite.views.harbour import Published, access_under, ask, by_set, load_catalog, with_reasons

DAILY = """SELECT sailed::date AS day, ship_id, state, count(*) AS n, sum(miles) AS miles, sum(toll) AS toll,
    count(toll) AS tolled, sum(fee) AS fee, min(miles) AS least, max(sailed) AS last,
      count(DISTINCT kind) AS kinds,
    count(*) FILTER (WHERE night) AS nights, round(avg(fee), 1) AS mean_fee FROM trips GROUP BY 1, 2, 3"""
SETS = {
    "daily": f"CREATE MATERIALIZED VIEW v AS {DAILY}; CREATE VIEW fleet AS SELECT id, name, crew FROM ships",
    "monthly": f"""CREATE VIEW src.daily AS {DAILY};
        CREATE VIEW v AS SELECT date_trunc('month', day)::date AS month,
        sum(n) AS n, sum(miles) AS miles, min(least) AS least, sum(kinds) AS kinds FROM src.daily GROUP BY 1;
        CREATE MATERIALIZED VIEW w AS SELECT date_trunc('month', built)::date AS m, count(*) FROM ships
        GROUP BY 1""",
    "labelled": """CREATE VIEW v AS SELECT to_char(sailed, 'YYYY-MM') AS ym, (sum(toll) / 100.0)::numeric(12,
        2) AS pounds,
        avg(miles) AS mean, count(*) AS n, sum(CASE WHEN night THEN 1 ELSE 0 END) AS nights FROM trips
        GROUP BY 1;
        CREATE VIEW w AS SELECT extract(year FROM built)::int AS y, date_part('month', built) AS m,
        sum(crew) AS crew
        FROM ships GROUP BY 1, 2""",
    "weekly": "CREATE VIEW v AS SELECT date_trunc('week', sailed) AS week, count(*) FROM trips GROUP BY 1",
    "joined": """CREATE MATERIALIZED VIEW v AS SELECT t.state, t.night, count(*) AS lines,
        sum(l.crates) AS crates,
        count(DISTINCT t.id) AS trips, sum(t.miles) AS miles FROM loads l JOIN trips t ON t.id = l.trip_id
        GROUP BY 1, 2""",
    "summary": """CREATE VIEW v AS SELECT s.id, s.name, count(t.id) AS trips, coalesce(sum(t.miles),
        0) AS miles
        FROM ships s LEFT JOIN trips t ON t.ship_id = s.id GROUP BY s.id""",
    "beside": """CREATE VIEW v AS SELECT s.id, s.name, coalesce(t.n, 0) AS trips, t.miles FROM ships s
        LEFT JOIN (SELECT ship_id, count(*) AS n, sum(miles) AS miles FROM trips
        GROUP BY 1) t ON t.ship_id = s.id""",
    "named": """CREATE VIEW v AS SELECT s.name, t.* FROM ships s
        JOIN (SELECT ship_id, sum(miles) AS miles FROM trips GROUP BY 1) t ON t.ship_id = s.id""",
    "yearly": """CREATE VIEW a AS SELECT kind, count(*) FROM trips WHERE sailed < '2024-01-01' GROUP BY 1;
        CREATE VIEW b AS SELECT kind, count(*) FROM trips WHERE sailed >= '2024-01-01' GROUP BY 1""",
    "busy": "CREATE VIEW v AS SELECT ship_id, count(*), sum(miles) FROM trips GROUP BY 1 HAVING count(*) > 2",
    "overall": """CREATE VIEW v AS SELECT count(*), sum(miles) FROM trips WHERE state = 'done';
        CREATE VIEW w AS SELECT max(crew) FROM ships; CREATE VIEW x AS SELECT DISTINCT goods, line
        FROM loads""",
    "wide": """CREATE VIEW v AS SELECT sum(miles::bigint * toll) AS a, sum(miles * ship_id) AS b,
        date_trunc('hour', docked) AS hour FROM trips GROUP BY 3""",
    "hidden": """CREATE VIEW v AS SELECT state, count(*) AS n, count(DISTINCT ship_id) AS ships FROM trips
        GROUP BY state, kind""",
}

ANSWERED = by_set(
    wide="""
    SELECT sum(miles * toll), sum(miles::numeric * ship_id), sum(ship_id * miles::bigint) FROM src.trips
    """,
    daily="""
    SELECT min(miles / 1.5), min(miles / 2), min(miles::numeric * 3) FROM src.trips
    SELECT count(*), count(id), count(toll), sum(toll), avg(toll), avg(miles), min(miles), max(sailed)
      FROM src.trips
    SELECT count(*), sum(miles), avg(toll) FROM src.trips WHERE ship_id = -1
    SELECT state, sum(miles) / count(*), sum(fee), count(DISTINCT id) FROM src.trips
      GROUP BY 1 HAVING count(*) > 1
    SELECT date_trunc('quarter', sailed), to_char(sailed, 'Mon YYYY'), extract(dow FROM sailed), count(*)
      FROM src.trips GROUP BY 1, 2, 3
    SELECT date_trunc('week', sailed + interval '1 day') + interval '-1 day', count(*) FROM src.trips
      GROUP BY 1
    SELECT floor(extract(epoch FROM sailed) / 86400) * 86400, count(*) FROM src.trips GROUP BY 1
    SELECT count(*) FROM src.trips WHERE sailed >= '2024-01-01' AND sailed <= '2024-01-31 23:59:59.999999'
    SELECT count(*) FROM src.trips WHERE sailed >= TO_TIMESTAMP('2024-01-02 00:00:00.000000',
      'YYYY-MM-DD HH24:MI:SS.US')
    SELECT count(*) FROM src.trips WHERE sailed < current_date - interval '7 days'
      AND sailed < date_trunc('year', now())
    SELECT count(*) FILTER (WHERE state = 'lost'), sum(CASE WHEN state = 'done' THEN miles ELSE 0 END),
      avg(CASE WHEN ship_id > 3 THEN toll END), sum(night::int), count(*) FILTER (WHERE NOT night)
      FROM src.trips
    SELECT sum(miles * 2 + coalesce(toll, 0)), sum(ship_id), avg(miles::float8), sum(miles * ship_id)
      FROM src.trips
    SELECT state, count(*) FROM src.trips WHERE night GROUP BY 1
    SELECT state, count(*), sum(toll) FROM src.trips WHERE toll IS NOT NULL GROUP BY 1
    SELECT count(DISTINCT ship_id), count(DISTINCT sailed::date), min(sailed)::date, max(sailed::date)
      FROM src.trips
    SELECT sailed::date, ship_id, count(DISTINCT kind), round(avg(fee), 1) FROM src.trips WHERE state = 'done'
      GROUP BY 1, 2
    SELECT ship_id, state, count(DISTINCT kind) FROM src.trips WHERE sailed >= '2024-01-01'
      AND sailed < '2024-01-02'
      GROUP BY 1, 2
    SELECT count(DISTINCT kind) FROM src.trips WHERE sailed::date = '2024-01-01' AND ship_id = 1
      AND state = 'lost'
    SELECT state, ship_id, grouping(state), count(*) FROM src.trips GROUP BY CUBE (state, ship_id)
    SELECT state, sum(miles), rank() OVER (ORDER BY sum(miles)), sum(count(*)) OVER () FROM src.trips
      GROUP BY 1
    SELECT DISTINCT state, sailed::date FROM src.trips
    SELECT s.name, sum(t.miles), sum(s.crew), avg(s.crew)
      FROM src.trips t JOIN daily.fleet s ON s.id = t.ship_id GROUP BY 1
    SELECT s.name, count(*), count(t.id), sum(t.miles) FROM src.ships s
      LEFT JOIN src.trips t ON t.ship_id = s.id AND t.state = 'lost' GROUP BY s.id
    SELECT name, (SELECT count(*) FROM src.trips WHERE ship_id = s.id AND state = 'lost') FROM src.ships s
    SELECT name FROM src.ships WHERE id NOT IN (SELECT ship_id FROM src.trips WHERE state = 'lost')
    SELECT ship_id FROM src.trips WHERE state = 'done' EXCEPT SELECT ship_id FROM src.trips
      WHERE state = 'lost'
    """,
    monthly="""
    SELECT extract(year FROM sailed), count(*), avg(miles), min(miles) FROM src.trips GROUP BY 1
    SELECT count(*) FROM src.trips WHERE sailed::date BETWEEN '2024-01-01' AND '2024-03-31'
    SELECT date_trunc('year', built), count(*) FROM src.ships WHERE built > '2023-12-31' GROUP BY 1
    """,
    labelled="""
    SELECT date_trunc('quarter', sailed), sum(toll), sum(miles), avg(miles), count(*) FILTER (WHERE night)
      FROM src.trips GROUP BY 1
    SELECT to_char(built, 'YYYY-MM'), sum(crew) FROM src.ships GROUP BY 1
    """,
    weekly="""
    SELECT to_char(sailed, 'IYYY-IW'), count(*) FROM src.trips WHERE sailed >= '2024-01-08' GROUP BY 1
    """,
    joined="""
    SELECT t.state, count(DISTINCT t.id), avg(l.crates) FROM src.trips t JOIN src.loads l ON l.trip_id = t.id
      GROUP BY 1
    SELECT sum(crates) FROM src.loads WHERE trip_id IS NOT NULL
    """,
    **dict.fromkeys(
        ["summary", "beside"],
        """
        SELECT id, name FROM src.ships
        SELECT ship_id, count(*), sum(miles) FROM src.trips GROUP BY 1
        SELECT s.name, count(t.id), coalesce(sum(t.miles), 0) FROM src.ships s
          LEFT JOIN src.trips t ON t.ship_id = s.id GROUP BY s.name
        """,
    ),
    named="SELECT s.name, sum(miles) FROM src.trips t JOIN src.ships s ON s.id = t.ship_id GROUP BY 1",
    yearly="SELECT kind, count(*) FROM src.trips GROUP BY 1",
    busy="SELECT ship_id, sum(miles) FROM src.trips GROUP BY 1 HAVING count(*) >= 4",
    overall="""
    SELECT count(*), avg(miles), sum(1), min(state) FROM src.trips WHERE state = 'done'
    SELECT state, count(*) FROM src.trips WHERE state = 'done' GROUP BY 1
    SELECT max(crew) + 1 FROM src.ships
    SELECT goods, max(line), count(DISTINCT line) FROM src.loads GROUP BY 1
    """,
    hidden="SELECT state, count(*) FROM src.trips GROUP BY 1",
)

REFUSED = with_reasons(
    daily="""
    SELECT ship_id FROM src.trips -- the query reads single rows
    SELECT state, count(DISTINCT kind) FROM src.trips GROUP BY 1 -- count(DISTINCT kind) does not add up
    SELECT state, round(avg(fee), 1) FROM src.trips GROUP BY 1 -- avg(fee) cannot be computed
    SELECT min(miles * -2) FROM src.trips -- min(miles) cannot be computed
    SELECT max(miles) FROM src.trips -- max(miles) cannot be computed
    SELECT sum(miles / 2) FROM src.trips -- cannot be computed
    SELECT sum(miles + toll) FROM src.trips -- cannot be computed
    SELECT sum(miles) FROM src.trips WHERE night -- cannot be computed
    SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY ship_id) FROM src.trips -- does not add up
    SELECT array_agg(state) FROM src.trips -- does not add up
    SELECT min(sailed) FROM src.trips -- cannot be computed
    SELECT count(*) FROM src.trips WHERE miles > 2 -- src.trips.miles as finely
    SELECT count(*) FROM src.trips WHERE sailed > '2024-01-01' -- as finely
    SELECT count(*) FROM src.trips WHERE sailed BETWEEN '2024-01-01' AND '2024-01-31 23:59:59' -- as finely
    SELECT count(*) FROM src.trips WHERE sailed >= now() - interval '7 days' -- as finely
    SELECT count(*) FROM src.trips WHERE sailed >= $1 -- as finely
    SELECT count(*) FROM src.trips WHERE sailed >= '2024-01-01 00:00+02'::timestamptz -- as finely
    SELECT to_char(sailed, 'YYYY-MM-DD HH24'), count(*) FROM src.trips GROUP BY 1 -- as finely
    SELECT (sailed + interval '3 hours')::date, count(*) FROM src.trips GROUP BY 1 -- as finely
    SELECT count(*) FROM src.trips WHERE random() < 0.5 -- volatile
    SELECT DISTINCT state, count(*) OVER () FROM src.trips -- single rows
    """,
    monthly="""
    SELECT date_trunc('week', sailed), count(*) FROM src.trips GROUP BY 1 -- as finely
    SELECT count(*) FROM src.trips WHERE sailed >= '2024-01-15' -- as finely
    SELECT date_trunc('month', sailed), count(DISTINCT kind) FROM src.trips GROUP BY 1 -- does not add up
    """,
    weekly="SELECT date_trunc('month', sailed), count(*) FROM src.trips GROUP BY 1 -- as finely",
    joined="SELECT state, sum(miles) FROM src.trips GROUP BY 1 -- also joins src.loads",
    busy="""
    SELECT ship_id FROM src.trips GROUP BY ship_id, kind HAVING count(*) > 2 -- src.trips.kind
    SELECT ship_id, count(*) FROM src.trips GROUP BY 1 -- HAVING
    SELECT count(*) FROM src.trips HAVING count(*) > 2 -- HAVING
    """,
    overall="SELECT goods, count(*) FROM src.loads GROUP BY 1 -- count(*) cannot be computed",
    hidden="SELECT state, count(DISTINCT ship_id) FROM src.trips GROUP BY 1 -- does not add up",
)


@pytest.fixture(scope="module")
def published(make_database):
    with Published(make_database, SETS) as views:
        yield views


@pytest.mark.parametrize(("name", "sql"), ANSWERED)
def test_answers_exactly(published, name, sql):
    assert str(published.answers(name, sql).candidates[0].grade) == "exact"


@pytest.mark.parametrize(("name", "sql", "why"), REFUSED)
def test_refuses_and_says_why(published, name, sql, why):
    published.refuses(name, sql, why)


def test_buckets_of_seconds_follow_the_hours_only_in_utc(published):
    sql = "SELECT floor(extract(epoch FROM docked) / 7200), sum(miles * toll) FROM src.trips GROUP BY 1"
    assert published.answers("wide", sql, time_zone="UTC").texts
    published.refuses("wide", sql, "as finely", time_zone="Asia/Kolkata")


def test_does_not_group_again_at_the_rollups_own_grain(published):
    answer = published.answers(
        "busy", "SELECT ship_id, count(*) FROM src.trips GROUP BY 1 HAVING count(*) > 2"
    )
    assert answer.texts == ["SELECT ship_id, count FROM busy.v"]


def test_a_costly_table_is_replaced_only_by_stored_rows(published):
    sql, policy = "SELECT count(*) FROM src.trips", "costly: [src.trips]"
    published.databases[0].run("GRANT SELECT ON src.trips TO analyst")
    try:
        catalog = load_catalog(published.databases[0])
    finally:
        published.databases[0].run("REVOKE SELECT ON src.trips FROM analyst")
    answer = ask(sql, access_under(f"default: allow\n{policy}", catalog))
    assert [source.full_name for each in answer.candidates for source in each.sources] == ["daily.v"]
