"""pgbench, in each of its three protocols."""

import pytest

from tests.clients.shop import DENIED, REFUSED

MODES = ["simple", "extended", "prepared"]
# A wrong answer divides by zero, which makes pgbench fail.
CHECKED_REWRITE = r"""
\set last random(1, 30)
SELECT count(*) AS found FROM hr.staff WHERE id <= :last \gset
\set check 1 / CASE WHEN :found = :last THEN 1 ELSE 0 END
"""


def pgbench(login, mode, *flags, **keywords):
    return login.run("pgbench", "-n", "-M", mode, "-c", 2, "-t", 10, *flags, **keywords)


def test_it_creates_its_tables_and_runs_its_own_transactions(role, shop, work):
    in_work = {"PGOPTIONS": "-c search_path=work"}
    role.gateway.run("pgbench", "--initialize", "--partitions", 2, "--foreign-keys", **in_work)
    for mode in MODES:
        assert "processed: 20/20" in pgbench(role.gateway, mode, **in_work).stdout
    [(transactions, moved)] = shop.run("SELECT count(*), sum(delta) FROM work.pgbench_history")
    assert transactions == 60
    assert shop.run("SELECT sum(abalance) FROM work.pgbench_accounts") == [(moved,)]


@pytest.mark.parametrize("mode", MODES)
def test_a_rewritten_query(role, mode):
    done = pgbench(role.gateway, mode, "-f", "-", stdin=CHECKED_REWRITE)
    assert done.stderr.count("pgintent: answered from mart.people") == 20


@pytest.mark.parametrize("mode", MODES)
def test_a_refusal(role, mode):
    done = pgbench(role.gateway, mode, "-f", "-", stdin=REFUSED, check=False)
    assert done.returncode == 2
    assert DENIED in done.stderr
