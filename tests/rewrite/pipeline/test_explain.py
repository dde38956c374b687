"""EXPLAIN (INTENT) and `pgintent rewrite`."""

import json

import pytest
from click.testing import CliRunner

from gateway.cli.main import main
from gateway.rewrite import analysis
from gateway.rewrite.analysis import Result, divergence

BY_DEPT = "SELECT dept, count(*) FROM hr.staff GROUP BY 1"
BY_KIND = "SELECT kind, count(*) FROM raw.events GROUP BY 1"


async def test_it_lists_candidates_with_their_reasons(bench):
    first = (await bench.explain(BY_DEPT))[0]
    assert (first["rank"], first["grade"], first["sources"], first["status"]) == (
        1,
        "exact",
        "mart.people",
        "runs",
    )
    assert first["query"] == (await bench.ask(BY_DEPT)).rewrite.query
    assert first["why"]


async def test_it_says_why_nothing_runs(bench):
    last = (await bench.explain("SELECT ssn FROM hr.staff WHERE name = 'it''s \\'"))[-1]
    assert last["status"] == "original"
    assert last["why"].startswith("It is refused")


async def test_it_takes_only_reads(bench):
    outcome = await bench.outcome("EXPLAIN (INTENT, ANALYZE) DELETE FROM mart.lighthouses")
    assert outcome.refusal.sqlstate == "0A000"


async def test_json_and_pruned_candidates(bench):
    [row] = await bench.explain(BY_KIND, "INTENT, FORMAT JSON")
    statuses = {entry["sources"][0]: entry["status"] for entry in row["intent"]["candidates"]}
    assert statuses["mart.event_counts"] == "runs"
    assert statuses["mart.all_events"] == "pruned: the planner finds it no cheaper"
    assert row["intent"]["obstacles"] == ["raw.events (costly)"]


async def test_it_takes_the_querys_parameters(bench):
    report = (await bench.outcome("EXPLAIN (INTENT, ANALYZE) SELECT name FROM hr.staff WHERE id = $1")).report
    assert bench.run(report, [3])[1][0][-1] == "not run: it takes parameters"


@pytest.mark.parametrize("max_rows", [10_000, 2])
async def test_analyze_finds_a_stale_view_behind_an_allowed_query(
    make_database, open_bench, monkeypatch, max_rows
):
    monkeypatch.setattr(analysis, "MAX_ROWS", max_rows)
    database = make_database("""
        CREATE TABLE sales (shop text NOT NULL, amount integer NOT NULL);
        INSERT INTO sales VALUES ('a', 1), ('b', 2), ('c', 3);
        CREATE MATERIALIZED VIEW stale AS SELECT shop, sum(amount) AS total FROM sales GROUP BY shop;
        INSERT INTO sales VALUES ('b', 40);
        CREATE MATERIALIZED VIEW fresh AS SELECT shop, sum(amount) AS total FROM sales GROUP BY shop;
        GRANT SELECT ON ALL TABLES IN SCHEMA public TO analyst;
    """)
    bench = await open_bench(database, "default: allow")
    rows = await bench.explain("SELECT shop, sum(amount) FROM sales GROUP BY 1", "INTENT, ANALYZE")
    found = {row["sources"]: row["divergence"] for row in reversed(rows) if row["rank"]}
    assert found["public.fresh"] == "the same rows as the original"
    assert found["public.stale"] == (
        "1 not in the original, such as (b, 2); 1 only in the original, such as (b, 42)"
        if max_rows > 2
        else "other rows than the 3 of the original; too many to show where"
    )
    assert (rows[-1]["status"], rows[-1]["rows"]) == ("original", 3)


def test_another_order_counts_only_if_the_query_has_one():
    one, other = Result(2, [("a",), ("b",)]), Result(2, [("b",), ("a",)])
    assert divergence(one, other, "rank 1", False) == "the same rows as rank 1"
    assert divergence(one, other, "rank 1", True).endswith("row 1 is (a), not (b)")


@pytest.fixture
def rewrite(company, policy, tmp_path):
    (tmp_path / "policy.yaml").write_text("version: 1\nroles: [analyst]" + policy)

    def run(*arguments, user="analyst", **options):
        flags = ["--upstream", company.url(user), "--policies", str(tmp_path)]
        return CliRunner().invoke(main, ["rewrite", *flags, *arguments], **options)

    return run


def test_the_command(rewrite):
    result = rewrite(BY_DEPT, "--analyze")
    assert result.stdout.startswith("It is answered from mart.people instead of hr.staff")
    assert "3 rows" in result.stdout


def test_the_command_as_the_service_role(rewrite):
    sql = b"\xef\xbb\xbfSELECT dept FROM staff;\r\n"
    result = rewrite("-", "--role", "analyst", "--json", "--search-path", "hr", user="gateway", input=sql)
    document = json.loads(result.stdout)
    assert (document["result"], document["rewrite"]["grade"]) == ("rewritten", "exact")
    assert "no rows or costs are read" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["SELEC 1"], "syntax error"),
        (["SELECT 1; SELECT 2"], "give one statement"),
        (["SELECT 1", "--role", "analist"], "did you mean analyst"),
        (["SELECT 1", "--role", "gateway"], "no policy names role gateway"),
        (["SELECT 1", "--preset", "paper"], "--llm-url"),
    ],
)
def test_the_command_names_a_mistake(rewrite, arguments, message):
    result = rewrite(*arguments)
    assert result.exit_code == 1
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
