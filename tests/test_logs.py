"""The gateway's own messages."""

import subprocess
import sys

PROGRAM = """
import logging, sys
from gateway.logs import configure_logging
configure_logging()
for number in range(int(sys.argv[1])):
    logging.getLogger("gateway.test").info("line %d", number)
"""


def test_every_line_is_written_before_the_exit():
    done = subprocess.run([sys.executable, "-c", PROGRAM, "500"], capture_output=True, text=True)
    assert done.stderr.splitlines() == [f"pgintent: line {number}" for number in range(500)]


def test_a_standard_error_that_nobody_reads_stalls_nothing():
    with subprocess.Popen(
        [sys.executable, "-c", PROGRAM.replace("line", "line" * 100), "5000"], stderr=subprocess.PIPE
    ) as process:
        assert process.wait(30) == 0
