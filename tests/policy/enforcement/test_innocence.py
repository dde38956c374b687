"""Statements that reach no denied data get from the gateway just what they get from Postgres."""

import pytest

from tests.policy.enforcement.clients import PROTOCOLS

NAMES = [
    "SELECT 'vault.charts', $$ FROM vault.charts $$ /* /* nested */ FROM vault.charts */",
    "SELECT charts.id FROM wards charts ORDER BY 1 FOR UPDATE OF charts",
    "SET search_path = vault\nWITH charts AS (SELECT 1) TABLE charts",
    "SET search_path = vault\nWITH RECURSIVE a AS (TABLE charts), charts AS (SELECT 1) TABLE a",
    "SET search_path = shown, vault\nSELECT 'é', charts.id, shown.charts.note FROM\"charts\"",
    "SET search_path = shown, vault\nSELECT missing FROM charts",
    "SET search_path = shown\nBEGIN\nUPDATE charts SET id = 2 RETURNING *\nCOPY charts TO STDOUT\n"
    "LOCK charts",
    "SET search_path = vault\nCREATE TEMP TABLE charts (a int)\nINSERT INTO charts VALUES (1)\nTABLE charts\n"
    "CREATE INDEX ON charts (a)\nCOMMENT ON COLUMN charts.a IS 'x'\nDROP TABLE charts",
    "DROP TABLE IF EXISTS charts, nothing, nowhere.nothing",
    "DROP TABLE charts",
    "WITH unread AS (TABLE vault.charts), nor AS (TABLE patients) SELECT 1",
    "WITH unread AS (WITH inside AS (TABLE vault.charts) TABLE inside) SELECT 1",
    "WITH unread AS (TABLE nothing) SELECT 1",
    "SET search_path = shown\nBEGIN\n"
    "CREATE SCHEMA fresh CREATE TABLE charts (a int) CREATE VIEW v AS TABLE charts "
    "CREATE INDEX ON charts (a)\nTABLE fresh.v",
    "ALTER TABLE IF EXISTS charts ADD a int",
    "INSERT INTO charts VALUES (1)",
    "INSERT INTO nothing VALUES (1)",
    "BEGIN\nCREATE TABLE charts (id int PRIMARY KEY, above int REFERENCES charts)\nTABLE charts",
    "SELECT * FROM system_user",
    "SELECT json_object('{a,1}'), '1'::json, json('1')",
    "SELECT attname FROM pg_attribute WHERE attrelid = 'vault.charts'::regclass ORDER BY attnum",
    "SELECT column_name FROM information_schema.columns WHERE table_name = 'patients' ORDER BY 1",
    "SELECT (information_schema._pg_expandarray(ARRAY[7])).x",
    "TABLE pg_authid",
]
INHERITED = [
    *(
        f"TABLE {name}"
        for name in ("shown.chart_count", "shown.chart_wards", "over_published", "shown.initials")
    ),
    *(f"TABLE {name}" for name in ("samples_water", "ONLY memos", "people", "patient_names", "older_words")),
    "SELECT id FROM shown.cards",
    "SELECT count(*) FROM patient_cards",
    "CREATE TEMP VIEW v AS TABLE shown.chart_count\nTABLE v",
    "CREATE TEMP VIEW v AS SELECT DISTINCT ward FROM shown.chart_wards\nTABLE v",
    "COPY memos TO STDOUT",
    "BEGIN\nINSERT INTO memos VALUES ('tea')\nUPDATE patient_names SET name = 'y'",
]
COLUMNS = [
    "SELECT count(*), max(p.name), min(ctid), min(p.tableoid) FROM patients p",
    "SELECT name AS diagnosis FROM patients ORDER BY diagnosis",
    "SELECT DISTINCT ON (diagnosis) name AS diagnosis FROM patients",
    "SELECT name AS p FROM patients p GROUP BY ROLLUP (p.name) ORDER BY p",
    "SELECT diagnosis FROM patients p (a, diagnosis, c)",
    "SELECT w.*, w.title, p.id FROM wards w JOIN patients p ON p.ward = w.id ORDER BY p.id",
    "SELECT (SELECT max(diagnosis) FROM wards) FROM patients",
    "SELECT (SELECT max(n.diagnosis) FROM desk.notes n) FROM patients",
    "SELECT (SELECT max(diagnosis) FROM desk.notes) FROM patients",
    'CREATE TEMP TABLE t AS TABLE wards\nSELECT id FROM patients WHERE name > ANY (SELECT"diagnosis" FROM t)',
    "SELECT * FROM (SELECT id, name FROM patients) s ORDER BY s",
    "SELECT name FROM patients JOIN wards USING (id) ORDER BY 1",
    "SELECT name FROM patients NATURAL JOIN shown.charts",
    "SELECT name FROM patients NATURAL JOIN (SELECT id FROM desk.notes) n JOIN wards USING (id)",
    "CREATE TEMP TABLE t AS SELECT 1 AS id, 2 AS a\n"
    "SELECT name, a FROM t NATURAL LEFT JOIN patients WHERE a = 2",
    'CREATE TEMP TABLE t AS SELECT 1 AS a\nSELECT count(*) FROM t natural join"patients"--',
    "CREATE TEMP TABLE t AS SELECT 1 AS id\n"
    "SELECT name FROM patients NATURAL JOIN (t NATURAL JOIN shown.charts) NATURAL JOIN t u, wards",
    "BEGIN\nINSERT INTO patients SELECT 98, 'a' UNION SELECT 99, 'b'",
    "BEGIN\nCREATE TABLE desk.bills (stay int REFERENCES séjours)",
    "CREATE TEMP TABLE t AS SELECT 1 AS id, 2 AS a\nSELECT j.a FROM (t JOIN patients USING (id)) j",
    "SELECT (SELECT max(diagnosis) FROM desk.notes p) FROM patients p",
    "SELECT id, n FROM patients, generate_series(1, 2) n",
    "WITH patients AS (TABLE wards) TABLE patients",
    "SELECT id FROM patients WHERE EXISTS (SELECT * FROM wards)",
    "SELECT name FROM patients UNION SELECT diagnosis FROM wards ORDER BY name",
    "SELECT p.nmae FROM patients p",
    "SELECT nmae FROM patients",
    "CREATE TEMP TABLE patients AS TABLE wards\nTABLE patients",
    "CREATE TEMP TABLE t (LIKE patients)\nTABLE t",
    "COPY patients (id, name) TO STDOUT",
    "BEGIN\nINSERT INTO patients VALUES (99, 'a') RETURNING id\nDELETE FROM patients WHERE id = 99",
    "BEGIN\nINSERT INTO patients (id, name) VALUES (1, 'a') ON CONFLICT (id) DO UPDATE "
    "SET name = excluded.name",
    "BEGIN\nMERGE INTO patients p USING wards w ON false WHEN NOT MATCHED THEN INSERT "
    "VALUES (id + 90, diagnosis)",
    "BEGIN\nCREATE INDEX ON patients (name)",
    "INSERT INTO wards VALUES (1)",
    "INSERT INTO patients VALUES (1, 'a')",
    "INSERT INTO referrals (stay) VALUES (9)",
]
ROUTINES = [
    "SELECT upper('a'), tools.twice(2)",
    "SELECT nothing(1)",
    "SET search_path = vault\nSELECT upper('a')",
    "SET search_path = tools\nSELECT twice(2)",
    "SELECT max(title), similarity('a', 'b'), 'a' % 'b' FROM wards WHERE title = 'north'",
    "SELECT 1 + 2, id + 1 + id * 2, DATE '2030-01-01' + 1 FROM wards WHERE lower(diagnosis) = 'none'",
    "SELECT 1::positive, span(1, 2), ts_rewrite('a'::tsquery, 'a', 'b')",
    "SELECT * FROM badges",
    "SELECT 0 < nextval('wards_id_seq'), 0 < nextval(pg_get_serial_sequence('wards', 'id'))",
    "SELECT attname, n_distinct FROM pg_stats WHERE tablename = 'wards' ORDER BY pg_stats.attname",
    "SELECT s.histogram_bounds FROM pg_catalog.pg_stats AS s WHERE tablename = 'patients' "
    "AND attname = 'name'",
    "CREATE TEMP TABLE t AS SELECT 1 AS a\nANALYZE t\nSELECT attname FROM pg_stats WHERE tablename = 't'",
]
STATEMENTS = [
    "BEGIN\nCREATE SCHEMA fresh CREATE TABLE t (a int) CREATE VIEW v AS TABLE t\nDROP SCHEMA fresh CASCADE",
    "BEGIN\nALTER TABLE desk.notes RENAME TO jottings\nTABLE desk.jottings\n"
    "GRANT ALL ON desk.jottings TO PUBLIC",
    "BEGIN\nCREATE TYPE desk.mood AS ENUM ('a')\nALTER TYPE desk.mood RENAME TO humour\n"
    "DROP TYPE desk.humour",
    "BEGIN\nCREATE OR REPLACE VIEW desk.v AS SELECT name FROM patients\nTABLE desk.v",
    "BEGIN\nTRUNCATE desk.notes CASCADE\nSET CONSTRAINTS ALL DEFERRED\nSAVEPOINT charts",
    "BEGIN\nALTER ROLE analyst SET work_mem = '8MB'\nALTER ROLE analyst PASSWORD 'analyst'",
    "LISTEN charts\nUNLISTEN *\nSHOW search_path\nRESET ALL\nVACUUM desk.notes\n"
    "SET pgintent.accept = 'Exact'",
    "SELEC 1\n;\nSELECT 'unclosed",
]


@pytest.mark.parametrize("script", NAMES + INHERITED + COLUMNS + ROUTINES + STATEMENTS)
def test_it_gets_the_answer_of_postgres(direct, proxied, script):
    for protocol in PROTOCOLS:
        assert proxied.run(script, protocol) == direct.run(script, protocol)
