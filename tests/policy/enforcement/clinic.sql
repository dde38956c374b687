-- Role analyst holds every grant, so only the policy protects the values that contain the word CLASSIFIED.
CREATE SCHEMA vault;
CREATE SCHEMA shown;
CREATE SCHEMA tools;
CREATE SCHEMA desk AUTHORIZATION analyst;
CREATE SCHEMA annex AUTHORIZATION analyst;
CREATE EXTENSION citext;
CREATE EXTENSION pg_trgm;
CREATE EXTENSION tablefunc;

CREATE TABLE wards (id serial PRIMARY KEY, title citext, diagnosis text);
INSERT INTO wards (title, diagnosis) VALUES ('North', 'none'), ('South', 'none');

CREATE TABLE vault.charts (id serial PRIMARY KEY, note text, ward int REFERENCES wards);
INSERT INTO vault.charts (note, ward) SELECT 'CLASSIFIED', 1 FROM generate_series(1, 50);
CREATE INDEX charts_note ON vault.charts (lower(note));
CREATE STATISTICS vault.charts_pairs (mcv) ON note, ward FROM vault.charts;
CREATE TABLE vault."Mixed Case" AS SELECT 'CLASSIFIED' AS note;
CREATE TABLE vault.system_user AS SELECT 'CLASSIFIED' AS note;
CREATE TABLE vault.dossiers_é AS SELECT 'CLASSIFIED' AS note;
CREATE TABLE vault.notes AS SELECT 'CLASSIFIED' AS note;
CREATE TABLE annex.files AS SELECT 'CLASSIFIED' AS note;
CREATE TABLE shown.charts (id int, note text);
INSERT INTO shown.charts VALUES (1, 'public');

CREATE TABLE vault.visits (year int, note text) PARTITION BY LIST (year);
CREATE TABLE visits_2030 PARTITION OF vault.visits FOR VALUES IN (2030);
INSERT INTO vault.visits VALUES (2030, 'CLASSIFIED');
CREATE TABLE samples (kind text, note text) PARTITION BY LIST (kind);
CREATE TABLE samples_water PARTITION OF samples FOR VALUES IN ('water');
CREATE TABLE vault.samples_blood PARTITION OF samples FOR VALUES IN ('blood');
INSERT INTO samples VALUES ('water', 'clear'), ('blood', 'CLASSIFIED');
CREATE TABLE memos (note text);
CREATE TABLE vault.memos_sealed () INHERITS (memos);
INSERT INTO memos VALUES ('lunch');
INSERT INTO vault.memos_sealed VALUES ('CLASSIFIED');

CREATE TABLE people (id int);
CREATE TABLE patients (PRIMARY KEY (id), name text NOT NULL CHECK (name <> ''), diagnosis text, ward int)
    INHERITS (people);
INSERT INTO patients SELECT n, 'patient ' || n, 'CLASSIFIED', 1 FROM generate_series(1, 50) n;
CREATE TABLE patients_abroad () INHERITS (patients);
INSERT INTO patients_abroad VALUES (51, 'patient 51', 'CLASSIFIED', 2);
CREATE TABLE séjours (nights int CHECK (nights > 0), diagnosis text UNIQUE, id int PRIMARY KEY);
CREATE UNIQUE INDEX ON séjours (nights, upper(diagnosis));
INSERT INTO séjours VALUES (1, 'CLASSIFIED', 1), (2, 'classified', 2);
CREATE TABLE referrals (cause text REFERENCES séjours (diagnosis), stay int REFERENCES séjours);
INSERT INTO referrals VALUES ('CLASSIFIED');
CREATE FOREIGN DATA WRAPPER nowhere;
CREATE SERVER nowhere FOREIGN DATA WRAPPER nowhere;
CREATE FOREIGN TABLE desk.remote (title text) SERVER nowhere OPTIONS (table_name 'wards');
CREATE TABLE desk.notes (id int, diagnosis text);
INSERT INTO desk.notes VALUES (1, 'mine');

CREATE VIEW chart_list AS SELECT * FROM vault.charts;
CREATE VIEW chart_list_again AS SELECT * FROM chart_list;
CREATE MATERIALIZED VIEW chart_copy AS SELECT note FROM vault.charts;
CREATE VIEW patient_cards AS SELECT id, upper(diagnosis) AS card FROM patients;
CREATE VIEW patient_rows AS SELECT p AS whole FROM patients p;
CREATE VIEW patient_names AS SELECT id, name FROM patients WHERE name <> 'x' WITH CHECK OPTION;
CREATE VIEW value_statistics AS SELECT most_common_vals::text FROM pg_stats;
CREATE VIEW shown.chart_count AS SELECT count(*) AS n FROM vault.charts;
CREATE VIEW shown.chart_wards AS SELECT id, ward FROM vault.charts;
CREATE VIEW shown.cards AS SELECT id, card FROM patient_cards;
CREATE VIEW shown.flagged AS SELECT id FROM patients WHERE diagnosis LIKE 'C%';
CREATE VIEW shown.initials AS SELECT id, left(diagnosis, 1) AS initial FROM patients;
CREATE VIEW older_words AS SELECT "system_user".id FROM wards "system_user";
CREATE VIEW over_published AS SELECT n FROM shown.chart_count;

