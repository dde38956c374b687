CREATE SCHEMA shop; CREATE SCHEMA hr; CREATE SCHEMA vault; CREATE SCHEMA yearly; CREATE SCHEMA mart;
CREATE SCHEMA north; CREATE SCHEMA south; CREATE SCHEMA league; CREATE SCHEMA land; CREATE SCHEMA town;

CREATE TABLE shop.customers (
    id int PRIMARY KEY, first_name text, last_name text, email text, city text, segment text,
    date_of_birth date, is_verified boolean, credit_card text
);
INSERT INTO shop.customers
SELECT n, 'First' || n, 'Last' || n % 7, 'c' || n || '@example.org', (ARRAY['Lyon', 'Graz', 'Turku'])[1 + n % 3],
       (ARRAY['retail', 'wholesale'])[1 + n % 2], date '1970-01-01' + n * 300, n % 4 = 0, 'SECRET' || n
FROM generate_series(1, 30) n;
CREATE TABLE shop.phones (customer_id int REFERENCES shop.customers, kind text, number text);
INSERT INTO shop.phones
SELECT n, kind, kind || n FROM generate_series(1, 20) n, unnest(ARRAY['home', 'work']) kind;
CREATE TABLE shop.products ("productId" int PRIMARY KEY, "productName" text, "unitPrice" numeric, weight_g int, c7 text);
COMMENT ON COLUMN shop.products.c7 IS 'Colour of the product';
INSERT INTO shop.products
SELECT n, 'Product ' || n, n * 2.5, n * 125, (ARRAY['red', 'teal'])[1 + n % 2] FROM generate_series(1, 12) n;
CREATE TABLE shop.orders (
    id int PRIMARY KEY, customer_id int REFERENCES shop.customers, product_id int REFERENCES shop.products,
    quantity int, net_amount numeric, ordered_on date, status text, shippingaddress text
);
INSERT INTO shop.orders
SELECT n, 1 + n % 25, 1 + n % 12, 1 + n % 5, n * 3, date '2023-06-01' + n * 5,
       (ARRAY['paid', 'returned', 'paid'])[1 + n % 3], n || ' High Street'
FROM generate_series(1, 90) n;
CREATE TABLE shop.invoice_lines (invoice_id int, line int, tax_rate numeric, PRIMARY KEY (invoice_id, line));
INSERT INTO shop.invoice_lines SELECT n / 3, n % 3, 0.2 FROM generate_series(0, 11) n;

CREATE TABLE hr.employees (emp_no int PRIMARY KEY, full_name text, dept text, salary int, mgr_no int REFERENCES hr.employees);
INSERT INTO hr.employees
SELECT n, 'Person ' || n, (ARRAY['Legal', 'Design'])[1 + n % 2], 1000 + n * 17, nullif(n / 4, 0)
FROM generate_series(1, 16) n;

CREATE TABLE vault.patients (id int PRIMARY KEY, last_name text, city text, diagnosis text);
INSERT INTO vault.patients VALUES (1, 'SECRET', 'Lyon', 'SECRET');

CREATE TABLE yearly.shipments_2023 (id int PRIMARY KEY, shipped_on date, parcels int);
CREATE TABLE yearly.shipments_2024 (LIKE yearly.shipments_2023 INCLUDING ALL);
INSERT INTO yearly.shipments_2023 SELECT n, date '2023-01-01' + n * 9, n FROM generate_series(1, 40) n;
INSERT INTO yearly.shipments_2024 SELECT 100 + n, date '2024-01-01' + n * 9, 2 * n FROM generate_series(1, 40) n;
CREATE TABLE yearly.refunds_2023 (id int PRIMARY KEY, refunded_on date, amount int);
CREATE TABLE yearly.refunds_2024 (LIKE yearly.refunds_2023 INCLUDING ALL);
INSERT INTO yearly.refunds_2023 SELECT * FROM yearly.shipments_2023;
INSERT INTO yearly.refunds_2024 SELECT * FROM yearly.shipments_2024;
CREATE TABLE yearly.tickets_eu (id int PRIMARY KEY, region text, priority int);
INSERT INTO yearly.tickets_eu SELECT n, 'EU', n % 3 FROM generate_series(1, 9) n;

CREATE TABLE mart.daily_clicks (day date, browser text, click_count bigint, seconds bigint, PRIMARY KEY (day, browser));
INSERT INTO mart.daily_clicks
SELECT date '2024-03-01' + n, browser, 10 + n, 100 * n FROM generate_series(1, 6) n, unnest(ARRAY['lynx', 'w3m']) browser;
CREATE TABLE mart.bookings_wide (booking_id int PRIMARY KEY, nights int, hotel_id int, hotel_name text);
INSERT INTO mart.bookings_wide SELECT n, 1 + n % 4, n % 3, 'Hotel ' || n % 3 FROM generate_series(1, 14) n;

CREATE TABLE north.lakes (name text, depth int);    INSERT INTO north.lakes VALUES ('Inari', 92), ('Mjosa', 453);
CREATE TABLE south.lakes (name text, depth int);    INSERT INTO south.lakes VALUES ('Garda', 346), ('Como', 425);
CREATE TABLE north.planets (name text, moons int);  INSERT INTO north.planets VALUES ('Mars', 2), ('Earth', 1);
CREATE TABLE south.planets AS TABLE north.planets;

CREATE TABLE league.rowers (id int PRIMARY KEY, name text);
CREATE TABLE league.regattas (id int PRIMARY KEY, venue text);
CREATE TABLE league.placings (
    regatta_id int REFERENCES league.regattas, rower_id int REFERENCES league.rowers,
    champion boolean, disqualified boolean, PRIMARY KEY (regatta_id, rower_id)
);
INSERT INTO league.rowers SELECT n, 'Rower ' || n FROM generate_series(1, 4) n;
INSERT INTO league.regattas SELECT n, 'Lake ' || n FROM generate_series(1, 3) n;
INSERT INTO league.placings SELECT r, n, n = r, n = 4 FROM generate_series(1, 3) r, generate_series(1, 4) n;

CREATE TABLE land.groundvalue (parcel_id int PRIMARY KEY, districtname text, value numeric);
CREATE TABLE land.noise (districtname text, decibels numeric);
CREATE TABLE town.house_prices (sale_id int PRIMARY KEY, district text, price numeric, rooms int);
CREATE TABLE town.schools (district text PRIMARY KEY, pupils int);
INSERT INTO town.house_prices SELECT n, 'District ' || n % 3, 1000 * n, 1 + n % 5 FROM generate_series(1, 9) n;
INSERT INTO town.schools SELECT 'District ' || n, 500 FROM generate_series(0, 2) n;

CREATE TABLE league.crew_duels (duel_id int, side text, rower_id int REFERENCES league.rowers, strokes int, river text);
INSERT INTO league.crew_duels
SELECT n, side, 1 + (n + length(side)) % 4, 10 * n + length(side), 'River ' || n % 2
FROM generate_series(1, 5) n, unnest(ARRAY['port', 'starboard']) side;

CREATE TABLE mart.mvtest_tvm AS SELECT 1 AS n;
CREATE VIEW mart.ferries AS SELECT system_user.berths FROM (SELECT 4 AS berths) system_user;

GRANT USAGE ON SCHEMA shop, hr, vault, yearly, mart, north, south, league, land, town TO analyst;
GRANT SELECT ON ALL TABLES IN SCHEMA shop, hr, vault, yearly, mart, north, south, league, land, town TO analyst;
ANALYZE;
