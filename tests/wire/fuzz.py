"""Fuzzes the framing code: `pip install atheris`, then `python -m tests.wire.fuzz -max_total_time=60`."""

import sys

import atheris

with atheris.instrument_imports():
    from tests.wire.framing import check_all

if __name__ == "__main__":
    atheris.Setup(sys.argv, check_all)
    atheris.Fuzz()
