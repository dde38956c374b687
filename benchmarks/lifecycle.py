"""Starting, indexing, reloading, and the commands."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial

from benchmarks import stack
from benchmarks.figures import Figure, milliseconds, seconds
from benchmarks.latency import first_rewrites
from benchmarks.workloads import Workload
from gateway.cli.launch import running_gateway
from gateway.demo.postgres import ThrowawayPostgres
from gateway.models.download import fetch_model
from gateway.settings import Settings


def starts(server: ThrowawayPostgres, workload: Workload, with_rewrites: bool) -> Iterator[Figure]:
    model = str(fetch_model(Settings.model_fields["embedding_model"].default))
    with stack.folder_with(policy_yaml=workload.policy) as policies, stack.folder_with() as cache:
        upstream = stack.url(server.port, workload.database, "gateway")
        flags = "--upstream", upstream, "--policies", str(policies), "--embedding-model", model
        for state in ("nothing cached", "embeddings cached"):
            started = time.perf_counter()
            with running_gateway(*flags, env={**os.environ, "XDG_CACHE_HOME": str(cache)}) as gateway:
                relaying = time.perf_counter() - started
                gateway.wait_for("rewriter ready", 600)
                measured = (
                    f"relaying after {relaying:.1f} s, rewriting after {time.perf_counter() - started:.1f} s"
                )
                yield Figure(
                    f"Start, {workload.tables:,} tables, {state}",
                    f"{measured}, {stack.memory(gateway) / 1e6:.0f} MB",
                )
                if with_rewrites and state == "embeddings cached":
                    with stack.connect(gateway.port, workload.database) as connection:
                        yield first_rewrites(connection, workload)


def administration(server: ThrowawayPostgres, workload: Workload) -> Iterator[Figure]:
    upstream = stack.url(server.port, workload.database, "gateway")
    with stack.folder_with(policy_yaml=workload.policy) as policies:
        target = ["--upstream", upstream, "--policies", str(policies)]
        with (
            running_gateway(*target) as gateway,
            stack.connect(gateway.port, workload.database) as connection,
        ):
            gateway.wait_for("rewriter ready", 600)
            rules = ", ".join(f"archive_{number}.ledger" for number in range(1000))
            (policies / "more.yaml").write_text(
                f"version: 1\nroles: [analyst]\ndefault: deny\nfallback: reject\ndeny: [{rules}]"
            )
            started = time.perf_counter()
            gateway.process.send_signal(signal.SIGHUP)
            while not connection.pgconn.exec_(workload.allowed[0].encode()).error_message:
                pass
            yield Figure(
                "Reload of 1,000 rules, from SIGHUP to the first refusal",
                milliseconds(time.perf_counter() - started),
            )
        (policies / "more.yaml").unlink()
        commands = {
            "--help": [],
            "rewrite": [workload.rewritten[0], "--role", "analyst", *target],
            "policy init": ["--upstream", upstream],
            "policy check": target,
            "policy explain": ["analyst", workload.allowed[0], *target],
            "policy coverage": ["analyst", *target],
            "policy sql": target,
        }
        times = (
            f"`{name}` {seconds(partial(_run, name, arguments)):.1f} s"
            for name, arguments in commands.items()
        )
        yield Figure(f"Commands, {workload.tables:,} tables", ", ".join(times))


def _run(command: str, arguments: list[str]) -> None:
    done = subprocess.run(
        [sys.executable, "-m", "gateway", *command.split(), *arguments], capture_output=True, text=True
    )
    if not done.stdout:
        raise SystemExit(f"pgintent {command} failed: {done.stderr}")
