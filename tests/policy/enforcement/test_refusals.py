"""What Postgres would let the role do to denied data, the gateway refuses, and says why."""

import pytest

from tests.fixtures.postgres import Database
from tests.policy.enforcement.clients import PROTOCOLS, Client

CHANGES = [
    "INSERT INTO vault.charts (id) VALUES (99)",
    "WITH gone AS (DELETE FROM vault.charts) SELECT 1",
    "EXPLAIN ANALYZE UPDATE vault.charts SET note = ''",
    "MERGE INTO vault.charts USING (SELECT) s ON true WHEN MATCHED THEN DELETE",
    "COPY vault.charts FROM STDIN",
    "TRUNCATE vault.charts",
    "TRUNCATE wards CASCADE",
    "DELETE FROM memos",
    "INSERT INTO samples VALUES ('blood')",
    "DELETE FROM shown.chart_wards",
    "CREATE TEMP VIEW v AS TABLE shown.chart_wards; DELETE FROM v",
    "CREATE TEMP VIEW v AS SELECT 1 AS id, 1 AS ward;"
    'CREATE OR REPLACE RULE "_RETURN" AS ON SELECT TO v DO INSTEAD TABLE shown.chart_wards; DELETE FROM v',
    "ALTER FOREIGN TABLE desk.remote OPTIONS (SET table_name 'charts')",
    "ALTER TABLE desk.remote ALTER title OPTIONS (column_name 'diagnosis')",
    "INSERT INTO patients SELECT 98, 'a', 'b' UNION SELECT 99, 'a', 'b'",
    "UPDATE patients SET diagnosis = ''",
    "UPDATE patients SET (name, diagnosis) = ('a', 'b')",
    "INSERT INTO patients VALUES (99, 'a', 'b')",
    "INSERT INTO patients (id, name, diagnosis) SELECT 99, 'a', 'b'",
    "MERGE INTO patients USING (SELECT) s ON false WHEN NOT MATCHED THEN INSERT VALUES (99, 'a', 'b')",
    "COPY patients FROM STDIN",
    "LOCK vault.charts",
    "ANALYZE vault.charts",
    "SELECT nextval('vault.charts_id_seq')",
    "SELECT nextval('vault.' || 'charts_id_seq')",
    "SELECT ('vault.charts_id_seq'::regclass).nextval",
    "SELECT set_config('search_path', 'vault', true), nextval(pg_get_serial_sequence('charts', 'id'))",
    "TABLE chart_numbers",
    "SELECT last_value FROM vault.charts_id_seq",
    "ALTER SEQUENCE vault.charts_id_seq RESTART",
    "DROP TABLE desk.notes, vault.charts CASCADE",
    "SET search_path = vault; DROP TABLE IF EXISTS nothing, charts CASCADE",
    "DROP INDEX vault.charts_note",
    "DROP SCHEMA annex CASCADE",
    "DROP FUNCTION peek CASCADE",
    "ALTER INDEX vault.charts RENAME TO other",
    "ALTER TABLE patients DROP diagnosis CASCADE",
    "COMMENT ON COLUMN vault.charts.note IS 'x'",
    "CREATE OR REPLACE VIEW chart_list AS SELECT 1 AS id, '' AS note, 1 AS ward",
    "CREATE TABLE desk.probe (chart int REFERENCES vault.charts)",
    "CREATE TABLE desk.child () INHERITS (patients)",
    "CREATE POLICY p ON desk.notes USING (EXISTS (TABLE vault.charts))",
    "GRANT SELECT ON vault.charts TO PUBLIC",
    "GRANT USAGE ON SCHEMA annex TO PUBLIC",
    "GRANT SELECT ON ALL TABLES IN SCHEMA vault TO PUBLIC",
    "CREATE SCHEMA fresh GRANT SELECT ON ALL TABLES IN SCHEMA vault TO PUBLIC",
    "CREATE OPERATOR desk.<!> (FUNCTION = ts_stat, RIGHTARG = text)",
    "CREATE AGGREGATE desk.mine (text) (SFUNC = peek_texts, STYPE = text)",
    "SET search_path = public; DROP OWNED BY analyst CASCADE",
]


