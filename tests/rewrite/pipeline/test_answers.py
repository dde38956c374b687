"""When a rewrite runs, and what the client is told."""

import math
from dataclasses import replace

import pytest

from gateway.policy.rules import Fallback, Grade
from gateway.rewrite import embedded
from gateway.rewrite.candidate import Candidate
from gateway.sql.markers import fill
from gateway.sql.tree import parse_select

BY_DEPT = "SELECT dept, count(*) FROM hr.staff GROUP BY 1"
BY_KIND = "SELECT kind, count(*) FROM raw.events GROUP BY 1"


@pytest.fixture
def propose(monkeypatch):
    """Stands in for the embedded generators, with candidates that they would not make."""

    def set_candidates(*candidates):
        made = [
            Candidate(parse_select(c[0]) if isinstance(c[0], str) else c[0], *c[1:], (), ())
            for c in candidates
        ]
        monkeypatch.setattr(embedded, "view_candidates", lambda task, inferred=(): made)

    return set_candidates


async def test_the_notice(bench):
    rewrite = (await bench.ask(BY_DEPT)).rewrite
    assert (
        rewrite.notice == "pgintent: answered from mart.people instead of hr.staff (exact, confidence 1.00)"
    )
    assert (rewrite.sql, rewrite.sources) == (rewrite.query, ("mart.people",))


async def test_an_allowed_query_is_left_alone(bench):
    outcome = await bench.ask("SELECT * FROM mart.people")
    assert (outcome.rewrite, outcome.refusal) == (None, None)


async def test_a_refusal_has_the_reason_and_why(bench):
    refusal = (await bench.ask("SELECT ssn FROM hr.staff WHERE name = 'secret'")).refusal
    assert (refusal.sqlstate, refusal.message) == ("42501", "permission denied for table staff")
    assert "Personal data." in refusal.detail
    assert "No rewrite ran: no allowed table can answer it" in refusal.detail
    assert "secret" not in refusal.detail


async def test_suggest_hints_and_the_session_may_accept(open_bench, company, policy):
    bench = await open_bench(company, policy + "fallback: suggest")
    hint = (await bench.ask(BY_DEPT)).refusal.hint
    assert "mart.people" in hint
    assert hint.endswith("SET pgintent.fallback = 'rewrite'")
    assert (await bench.ask(BY_DEPT, fallback=Fallback.REWRITE)).rewrite


async def test_a_policys_reject_stays(open_bench, company, policy):
    bench = await open_bench(company, policy + "fallback: reject")
    for sql in (BY_DEPT, f"EXPLAIN (INTENT) {BY_DEPT}"):
        outcome = await bench.ask(sql, fallback=Fallback.REWRITE)
        assert outcome.refusal.sqlstate == "42501"
        assert "mart" not in repr(outcome)


async def test_a_missing_table_is_only_suggested(bench):
    sql = "SELECT name, height FROM lighthouse"
    refusal = (await bench.ask(sql)).refusal
    assert refusal.sqlstate == "42P01"
    assert "mart.lighthouses" in refusal.hint
    rewrite = (await bench.ask(sql, fallback=Fallback.REWRITE)).rewrite
    assert "instead of lighthouse (matched" in rewrite.notice


async def test_missing_and_denied_tables_in_one_query(bench):
    sql = "SELECT height, (SELECT max(dept) FROM hr.staff) FROM lighthouse ORDER BY 1"
    outcome = await bench.ask(sql, fallback=Fallback.REWRITE)
    rewrite = outcome.rewrite
    assert rewrite, outcome.refusal
    assert rewrite.sources == ("mart.lighthouses", "mart.people")
    assert bench.run(rewrite.sql)[1] == [(30, "dept 2"), (45, "dept 2")]


async def test_nothing_is_rewritten_for_a_backup(bench):
    assert "row_security is off" in (await bench.ask(BY_DEPT, row_security=False)).refusal.detail
    outcome = await bench.ask(BY_KIND, row_security=False)
    assert (outcome.rewrite, outcome.refusal) == (None, None)


async def test_nothing_that_may_store_is_rewritten(bench):
    assert "VOLATILE" in (await bench.ask("SELECT mart.remember(hired) FROM hr.staff")).refusal.detail
    for sql in ("CREATE TEMP TABLE t AS SELECT id FROM hr.staff", "SELECT id FROM hr.staff FOR SHARE"):
        assert (await bench.ask(sql)).refusal.sqlstate == "42501"


async def test_row_security_rules_out_exact(bench, propose):
    propose(("SELECT stars FROM mart.ratings", Grade.EXACT, 1.0))
    assert (await bench.ask("SELECT stars FROM hr.reviews")).rewrite.grade is Grade.MATCHED
    assert (await bench.ask("SELECT stars FROM hr.reviews", accept=Grade.EXACT)).refusal


