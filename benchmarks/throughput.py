"""Ordinary traffic through each server in turn. Ratios are taken within a round, then their median."""

import re
import statistics
import subprocess
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import stack
from benchmarks.figures import Figure, seconds
from gateway.demo.postgres import ThrowawayPostgres

DATABASE, ROWS = "pgbench", 1_000_000
POLICY = "version: 1\nroles: [analyst]\ndefault: allow\ndeny: [hr.*]"
SETUP = """
CREATE SCHEMA hr; CREATE TABLE hr.staff (id int, salary int);
CREATE UNLOGGED TABLE sink (LIKE pgbench_accounts);
GRANT USAGE ON SCHEMA hr TO analyst; GRANT ALL ON ALL TABLES IN SCHEMA public, hr TO analyst
"""
PGBENCH = {
    "pgbench `-S`, prepared, 8 clients": "-S -M prepared -c 8 -j 2",
    "pgbench `-S`, simple, 8 clients": "-S -M simple -c 8 -j 2",
    "pgbench `-S`, extended, 8 clients": "-S -M extended -c 8 -j 2",
    "pgbench `-S`, simple, 1 client": "-S -M simple -c 1",
    "pgbench read-write, 8 clients": "-M simple -c 8 -j 2",
    "pgbench `-S`, a new connection each time": "-S -C -c 2 -j 2",
}


def measure(server: ThrowawayPostgres, rounds: int, duration: int) -> Iterator[Figure]:
    stack.create_database(server, DATABASE)
    owner = stack.url(server.port, DATABASE, "postgres")
    subprocess.run([server.bin / "pgbench", "-i", "-q", "-s", "10", owner], check=True, capture_output=True)

    def psql(command: str, port: int, user: str = "analyst") -> None:
        arguments = ["-XqAt", "-o", "/dev/null", "-c", command, stack.url(port, DATABASE, user)]
        subprocess.run([server.bin / "psql", *arguments], check=True)

    def pgbench(options: str, port: int, sslmode: str = "disable") -> float:
        arguments = [*options.split(), "-n", "-T", str(duration), stack.url(port, DATABASE, sslmode=sslmode)]
        output = subprocess.run(
            [server.bin / "pgbench", *arguments], check=True, capture_output=True, text=True
        )
        return float(re.findall(r"tps = ([\d.]+)", output.stdout)[0])

    def rows_a_second(command: str, port: int) -> float:
        psql("TRUNCATE sink", server.port)
        return ROWS / seconds(partial(psql, command, port))

    psql(SETUP, server.port, "postgres")
    with (
        stack.folder_with() as scratch,
        stack.certificate() as tls,
        stack.pgbouncer(server, tls) as pgbouncer,
        stack.pgpool(server) as pgpool,
        stack.bare_relay(server) as bare_relay,
        stack.gateway(server, DATABASE, POLICY, "--tls-cert", tls[0], "--tls-key", tls[1]) as gateway,
    ):
        ports = {
            "Postgres": server.port,
            "PgBouncer": pgbouncer,
            "Pgpool-II": pgpool,
            "pgintent": gateway.port,
        }
        for work, options in PGBENCH.items():
            floor = {"a bare relay": bare_relay} if "-S -M" in options else {}
            yield _compare(work, partial(pgbench, options), ports | floor, rounds)
        with_tls = {name: ports[name] for name in ("PgBouncer", "pgintent")}
        over_tls = partial(pgbench, "-S -M prepared -c 8 -j 2", sslmode="require")
        yield _compare("pgbench `-S`, prepared, 8 clients, TLS", over_tls, with_tls, rounds)
        psql(rf"\copy pgbench_accounts TO '{scratch}/rows'", server.port)
        for work, command in {
            "SELECT of a million rows": "TABLE pgbench_accounts",
            "COPY out, a million rows": "COPY pgbench_accounts TO STDOUT",
            "COPY in, a million rows": rf"\copy sink FROM '{scratch}/rows'",
        }.items():
            yield _compare(work, partial(rows_a_second, command), ports, rounds)


def _compare(work: str, rate: Callable[[int], float], ports: dict[str, int], rounds: int) -> Figure:
    names, rates = list(ports), []
    for turn in range(rounds):
        order = names[turn % len(names) :] + names[: turn % len(names)]  # nobody always goes first
        rates.append({name: rate(ports[name]) for name in order})

    def ratio(one: str, other: str) -> float:
        return statistics.median(each[one] / each[other] for each in rates)

    ours = statistics.median(each["pgintent"] for each in rates)
    against = (
        f"{ratio('pgintent', name):.2f}x {name}"
        for name in ("PgBouncer", "Pgpool-II", "a bare relay", "Postgres")
        if name in ports
    )
    return Figure(
        work, f"{', '.join(against)} ({ours:,.0f}/s)", {name: ratio(name, "PgBouncer") for name in names}
    )
