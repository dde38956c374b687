"""A real PostgreSQL server in a temporary folder, on a free loopback port."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from gateway.demo.binaries import VARIABLE, find_binaries
from gateway.demo.cleanup import Cleanup
from gateway.errors import UserError

_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "fsync": "off",
    "full_page_writes": "off",
    "shared_buffers": "64MB",
    "max_connections": "200",
    "jit": "off",
    "timezone": "UTC",
}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class ThrowawayPostgres:
    """A context manager. The server and its files are gone when it exits, or when this process dies.

    `settings` go into postgresql.conf, `hba` lines go before the one that asks everyone for SCRAM, and
    `files`, such as server.key, go into the data folder. The superuser is `postgres`.
    """

    def __init__(
        self,
        settings: Mapping[str, object] | None = None,
        hba: Sequence[str] = (),
        files: Mapping[str, bytes] | None = None,
        password: str | None = None,
    ) -> None:
        self.bin = find_binaries()
        self.port = free_port()
        self.settings = {**_SETTINGS, **(settings or {})}
        self.hba = list(hba)
        self._files = files or {}
        self._password = password or secrets.token_hex(16)
        self._identity = _unprivileged_identity()

    def __enter__(self) -> Self:
        self.directory = Path(tempfile.mkdtemp(prefix="pgintent-postgres-"))
        self.data = self.directory / "data"
        self._hand_over(self.directory)
        self._cleanup = Cleanup(
            '"$1/pg_ctl" stop --mode=immediate -D "$2/data"; rm -rf "$2"',
            str(self.bin),
            str(self.directory),
            **self._identity,
        )
        try:
            self._create()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.run()
        shutil.rmtree(self.directory, ignore_errors=True)  # the server's user may be able only to empty it

    def url(self, user: str = "postgres", database: str = "postgres", password: str | None = None) -> str:
        """The password of a role other than the superuser is taken to be its name, unless given."""
        password = password or (self._password if user == "postgres" else user)
        user, password, database = (quote(part, safe="") for part in (user, password, database))
        return f"postgresql://{user}:{password}@127.0.0.1:{self.port}/{database}"

    def start(self) -> None:
        """Start it, with `settings` and `hba` as they are now."""
        quoted = {name: str(value).replace("'", "''") for name, value in self.settings.items()}
        lines = [f"{name} = '{value}'" for name, value in {**quoted, "port": self.port}.items()]
        rules = [*self.hba, "host all all all scram-sha-256", "local all all scram-sha-256"]
        self._write(self.data / "postgresql.conf", "\n".join(lines).encode())
        self._write(self.data / "pg_hba.conf", "\n".join(rules).encode())
        self._run("pg_ctl", "start", "--wait", "-D", self.data, "--log", self.directory / "log")

    def stop(self, mode: str = "fast") -> None:
        """Stop it and keep its data. Mode `immediate` is a crash."""
        self._run("pg_ctl", "stop", "--wait", "-D", self.data, "--mode", mode)

    def restart(self, mode: str = "fast") -> None:
        self.stop(mode)
        self.start()

    def log(self) -> str:
        path = self.directory / "log"
        return path.read_text(errors="replace") if path.exists() else ""

    def _create(self) -> None:
        password_file = self.directory / "password"
        self._write(password_file, self._password.encode())
        options = ["--username=postgres", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
        self._run("initdb", "-D", self.data, "--no-sync", "--pwfile", password_file, *options)
        for name, content in self._files.items():
            self._write(self.data / name, content)

    def _write(self, path: Path, content: bytes) -> None:
        path.touch(mode=0o600)
        path.write_bytes(content)
        self._hand_over(path)

    def _hand_over(self, path: Path) -> None:
        if self._identity:
            os.chown(path, self._identity["user"], self._identity["group"])

    def _run(self, program: str, *arguments: str | Path) -> None:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        try:
            done = subprocess.run(
                [self.bin / program, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                cwd="/",
                env={**environment, "LC_ALL": "C"},
                **self._identity,
            )
        except PermissionError:
            raise UserError(
                f"PostgreSQL does not run as root, and the user nobody may not run {self.bin / program}: "
                f"install it where everyone can read it, and set {VARIABLE}"
            ) from None
        if done.returncode:
            last_lines = [*self.log().splitlines()[-3:], *done.stderr.splitlines()[:2]]
            raise UserError(f"{program} failed in {self.directory}: {' '.join(last_lines)}")


def _unprivileged_identity() -> dict[str, Any]:
    """Arguments for `subprocess`: PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
