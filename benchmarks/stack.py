"""The servers that are compared, each in front of one PostgreSQL."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
import psycopg

from gateway.cli.launch import RunningGateway, running_gateway
from gateway.demo.postgres import ThrowawayPostgres, free_port

ROLES = "CREATE ROLE gateway LOGIN PASSWORD 'gateway'; CREATE ROLE analyst LOGIN PASSWORD 'analyst'"


def url(port: int, database: str, user: str = "analyst", sslmode: str = "disable") -> str:
    return f"postgresql://{user}:{user}@127.0.0.1:{port}/{database}?sslmode={sslmode}"


def connect(port: int, database: str, user: str = "analyst") -> psycopg.Connection:
    return psycopg.connect(url(port, database, user), autocommit=True, prepare_threshold=None)


@contextlib.contextmanager
def postgres() -> Iterator[ThrowawayPostgres]:
    settings = {"shared_buffers": "512MB", "max_connections": 1100, "max_locks_per_transaction": 256}
    with ThrowawayPostgres(settings, password="postgres") as server:
        with connect(server.port, "postgres", "postgres") as connection:
            connection.execute(ROLES)
        yield server


def create_database(server: ThrowawayPostgres, name: str, *statements: str) -> None:
    with connect(server.port, "postgres", "postgres") as connection:
        connection.execute(f"CREATE DATABASE {name}")
    with connect(server.port, name, "postgres") as connection:
        for statement in statements:
            connection.execute(statement)


@contextlib.contextmanager
def folder_with(**files: str) -> Iterator[Path]:
    """In the names of the files, `_` stands for a dot."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        for file, text in files.items():
            (folder / file.replace("_", ".")).write_text(text)
        yield folder


@contextlib.contextmanager
def gateway(server: ThrowawayPostgres, database: str, policy: str, *flags: str) -> Iterator[RunningGateway]:
    with folder_with(policy_yaml=policy) as folder:
        upstream = url(server.port, database, "gateway")
        with running_gateway("--upstream", upstream, "--policies", str(folder), *flags) as running:
            running.wait_for("rewriter ready", 600)
            yield running


def memory(running: RunningGateway) -> int:
    """Proportional set size of all its processes, which counts a shared page once."""
    parent = psutil.Process(running.process.pid)
    return sum(process.memory_full_info().pss for process in [parent, *parent.children(recursive=True)])


@contextlib.contextmanager
def rewriter_apart(server: ThrowawayPostgres, running: RunningGateway) -> Iterator[None]:
    """The rewriter gets one core, and Postgres, the rest of the gateway and the clients get the others."""
    cores = os.sched_getaffinity(0)
    postmaster = int((server.data / "postmaster.pid").read_text().split()[0])
    children = psutil.Process(running.process.pid).children()
    rewriter = next(child.pid for child in children if "gateway.proxy.processes.rewriter" in child.cmdline())
    for pid in (0, postmaster, running.process.pid, *(child.pid for child in children)):
        os.sched_setaffinity(pid, {max(cores)} if pid == rewriter else cores - {max(cores)})
    try:
        yield
    finally:
        for pid in (0, postmaster):
            os.sched_setaffinity(pid, cores)


@contextlib.contextmanager
def bare_relay(server: ThrowawayPostgres) -> Iterator[int]:
    port, script = free_port(), Path(__file__).with_name("bare_relay.py")
    with (
        folder_with() as folder,
        _running(folder, port, sys.executable, str(script), str(port), str(server.port), user=None),
    ):
        yield port


@contextlib.contextmanager
def certificate() -> Iterator[tuple[str, str]]:
    with folder_with() as folder:
        options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key -out certificate"
        subprocess.run(["openssl", *options.split()], cwd=folder, check=True, capture_output=True)
        (folder / "key").chmod(0o644)
        yield str(folder / "certificate"), str(folder / "key")


@contextlib.contextmanager
def pgbouncer(server: ThrowawayPostgres, tls: tuple[str, str]) -> Iterator[int]:
    port = free_port()
    settings = f"""
[databases]
* = host=127.0.0.1 port={server.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
pool_mode = session
auth_type = scram-sha-256
auth_file = users
log_connections = 0
log_disconnections = 0
client_tls_sslmode = allow
client_tls_cert_file = {tls[0]}
client_tls_key_file = {tls[1]}
"""
    with (
        folder_with(pgbouncer_ini=settings, users='"analyst" "analyst"') as folder,
        _running(folder, port, "pgbouncer", "pgbouncer.ini"),
    ):
        yield port


@contextlib.contextmanager
def pgpool(server: ThrowawayPostgres) -> Iterator[int]:
    port = free_port()
    with folder_with(pcp_conf="", passwords="analyst:TEXTanalyst\n") as folder:
        settings = {
            "backend_clustering_mode": "streaming_replication",
            "listen_addresses": "127.0.0.1",
            "port": port,
            "pcp_listen_addresses": "127.0.0.1",
            "pcp_port": free_port(),
            **dict.fromkeys(("socket_dir", "unix_socket_directories", "pcp_socket_dir", "logdir"), folder),
            "pid_file_name": folder / "pid",
            "pool_passwd": folder / "passwords",
            "backend_hostname0": "127.0.0.1",
            "backend_port0": server.port,
            "backend_weight0": 1,
            "sr_check_period": 0,
        }
        (folder / "pgpool.conf").write_text(
            "".join(f"{key} = '{value}'\n" for key, value in settings.items())
        )
        (folder / "passwords").chmod(0o666)
        with _running(
            folder, port, "pgpool", "-n", "-f", str(folder / "pgpool.conf"), "-F", str(folder / "pcp.conf")
        ):
            yield port


@contextlib.contextmanager
def _running(
    folder: Path, port: int, program: str, *arguments: str, user: str | None = "nobody"
) -> Iterator[None]:
    path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
    if path is None:
        raise SystemExit(f"{program} is not installed: run the benchmarks with make bench")
    with (folder / "log").open("w") as log:
        user = user if os.geteuid() == 0 else None
        process = subprocess.Popen(
            [path, *arguments], cwd=folder, stdout=log, stderr=log, user=user, start_new_session=True
        )
    try:
        for _ in range(100):
            with contextlib.suppress(psycopg.OperationalError), connect(port, "postgres"):
                break
            time.sleep(0.1)
        else:
            raise SystemExit(f"{program} did not start:\n{(folder / 'log').read_text()[-2000:]}")
        yield
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
