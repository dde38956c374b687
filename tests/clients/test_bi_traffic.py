"""Conversations in the style of BI tools that cannot be installed here, one in each file of bi/.

A line such as `-- rewritten: a panel` starts a message, and says what must become of it.
"""

import re
from pathlib import Path

import pytest

from gateway.wire import backend
from tests.fixtures.wire import SYNC, bind, describe, execute, parse, query

CONVERSATIONS = sorted(Path(__file__).with_name("bi").glob("*.sql"))
HEADING = re.compile(r"^-- (browsed|unchanged|rewritten|refused): (.*)\n", re.MULTILINE)


def extended(sql):
    """Only the simple protocol takes several statements."""
    if ";" in sql.rstrip(";\n"):
        return query(sql)
    return parse(sql) + bind() + describe("P") + execute() + SYNC


def without_origins(replies):
    kept = (message for message in replies if message[0] != backend.NOTICE)
    return [backend.without_origins(m) if m[0] == backend.ROW_DESCRIPTION else m for m in kept]


@pytest.mark.parametrize("protocol", [query, extended], ids=["simple", "extended"])
@pytest.mark.parametrize("conversation", CONVERSATIONS, ids=lambda path: path.stem)
def test_a_conversation(role, wire, conversation, protocol):
    logins = role.gateway, role.direct, role.truth
    gateway, direct, truth = (wire(login.port).log_in(login.database, login.user) for login in logins)
    _, *parts = HEADING.split(conversation.read_text("utf-8"))
    for fate, title, sql in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        ours = gateway.ask(protocol(sql))
        if fate == "refused":
            assert (ours.sqlstates, ours.rows) == (["42501"], []), title
            continue
        assert ours.reports("E") == [], title
        if fate == "browsed":  # its rows depend on who asks
            assert ours == direct.ask(protocol(sql)), title
            continue
        expected = truth.ask(protocol(sql))
        if fate == "rewritten":
            assert ours.reports("N")[0]["M"].startswith("pgintent: answered from mart."), title
        assert without_origins(ours) == without_origins(expected), title
