"""The throwaway server can be configured, and never outlives its owner."""

import signal
import socket
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from gateway.demo.binaries import find_binaries
from gateway.demo.postgres import ThrowawayPostgres
from gateway.errors import UserError
from tests.fixtures.waiting import eventually

OWNER = """
from gateway.demo.postgres import ThrowawayPostgres
with ThrowawayPostgres() as server:
    print(server.port, server.directory, flush=True)
    input()
"""


def test_settings_and_rules_hold_and_data_survives_a_restart():
    with ThrowawayPostgres({"cluster_name": "it's mine"}, ["host template1 all all reject"]) as server:
        with psycopg.connect(server.url()) as connection:
            connection.execute("CREATE TABLE kept AS SELECT current_setting('cluster_name')")
        server.restart()
        with psycopg.connect(server.url()) as connection:
            assert connection.execute("TABLE kept").fetchall() == [("it's mine",)]
        with pytest.raises(psycopg.OperationalError, match="rejects connection"):
            psycopg.connect(server.url(database="template1"))
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            psycopg.connect(server.url(password="postgres"))
    assert not server.directory.exists()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_it_is_gone_after_its_owner_is_killed(ending):
    with subprocess.Popen(
        [sys.executable, "-c", OWNER], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as owner:
        port, directory = owner.stdout.readline().decode().split(maxsplit=1)
        assert Path(directory.strip()).exists()
        owner.send_signal(ending)
        owner.wait()
    eventually(lambda: not Path(directory.strip()).exists())
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(port)))


def test_a_server_that_cannot_start_says_why_and_leaves_nothing():
    server = ThrowawayPostgres({"work_mem": "plenty"})
    with pytest.raises(UserError, match='invalid value for parameter "work_mem"'), server:
        pass
    assert not server.directory.exists()


def test_a_chosen_folder_without_a_server_is_an_error(monkeypatch, tmp_path):
    monkeypatch.setenv("PGINTENT_POSTGRES_BIN", str(tmp_path))
    with pytest.raises(UserError, match="does not hold initdb"):
        find_binaries()
