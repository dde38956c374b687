#!/bin/sh
# Makes sure that there is a PostgreSQL server: the machine's own, else its package manager's, else conda-forge's.
set -eu
. scripts/apt.sh

problem() {
    .venv/bin/python -c '
from gateway.demo.binaries import find_binaries
from gateway.errors import UserError
try:
    find_binaries()
except UserError as error:
    print(f"pgintent: {error}")'
}

from_package_manager() {
    if command -v apt-get >/dev/null; then
        apt_install postgresql
    elif command -v dnf >/dev/null; then
        as_root dnf install -y postgresql-server postgresql-contrib
    elif command -v brew >/dev/null; then
        brew install postgresql@17
    fi
}

from_conda_forge() {
    conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
    prefix=$PWD/.venv/postgres
    if [ "$(id -u)" -eq 0 ]; then
        # Under root the server runs as nobody, who may be unable to read this checkout.
        prefix=/opt/pgintent-postgres
        ln -sfn $prefix .venv/postgres
    fi
    echo "Installing PostgreSQL from conda-forge into $prefix"
    "$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge postgresql
}

[ -n "$(problem)" ] || exit 0
if [ -z "${PGINTENT_POSTGRES_BIN:-}" ]; then
    from_package_manager || true
    [ -z "$(problem)" ] || from_conda_forge || true
fi
if problem | grep . >&2; then exit 1; fi
