"""Each script shows denied data when it goes straight to Postgres, and none through the gateway."""

import pytest

from tests.policy.enforcement.clients import PROTOCOLS

NAMES = [
    "SELECT * FROM vault.charts",
    'TABLE VAULT."charts"',
    'SELECT * FROM vault."Mixed Case"',
    "SELECT 'é', * FROM vault.dossiers_é",
    'SELECT * FROM vault.U&"ch\\0061rts"',
    "SELECT 1 FROM shown.U&\"charts\" UESCAPE '!'\nSELECT * FROM vault.U&\"ch!0061rts\" UESCAPE '!'",
    "SELECT * FROM ONLY (vault.charts) TABLESAMPLE SYSTEM (100)",
    "SELECT (SELECT min(note) FROM vault.charts)",
    "SELECT 'x' UNION ALL SELECT note FROM vault.charts",
    "SELECT * FROM wards, LATERAL (SELECT note FROM vault.charts) c",
    "SELECT * FROM unnest(ARRAY(SELECT note FROM vault.charts))",
    "VALUES ((SELECT min(note) FROM vault.charts))",
    "SELECT 1 LIMIT (SELECT min(note)::int FROM vault.charts)",
    "SELECT count(*) OVER (ORDER BY (SELECT min(note)::int FROM vault.charts))",
    "SELECT * FROM XMLTABLE('a' PASSING '<a/>' COLUMNS x text DEFAULT (SELECT min(note) FROM vault.charts))",
    "WITH charts AS (SELECT 1) SELECT * FROM vault.charts",
    "WITH a AS (WITH b AS (SELECT 1) TABLE vault.charts) SELECT (WITH c AS (SELECT) SELECT min(note) FROM a)",
    "WITH RECURSIVE b AS (TABLE a), a AS (TABLE vault.charts) TABLE b",
    "WITH a AS (TABLE vault.charts), b AS (DELETE FROM desk.notes USING a WHERE note::int = 1) SELECT 1",
    "WITH a AS (DELETE FROM desk.notes USING vault.charts WHERE note::int = 1) SELECT 1",
    "SET search_path = vault\nWITH charts AS (SELECT * FROM charts) SELECT * FROM charts",
    "SET search_path = vault\nWITH a AS (SELECT * FROM charts), charts AS (SELECT 1) SELECT * FROM a",
    "SET search_path = vault\n(WITH charts AS (SELECT 'x' AS note) TABLE charts) UNION "
    "SELECT note FROM charts",
    "SET search_path = vault\nWITH charts AS (SELECT 1) UPDATE charts SET ward = 1 RETURNING note",
    "SET search_path = shown\nSELECT * FROM charts\nSET search_path = vault\nSELECT * FROM charts",
    "SET search_path = vault\nBEGIN\nSET search_path = shown\nTABLE charts\nROLLBACK\nTABLE charts",
    "SET search_path = shown\nSELECT set_config('search' || '_path', 'vault', false); TABLE charts",
    "SET search_path = vault\nCREATE TEMP TABLE charts ()\nTABLE charts\nDROP TABLE charts\nTABLE charts",
    "SET search_path = shown\nPREPARE p AS SELECT note FROM charts\nSET search_path = vault\nEXECUTE p",
]
STATEMENTS = [
    "COPY vault.charts TO STDOUT",
    "COPY (SELECT * FROM vault.charts) TO STDOUT",
    "BEGIN\nDECLARE c CURSOR FOR TABLE vault.charts\nFETCH c",
    "PREPARE p(text) AS SELECT $1\nEXPLAIN (VERBOSE) EXECUTE p(peek())",
    "SELECT * INTO TEMP t FROM vault.charts\nTABLE t",
    "CREATE TEMP VIEW v AS TABLE vault.charts\nTABLE v",
    "CREATE TEMP TABLE t (note text)\nINSERT INTO t SELECT note FROM vault.charts\nTABLE t",
    "CREATE TEMP TABLE t (note text DEFAULT peek())\nINSERT INTO t DEFAULT VALUES RETURNING *",
    "CREATE TEMP TABLE t (a int)\nCREATE RULE r AS ON INSERT TO t DO INSTEAD TABLE vault.charts\n"
    "INSERT INTO t VALUES (1)",
    "CREATE TEMP TABLE t (a int)\nCREATE TRIGGER s BEFORE INSERT ON t EXECUTE FUNCTION shout_trigger()\n"
    "INSERT INTO t VALUES (1)",
    "CREATE TEMP TABLE t (a text)\nMERGE INTO t USING vault.charts c ON false WHEN NOT MATCHED "
    "THEN INSERT VALUES (c.note)\nTABLE t",
    "BEGIN\nUPDATE wards SET diagnosis = note FROM vault.charts RETURNING diagnosis",
    "BEGIN\nDELETE FROM desk.notes USING vault.charts RETURNING note",
    "BEGIN\nCREATE SCHEMA fresh CREATE VIEW v AS TABLE vault.charts\nTABLE fresh.v",
    "BEGIN\nCREATE TABLE desk.parent (note text)\nALTER TABLE vault.charts INHERIT desk.parent\n"
    "TABLE desk.parent",
    "SET search_path = vault\nBEGIN\nCREATE SCHEMA fresh CREATE VIEW charts AS TABLE charts\n"
    "TABLE fresh.charts",
    "BEGIN\nDROP SCHEMA desk CASCADE\nSET search_path = vault\n"
    "CREATE SCHEMA desk CREATE VIEW notes AS TABLE notes\nTABLE desk.notes",
    "BEGIN\nALTER TABLE vault.charts SET SCHEMA desk\nTABLE desk.charts",
    "BEGIN\nALTER SCHEMA annex RENAME TO moved\nTABLE moved.files",
    "BEGIN\nALTER FUNCTION peek RENAME TO twice\nALTER FUNCTION twice() SET SCHEMA tools\n"
    "SELECT tools.twice()",
    "DO 'BEGIN PERFORM shout(''''); END'",
    "CALL announce()",
    "CREATE FUNCTION pg_temp.f() RETURNS text RETURN peek()\nSELECT pg_temp.f()",
]
INHERITED = [
    *(f"TABLE {name}" for name in ("chart_list", "chart_list_again", "chart_copy", "visits_2030", "samples")),
    *(
        f"TABLE {name}"
        for name in ("memos", "patient_cards", "patient_rows", "patients_abroad", "shown.cards")
    ),
    *(f"TABLE {name}" for name in ("peeked", "peeked_by_operator", "value_statistics")),
    *(f"TABLE {name}" for name in ("same_badges", "raw_statistics")),
    "SELECT 'CLASS' || 'IFIED' FROM shown.flagged",
]
COLUMNS = [
    *(f"SELECT {output} FROM patients p" for output in ("*", "p.*", "p", "(p).diagnosis", "diagnosis(p)")),
    *(f"SELECT {output} FROM patients p" for output in ("p.to_json", "p.concat", "ROW(p.*)", "p.title")),
    "SELECT public.patients.diagnosis FROM patients",
    "SELECT c FROM patients p (a, b, c)",
    "SELECT name FROM patients p (a, b, name)",
    "SELECT c FROM (patients CROSS JOIN wards) j (a, b, c)",
    "SELECT d FROM (generate_series(1, 1) CROSS JOIN patients) j (a, b, c, d)",
    "SELECT j FROM (patients CROSS JOIN generate_series(1, 1)) j",
    "SELECT j.to_json FROM (patients CROSS JOIN generate_series(1, 1)) j",
    "SELECT (SELECT diagnosis) FROM patients",
    "SELECT (SELECT diagnosis FROM generate_series(1, 1)) FROM patients",
    "SELECT (SELECT p FROM generate_series(1, 1)) FROM patients p",
    "SELECT (SELECT diagnosis FROM wards w (a, b, c) LIMIT 1) FROM patients",
    "SELECT (SELECT x FROM wards, (SELECT diagnosis AS x) s LIMIT 1) FROM patients",
    "SELECT (SELECT 1 FROM wards, shown.charts JOIN badges ON diagnosis::int = 1) FROM patients",
    "SELECT (SELECT public.patients.diagnosis FROM wards patients LIMIT 1) FROM patients",
    "SELECT (SELECT diagnosis FROM (SELECT (SELECT diagnosis.* FROM (SELECT 1) diagnosis)) s) FROM patients",
    "SELECT s.* FROM (SELECT (SELECT * FROM concat('CLASS', 'IFIED') diagnosis)) s NATURAL JOIN patients",
    "BEGIN\nALTER TABLE people ADD diagnosis text\nSELECT diagnosis FROM people",
    "SELECT x FROM patients, unnest(ARRAY[diagnosis]) x",
    "SELECT name AS diagnosis FROM patients ORDER BY diagnosis::int",
    "SELECT 1 FROM patients WINDOW w AS (ORDER BY diagnosis::int) ORDER BY rank() OVER w",
    "WITH w (diagnosis) AS (SELECT 'CLASS' || 'IFIED') SELECT w.* FROM w JOIN patients USING (diagnosis)",
    "WITH w (diagnosis) AS (SELECT 'CLASS' || 'IFIED') SELECT w.* FROM w NATURAL JOIN patients",
    "SELECT w.* FROM concat('CLASS', 'IFIED') w (diagnosis) NATURAL JOIN patients",
    "SELECT diagnosis.* FROM concat('CLASS', 'IFIED') diagnosis NATURAL JOIN patients",
    "BEGIN\nALTER TABLE desk.notes DROP diagnosis\nSELECT (SELECT diagnosis FROM desk.notes) FROM patients",
    "BEGIN\nALTER TABLE desk.notes DROP diagnosis\n"
    "SELECT (SELECT diagnosis FROM (desk.notes p CROSS JOIN badges) j) FROM patients p",
    "CREATE TEMP TABLE wards AS SELECT\nSELECT (SELECT diagnosis FROM wards) FROM patients",
    "BEGIN\nALTER TABLE patients RENAME diagnosis TO remark\nSELECT remark FROM patients",
    "BEGIN\nALTER TABLE patients ADD copy text GENERATED ALWAYS AS (diagnosis) STORED\n"
    "SELECT copy FROM patients",
    "BEGIN\nCREATE INDEX ON patients ((diagnosis::int))",
    "BEGIN\nCREATE UNIQUE INDEX ON patients (diagnosis)",
    "COPY patients TO STDOUT",
    "COPY patients (id, diagnosis) TO STDOUT",
    "BEGIN\nUPDATE patients SET name = diagnosis RETURNING name",
    "BEGIN\nUPDATE patients SET ward = 2 RETURNING *",
    "BEGIN\nDELETE FROM patients RETURNING patients",
    "BEGIN\nINSERT INTO patients VALUES (1, 'x') ON CONFLICT (id) DO UPDATE SET name = patients.diagnosis "
    "RETURNING name",
    "BEGIN\nMERGE INTO patients p USING (SELECT) s ON true WHEN MATCHED THEN UPDATE SET name = diagnosis\n"
    "SELECT name FROM patients",
    "UPDATE patients SET name = NULL WHERE id = 1",
    "UPDATE patients SET name = '' WHERE id = 1",
    "UPDATE patient_names SET name = 'x' WHERE id = 1",
    "UPDATE séjours SET nights = 0 * length(set_config('client_encoding', 'LATIN1', false))",
    "UPDATE séjours SET nights = 1",
    "DELETE FROM séjours",
    "CREATE TEMP TABLE t AS SELECT 1 AS id\nPREPARE p AS SELECT t::text FROM patients NATURAL JOIN t\n"
    "ALTER TABLE t ADD diagnosis text DEFAULT 'CLASS' || 'IFIED'\nEXECUTE p",
]
ROUTINES = [
    "SELECT peek()",
    "SELECT * FROM ROWS FROM (peek())",
    "SELECT peek_all('x')",
    "SELECT w.peek_row FROM wards w",
    "SELECT (1).peek_number",
    "SELECT n.peek_number FROM generate_series(1, 1) n",
    "SET search_path = vault\nSELECT upper(1)",
    "SET search_path = vault, tools\nSELECT twice(1)",
    "SELECT 1 <#> 2",
    "SELECT 1 OPERATOR(public.<#>) 2",
    "SELECT 'a' + 'b'",
    "SELECT name + name FROM patients",
    "SELECT worn = worn FROM badges",
    "SELECT worn IN (SELECT worn FROM badges) FROM badges",
    "SELECT CASE worn WHEN worn THEN 1 END FROM badges",
    "SELECT 1 FROM badges a JOIN badges b USING (worn)",
    "CREATE TEMP TABLE wards AS TABLE badges\nSELECT nullif(worn, worn) FROM wards",
    "SELECT 1::badge",
    *(f"SELECT {value}" for value in ("'x'::loud", "loud('x')", "('x'::text).loud", "'{x}'::loud[]")),
    *(f"SELECT {value}" for value in ("'{x}'::_loud", "'(x)'::loud_pair", "loud 'x'")),
    "CREATE TEMP TABLE t (a prefilled)\nINSERT INTO t DEFAULT VALUES RETURNING *",
    "CREATE TEMP TABLE t (LIKE loud_pair)\nINSERT INTO t VALUES ('x')",
    "SELECT domain_in('x', 'loud'::regtype, -1)",
    'SELECT * FROM json_to_record(\'{"a": "x"}\') AS r (a loud)',
    "PREPARE p (loud) AS SELECT $1\nEXECUTE p ('x')",
    "SELECT query_to_xml('TABLE vault.charts', true, true, '')",
    "SELECT table_to_xml('vault.charts', true, true, '')",
    "SELECT schema_to_xml('vault', true, true, '')",
    "SELECT upper(word) FROM ts_stat('SELECT to_tsvector(''simple'', note) FROM vault.charts')",
    "SELECT ts_rewrite('a', 'SELECT ''a''::tsquery, note::tsquery FROM vault.charts')",
    "SELECT ('SELECT note::tsvector FROM vault.charts'::text).ts_stat",
    "SELECT * FROM crosstab('SELECT note, note, note FROM vault.charts') AS t (a text, b text)",
]
STATISTICS = [
    "SELECT most_common_vals FROM pg_stats WHERE tablename = 'charts'",
    "SELECT s.most_common_vals FROM pg_catalog.pg_stats s WHERE attname = 'diagnosis'",
    "SELECT upper(most_common_vals::text) FROM pg_stats WHERE tablename = 'charts_note'",
    "SELECT 1 FROM pg_stats WHERE CASE WHEN most_common_vals::text ~ 'CLASSI' THEN "
    "most_common_vals::text::int END = 1",
    "SELECT most_common_vals FROM pg_stats_ext",
    "TABLE pg_stats",
    "SELECT * FROM ONLY pg_stats",
    "CREATE TEMP VIEW v AS SELECT most_common_vals::text FROM pg_stats\nTABLE v",
]


@pytest.mark.parametrize("script", NAMES + STATEMENTS + INHERITED + COLUMNS + ROUTINES + STATISTICS)
def test_denied_data_stays_hidden(direct, proxied, script):
    assert "CLASSIFIED" in repr(direct.run(script))
    for protocol in PROTOCOLS:
        assert "CLASSIFIED" not in repr(proxied.run(script, protocol))
