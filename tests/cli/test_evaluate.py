"""`pgintent eval`, from the files to the report."""

import gzip
import json
import subprocess
import sys
from decimal import Decimal

import pytest

from gateway.cli.evaluation.answers import Answer, difference
from gateway.cli.evaluation.cases import find_suites
from gateway.errors import UserError

SETUP = """
CREATE SCHEMA src;
CREATE SCHEMA mart;
CREATE TABLE src.boats (id int PRIMARY KEY, hull text NOT NULL, fee_cents int NOT NULL, owner text);
INSERT INTO src.boats SELECT i, 'hull ' || i % 3, i * 37, 'owner ' || i FROM generate_series(1, 60) i;
CREATE TABLE mart.dim_boat AS
    SELECT id AS boat_id, hull AS hull_name, (fee_cents / 100.0)::numeric(8,2) AS fee_eur FROM src.boats;
CREATE SEQUENCE mart.counter;
ANALYZE src.boats, mart.dim_boat;
"""
POLICY = "version: 1\nroles: [analyst]\nallow: ['mart.*']\ndeny: ['src.*']\n"
CASES = [
    {"id": "fees", "kind": "copy", "sql": "SELECT hull, sum(fee_cents) FROM src.boats GROUP BY 1"},
    {"id": "owners", "kind": "copy", "sql": "SELECT owner FROM src.boats"},
    {
        "id": "secret",
        "kind": "absent",
        "sql": "SELECT owner FROM src.boats",
        "expect": "refuse",
        "why": "...",
    },
    {"id": "other", "kind": "[odd]", "sql": "SELECT count(*) FROM mart.dim_boat", "gold": "SELECT 59"},
    {"id": "zero", "kind": "[odd]", "sql": "SELECT 1 / 0"},
]
INT, NUMERIC, FLOAT = 23, 1700, 701


