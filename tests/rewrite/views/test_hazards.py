"""What looks like a proof and is none."""

import pytest

from tests.rewrite.views.harbour import Published, by_set, with_reasons

TABLES = """
CREATE TABLE src.logs (id int PRIMARY KEY, ship_id int NOT NULL, note text);
INSERT INTO src.logs VALUES (1, 1, 'a'), (2, 999, 'b');
ALTER TABLE src.logs ADD FOREIGN KEY (ship_id) REFERENCES src.ships NOT VALID, ADD CHECK (id > 1) NOT VALID;
CREATE TABLE src.buoys (id int PRIMARY KEY, colour text, lit boolean);
CREATE TABLE src.old_buoys () INHERITS (src.buoys);
INSERT INTO src.buoys VALUES (1, 'red', true); INSERT INTO src.old_buoys VALUES (1, 'green', false);
CREATE TABLE src.tides (id int PRIMARY KEY, height int, ebb boolean) PARTITION BY RANGE (id);
CREATE TABLE src.all_tides PARTITION OF src.tides DEFAULT; INSERT INTO src.tides VALUES (1, 2, true);
CREATE TABLE src.wages (id int PRIMARY KEY, pay int); INSERT INTO src.wages VALUES (1, 5);
ALTER TABLE src.wages ENABLE ROW LEVEL SECURITY;
CREATE TABLE src.slips (id int PRIMARY KEY, wage_id int NOT NULL REFERENCES src.wages, code text UNIQUE,
  n int);
CREATE COLLATION src.caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE src.flags (word text COLLATE src.caseless, size numeric, wind real, n int,
  sign text COLLATE "en-x-icu");
INSERT INTO src.flags VALUES ('A', 1.0, 0.1, 1, 'a'), ('a', 1.00, 0.1, 2, 'B');
"""
SETS = {
    "unchecked": """CREATE VIEW v AS SELECT l.note FROM logs l JOIN ships s ON s.id = l.ship_id;
        CREATE VIEW w AS SELECT ship_id FROM logs WHERE id > 1""",
    "family": """CREATE VIEW a AS SELECT id, colour FROM buoys; CREATE VIEW b AS SELECT id, lit FROM buoys;
        CREATE VIEW c AS SELECT id, height FROM tides; CREATE VIEW d AS SELECT id, ebb FROM tides""",
    "parent": "CREATE VIEW v AS SELECT colour FROM ONLY buoys",
    "secured": """CREATE VIEW v AS SELECT id, pay FROM wages;
        CREATE VIEW w AS SELECT s.id FROM slips s JOIN wages w ON w.id = s.wage_id""",
    "nullable": """CREATE VIEW a AS SELECT code, n FROM slips;
        CREATE VIEW b AS SELECT code, wage_id FROM slips""",
    "equal": """CREATE VIEW v AS SELECT n FROM flags WHERE word = 'a' AND size = 1;
        CREATE VIEW w AS SELECT n, sum(wind) AS wind, count(*) FROM flags GROUP BY 1""",
    "unequal": """CREATE VIEW v AS SELECT word, n FROM flags WHERE word <> 'a';
        CREATE VIEW w AS SELECT sign COLLATE "C" AS sign FROM flags""",
    "chance": """CREATE VIEW v AS SELECT id FROM ships WHERE random() < 2;
        CREATE VIEW w AS SELECT id, miles + random() AS miles FROM trips""",
    "stale": """CREATE MATERIALIZED VIEW v AS SELECT id, sailed FROM trips WHERE sailed < now();
        CREATE MATERIALIZED VIEW w AS SELECT id, current_date - built AS age FROM ships;
        CREATE MATERIALIZED VIEW x AS SELECT id FROM ports WITH NO DATA""",
    "mine": """CREATE VIEW v AS SELECT id, current_date - built AS age FROM ships
        WHERE name <> current_user""",
    "partial": """CREATE VIEW v AS SELECT id FROM ships LIMIT 1000;
        CREATE VIEW w AS SELECT DISTINCT ON (ship_id) id FROM trips;
        CREATE VIEW x AS SELECT id FROM ports TABLESAMPLE SYSTEM (100);
        CREATE VIEW y AS SELECT crates, generate_series(1, 2) FROM loads""",
    "ranked": "CREATE VIEW v AS SELECT id, crew, rank() OVER (ORDER BY crew) AS place FROM ships ORDER BY 3",
    "subtotals": "CREATE VIEW v AS SELECT kind, count(*) FROM trips GROUP BY ROLLUP (kind)",
    "zoned": """CREATE MATERIALIZED VIEW v AS SELECT docked::date AS day, count(*) FROM trips GROUP BY 1""",
    "utc": """CREATE MATERIALIZED VIEW v AS SELECT (docked AT TIME ZONE 'UTC')::date AS day, count(*)
        FROM trips GROUP BY 1; CREATE VIEW w AS SELECT id, docked FROM trips
        WHERE docked >= '2024-01-01 00:00+00'""",
}

