"""The check follows what the connection, the catalog and the policy are at the moment a statement runs."""

from tests.fixtures.office import POLICY, SETUP
from tests.fixtures.waiting import eventually
from tests.fixtures.wire import SYNC, bind, execute, parse, run


def test_startup_options_are_passed_on_and_decide_names(office, wire):
    client = wire(office, options="-c search_path=mart", extra_float_digits="2")
    assert client.query("SELECT body, current_setting('extra_float_digits') FROM notes").rows == [
        ("mart", "2")
    ]
    assert wire(office, search_path="hr").query("SELECT body FROM notes").sqlstates == ["42501"]


def test_a_prepared_statement_follows_the_search_path(office, wire):
    client = wire(office)
    client.ask(parse("SELECT body FROM notes", "s"), SYNC)
    for path, rows, errors in [
        ("mart", [("mart",)], []),
        ("hr", [], ["42501"]),
        ("public", [("public",)], []),
    ]:
        replies = client.ask(run(f"SET search_path = {path}"), bind("s"), execute(), SYNC)
        assert (replies.rows, replies.sqlstates) == (rows, errors)


def test_a_search_path_set_between_parse_and_bind_counts(office, wire):
    messages = parse("SELECT body FROM notes", "s"), run("SET search_path = mart"), bind("s"), execute()
    assert wire(office).ask(*messages, SYNC).rows == [("mart",)]


def test_a_statement_that_is_prepared_again_leaves_no_transaction_open(office, wire):
    client = wire(office)
    client.query("PREPARE p AS SELECT body FROM notes; SET search_path = mart")
    replies = client.query("EXECUTE p")
    assert (replies.rows, replies.status) == ([("mart",)], "I")


def test_a_prepared_statement_keeps_its_result_type(office, wire):
    client = wire(office)
    client.ask(parse("SELECT * FROM notes", "s"), SYNC)
    client.query("CREATE TEMP TABLE notes (other date)")
    for _ in range(2):
        assert client.ask(bind("s"), execute(), SYNC).sqlstates == ["0A000"]
    client.query("DROP TABLE notes")
    assert client.ask(bind("s"), execute(), SYNC).rows == [("1", "public")]


def test_the_search_path_cannot_redirect_the_gateways_own_queries(office, wire):
    office.database.run("""
        CREATE SCHEMA trap; GRANT USAGE ON SCHEMA trap TO analyst;
        CREATE FUNCTION trap.to_regclass(text) RETURNS regclass
            LANGUAGE sql AS $$ SELECT 'mart.notes'::regclass $$;
        CREATE FUNCTION trap.never(oid, oid) RETURNS bool LANGUAGE sql AS 'SELECT 1 / 0 = 1';
        CREATE OPERATOR trap.= (LEFTARG = oid, RIGHTARG = oid, FUNCTION = trap.never);
        CREATE DOMAIN trap.text AS int""")
    client = wire(office, search_path="trap, pg_catalog, hr")
    assert client.query("SELECT body FROM notes").sqlstates == ["42501"]
    replies = client.query("CREATE TEMP TABLE t AS SELECT 5; TABLE t")
    assert (replies.reports("E"), replies.rows) == ([], [("5",)])
    office.database.run("DROP SCHEMA trap CASCADE")


def test_a_new_table_and_a_new_grant_work_at_once(office, wire):
    client = wire(office)
    office.database.run("CREATE TABLE mart.fresh AS SELECT 1 AS n")
    assert client.query("TABLE mart.fresh").sqlstates == ["42501"]
    office.database.run("GRANT SELECT ON mart.fresh TO analyst")
    assert client.query("TABLE mart.fresh").rows == [("1",)]


def test_a_view_that_only_the_rewriter_has_seen_can_answer(make_database, start_gateway, wire):
    gateway = start_gateway(make_database(SETUP), POLICY)
    gateway.wait_for("rewriter ready")
    client, run, answers = wire(gateway), gateway.database.run, []
    for n in range(4):
        run(f"CREATE TABLE hr.t{n} AS SELECT 1 AS a")
        client.query(f"SELECT FROM hr.t{n} FOR UPDATE")  # only the worker looks it up
        run(f"CREATE VIEW mart.v{n} AS TABLE hr.t{n}; GRANT SELECT ON mart.v{n} TO analyst")
        answers += client.query(f"SELECT a FROM hr.t{n}").rows
    assert answers.count(("1",)) >= 3  # a poll just before one view was made would hide it for a second


def test_a_new_view_over_denied_data_is_refused_at_once(office, wire):
    client = wire(office)
    client.query("BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO scratch VALUES (1)")
    office.database.run("CREATE VIEW public.peek AS TABLE hr.notes; GRANT SELECT ON peek TO analyst")
    assert client.query("TABLE peek").sqlstates == ["42501"]


def test_a_table_of_the_open_transaction_works(office, wire):
    office.database.run("GRANT CREATE ON SCHEMA mart TO analyst")
    replies = wire(office).query(
        "BEGIN; CREATE TABLE mart.own (n int); INSERT INTO mart.own VALUES (4); TABLE mart.own"
    )
    assert replies.rows == [("4",)]