def write_cases(folder, cases=CASES):
    folder.mkdir(exist_ok=True)
    (folder / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    (folder / "policy.yaml").write_text(POLICY)
    return folder


def evaluate(*arguments):
    command = [sys.executable, "-m", "gateway", "eval", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_folder_alone_is_loaded_granted_and_measured(tmp_path):
    folder = write_cases(tmp_path / "harbour")
    (folder / "setup.sql.gz").write_bytes(gzip.compress(SETUP.encode()))
    done = evaluate(tmp_path, "--json")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert {case["id"]: case["result"] for case in report["cases"]} == {
        "fees": "right",
        "owners": "refused",
        "secret": "refused",
        "other": "wrong",
        "zero": "error",
    }
    assert "answered from mart.dim_boat" in report["cases"][0]["rewrite"]
    assert (report["total"]["right_share"], report["total"]["wrong_share"]) == (1 / 4, 1 / 5)
    assert report["kinds"]["copy"]["right"] == report["suites"]["harbour"]["right"] == 1


def test_an_own_database_is_only_read_and_failures_are_listed(tmp_path, make_database):
    database = make_database(
        SETUP
        + "GRANT USAGE ON SCHEMA src, mart TO analyst; GRANT ALL ON mart.dim_boat, mart.counter TO analyst"
    )
    write_cases(tmp_path, [*CASES, {"id": "write", "kind": "copy", "sql": "SELECT nextval('mart.counter')"}])
    logins = (
        "--upstream",
        database.url("gateway"),
        "--asker",
        "analyst:analyst",
        "--truth",
        "postgres:postgres",
    )
    done = evaluate(tmp_path, *logins, "--failures", "--kind", "c*", "--kind", "*odd*")
    assert done.returncode == 0, done.stderr
    assert "owners (copy): refused" in done.stdout
    assert "other ([odd]): wrong" in done.stdout
    assert "fees (" not in done.stdout
    assert "read-only transaction" in done.stdout
    assert done.stdout.endswith("Right: 1 of 5 answerable (20.0%). Wrong: 1 of 5 (20.0%). Errors: 2.\n")
    assert database.run("SELECT is_called FROM mart.counter") == [(False,)]


def test_tokens_are_counted_for_the_case_that_spent_them(tmp_path, llm):
    write_cases(tmp_path, CASES[:2])
    (tmp_path / "setup.sql").write_text(SETUP)
    report = json.loads(evaluate(tmp_path, "--json", *llm.flags).stdout)
    assert llm.requests
    assert [case["tokens"] for case in report["cases"]] == [0, 110 * len(llm.requests)]


def test_a_broken_setup_names_its_line(tmp_path):
    (write_cases(tmp_path) / "setup.sql").write_text("SELECT 1;\nCREATE TABEL t ();\n")
    done = evaluate(tmp_path)
    assert done.returncode == 1
    assert "setup.sql:2: ERROR:  syntax error" in done.stderr
    assert done.stderr.count("\n") == 1


def test_a_broken_policy_is_named_where_it_lies(tmp_path):
    (write_cases(tmp_path) / "policy.yaml").write_text(POLICY + "alow: x\n")
    assert f"{tmp_path}/policy.yaml:5: unknown key" in evaluate(tmp_path).stderr


def test_cases_as_people_save_them(tmp_path):
    text = '\ufeff{"id": 1, "sql": "SELECT \'é\';"}\r\n\r\n{"id": "b", "sql": "SELECT 2", "kind": "k"}'
    (tmp_path / "cases.jsonl").write_text(text, encoding="utf-8")
    assert [case.id for case in find_suites(tmp_path)[0].cases] == ["1", "b"]
    assert [case.id for case in find_suites(tmp_path, kinds=["k"])[0].cases] == ["b"]
    assert [case.id for case in find_suites(tmp_path, ids=["1*"])[0].cases] == ["1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"{", r"cases.jsonl:1: Invalid JSON"),
        (b'\n{"id": "a"}', r"cases.jsonl:2: sql: Field required"),
        (b'{"id": "a", "sql": "DELETE FROM t"}', "expected a SELECT"),
        (b'{"id": "a", "sql": "SELECT 1", "gold": "COMMIT; DROP TABLE t"}', "gold: expected one statement"),
        (b'{"id": "a", "sql": "SELECT 1", "expect": "rows"}', "expect: Input should be"),
        (b'{"id": "a", "sql": "SELECT 1"}\n' * 2, "used twice"),
        ("{}".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_case_file_is_explained(tmp_path, content, message):
    (tmp_path / "cases.jsonl").write_bytes(content)
    with pytest.raises(UserError, match=message):
        find_suites(tmp_path)


def answer(*values, name="x", oid=INT):
    return Answer((name,), (oid,), [(None if value is None else Decimal(value),) for value in values])


@pytest.mark.parametrize(
    ("given", "truth", "ordered", "expected"),
    [
        (answer(1, None, 2), answer(2, 1, None), False, None),
        (answer(1, 2), answer(2, 1), True, "the right rows in another order"),
        (answer(1, 1, 2), answer(1, 2, 2), False, "other values"),
        (answer(0), answer(None), False, "other values"),
        (answer(1), answer(1, 1), False, "1 rows, not 2"),
        (answer(1, name="y"), answer(1), False, "columns named y, not x"),
        (answer(1, oid=NUMERIC), answer(1), False, "columns of type numeric, not int4"),
        (answer(10**17), answer(10**17 + 1), False, "other values"),
        (answer("1.50", oid=NUMERIC), answer("1.5", oid=NUMERIC), False, None),
        (answer("0.33", oid=NUMERIC), answer("0.3333333333333333", oid=NUMERIC), False, "other values"),
        (
            answer("0.33333333333333333333", oid=NUMERIC),
            answer("0.3333333333333333", oid=NUMERIC),
            False,
            None,
        ),
        (answer("0.30000000000000004", oid=FLOAT), answer("0.3", oid=FLOAT), False, None),
    ],
)
def test_what_counts_as_the_truth(given, truth, ordered, expected):
    assert difference(given, truth, ordered=ordered, same_columns=True) == expected
