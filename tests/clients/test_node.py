"""node-postgres and pg-cursor. The scenarios are in node/scenarios.js."""

import functools
from pathlib import Path

import pytest

from tests.clients.shop import DENIED, NOTICE, transcripts
from tests.fixtures.programs import unavailable

FOLDER = Path(__file__).with_name("node")


@functools.cache
def node(login, *scenarios):
    if not (FOLDER / "node_modules").exists():
        unavailable("node-postgres")
    return transcripts(login.run("node", FOLDER / "scenarios.js", *scenarios).stdout)


@pytest.fixture(scope="module")
def ours(role):
    return node(role.gateway, "ordinary", "rewritten", "refused", "notice")


def test_browsing_and_ordinary_queries(role, ours):
    assert ours["ordinary"] == node(role.direct, "ordinary")["ordinary"]
    assert "Café" in ours["ordinary"]


def test_rewrites(role, ours):
    assert ours["rewritten"] == node(role.truth, "rewritten")["rewritten"]
    assert ours["notice"] == f"{NOTICE}\n"


def test_refusals(role, ours):
    assert ours["refused"] == node(role.ungranted, "refused")["refused"]
    assert ours["refused"].count(DENIED) == 4
