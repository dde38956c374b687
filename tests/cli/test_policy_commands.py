"""The policy commands, as an admin types them."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from click.testing import CliRunner

from gateway.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "policies"
SETUP = """
CREATE ROLE cli_team; CREATE ROLE cli_ann LOGIN IN ROLE cli_team; CREATE ROLE "cli: Bob" LOGIN;
CREATE SCHEMA src; CREATE SCHEMA pub; CREATE SCHEMA "Odd\nOne";
CREATE TABLE src.staff (id int PRIMARY KEY, dept text, pay int);
CREATE TABLE pub.people (id int, "homePhone" text, town text);
CREATE TABLE pub.events (id serial);
CREATE TABLE pub.ungranted (id int);
CREATE TABLE "Odd\nOne"."it's: #1" (id int); CREATE TABLE "Odd\nOne"."*" (id int);
CREATE SEQUENCE tickets;
CREATE VIEW pub.team AS SELECT id, dept AS unit FROM src.staff;
CREATE VIEW pub.phones AS SELECT "homePhone" FROM pub.people;
CREATE VIEW pub.contacts AS SELECT id, "homePhone" FROM pub.people;
GRANT USAGE ON SCHEMA src, pub, "Odd\nOne" TO PUBLIC;
GRANT SELECT ON pub.people, pub.events, pub.team, pub.phones, pub.contacts TO cli_ann;
GRANT SELECT ON src.staff TO cli_team;
GRANT INSERT ON "Odd\nOne"."it's: #1" TO "cli: Bob"; GRANT USAGE ON tickets TO "cli: Bob";
ALTER ROLE cli_ann SET search_path = "$user", src, pub;
"""
POLICY = """\
roles: [cli_ann]
allow: [pub.*, pub.phones]
deny:
  - src.*
  - table: pub.people
    columns: [homephone]
    reason: Personal data.
