-- The demo's database. The districts are Berlin's; every figure and person is invented.
CREATE ROLE gateway LOGIN PASSWORD 'gateway';
CREATE ROLE analyst LOGIN PASSWORD 'analyst';
CREATE SCHEMA land;
CREATE SCHEMA city;
CREATE SCHEMA hr;
CREATE SCHEMA raw;
CREATE SCHEMA mart;

CREATE TEMPORARY TABLE districts (name text, wealth numeric);
INSERT INTO districts VALUES
    ('Mitte', 2.0), ('Charlottenburg-Wilmersdorf', 1.8), ('Friedrichshain-Kreuzberg', 1.65), ('Pankow', 1.5),
    ('Steglitz-Zehlendorf', 1.4), ('Tempelhof-Schöneberg', 1.3), ('Neukölln', 1.2), ('Treptow-Köpenick', 1.1),
    ('Lichtenberg', 1.05), ('Reinickendorf', 1.0), ('Spandau', 0.9), ('Marzahn-Hellersdorf', 0.8);

-- Licensed data, and open data about the same districts.
CREATE TABLE land.groundvalue (
    parcel_id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    districtname text NOT NULL,
    value numeric NOT NULL
);
INSERT INTO land.groundvalue (districtname, value)
SELECT name, round(900 * wealth * wealth + n * 37 % 200) FROM districts, generate_series(1, 40) n;

CREATE TABLE city.house_prices (
    sale_id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    district text NOT NULL,
    price_per_sqm numeric NOT NULL,
    sold_on date NOT NULL
);
COMMENT ON TABLE city.house_prices IS 'House prices per square metre, by district';
INSERT INTO city.house_prices (district, price_per_sqm, sold_on)
SELECT name, round(3800 * wealth + n * 79 % 900), date '2025-01-01' + n * 13
FROM districts, generate_series(1, 25) n;

CREATE TABLE city.schools (district text PRIMARY KEY, schools integer NOT NULL, pupils integer NOT NULL);
INSERT INTO city.schools SELECT name, 40 + length(name), 18000 + 450 * length(name) FROM districts;

-- Personal data, and the view that publishes part of it.
CREATE TABLE hr.staff (
    id integer PRIMARY KEY,
    name text NOT NULL,
    dept text NOT NULL,
    hired date NOT NULL,
    salary numeric NOT NULL
);
INSERT INTO hr.staff
SELECT n,
       (ARRAY['Ada', 'Ben', 'Cem', 'Dana', 'Emil', 'Fay', 'Gus'])[1 + n % 7] || ' ' || chr(65 + n % 26) || '.',
       (ARRAY['Engineering', 'Sales', 'Engineering', 'Support', 'Sales', 'Engineering'])[1 + n % 6],
       date '2018-01-01' + n * 23,
       48000 + n * 3571 % 40000
FROM generate_series(1, 120) n;

CREATE VIEW mart.people AS
SELECT id AS person_id, name AS full_name, dept AS department, hired AS started_on FROM hr.staff;

-- A large table, and its daily rollup.
CREATE TABLE raw.events (id bigint NOT NULL, day date NOT NULL, kind text NOT NULL, seconds integer NOT NULL);
INSERT INTO raw.events
SELECT n,
       date '2025-01-01' + n % 365,
       CASE WHEN n % 41 = 0 THEN 'purchase' WHEN n % 5 = 0 THEN 'search' ELSE 'view' END,
       n % 90
FROM generate_series(1, 300000) n;

CREATE MATERIALIZED VIEW mart.daily_events AS
SELECT day, kind, count(*) AS events, sum(seconds) AS total_seconds FROM raw.events GROUP BY day, kind;

GRANT USAGE ON SCHEMA land, city, hr, raw, mart TO analyst;
GRANT SELECT ON ALL TABLES IN SCHEMA city, raw, mart TO analyst;
ANALYZE land.groundvalue, city.house_prices, city.schools, hr.staff, raw.events, mart.daily_events;
