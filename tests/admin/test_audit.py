"""What an audit line holds, and that writing it never stalls."""

import errno
import json
import os
from pathlib import Path

import pytest

from gateway.admin.audit import AuditTrail
from gateway.admin.entry import MAX_TEXT, make_entry
from gateway.errors import UserError
from tests.fixtures.events import entry, refused, rewritten
from tests.fixtures.waiting import eventually


def roles_in(path):
    return [json.loads(line)["role"] for line in path.read_text().splitlines()] if path.exists() else []


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1 FROM t WHERE a = 'secret' AND b = 4711 /* secret */ AND c = $x$secret$x$ -- secret",
        "ALTER ROLE analyst PASSWORD 'secret'",
        "SELECT 'unfinished secret",
        "SELECT E'it\\'s secret', '\udcff secret'",
        f"SELECT {' ' * (MAX_TEXT - 20)} 'secret cut in the middle by the limit'",
        "SELECT a FROM t\n-- WHERE user_id = 4711\nORDER BY a",
        "SELECT a FROM t\n-- WHERE user_id = 4711",
        "SELECT '-- user: secret'",
    ],
    ids=range(8),
)
def test_no_literal_or_comment_survives(sql):
    line = json.dumps(entry(rewritten(statement=sql, rewrite=sql, time=0)))
    assert "secret" not in line and "4711" not in line


def test_literals_can_be_kept_but_never_a_password():
    kept = make_entry(rewritten(statement="SELECT 'Ada'"), keep_literals=True)
    assert kept["statement"] == "SELECT 'Ada'"
    hidden = make_entry(refused(statement="ALTER ROLE a Password 'secret'"), keep_literals=True)
    assert "secret" not in hidden["statement"]


@pytest.mark.parametrize(
    ("sql", "tag"),
    [
        ("-- Metabase:: userID: 17 queryType: native queryHash: 9f\nSELECT 1", "17"),
        ("""-- Looker Query Context '{"user_id":181,"history_slug":"9d"}'\nSELECT 1""", "181"),
        ("/* Username: ada@example.com, query_id: 3 */ SELECT 1", "ada@example.com"),
        ("SELECT 'é' /*route='x',user='ada'*/;", "ada"),
        ("SELECT 1 -- nobody", None),
    ],
)
def test_the_user_tag_of_a_bi_tool(sql, tag):
    assert entry(rewritten(statement=sql))["user_tag"] == tag


def test_a_clients_text_stays_on_one_line(tmp_path):
    role = 'x"}\n{"role": "admin\u2028\x1b[2J'
    trail = AuditTrail(tmp_path / "audit")
    trail.write(entry(rewritten(role=role)))
    trail.close()
    assert roles_in(tmp_path / "audit") == [role]


def test_lines_follow_rotation_without_a_signal(tmp_path):
    path = tmp_path / "audit"
    trail = AuditTrail(path)
    for role, rotate in [
        ("first", lambda: path.rename(tmp_path / "audit.1")),
        ("second", lambda: os.truncate(path, 0)),
        ("third", trail.close),
    ]:
        trail.write(entry(rewritten(role=role)))
        eventually(lambda role=role: roles_in(path) == [role])
        rotate()
    assert (roles_in(tmp_path / "audit.1"), trail.lost) == (["first"], 0)


def test_a_full_disk_is_loud_and_counted_and_spoils_no_later_line(tmp_path, monkeypatch, caplog):
    path = tmp_path / "audit"
    trail = AuditTrail(path)
    write = os.write

    def fill_up(descriptor, data):
        if not os.path.samestat(os.fstat(descriptor), path.stat()):
            return write(descriptor, data)
        if path.stat().st_size:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(descriptor, data[:10])

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", fill_up)
        trail.write(entry(rewritten(role="lost")))
        eventually(lambda: "No space left on device" in caplog.text)
    trail.write(entry(rewritten(role="kept")))
    trail.close()
    assert trail.lost == 1
    assert json.loads(path.read_text().splitlines()[1])["role"] == "kept"


def test_a_reader_that_is_stuck_costs_lines_and_no_waiting(tmp_path, caplog):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    trail = AuditTrail(tmp_path / "pipe", max_backlog_bytes=10_000)
    for _ in range(3000):
        trail.write(entry(rewritten()))
    assert trail.lost > 2000
    assert caplog.text.count("does not keep up") == 1
    os.close(reader)
    trail.close()


def test_a_path_that_cannot_be_written_stops_the_start(tmp_path):
    with pytest.raises(UserError, match=r"cannot write the audit log .*: No such file or directory"):
        AuditTrail(Path(tmp_path, "missing", "audit"))