@pytest.mark.parametrize("sql", CHANGES)
def test_denied_data_cannot_be_changed(direct, proxied, sql):
    assert direct.run(f"BEGIN\n{sql}")[-1][0] is None
    for protocol in PROTOCOLS:
        assert proxied.run(f"BEGIN\n{sql}", protocol)[-1][0] == "42501"


@pytest.mark.parametrize(
    ("sql", "message", "detail"),
    [
        ("TABLE vault.charts", "table charts", "pgintent denies vault.charts: deny rule vault.*."),
        ("TABLE chart_list", "view chart_list", "it reads vault.charts"),
        ("TABLE memos", "table memos", "it holds rows of vault.memos_sealed"),
        ("TABLE visits_2030", "table visits_2030", "it is part of vault.visits"),
        ("TABLE patients", "table patients", "column diagnosis of public.patients"),
        ("SELECT diagnosis FROM patients", "table patients", "Medical data."),
        ("TABLE peeked", "view peeked", "it calls public.peek"),
        ("SELECT peek()", "function peek", "cannot see which data public.peek reaches"),
        ("DO ''", "DO", "grants are wider than its policy"),
        ("ALTER ROLE gateway PASSWORD 'x'", "ALTER ROLE", "grants are wider than its policy"),
    ],
)
def test_a_refusal_names_its_cause(proxied, sql, message, detail):
    state, (primary, details), _ = proxied.send(sql)
    assert (state, primary.decode()) == ("42501", f"permission denied for {message}")
    assert detail in details.decode()


@pytest.mark.parametrize("sql", ["SET pgintent.accept = loose", "SET LOCAL PGINTENT.FALLBACK TO 1"])
def test_a_bad_setting_is_refused(proxied, sql):
    assert proxied.send(sql)[0] == "22023"


def test_an_object_created_just_now_is_checked(clinic, proxied):
    for number in range(3):
        clinic.run(
            f"CREATE FUNCTION late_{number}() RETURNS text RETURN peek();"
            f"CREATE VIEW late_{number} AS TABLE vault.charts; GRANT SELECT ON late_{number} TO analyst"
        )
        assert proxied.send(f"SELECT late_{number}()" if number % 2 else f"TABLE late_{number}")[0] == "42501"


def test_statistics_stay_hidden_behind_a_schema_that_the_role_cannot_use(clinic, gateway):
    sql = "SELECT most_common_vals FROM pg_stats"
    for url, shown in ((clinic.url("porter"), True), (gateway.url("porter"), False)):
        client = Client(url)
        with client.connection:
            assert ("CLASSIFIED" in repr(client.send(sql))) is shown


@pytest.mark.parametrize("switch", ["SET ROLE rota", "SELECT set_config('role', 'rota', false)"])
def test_another_role_brings_its_grants_but_not_another_policy(gateway, switch):
    client = Client(gateway.url("locum"))
    with client.connection:
        answers = client.run(f"TABLE wards\n{switch}\nTABLE wards\nTABLE vault.charts\nSELECT peek()")
    assert [answer[0] for answer in answers] == ["42501", None, None, "42501", "42501"]


def test_a_name_that_another_encoding_reads_otherwise_is_refused(postgres, start_gateway):
    Database(postgres, "postgres").run("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    database, long_name = Database(postgres, "latin"), "é" * 40
    database.run(
        f"CREATE SCHEMA vault; CREATE TABLE vault.{long_name} (); CREATE TABLE cafés (é text);"
        "GRANT USAGE ON SCHEMA vault TO analyst; GRANT ALL ON ALL TABLES IN SCHEMA public, vault TO analyst"
    )
    gateway = start_gateway(database, "{version: 1, roles: [analyst], default: allow, deny: [vault.*]}")
    client = Client(gateway.url() + "?client_encoding=utf8")
    with client.connection:
        answers = client.run(f"SELECT é, 'É' FROM cafés\nCOPY vault.{long_name} TO STDOUT\nTABLE CAFÉS")
    assert [answer[0] for answer in answers] == [None, "0A000", "0A000"]
