#!/bin/sh
# with-postgres.sh VERSION COMMAND...: runs the command with that PostgreSQL from conda-forge, and removes it again.
set -eu
version=$1
shift

conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "This needs micromamba, mamba or conda. Or set PGINTENT_POSTGRES_BIN to a server's bin folder, and run make test." >&2
    exit 1
}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
trap 'exit 130' INT TERM
chmod 755 "$folder" # under root, the server runs as nobody
"$conda" create --quiet --yes --prefix "$folder/postgres" --override-channels --channel conda-forge "postgresql=$version"
PGINTENT_POSTGRES_BIN=$folder/postgres/bin "$@"
