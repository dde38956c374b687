"""Time at the client for single statements."""

import contextlib
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import psycopg

from benchmarks import stack
from benchmarks.figures import Figure, milliseconds, percentile, seconds
from benchmarks.workloads import Workload
from gateway.demo.postgres import ThrowawayPostgres

SALES = """
CREATE SCHEMA raw; CREATE SCHEMA hr; CREATE SCHEMA mart;
CREATE UNLOGGED TABLE raw.sales AS
  SELECT g AS id, timestamp '2024-01-01' + g * interval '3 s' AS sold_at,
    'region ' || g % 8 AS region, g % 97 AS amount
  FROM generate_series(1, 10000000) g;
CREATE MATERIALIZED VIEW mart.daily AS
  SELECT sold_at::date AS day, region, count(*) AS sales, sum(amount) AS amount FROM raw.sales GROUP BY 1, 2;
CREATE TABLE hr.staff AS SELECT g AS id, 'team ' || g % 9 AS team, g AS salary FROM generate_series(1, 200) g;
CREATE VIEW mart.people AS SELECT id AS person_id, team AS team_name FROM hr.staff;
GRANT USAGE ON SCHEMA raw, hr, mart TO analyst; GRANT SELECT ON ALL TABLES IN SCHEMA raw, mart TO analyst
"""
SALES_POLICY = "version: 1\nroles: [analyst]\nallow: [mart.*]\ndeny: [hr.*]\ncostly: [raw.sales]"
DASHBOARD = """SELECT date_trunc('month', sold_at) AS month, region, count(*), sum(amount) FROM raw.sales
WHERE sold_at >= '2024-02-{:02}' GROUP BY 1, 2 ORDER BY 1, 2"""


def timed(connection: psycopg.Connection, sql: str) -> float:
    """A refusal takes time too."""
    started = time.perf_counter()
    connection.pgconn.exec_(sql.encode())
    return time.perf_counter() - started


def first_rewrites(connection: psycopg.Connection, workload: Workload) -> Figure:
    times = [timed(connection, sql) for sql in workload.rewritten]
    median, slow = (milliseconds(percentile(times, percent)) for percent in (50, 95))
    measured = f"median {median}, 95th percentile {slow}"
    return Figure(f"First rewrite, {workload.tables:,} tables ({len(times)} queries)", measured)


def on_many_tables(server: ThrowawayPostgres, workload: Workload) -> Iterator[Figure]:
    with (
        stack.gateway(server, workload.database, workload.policy) as gateway,
        stack.connect(server.port, workload.database) as direct,
        stack.connect(gateway.port, workload.database) as proxied,
    ):
        yield _unseen(direct, proxied, workload)
        yield first_rewrites(proxied, workload)
        yield Figure("Memory of all processes after those", f"{stack.memory(gateway) / 1e6:.0f} MB")
        before = stack.memory(gateway)
        with contextlib.ExitStack() as idle:
            for _ in range(500):
                idle.enter_context(stack.connect(gateway.port, workload.database)).execute("SELECT 1")
            yield Figure("Memory per idle connection", f"{(stack.memory(gateway) - before) / 500e3:.0f} KB")
    for case, clients, apart in (("8 clients", 8, False), ("1 client", 1, False), ("8 clients", 8, True)):
        with (
            stack.gateway(server, workload.database, workload.policy) as gateway,
            stack.rewriter_apart(server, gateway) if apart else contextlib.nullcontext(),
        ):
            work = f"Ordinary queries while rewrites run, {case}{', a core for the rewriter' * apart}"
            yield Figure(work, _while_rewriting(server, gateway.port, workload, clients))


def _unseen(direct: psycopg.Connection, proxied: psycopg.Connection, workload: Workload) -> Figure:
    added = []
    for sql in workload.allowed:
        # Warms each backend's caches by a text of another shape, so that the gateway still has not seen it.
        for connection in (direct, proxied):
            timed(connection, f"SELECT 1; {sql}")
        added.append(timed(proxied, sql) - timed(direct, sql))
    return Figure(
        f"Allowed queries never seen before ({len(added)})", f"{milliseconds(statistics.median(added))} added"
    )


def _while_rewriting(server: ThrowawayPostgres, port: int, workload: Workload, clients: int) -> str:
    queries, busy, ended = iter(workload.rewritten), threading.Event(), threading.Event()

    def rewrite() -> None:
        with stack.connect(port, workload.database) as connection:
            while busy.wait() and not ended.is_set():
                # Another alias makes another shape, for when the queries run out.
                timed(
                    connection,
                    next(queries, None) or f"SELECT FROM ({workload.rewritten[0]}) t{time.time_ns()}",
                )

    def slowest_percent() -> float:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "script").write_text(workload.allowed[0])
            options = [*f"-n -f script -T 2 -l -c {clients}".split(), stack.url(port, workload.database)]
            subprocess.run([server.bin / "pgbench", *options], cwd=folder, check=True, capture_output=True)
            lines = next(Path(folder).glob("pgbench_log*")).read_text().splitlines()
        return percentile([int(line.split()[2]) / 1e6 for line in lines], 99)

    thread, pairs = threading.Thread(target=rewrite), []
    thread.start()
    for _ in range(5):
        quiet = slowest_percent()
        busy.set()
        pairs.append((slowest_percent(), quiet))
        busy.clear()
        time.sleep(0.3)
    ended.set()
    busy.set()
    thread.join()
    ratio = statistics.median(loaded / quiet for loaded, quiet in pairs)
    loaded = milliseconds(statistics.median(loaded for loaded, _ in pairs))
    return f"99th percentile {ratio:.1f}x that without ({loaded})"


def on_sales(server: ThrowawayPostgres) -> Iterator[Figure]:
    stack.create_database(server, "sales", SALES, "VACUUM ANALYZE")
    with (
        stack.gateway(server, "sales", SALES_POLICY) as gateway,
        stack.connect(server.port, "sales") as direct,
        stack.connect(gateway.port, "sales") as proxied,
    ):
        rewrites: list[str] = []
        proxied.add_notice_handler(lambda notice: rewrites.append(notice.message_detail or ""))
        added = []
        for number in range(300):
            sql = f"/* user {number} */ SELECT team, count(*) FROM hr.staff WHERE id > {number} GROUP BY 1"
            added.append(timed(proxied, sql) - timed(direct, rewrites[-1]))
        yield Figure(
            "The same shape, other literals and comments", f"{milliseconds(statistics.median(added))} added"
        )
        ratios = []
        for day in range(1, 6):
            sql = DASHBOARD.format(day)
            ours, theirs = timed(proxied, sql), seconds(lambda sql=sql: direct.execute(sql))
            assert proxied.execute(sql).fetchall() == direct.execute(sql).fetchall()
            ratios.append(theirs / ours)
        measured = f"{statistics.median(ratios):.0f}x faster than direct; the very first, {ratios[0]:.0f}x"
        yield Figure("Dashboard query on a costly table of 10 million rows, new dates each time", measured)
