"""pgjdbc. The scenarios are in jdbc/Scenarios.java."""

import functools
import os
import subprocess
from pathlib import Path

import pytest

from tests.clients.shop import NOTICE, transcripts
from tests.fixtures.programs import require_program, unavailable

DRIVER = Path(os.environ.get("PGJDBC_JAR", "/usr/share/java/postgresql.jar"))
REWRITES = "parameters", "fetchSize", "batches"
UNCHANGED = "browsing", "ordinary"


@pytest.fixture(scope="session")
def java(tmp_path_factory):
    if not DRIVER.exists():
        unavailable("pgjdbc")
    classes = tmp_path_factory.mktemp("classes")
    source = Path(__file__).with_name("jdbc") / "Scenarios.java"
    subprocess.run([require_program("javac"), "-J-XX:TieredStopAtLevel=1", "-d", classes, source], check=True)

    @functools.cache
    def run(login, *scenarios):
        flags = "-XX:TieredStopAtLevel=1", "-Duser.timezone=UTC", "-cp", f"{classes}:{DRIVER}"
        url = f"jdbc:postgresql://127.0.0.1:{login.port}/{login.database}"
        output = login.run("java", *flags, "Scenarios", url, login.user, *scenarios).stdout
        assert "failed: " not in output, output[output.index("failed: ") :]
        return transcripts(output)

    return run


@pytest.fixture(scope="module")
def ours(role, java):
    return java(role.gateway, *UNCHANGED, *REWRITES, "refusals", "notice", "updatable")


def test_metadata_and_an_ordinary_query(role, java, ours):
    theirs = java(role.direct, *UNCHANGED)
    assert "|salary|" in theirs["browsing"]
    assert {name: ours[name] for name in UNCHANGED} == theirs


@pytest.mark.parametrize("scenario", REWRITES)
def test_rewrites(role, java, ours, scenario):
    assert ours[scenario] == java(role.truth, *REWRITES)[scenario] != ""


def test_refusals_under_each_kind_of_autosave(role, java, ours):
    assert ours["refusals"] == java(role.ungranted, "refusals")["refusals"]
    assert ours["refusals"].endswith("error 42501\n1|\n")


def test_the_notice_is_a_warning_of_the_statement(ours):
    assert ours["notice"].splitlines() == ["error 42501", "art|10|", "law|10|", "ops|10|", NOTICE]


def test_an_updatable_result_set_does_not_write_to_the_substitute(shop, ours):
    assert ours["updatable"].startswith("Zoë 1 of table ''\nerror ")
    assert shop.run("SELECT full_name FROM mart.people WHERE person_id = 1") == [("Zoë 1",)]
