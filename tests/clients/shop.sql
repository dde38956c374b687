-- One of most things that a schema browser asks about. The roles are made in conftest.py.
CREATE EXTENSION citext;
CREATE SCHEMA shop; CREATE SCHEMA hr; CREATE SCHEMA sales; CREATE SCHEMA raw; CREATE SCHEMA mart; CREATE SCHEMA work;

CREATE TYPE shop.size AS ENUM ('small', 'large');
CREATE TYPE shop.address AS (street text, town text);
CREATE DOMAIN shop.price AS numeric(8, 2) CHECK (VALUE >= 0);
CREATE FUNCTION shop.keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';

CREATE TABLE shop.products (
    id serial PRIMARY KEY, name citext NOT NULL UNIQUE, size shop.size DEFAULT 'small', price shop.price, tags text[]
);
INSERT INTO shop.products (name, size, price, tags)
VALUES ('Tea', 'small', 3.5, '{hot}'), ('Café', 'large', 4, '{hot,dark}'), ('Juice', NULL, 2.25, NULL);
COMMENT ON TABLE shop.products IS 'What is for sale';
CREATE TRIGGER keep BEFORE UPDATE ON shop.products FOR EACH ROW EXECUTE FUNCTION shop.keep();
CREATE STATISTICS shop.size_and_price ON size, price FROM shop.products;

CREATE TABLE shop.visits (day date NOT NULL, visitors int) PARTITION BY RANGE (day);
CREATE TABLE shop.visits_2024 PARTITION OF shop.visits FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
INSERT INTO shop.visits VALUES ('2024-05-01', 7);

-- Denied. A view has all but the salary.
CREATE TABLE hr.staff (id int PRIMARY KEY, name varchar(40) NOT NULL, dept text NOT NULL, salary int NOT NULL);
INSERT INTO hr.staff SELECT i, 'Zoë ' || i, (ARRAY['ops', 'law', 'art'])[1 + i % 3], 770000 + i FROM generate_series(1, 30) i;
COMMENT ON COLUMN hr.staff.salary IS 'Yearly';
CREATE VIEW mart.people AS SELECT id AS person_id, name AS full_name, dept AS department FROM hr.staff;

-- Denied. A view has all of it.
CREATE TABLE sales.orders (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    product_id int NOT NULL REFERENCES shop.products,
    placed_at timestamptz NOT NULL,
    status varchar(10) NOT NULL,
    size shop.size,
    amount numeric(10, 2) NOT NULL CHECK (amount > 0)
);
INSERT INTO sales.orders (product_id, placed_at, status, size, amount)
SELECT 1 + i % 3, timestamptz '2024-01-01 00:00Z' + i * interval '17 hours', (ARRAY['open', 'paid'])[1 + i % 2],
       (enum_range(NULL::shop.size))[i % 3], 1 + i * 1.25
FROM generate_series(1, 250) i;
CREATE INDEX ON sales.orders (placed_at);
CREATE VIEW mart.purchases AS
SELECT id AS purchase_id, product_id, placed_at AS bought_at, status AS state, size, amount AS total FROM sales.orders;

-- Costly. Its materialized view lacks the last row, so an answer shows where it came from.
CREATE TABLE raw.events (id int PRIMARY KEY, kind text NOT NULL) WITH (fillfactor = 10);
INSERT INTO raw.events SELECT i, 'click' FROM generate_series(1, 200) i;
CREATE MATERIALIZED VIEW mart.events_snapshot AS SELECT id, kind FROM raw.events;
INSERT INTO raw.events VALUES (201, 'latest');

GRANT USAGE ON SCHEMA shop, hr, sales, raw, mart TO clients;
GRANT ALL ON SCHEMA work TO clients;
GRANT SELECT ON ALL TABLES IN SCHEMA shop, raw, mart TO clients;
GRANT SELECT ON ALL SEQUENCES IN SCHEMA shop TO clients;
GRANT UPDATE ON mart.people TO clients;
GRANT SELECT, UPDATE ON ALL TABLES IN SCHEMA hr, sales TO wide_deny, wide_allow;
GRANT REFERENCES, SELECT (id) ON hr.staff TO listing;
ANALYZE;