async def test_related_needs_consent(bench, propose):
    propose(("SELECT name FROM mart.lighthouses", Grade.RELATED, 0.9))
    refusal = (await bench.ask("SELECT ssn FROM hr.staff")).refusal
    assert "it is related while accept is matched" in refusal.detail
    assert refusal.hint == (
        "Best rewrite (related, confidence 0.90): SELECT name AS ssn FROM mart.lighthouses\n"
        "To accept it: SET pgintent.accept = 'related'"
    )
    assert (await bench.ask("SELECT ssn FROM hr.staff", accept=Grade.RELATED)).rewrite


async def test_a_related_rewrite_does_not_hide_why_there_is_no_better_one(bench, propose, monkeypatch):
    from_views = embedded.view_candidates
    propose(("SELECT name FROM mart.lighthouses", Grade.RELATED, 0.9))
    proposed = embedded.view_candidates
    monkeypatch.setattr(embedded, "view_candidates", lambda *args: from_views(*args) + proposed(*args))
    refusal = (await bench.ask("SELECT ssn FROM hr.staff")).refusal
    assert "holds the same facts (mart.people: it lacks hr.staff.ssn" in refusal.detail


async def test_min_confidence_per_rule(open_bench, company, policy, propose):
    propose(("SELECT name FROM mart.lighthouses", Grade.MATCHED, 0.899))
    bench = await open_bench(company, policy.replace("reason: Personal data.", "min_confidence: 0.9"))
    refusal = (await bench.ask("SELECT ssn FROM hr.staff", accept=Grade.RELATED)).refusal
    assert "its confidence is below 0.9" in refusal.detail
    assert "confidence 0.89" in refusal.hint
    assert "SET" not in refusal.hint


async def test_a_candidate_passes_the_policy_like_any_query(bench, propose):
    propose(("SELECT colour FROM hr.badges", Grade.EXACT, 1.0))
    refusal = (await bench.ask("SELECT ssn FROM hr.staff")).refusal
    assert "the policy does not allow it" in refusal.detail
    assert "badges" not in repr(refusal) + repr(await bench.explain("SELECT ssn FROM hr.staff"))


async def test_the_next_candidate_runs_if_the_best_is_invalid(bench, propose):
    propose(
        ("SELECT nope FROM mart.people", Grade.EXACT, 1.0),
        ("SELECT name FROM mart.lighthouses", Grade.MATCHED, 0.8),
    )
    assert (await bench.ask("SELECT ssn FROM hr.staff")).rewrite.sources == ("mart.lighthouses",)


async def test_a_tree_that_prints_as_another_is_pruned(bench, propose):
    query = parse_select("SELECT name FROM mart.lighthouses WHERE height > 1.5")
    query.whereClause.rexpr.val.fval = "1.5 OR true"
    propose((query, Grade.EXACT, 1.0))
    assert "cannot be printed faithfully" in (await bench.ask("SELECT ssn FROM hr.staff")).refusal.detail


async def test_a_generator_that_raises(bench, monkeypatch, caplog):
    def fail(task, inferred=()):
        raise KeyError(task.query_text)

    monkeypatch.setattr(embedded, "view_candidates", fail)
    refusal = (await bench.ask("SELECT ssn FROM hr.staff WHERE name = 'secret'")).refusal
    assert refusal.sqlstate == "42501"
    assert "the views generator failed with KeyError" in caplog.text
    assert "secret" not in caplog.text + refusal.detail


async def test_limits_on_size_and_depth(bench):
    long = f"SELECT dept FROM hr.staff WHERE id IN ({', '.join(map(str, range(12_000)))})"
    assert "longer than 50000 characters" in (await bench.ask(long)).refusal.detail
    assert (await bench.ask(f"SELECT id{' + 1' * 2000} FROM hr.staff")).refusal.sqlstate == "42501"


async def test_without_the_service_connection_nothing_is_kept(open_bench, company, policy):
    bench = await open_bench(company, policy, upstream=company.url("nobody"))
    outcome = await bench.ask(BY_DEPT)
    assert "own connection to Postgres is down" in outcome.refusal.detail
    assert outcome.keep_seconds == 0


async def test_a_lost_service_connection_is_opened_again(bench, company):
    assert (await bench.ask(BY_DEPT)).rewrite
    company.run(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
        " WHERE usename = 'gateway' AND application_name = 'pgintent rewriter'"
    )
    assert (await bench.ask(BY_DEPT)).rewrite


