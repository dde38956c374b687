"""Every way to log in, with TLS on neither leg, either or both."""

import struct
import subprocess

import psycopg
import pytest

from gateway.cli.launch import running_gateway
from gateway.demo.postgres import ThrowawayPostgres, free_port
from gateway.errors import UserError
from tests.fixtures.postgres import ROLES, Database
from tests.fixtures.programs import require_program

HBA = [
    "host all by_md5 all md5",
    "host all by_password all password",
    "host all trusted all trust",
    "hostnossl all tls_only all reject",
    "hostssl all plain_only all reject",
]
MORE_ROLES = """
CREATE ROLE by_password LOGIN PASSWORD 'by_password'; CREATE ROLE trusted LOGIN;
CREATE ROLE tls_only LOGIN PASSWORD 'tls_only'; CREATE ROLE plain_only LOGIN PASSWORD 'plain_only';
SET password_encryption = md5; CREATE ROLE by_md5 LOGIN PASSWORD 'by_md5'
"""


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for name in ("server", "gateway"):
        options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost"
        files = f"-keyout {name}.key -out {name}.crt -addext subjectAltName=DNS:localhost"
        command = [require_program("openssl"), "req", *options.split(), *files.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def database(keys):
    files = {name: (keys / name).read_bytes() for name in ("server.key", "server.crt")}
    with ThrowawayPostgres({"ssl": "on"}, HBA, files, password="postgres") as server:
        database = Database(server, "postgres")
        database.run(f"{ROLES}; {MORE_ROLES}")
        yield database


@pytest.fixture
def start(database, keys, start_gateway):
    started = []

    def start(sslmode, certificate=None, *flags):
        tls = ["--tls-cert", keys / f"{certificate}.crt", "--tls-key", keys / f"{certificate}.key"]
        upstream = f"{database.url('gateway')}?sslmode={sslmode}".replace("127.0.0.1", "localhost")
        started.append(
            start_gateway(database, None, "--upstream", upstream, *(tls if certificate else []), *flags)
        )
        return started[-1]

    yield start
    for gateway in started:
        gateway.stop()


def upstream_uses_tls(gateway, user="analyst", **options):
    with psycopg.connect(gateway.url(user), **options) as connection:
        sql = "SELECT current_user, ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
        name, uses_tls = connection.execute(sql).fetchone()
        assert name == user
        return uses_tls


@pytest.mark.parametrize(
    ("sslmode", "certificate"), [("disable", "gateway"), ("require", "gateway"), ("require", "server")]
)
def test_each_method_works_with_and_without_tls(start, sslmode, certificate):
    gateway = start(sslmode, certificate)
    for client_mode in ("disable", "require"):
        for user in ("analyst", "by_md5", "by_password", "trusted"):
            assert upstream_uses_tls(gateway, user, sslmode=client_mode) == (sslmode == "require")
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            upstream_uses_tls(gateway, password="wrong", sslmode=client_mode)
    if certificate == "server":
        assert upstream_uses_tls(gateway, sslmode="require", channel_binding="require")


@pytest.mark.parametrize(("sslmode", "usual"), [("prefer", True), ("allow", False)])
def test_prefer_and_allow_try_the_other_way_when_turned_down(start, sslmode, usual):
    gateway = start(sslmode)
    assert [upstream_uses_tls(gateway, user) for user in ("analyst", "tls_only", "plain_only")] == [
        usual,
        True,
        False,
    ]


def test_the_servers_certificate_is_verified(start, keys):
    assert upstream_uses_tls(start(f"verify-full&sslrootcert={keys}/server.crt"))
    with pytest.raises(UserError, match="certificate"):
        start(f"verify-ca&sslrootcert={keys}/gateway.crt")


def test_beyond_loopback_a_password_needs_tls_and_trust_is_refused(start):
    gateway = start("disable", "gateway", "--listen", "0.0.0.0:0")
    assert not upstream_uses_tls(gateway, "analyst", sslmode="disable")
    for user in ("by_md5", "by_password"):
        assert not upstream_uses_tls(gateway, user, sslmode="require")
        with pytest.raises(psycopg.OperationalError, match="without TLS"):
            upstream_uses_tls(gateway, user, sslmode="disable")
    with pytest.raises(psycopg.OperationalError, match="did not ask a password"):
        upstream_uses_tls(gateway, "trusted")


def test_bytes_sent_before_the_tls_handshake_are_not_taken(start, wire):
    client = wire(start("disable", "gateway").port)
    client.send(struct.pack("!II", 8, 80877103), b"injected")
    assert client.socket.recv(1) == b"S"
    assert client.until("").sqlstates == ["08P01"]


def test_another_database_works_and_an_unreadable_one_is_refused(start, database):
    gateway = start("disable")
    for sql in (
        "CREATE DATABASE other",
        "CREATE DATABASE closed",
        "REVOKE CONNECT ON DATABASE closed FROM PUBLIC",
    ):
        database.run(sql)
    assert not upstream_uses_tls(gateway, dbname="other")
    with pytest.raises(psycopg.OperationalError, match='cannot read the catalog of "closed"'):
        upstream_uses_tls(gateway, "postgres", dbname="closed")
    with pytest.raises(psycopg.OperationalError, match='database "absent" does not exist'):
        upstream_uses_tls(gateway, dbname="absent")


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--listen", "127.0.0.1:{port}", "--workers", "2"], "already in use"),
        (["--upstream", "postgresql://gateway@127.0.0.1:{free}/postgres"], "127.0.0.1:{free}"),
        (["--tls-cert", "/dev/null", "--tls-key", "/dev/null"], "PEM certificate"),
        (["--embedding-model", "{keys}"], "model"),
    ],
)
def test_a_fault_at_start_is_one_line(database, keys, flags, says):
    places = {"port": database.server.port, "free": free_port(), "keys": keys}
    arguments = ["--upstream", database.url("gateway"), *(flag.format(**places) for flag in flags)]
    with (
        pytest.raises(UserError, match=says.format(**places)) as raised,
        running_gateway(*arguments) as gateway,
    ):
        gateway.wait_for("rewriter ready")
    assert [line for line in raised.value.__notes__[0].splitlines() if "listening" not in line] == [
        f"pgintent: {raised.value}"
    ]