ANSWERED = by_set(
    family="""
    SELECT colour FROM src.buoys
    SELECT height, ebb FROM src.tides
    """,
    parent="SELECT colour FROM ONLY src.buoys",
    equal="SELECT n FROM src.flags WHERE word = 'a' AND size = 1",
    chance="SELECT id FROM src.trips",
    stale="SELECT id FROM src.ships",
    mine="SELECT current_date - built FROM src.ships WHERE name <> current_user",
    ranked="SELECT id, rank() OVER (ORDER BY crew) FROM src.ships WHERE id > 4",
    utc="SELECT date_trunc('month', docked AT TIME ZONE 'UTC'), count(*) FROM src.trips GROUP BY 1",
)

REFUSED = with_reasons(
    unchecked="""
    SELECT note FROM src.logs -- also joins src.ships
    SELECT ship_id FROM src.logs -- keeps only some rows
    """,
    family="""
    SELECT colour, lit FROM src.buoys -- share no key
    SELECT colour FROM ONLY src.buoys -- no allowed view holds
    """,
    parent="SELECT colour FROM src.buoys -- no allowed view holds",
    secured="SELECT id FROM src.slips -- also joins src.wages",
    nullable="SELECT n, wage_id FROM src.slips -- share no key",
    equal="""
    SELECT word FROM src.flags WHERE word = 'a' AND size = 1 -- src.flags.word
    SELECT size FROM src.flags WHERE word = 'a' AND size = 1 -- src.flags.size
    SELECT sum(wind) FROM src.flags -- sum(wind) cannot be computed
    """,
    unequal="""
    SELECT n FROM src.flags WHERE word = 'A' -- keeps only some rows
    SELECT max(sign) FROM src.flags -- only in a changed form
    """,
    chance="""
    SELECT id FROM src.ships WHERE random() < 2 -- volatile
    SELECT miles + random() FROM src.trips -- lacks src.trips.miles
    """,
    stale="""
    SELECT id FROM src.trips WHERE sailed < now() -- its filter depends on the time
    SELECT current_date - built FROM src.ships -- its age depends on the time
    SELECT id FROM src.ports -- refresh the materialized view
    """,
    mine="SELECT id FROM src.ships -- keeps only some rows",
    partial="""
    SELECT id FROM src.ships -- LIMIT
    SELECT id FROM src.trips -- DISTINCT ON
    SELECT id FROM src.ports -- beyond what can be proved
    SELECT crates FROM src.loads -- set-returning
    """,
    subtotals="SELECT count(*) FROM src.trips -- grouping sets",
)


@pytest.fixture(scope="module")
def published(make_database):
    with Published(make_database, SETS, TABLES) as views:
        yield views


@pytest.mark.parametrize(("name", "sql"), ANSWERED)
def test_answers_exactly(published, name, sql):
    assert str(published.answers(name, sql).candidates[0].grade) == "exact"


@pytest.mark.parametrize(("name", "sql", "why"), REFUSED)
def test_refuses_and_says_why(published, name, sql, why):
    published.refuses(name, sql, why)


def test_row_security_on_the_original_leaves_only_an_offer(published):
    (offer,) = published.ask("secured", "SELECT pay FROM src.wages").candidates
    assert str(offer.grade) == "matched"
    assert offer.confidence < 0.7
    assert "row security on src.wages" in offer.evidence[-1]


def test_stored_days_of_a_zoned_moment_serve_only_the_default_time_zone(published):
    sql = "SELECT docked::date, count(*) FROM src.trips GROUP BY 1"
    assert str(published.answers("zoned", sql).candidates[0].grade) == "matched"
    published.refuses("zoned", sql, "depends on the time zone", time_zone="Pacific/Chatham")
    total = published.answers("zoned", "SELECT count(*) FROM src.trips", time_zone="Pacific/Chatham")
    assert str(total.candidates[0].grade) == "exact"


@pytest.mark.parametrize(
    ("time_zone", "inside"),
    [("UTC", True), ("America/Lima", True), ("Asia/Tokyo", False), ("<+03>-3", False)],
)
def test_reads_a_bound_in_the_sessions_time_zone(published, time_zone, inside):
    answer = published.ask(
        "utc", "SELECT id FROM src.trips WHERE docked >= '2024-01-01'", time_zone=time_zone
    )
    assert bool(answer.texts) == inside


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT date_trunc('month', docked), count(*) FROM src.trips GROUP BY 1",
        "SELECT count(*) FROM src.trips WHERE docked < '2024-02-01T00:00:00Z'",
    ],
)
def test_days_of_a_named_time_zone_serve_a_session_in_that_zone(published, sql):
    for connection in (each for pair in published.connections for each in pair):
        connection.execute("SET TIME ZONE 'UTC'")
    assert str(published.answers("utc", sql, time_zone="UTC").candidates[0].grade) == "exact"
    published.refuses("utc", sql, "as finely", time_zone="Asia/Tokyo")
    for connection in (each for pair in published.connections for each in pair):
        connection.execute("RESET TIME ZONE")