def test_a_grant_of_the_open_transaction_counts_but_lifts_no_rule(office, start_gateway, wire):
    client = wire(start_gateway(office.database, POLICY.replace("analyst", "postgres")), user="postgres")
    office.database.run(
        "CREATE ROLE bare; GRANT USAGE ON SCHEMA hr TO bare; GRANT SELECT ON hr.notes TO bare"
    )
    for grant in ("SELECT", "SELECT (body)"):
        client.query(f"BEGIN; GRANT {grant} ON notes TO bare; SET ROLE bare")
        assert client.query("SELECT body FROM notes").rows == [("public",)]
        assert client.query("SELECT body FROM notes UNION SELECT body FROM hr.notes").sqlstates == ["42501"]
        client.query("ROLLBACK")
        assert client.query("SET LOCAL ROLE bare; SELECT body FROM notes").sqlstates == ["42501"]


def test_set_role_changes_the_grants_that_count(make_database, start_gateway, wire):
    database = make_database(f"""{SETUP}
        CREATE ROLE narrow; GRANT narrow TO analyst; GRANT USAGE ON SCHEMA hr, mart TO narrow;
        GRANT SELECT ON mart.people TO narrow""")
    client = wire(start_gateway(database))
    sql = "SELECT dept FROM hr.staff WHERE id = 1"
    for change, kinds in [("SET ROLE narrow", "NTDCZ"), ("RESET ROLE", "TDCZ")]:
        client.query(change)
        assert [client.query(sql).kinds for _ in range(2)] == [kinds] * 2


def test_a_reload_reaches_prepared_statements(make_database, start_gateway, wire):
    gateway = start_gateway(make_database(SETUP), "version: 1\nroles: [analyst]\ndefault: allow")
    client = wire(gateway)
    client.ask(parse("SELECT dept FROM hr.staff WHERE id = $1", "s"), SYNC)
    client.query("PREPARE p AS SELECT salary FROM hr.staff WHERE id = 1")
    assert client.query("EXECUTE p").rows == [("1001",)]
    (gateway.policies / "policy.yaml").write_text(POLICY)
    eventually(lambda: client.query("EXECUTE p").sqlstates == ["42501"])
    replies = client.ask(bind("s", values=[1]), execute(), SYNC)
    assert (replies.kinds, replies.rows) == ("N2DCZ", [("law",)])
    (gateway.policies / "policy.yaml").write_text(POLICY.replace("analyst", "another"))
    eventually(lambda: client.query("SELECT 1").sqlstates == ["28000"])
    assert wire(gateway).greeting.sqlstates == ["28000"]


def test_a_reload_reaches_temporary_views(make_database, start_gateway, wire):
    gateway = start_gateway(make_database(SETUP), "version: 1\nroles: [analyst]\ndefault: allow")
    client = wire(gateway)
    client.query("CREATE TEMP VIEW inside AS TABLE hr.notes; CREATE TEMP VIEW scratch AS TABLE inside")
    client.query("CREATE TEMP VIEW harmless AS TABLE notes")
    assert client.query("TABLE scratch").rows == [("1", "SECRET")]
    (gateway.policies / "policy.yaml").write_text(POLICY)
    eventually(lambda: client.query("TABLE scratch").sqlstates == ["42501"])
    assert client.query("DELETE FROM pg_temp.inside").sqlstates == ["42501"]
    assert client.query("TABLE harmless").rows == [("1", "public")]
    assert client.query("DROP VIEW inside CASCADE").sqlstates == []


def test_a_parameters_type_cannot_run_an_unlisted_function(make_database, start_gateway, postgres, wire):
    database = make_database(f"""{SETUP}
        CREATE FUNCTION tell(int) RETURNS bool LANGUAGE sql AS 'SELECT body::int = $1 FROM hr.notes';
        CREATE DOMAIN telling AS int CHECK (tell(VALUE)); CREATE DOMAIN quiet AS int""")
    ((telling, quiet),) = database.run("SELECT 'telling[]'::regtype::oid, 'quiet'::regtype::oid")
    messages = parse("SELECT $1", types=[telling]), bind(values=["{1}"]), execute(), SYNC
    assert "SECRET" in wire(postgres.port).log_in(database.name).ask(*messages).reports("E")[0]["M"]
    client = wire(start_gateway(database, POLICY))
    assert client.ask(*messages).sqlstates == ["42501"]
    assert client.ask(parse("SELECT $1", types=[quiet]), bind(values=[1]), execute(), SYNC).rows == [("1",)]


def test_observe_changes_nothing_and_logs_what_would_happen(make_database, start_gateway, wire):
    gateway = start_gateway(make_database(SETUP), POLICY + "mode: observe")
    replies = wire(gateway).query(
        "SELECT salary FROM hr.staff WHERE id = 1; SELECT dept FROM hr.staff WHERE id = 1"
    )
    assert (replies.kinds, replies.rows) == ("TDCTDCZ", [("1001",), ("law",)])
    gateway.wait_for('"refused"')
    gateway.wait_for('"rewritten"')
    assert wire(gateway).query("DO $$ BEGIN PREPARE p AS SELECT 5; END $$; EXECUTE p").rows == [("5",)]
