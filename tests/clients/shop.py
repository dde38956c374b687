"""What the suites share: the ways to reach the shop database, and the statements that each one sends."""

import os
import subprocess
from dataclasses import dataclass

from gateway.cli.sources import without_settings
from tests.fixtures.programs import require_program

ORDINARY = "SELECT name FROM shop.products ORDER BY id"
PRODUCTS = ["Tea", "Café", "Juice"]
REWRITTEN = "SELECT dept, count(*) FROM hr.staff GROUP BY 1 ORDER BY 1"
COUNTS = [("art", 10), ("law", 10), ("ops", 10)]
REFUSED = "SELECT salary FROM hr.staff"
DENIED = "permission denied for table staff"
NOTICE = "pgintent: answered from mart.people instead of hr.staff (exact, confidence 1.00)"


@dataclass(frozen=True)
class Login:
    port: int
    database: str
    user: str

    @property
    def url(self):
        return f"postgresql://{self.user}:{self.user}@127.0.0.1:{self.port}/{self.database}"

    @property
    def environment(self):
        """For libpq's programs and node-postgres. The developer's own PG* variables are left out."""
        inherited = {name: value for name, value in without_settings(os.environ).items() if name[:2] != "PG"}
        return inherited | {
            "PGHOST": "127.0.0.1",
            "PGPORT": str(self.port),
            "PGDATABASE": self.database,
            "PGUSER": self.user,
            "PGPASSWORD": self.user,
            "PGCLIENTENCODING": "UTF8",
            "LC_ALL": "C.UTF-8",
        }

    def run(self, program, *arguments, stdin="", check=True, **variables):
        done = subprocess.run(
            [require_program(program), *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=self.environment | variables,
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done


@dataclass(frozen=True)
class Role:
    gateway: Login
    direct: Login  # the same role without the gateway: what browsing must equal
    truth: Login  # the superuser: what a rewrite must equal
    ungranted: Login  # a role that Postgres itself refuses: what a refusal must look like


def transcripts(output):
    """Splits a program's output at its `== name` lines."""
    parts = (part.partition("\n") for part in output.split("== ")[1:])
    return {name: text for name, _, text in parts}
