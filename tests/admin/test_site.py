"""The audit trail, probes, metrics and access to the console, on a running gateway."""

import json
import socket
import subprocess
import sys

import psycopg
import pytest

from gateway.errors import UserError
from tests.fixtures.demo import ADMIN_FLAGS, DEMO_POLICY, TOKEN, Site
from tests.fixtures.waiting import eventually

PAGES = ["/", "/try", "/policies", "/api/activity"]


@pytest.fixture(scope="module")
def gateway(start_gateway, make_demo_database):
    return start_gateway(make_demo_database(), DEMO_POLICY, *ADMIN_FLAGS, "--workers", "2")


@pytest.fixture(scope="module")
def site(gateway):
    return Site(gateway)


def audit_lines(gateway, application):
    lines = [json.loads(line) for line in gateway.log().splitlines() if line.startswith("{")]
    return [line for line in lines if line["application_name"] == application]


def test_a_rewrite_and_a_refusal_each_give_one_line_without_literals(gateway):
    with psycopg.connect(gateway.url(), autocommit=True, application_name="audited") as connection:
        connection.execute("SELECT count(*) FROM mart.people")
        connection.execute("-- Metabase:: userID: 17\nSELECT name FROM hr.staff WHERE dept = 'Hush'")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute("SELECT salary FROM hr.staff WHERE name = 'Hush'")
    eventually(lambda: len(audit_lines(gateway, "audited")) == 2)
    rewrite, refusal = audit_lines(gateway, "audited")
    expected = {
        "outcome": "rewritten",
        "role": "analyst",
        "user_tag": "17",
        "statement": "SELECT name FROM hr.staff WHERE dept = ?",
        "tables": ["hr.staff"],
        "sources": ["mart.people"],
        "rule": "policy.yaml:9",
        "grade": "exact",
        "confidence": 1,
    }
    assert {name: rewrite[name] for name in expected} == expected
    assert "mart.people" in rewrite["rewrite"] and rewrite["client"].startswith("127.0.0.1")
    assert (refusal["outcome"], refusal["sqlstate"], refusal["rule"]) == ("refused", "42501", "policy.yaml:9")
    assert (
        "Hush" not in gateway.log() and "gateway:gateway" not in gateway.log() and TOKEN not in gateway.log()
    )


def test_metrics_are_summed_over_the_workers(gateway, site):
    series = 'rewrites_total{grade="exact",mode="enforce"}'
    eventually(lambda: site.metric("connections") == 0)
    before = site.metric(series)
    connections = [psycopg.connect(gateway.url(), autocommit=True) for _ in range(12)]
    for connection in connections:
        connection.execute("SELECT count(*) FROM hr.staff")
    eventually(lambda: (site.metric(series) - before, site.metric("connections")) == (12, 12))
    for connection in connections:
        connection.close()
    eventually(lambda: site.metric("connections") == 0)
    assert site.metric("statements_total") >= 12


def test_broken_policy_files_show_in_the_metrics_and_the_console(gateway, site):
    broken = gateway.policies / "broken.yaml"
    broken.write_text("roles: [analyst]\ndenny: [<b>]")
    eventually(lambda: site.metric("policy_error") == 1)
    assert "broken.yaml:2" in site.request("/policies").text
    broken.unlink()
    eventually(lambda: site.metric("policy_error") == 0)


def test_probes_need_no_token(site):
    assert [site.request(path, token=None).status for path in ("/healthz", "/readyz")] == [200, 200]


@pytest.mark.parametrize("token", [None, "wrong", TOKEN[:-1], "é"])
def test_the_console_needs_the_token(site, token):
    assert [site.request(path, token=token).status for path in PAGES] == [401] * len(PAGES)
    form = {"role": "analyst", "sql": "SELECT 1"}
    assert [site.request(path, form, token=token).status for path in ("/try", "/rule")] == [401, 401]


def test_the_cookie_holds_no_token_and_works_only_from_the_console(site):
    cookie = site.request("/login", {"token": TOKEN}, token=None).headers["set-cookie"].partition(";")[0]
    assert TOKEN not in cookie

    def status(cookie, **headers):
        return site.request("/try", {"sql": "SELECT 1"}, token=None, Cookie=cookie, **headers).status

    assert status(cookie) == status(cookie, Origin=site.url) == 200
    assert status(cookie.replace("=", "=9", 1)) == 401
    assert status(cookie, Origin="http://127.0.0.1:1") == 401
    assert status(cookie, Sec_Fetch_Site="same-site") == 401


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"sql": "SELEC 1"}, "syntax error"),
        ({"role": "analist"}, "did you mean analyst?"),
        ({"role": "gateway"}, "no policy names gateway"),
        ({"database": "nowhere"}, "nowhere"),
        ({"sql": "SELECT '\0'"}, "NUL"),
        ({"database": "a\0b"}, "NUL"),
    ],
)
def test_try_explains_bad_input(site, fields, message):
    reply = site.request("/try", {"role": "analyst", "sql": "SELECT 1", **fields})
    assert message in reply.text.partition('class="note error"')[2]


def test_try_shows_no_rows(site):
    sql = "EXPLAIN (INTENT, ANALYZE) SELECT name, dept FROM hr.staff"
    page = site.request("/try", {"role": "analyst", "sql": sql}).text
    assert "mart.people" in page and "Engineering" not in page


def test_a_token_is_made_up_if_none_is_set(gateway, start_gateway):
    other = start_gateway(gateway.database, None, "--admin-listen", "127.0.0.1:0")
    token = other.wait_for(r"with the token (\S{20,})\s")[1]
    assert Site(other).request("/api/activity", token=token).text == "[]"
    other.stop()


def test_a_taken_port_gives_one_line(gateway, start_gateway):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError) as raised:
        start_gateway(gateway.database, None, "--admin-listen", taken.getsockname()[1])
    assert "already in use; choose another --admin-listen" in str(raised.value)
    assert "Traceback" not in raised.value.__notes__[0]


def test_queries_go_on_while_nobody_reads_standard_output(gateway):
    flags = ["--upstream", gateway.database.url("gateway"), "--listen", "0", "--drain-timeout", "0"]
    command = [sys.executable, "-m", "gateway", "serve", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(line for line in process.stderr if "listening on" in line).rpartition(":")[2]
            with psycopg.connect(gateway.url(), port=int(port), autocommit=True) as connection:
                counts = {connection.execute("SELECT count(*) FROM hr.staff").fetchone() for _ in range(1000)}
            assert counts == {(120,)}
            process.terminate()
            assert process.wait(20) == 0
        finally:
            process.kill()


def test_readiness_follows_the_upstream_and_the_drain(start_gateway, make_database, gateway):
    database = make_database()
    other = start_gateway(database, None, *ADMIN_FLAGS)
    site = Site(other)

    def becomes(status):
        eventually(lambda: site.request("/readyz").status == status)
        assert site.request("/healthz").status == 200

    gateway.database.run(f"ALTER DATABASE {database.name} ALLOW_CONNECTIONS false")
    gateway.database.run(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [database.name]
    )
    becomes(503)
    gateway.database.run(f"ALTER DATABASE {database.name} ALLOW_CONNECTIONS true")
    becomes(200)
    with psycopg.connect(other.url()) as connection:
        connection.execute("SELECT 1")
        other.process.terminate()
        becomes(503)
    assert other.process.wait(20) == 0
