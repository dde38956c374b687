import pytest

SETUP = """
CREATE SCHEMA hr; CREATE SCHEMA mart; CREATE SCHEMA raw;
CREATE TYPE hr.mood AS ENUM ('calm', 'busy');
CREATE TABLE hr.staff (
    id integer PRIMARY KEY, name varchar(20) NOT NULL, dept text NOT NULL, pay numeric(8,2),
    hired date, mood hr.mood, ssn text
);
INSERT INTO hr.staff
SELECT n, 'name ' || n, 'dept ' || n % 3, n * 10.5, date '2020-01-01' + n,
    (enum_range(NULL::hr.mood))[n % 2 + 1], n
FROM generate_series(1, 12) n;
CREATE VIEW mart.people AS
SELECT id AS person_id, name AS full_name, dept AS department, pay, hired, mood FROM hr.staff;
CREATE FUNCTION mart.quarter(date) RETURNS smallint IMMUTABLE RETURN extract(quarter FROM $1);
CREATE FUNCTION mart.remember(date) RETURNS date VOLATILE RETURN $1;

CREATE TABLE hr.badges (id integer, colour varchar(8), mood hr.mood, weight integer);
INSERT INTO hr.badges VALUES (1, 'red', 'calm', 9), (2, 'blue', 'busy', 10), (3, 'red', 'busy', 100);
CREATE TABLE mart.tokens AS
SELECT id::bigint AS a, colour::text AS b, mood::text AS c, weight::numeric AS d FROM hr.badges;

CREATE TABLE hr.reviews (id integer PRIMARY KEY, stars integer);
ALTER TABLE hr.reviews ENABLE ROW LEVEL SECURITY;
CREATE VIEW mart.ratings AS SELECT id, stars FROM hr.reviews;

CREATE TABLE raw.events (id integer PRIMARY KEY, kind text NOT NULL);
INSERT INTO raw.events SELECT n, 'kind ' || n % 4 FROM generate_series(1, 20000) n;
CREATE MATERIALIZED VIEW mart.event_counts AS SELECT kind, count(*) AS n FROM raw.events GROUP BY kind;
CREATE MATERIALIZED VIEW mart.all_events AS SELECT id AS event_id, kind, md5(kind) FROM raw.events;

CREATE TABLE mart.lighthouses (id integer PRIMARY KEY, name text, height integer);
INSERT INTO mart.lighthouses VALUES (1, 'North', 30), (2, 'South', 45);

GRANT USAGE ON SCHEMA hr, mart, raw TO analyst;
GRANT SELECT ON ALL TABLES IN SCHEMA mart, raw TO analyst;
ANALYZE;
"""

POLICY = """
allow: ["mart.*"]
functions: [mart.quarter, mart.remember]
deny:
  - table: hr.staff
    reason: Personal data.
  - hr.reviews
  - table: hr.badges
    instead: SELECT a AS id, b AS colour, c AS mood, d AS weight FROM mart.tokens
costly:
  - table: raw.events
    max_cost: 50
"""


@pytest.fixture(scope="session")
def company(make_database):
    return make_database(SETUP)


@pytest.fixture(scope="session")
def policy():
    return POLICY


@pytest.fixture
async def bench(open_bench, company):
    return await open_bench(company, POLICY)
