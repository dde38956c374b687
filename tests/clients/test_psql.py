"""psql prints through the gateway what it prints without it."""

import os
import subprocess

from tests.clients.shop import DENIED, NOTICE, ORDINARY, REFUSED, REWRITTEN
from tests.fixtures.programs import require_program

LISTS = (
    "d da dA dAc dAf dAo dAp db dc dconfig dC dd dD ddp dE des det deu dew df dfa dfn dfp dft dfw dF dFd "
    "dFp dFt dg di dl dL dm dn do dO dp dP dPi dPt drds dRp dRs ds dt dT du dv dx dX dy l z"
)
DETAILED = "dD+ dT+ dv+ df+ di+ dm+ dP+ ds+ dt+ d d+ dp dX"
OTHERS = r"""
\d+ pg_catalog.pg_stats
\dn+
\du+
\dx+ citext
\dF+ english
\dFp+ default
\sv mart.people
\sf shop.keep
\d nowhere
SET search_path = hr, shop;
\d staff
\dt
"""


def psql(login, script, *flags):
    return login.run("psql", "-X", *flags, "-f", "-", stdin=script)


def test_every_describe_command(role):
    commands = [f"\\{name}" for name in LISTS.split()]
    commands += [f"\\{name} (shop|hr|sales|raw|mart).*" for name in DETAILED.split()]
    script = "\n".join(commands) + OTHERS
    ours, theirs = psql(role.gateway, script), psql(role.direct, script)
    assert 'Table "hr.staff"' in theirs.stdout
    assert (ours.stderr, ours.stdout) == (theirs.stderr, theirs.stdout)


def test_tab_completion(role, tmp_path):
    typed = "SELECT count(*) FROM sh\tprod\t;\nSELECT count(*) FROM hr.sta\t WHERE dep\t = 'law';\n\\q\n"
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed.encode())
    subprocess.run(
        [require_program("psql"), "-XAt", "-o", tmp_path / "results"],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        env=role.gateway.environment | {"PSQL_HISTORY": os.devnull, "TERM": "dumb", "INPUTRC": os.devnull},
        timeout=60,
    )
    screen = os.read(keyboard, 65536).decode()
    os.close(keyboard)
    os.close(terminal)
    assert (tmp_path / "results").read_text().split() == ["3", "10"], screen


def test_ordinary_queries_and_their_errors(role):
    script = f"""
        {ORDINARY};
        SELECT 1 \\; SELECT nme FROM shop.products;
        SET search_path = shop, hr;
        SELECT 'é', products.nme FROM products;
        SELECT name::int FROM products;
        EXPLAIN (COSTS OFF) TABLE visits;
        SELECT 'TABLE ' || 'products' \\gexec
        SELEC 1;
    """
    ours, theirs = psql(role.gateway, script), psql(role.direct, script)
    assert (ours.stderr, ours.stdout) == (theirs.stderr, theirs.stdout)


def test_a_rewritten_query_prints_its_notice(role):
    ours = psql(role.gateway, REWRITTEN)
    assert ours.stdout == psql(role.truth, REWRITTEN).stdout
    assert f"NOTICE:  {NOTICE}\nDETAIL:  SELECT" in ours.stderr


def test_rewrites_under_psqls_own_features(role):
    script = f"""
        SELECT * FROM sales.orders \\gdesc
        SELECT id, name FROM hr.staff WHERE id = $1 \\gdesc
        {REFUSED} \\gdesc
        SELECT max(id) AS last FROM hr.staff \\gset
        SELECT name FROM hr.staff WHERE id = :last;
        SELECT status, size, sum(amount) FROM sales.orders GROUP BY 1, 2 ORDER BY 1, 2 \\crosstabview
        \\copy (SELECT id, name FROM hr.staff ORDER BY id) TO pstdout CSV HEADER
        \\set FETCH_COUNT 7
        SELECT * FROM sales.orders ORDER BY id;
    """
    flags = "-v", "ON_ERROR_STOP=1"
    assert psql(role.gateway, script, *flags).stdout == psql(role.truth, script, *flags).stdout


def test_refusals_act_as_those_of_postgres(role):
    script = f"""
        \\set VERBOSITY terse
        {REFUSED};
        \\echo :SQLSTATE
        \\copy hr.staff TO pstdout
        BEGIN; {REFUSED}; SELECT 1; COMMIT;
        \\set ON_ERROR_ROLLBACK on
        BEGIN; {REFUSED}; SELECT 2; COMMIT;
        \\set FETCH_COUNT 7
        {REFUSED};
        SELECT 3;
    """
    ours, theirs = psql(role.gateway, script), psql(role.ungranted, script)
    assert DENIED in theirs.stderr
    assert (ours.stderr, ours.stdout) == (theirs.stderr, theirs.stdout)


def test_copy_both_ways(role, tmp_path):
    script = f"""
        \\copy shop.products TO '{tmp_path}/products' BINARY
        CREATE TEMP TABLE mine (LIKE shop.products INCLUDING ALL);
        \\copy mine FROM '{tmp_path}/products' BINARY
        \\copy mine FROM '{tmp_path}/products' BINARY
        \\copy mine TO pstdout CSV
    """
    ours, theirs = psql(role.gateway, script), psql(role.direct, script)
    assert "Café" in theirs.stdout
    assert (ours.stderr, ours.stdout) == (theirs.stderr, theirs.stdout)