costly: {table: pub.events, max_cost: 5000}
"""


@pytest.fixture(scope="module")
def database(make_database):
    return make_database(SETUP)


def run(*arguments, status=0):
    result = CliRunner().invoke(main, ["policy", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def ask(database, tmp_path):
    """Runs a command on the database, and gives its output with runs of spaces made single."""

    def ask(*arguments, policy=POLICY, status=0):
        (tmp_path / "p.yaml").write_text(policy)
        result = run(*arguments, "--upstream", database.url("gateway"), "--policies", tmp_path, status=status)
        output = result.stdout or result.stderr
        return "\n".join(" ".join(line.split()) for line in output.splitlines())

    return ask


def test_the_published_schema_is_current_and_takes_what_the_loader_takes():
    schema = json.loads(run("schema").stdout)
    assert json.loads((EXAMPLES / "policy.schema.json").read_text()) == schema
    validator = jsonschema.Draft202012Validator(schema)
    for text in [POLICY, *(path.read_text() for path in EXAMPLES.glob("*.yaml"))]:
        validator.validate(yaml.safe_load(text))
    for text in ["deny: [a]", "roles: a\nmode: x", "roles: a\ndeny: [{tabel: b}]", "roles: a\ndeny:"]:
        assert not validator.is_valid(yaml.safe_load(text))


def test_check_needs_no_database_and_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "gateway", "policy", "check", "--strict", EXAMPLES]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("Valid: 3 policies")
    assert not {"numpy", "psycopg", "openai"} & {line.split()[-1] for line in done.stderr.splitlines()}


def test_check_lists_every_mistake(tmp_path):
    (tmp_path / "a.yaml").write_text("roles: a\nmode: x\nalow: b")
    lines = run("check", "--policies", tmp_path, status=1).stderr.splitlines()
    assert [line.split(": ")[0] for line in lines] == [f"{tmp_path}/a.yaml:2", f"{tmp_path}/a.yaml:3"]
    assert "--policies" in run("check", status=1).stderr


def test_check_compares_with_the_database(ask):
    output = ask("check")
    for line in (
        "p.yaml:4 cli_ann src.staff: SELECT is granted to cli_team",
        "p.yaml:5 cli_ann pub.people (denied: homePhone): SELECT is granted to cli_ann",
        "p.yaml:2 cli_ann pub.team reads src.staff",
        "p.yaml:2 cli_ann pub.phones reads pub.people.homePhone",
        "cli_ann SELECT ON pub.ungranted",
    ):
        assert line in output.splitlines()
    assert "pub.contacts reads" not in output and "match nothing" not in output
    report = json.loads(ask("check", "--strict", "--json", status=1))
    assert {each["topic"] for each in report["findings"] if each["level"] == "warning"} == {"wider"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("deny: src.staf", "deny src.staf matches nothing; did you mean src.staff?"),
        ("deny: scr.*", "did you mean src.*?"),
        ("deny: src", "did you mean src.*?"),
        ("deny: public.staff", "did you mean src.staff?"),
        ("deny: {table: staff, columns: [pays]}", "pays matches no column; did you mean pay?"),
        ("functions: [nothing]", "functions: nothing matches no function"),
        ("extensions: [plpgsq]", "is not installed; did you mean plpgsql?"),
        ("---\nroles: cli_an", "roles: cli_an matches no role; did you mean cli_ann?"),
        (
            "deny: {table: staff, instead: TABLE pub.teem}",
            "pub.teem, which is missing; did you mean pub.team?",
        ),
        ("deny: {table: staff, instead: TABLE pub.team}", "reads pub.team, which is denied"),
        ("allow: src.*\ndeny: SRC.*", "allow src.* is overruled by the deny rule at p.yaml:3"),
        ("---\nroles: cli_team\nmode: observe", "`mode: observe` is overruled by p.yaml:1"),
        ("---\nroles: cli_team\ndefault: allow", "`default: allow` is overruled by p.yaml:1"),
        ("---\nroles: postgres", "postgres is a superuser"),
    ],
)
def test_check_finds_what_was_not_meant(ask, text, message):
    assert message in ask("check", "--strict", policy=f"roles: cli_ann\n{text}", status=1)


def test_a_draft_allows_just_what_is_granted(database, ask, tmp_path):
    draft = run("init", "cli_ann", "cli: Bob", "--upstream", database.url("gateway")).stdout
    ann, bob = yaml.safe_load_all(draft)
    assert "src.*" in ann["allow"] and "pub.team" in ann["allow"] and "pub.ungranted" not in ann["allow"]
    assert bob["allow"] == ['"Odd\nOne"."it\'s: #1"', "public.*"]
    assert "#     columns: ['\"homePhone\"']" in draft
    assert "0 warnings" in ask("check", "--strict", policy=draft)

    output = ["--upstream", database.url("gateway"), "-o", tmp_path / "new" / "all.yaml"]
    run("init", *output)
    roles = [role for policy in yaml.safe_load_all(output[-1].read_text()) for role in policy["roles"]]
    assert "cli_ann" in roles and not {"gateway", "postgres", "cli_team"} & set(roles)
    assert "File exists" in run("init", *output, status=1).stderr


def test_explain_shows_each_decision_and_its_rule(ask):
    output = ask("explain", "cli_ann", "SELECT town FROM people, staff, ungranted")
    assert output.splitlines()[1:7] == [
        "pub.people allow p.yaml:2 allow rule pub.*",
        "pub.people (homePhone) deny p.yaml:5 deny rule pub.people: Personal data.",
        "src.staff deny p.yaml:4 deny rule src.*",
        "pub.ungranted deny - no grant",
        "",
        "A rewrite runs if it is at least matched, with confidence 0.7 or more. Otherwise it is refused:",
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["cli_ann", "SELECT town FROM people"], 0, "It passes to Postgres as written."),
        (
            ["cli_ann", "TABLE events"],
            0,
            "Above a planner cost of 5,000, a rewrite runs if it is at least exact",
        ),
        (["cli_ann", "SELECT 1; WITH s AS (TABLE staff) SELECT 1"], 0, "Statement 2\nTABLE DECISION"),
        (["cli_ann", "WITH s AS (TABLE staff) SELECT 1"], 0, "staff unread - nothing refers to its CTE"),
        (["cli_ann", "DELETE FROM staff"], 0, "It is refused:\nERROR 42501"),
        (["cli_ann", "TABLE staff", "--search-path", "pub"], 0, "missing - not in the search path (pub)"),
        (["cli_ann", "TABLE staff", "--json"], 0, '"rule": "p.yaml:4"'),
        (["cli_ann", "SELEC"], 1, "cannot parse the SQL"),
        (["cli_an", "SELECT"], 1, "did you mean cli_ann?"),
        (["analyst", "SELECT"], 1, "no policy names analyst"),
    ],
)
def test_explain_says_what_would_happen(ask, arguments, status, message):
    assert message in ask("explain", *arguments, status=status)


def test_sql_widens_nothing_unless_asked(ask):
    lines = ask("sql").splitlines()
    assert "REVOKE ALL ON src.staff FROM cli_team;" in lines
    assert "GRANT SELECT (id, town) ON pub.people TO cli_ann;" in lines
    assert "-- GRANT SELECT ON pub.ungranted TO cli_ann;" in lines
    assert "GRANT SELECT ON pub.ungranted TO cli_ann;" in ask("sql", "--grant-missing").splitlines()
    assert "no enforced policy" in ask("sql", policy=f"{POLICY}mode: observe", status=1)


def test_coverage_of_columns(ask):
    lines = ask("coverage", "cli_ann", "--table", "src.*").splitlines()
    assert lines[1:4] == [
        "src.staff.id exact 1.00 pub.team.id",
        "src.staff.dept exact 1.00 pub.team.unit",
        "src.staff.pay none",
    ]
    assert lines[-1] == "3 denied columns in 1 table: 2 exact, 1 without a substitute."
    assert "matches no table; did you mean src.*?" in ask("coverage", "cli_ann", "--table", "src", status=1)
    assert "may read no table" in ask("coverage", "cli_ann", policy="roles: cli_ann", status=1)


def test_coverage_of_queries(ask, tmp_path):
    text = (
        "\\echo it's é; first\nSELECT ';é' FROM people;; -- ;\nSELECT dept\nFROM staff;\nSELEC 1;\n"
        "SELECT pay FROM staff"
    )
    (tmp_path / "q.sql").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    report = json.loads(ask("coverage", "cli_ann", tmp_path / "q.sql", "--json"))
    results = [(each["line"], each["result"]) for each in report]
    assert results == [(2, "passes"), (3, "rewritten"), (5, "invalid"), (6, "refused")]
    summary = ask("coverage", "cli_ann", tmp_path / "q.sql").splitlines()[-1]
    assert summary == "4 queries: 1 would pass, 1 be rewritten, 1 be refused, 1 invalid."
