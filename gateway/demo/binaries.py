"""Finding PostgreSQL's server programs, which most packages keep off PATH."""

import os
import re
import shutil
import sys
from pathlib import Path

from gateway.errors import UserError

VARIABLE = "PGINTENT_POSTGRES_BIN"
_PACKAGED = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "usr/libexec/postgresql*",
    "usr/local/pgsql/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)


def find_binaries() -> Path:
    """The folder that holds initdb and pg_ctl: the chosen one, else PATH's, else the newest package's."""
    if chosen := os.environ.get(VARIABLE):
        if not _has_server(Path(chosen)):
            raise UserError(f"{VARIABLE} is {chosen}, which does not hold initdb, pg_ctl and postgres")
        return Path(chosen).resolve()
    on_path = [Path(initdb).resolve().parent] if (initdb := shutil.which("initdb")) else []
    packaged = [folder for pattern in _PACKAGED for folder in Path("/").glob(pattern)]
    from_make = Path(sys.prefix, "postgres", "bin")
    for folder in (*on_path, *sorted(packaged, key=_version, reverse=True), from_make):
        if _has_server(folder):
            return folder.resolve()
    raise UserError(
        "found no PostgreSQL server: install one (apt install postgresql, brew install postgresql@17), "
        f"or set {VARIABLE} to the folder that holds initdb"
    )


def _has_server(folder: Path) -> bool:
    return all(shutil.which(program, path=folder) for program in ("initdb", "pg_ctl", "postgres"))


def _version(folder: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(folder))]
