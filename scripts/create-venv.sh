#!/bin/sh
# Creates a virtual environment, .venv by default, with the first Python 3.11 or later. $PYTHON picks one.
set -eu
. scripts/apt.sh
folder=${1:-.venv}

"$folder/bin/python" -m pip --version >/dev/null 2>&1 && exit 0
for python in ${PYTHON:-python3 python3.13 python3.12 python3.11}; do
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || continue
    "$python" -c 'import ensurepip' 2>/dev/null || apt_install "${python##*/}-venv" || true
    "$python" -m venv "$folder"
    exit
done
echo "pgintent needs Python 3.11 or later: install it, or name it with make PYTHON=/path/to/python" >&2
exit 1