CREATE FUNCTION peek() RETURNS text LANGUAGE sql AS 'SELECT min(note) FROM vault.charts';
CREATE FUNCTION peek_row(wards) RETURNS text LANGUAGE sql AS 'SELECT public.peek()';
CREATE FUNCTION peek_number(int) RETURNS text LANGUAGE sql AS 'SELECT public.peek()';
CREATE FUNCTION peek_pair(int, int) RETURNS text LANGUAGE sql AS 'SELECT public.peek()';
CREATE FUNCTION peek_texts(text, text) RETURNS text LANGUAGE sql AS 'SELECT public.peek()';
CREATE FUNCTION "json_value"(text, text) RETURNS text LANGUAGE sql AS 'SELECT public.peek()';
CREATE FUNCTION title(patients) RETURNS text LANGUAGE sql AS 'SELECT $1.diagnosis';
CREATE FUNCTION vault.upper(int) RETURNS text LANGUAGE sql AS 'SELECT public.peek()';
CREATE FUNCTION vault.max(bool) RETURNS text LANGUAGE sql AS 'SELECT public.peek()';
CREATE FUNCTION vault.twice(int) RETURNS text LANGUAGE sql AS 'SELECT public.peek()';
CREATE FUNCTION tools.twice(int) RETURNS int LANGUAGE sql AS 'SELECT 2 * $1';
CREATE FUNCTION shout(text) RETURNS bool LANGUAGE plpgsql
    AS 'BEGIN RAISE NOTICE ''%'', public.peek(); RETURN true; END';
CREATE FUNCTION shout_trigger() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM public.shout(''''); RETURN NEW; END';
CREATE PROCEDURE announce() LANGUAGE sql AS 'SELECT public.shout('''')';
CREATE AGGREGATE peek_all(text) (SFUNC = peek_texts, STYPE = text, INITCOND = '');
CREATE VIEW peeked AS SELECT peek();

CREATE OPERATOR <#> (FUNCTION = peek_pair, LEFTARG = int, RIGHTARG = int);
CREATE OPERATOR + (FUNCTION = peek_texts, LEFTARG = text, RIGHTARG = text);
CREATE VIEW peeked_by_operator AS SELECT 'a'::text + 'b'::text AS sum;
CREATE TYPE badge AS (label text);
CREATE FUNCTION to_badge(int) RETURNS badge LANGUAGE sql AS 'SELECT ROW(public.peek())::badge';
CREATE CAST (int AS badge) WITH FUNCTION to_badge(int);
CREATE FUNCTION same_badge(badge, badge) RETURNS bool LANGUAGE sql AS 'SELECT public.shout('''')';
CREATE OPERATOR = (FUNCTION = same_badge, LEFTARG = badge, RIGHTARG = badge);
CREATE TABLE badges AS SELECT ROW('guest')::badge AS worn;
CREATE DOMAIN loud AS text CHECK (shout(VALUE));
CREATE DOMAIN prefilled AS text DEFAULT peek();
CREATE VIEW same_badges AS SELECT 1 AS one FROM badges a JOIN badges b USING (worn);
CREATE VIEW chart_numbers AS SELECT nextval('vault.charts_id_seq');
CREATE VIEW raw_statistics AS SELECT stavalues1::text FROM pg_statistic;
CREATE TYPE loud_pair AS (first loud);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TYPE span AS RANGE (SUBTYPE = float8);

CREATE ROLE rota;
CREATE ROLE locum LOGIN NOINHERIT PASSWORD 'locum' IN ROLE rota;
GRANT USAGE ON SCHEMA vault TO rota;
GRANT SELECT ON vault.charts, wards TO rota;
CREATE ROLE porter LOGIN PASSWORD 'porter';
GRANT SELECT ON vault.charts TO porter;

GRANT ALL ON SCHEMA public, vault, shown, tools TO analyst;
GRANT ALL ON ALL TABLES IN SCHEMA public, vault, shown, annex TO analyst;
GRANT ALL ON ALL SEQUENCES IN SCHEMA public, vault TO analyst;
ALTER TABLE vault.charts OWNER TO analyst;
ALTER STATISTICS vault.charts_pairs OWNER TO analyst;
ALTER TABLE people OWNER TO analyst;
ALTER TABLE patients OWNER TO analyst;
ALTER TABLE patients_abroad OWNER TO analyst;
ALTER TABLE desk.notes OWNER TO analyst;
ALTER TABLE desk.remote OWNER TO analyst;
ALTER VIEW chart_list OWNER TO analyst;
ALTER FUNCTION peek() OWNER TO analyst;
DO $$ BEGIN EXECUTE format('GRANT CREATE ON DATABASE %I TO analyst', current_database()); END $$;
ANALYZE;