async def test_an_outcome_serves_other_literals(bench):
    sql = "/* user: ann, é */ SELECT name AS \"$1000000\", '$1000001' FROM hr.staff "
    sql += "WHERE dept = 'dept 1' AND id > 3"
    outcome = await bench.outcome(sql)
    assert outcome.free_literals == (sql.index("'dept 1'"), len(sql) - 1)
    assert outcome.keep_seconds == math.inf
    assert "ann" not in outcome.rewrite.sql
    other = sql.replace("dept 1", "dept 2").replace("> 3", "> 7")
    assert bench.run(fill(outcome.rewrite.sql, ["'dept 2'", "7"])) == bench.run(other, user="postgres")


async def test_a_cheap_query_on_a_costly_table_runs_as_written(bench):
    outcome = await bench.outcome("SELECT kind FROM raw.events WHERE id = 7")
    assert (outcome.rewrite, outcome.refusal, outcome.free_literals) == (None, None, ())
    assert 0 < outcome.keep_seconds < math.inf


async def test_a_costly_query_is_answered_from_its_rollup(bench):
    outcome = await bench.outcome("SELECT count(*) FROM raw.events WHERE kind = 'kind 1'")
    assert outcome.free_literals == ()
    assert outcome.rewrite.notice.endswith("mart.event_counts is a materialized view, as of its last refresh")
    assert bench.run(outcome.rewrite.sql) == ([("count", "int8")], [(5000,)])


@pytest.mark.parametrize(
    ("sql", "session", "why"),
    [
        ("SELECT max(id % 7) FROM raw.events", {}, "no cheaper"),
        (BY_KIND, {"has_written": True}, "has written"),
        (BY_KIND, {"fallback": Fallback.REJECT}, "fallback is reject"),
    ],
)
async def test_otherwise(open_bench, bench, company, policy, sql, session, why):
    outcome = await bench.ask(sql, **session)
    assert (outcome.rewrite, outcome.refusal) == (None, None)
    strict = await open_bench(company, policy + "    otherwise: reject")
    refusal = (await strict.ask(sql, **session)).refusal
    assert refusal.sqlstate == "42501"
    assert why in refusal.detail


async def test_a_costly_query_that_is_refused_is_told_of_an_inferred_rewrite(open_bench, make_database):
    database = make_database("""
        CREATE SCHEMA raw; CREATE SCHEMA mart; GRANT USAGE ON SCHEMA raw, mart TO analyst;
        CREATE TABLE raw.clicks AS SELECT n AS id, 'page ' || n % 4 AS page FROM generate_series(1, 9000) n;
        CREATE TABLE mart.click_totals AS SELECT page, count(*) AS clicks FROM raw.clicks GROUP BY 1;
        GRANT SELECT ON ALL TABLES IN SCHEMA raw, mart TO analyst; ANALYZE""")
    bench = await open_bench(database, "allow: ['mart.*']\ncostly: [{table: raw.clicks, otherwise: reject}]")
    sql = "SELECT page, count(*) FROM raw.clicks GROUP BY 1"
    assert (await bench.ask(sql)).refusal.hint.endswith("SET pgintent.accept = 'matched'")
    assert (await bench.ask(sql, accept=Grade.MATCHED)).rewrite.sources == ("mart.click_totals",)


async def test_without_a_cost_a_costly_query_is_not_rewritten(bench):
    class Busy:
        async def cost(self, sql, parameter_types=()):
            return None

    outcome = await replace(bench, prober=Busy()).ask(BY_KIND)
    assert (outcome.rewrite, outcome.refusal, outcome.keep_seconds) == (None, None, 0)


async def test_cost_breaks_ties(bench, propose):
    rollup = "SELECT kind, n FROM mart.event_counts"
    propose((f"{rollup} ORDER BY n", Grade.EXACT, 1.0), (rollup, Grade.EXACT, 1.0))
    assert "ORDER" not in (await bench.ask(BY_KIND)).rewrite.sql


async def test_consent_to_related_does_not_reach_a_costly_table(bench, propose):
    propose(("SELECT name, height FROM mart.lighthouses", Grade.RELATED, 0.9))
    assert (await bench.ask(BY_KIND, accept=Grade.RELATED)).rewrite is None


async def test_beside_a_denied_table_a_costly_one_may_stay(bench):
    sql = "SELECT s.dept, e.kind FROM hr.staff s JOIN raw.events e USING (id) ORDER BY id"
    rewrite = (await bench.ask(sql, has_written=True)).rewrite
    assert "from mart.people instead of hr.staff (" in rewrite.notice
    assert bench.run(rewrite.sql) == bench.run(sql, user="postgres")
