"""`pgintent demo`, with and without a terminal."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DEMO = [sys.executable, "-m", "gateway", "demo"]


@pytest.fixture
def scratch():
    """A TMPDIR that the server's user can enter."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


def check_the_tour(command, scratch):
    foreign = {"PGINTENT_POLICIES": "/nowhere", "PGSSLMODE": "require", "PGOPTIONS": "-c nonsense=1"}
    environment = {**os.environ, **foreign, "TMPDIR": str(scratch)}
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=environment, cwd="/"
    )
    assert done.returncode == 0, done.stderr
    assert re.findall(r"answered from (\S+).* instead of (\S+) \((\w+)", done.stdout) == [
        ("mart.people", "hr.staff", "exact"),
        ("city.house_prices", "land.groundvalue", "related"),
        ("mart.daily_events", "raw.events", "exact"),
    ]
    assert " Engineering |    60\n" in done.stdout
    assert " Mitte\n Charlottenburg-Wilmersdorf\n Friedrichshain-Kreuzberg\n" in done.stdout
    assert f" {300_000 // 41}\n" in done.stdout
    assert "ERROR:  permission denied for table staff" in done.stdout
    assert list(scratch.glob("pgintent*")) == []


def test_without_a_terminal_it_plays_the_queries_and_ends(scratch):
    check_the_tour(DEMO, scratch)


def test_on_a_terminal_it_opens_psql_survives_ctrl_c_and_cleans_up_on_sigterm(scratch):
    terminal, its_end = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), its_end)
    environment = {**os.environ, "TMPDIR": str(scratch), "PSQL_HISTORY": os.devnull, "PSQL_PAGER": ""}
    seen = bytearray()

    def expect(pattern):
        while not re.search(pattern, seen, re.DOTALL):
            seen.extend(os.read(terminal, 4096))
        seen.clear()

    with subprocess.Popen(DEMO, env=environment, start_new_session=True, **streams) as demo:
        os.close(its_end)
        try:
            expect(rb"Console +http://.*demo=> ")
            os.killpg(demo.pid, signal.SIGINT)
            expect(rb"demo=> ")
            os.write(terminal, b"SELECT max(id) + 1000 FROM hr.staff;\n")
            expect(rb"answered from mart.people.*1120")
        finally:
            demo.terminate()
            with contextlib.suppress(OSError):
                while os.read(terminal, 4096):
                    pass
            os.close(terminal)
    assert demo.returncode == 128 + signal.SIGTERM
    assert list(scratch.glob("pgintent*")) == []


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_installed_from_a_wheel(scratch, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    subprocess.run([tmp_path / "bin/pip", "install", "-q", "-c", ROOT / "constraints.txt", ROOT], check=True)
    check_the_tour([tmp_path / "bin/pgintent", "demo"], scratch)
