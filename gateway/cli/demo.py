"""`pgintent demo`: a throwaway PostgreSQL with a gateway in front, a few queries, and a psql prompt."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import click

from gateway.cli.launch import running_gateway
from gateway.cli.options import with_settings
from gateway.cli.sources import as_variables, without_settings
from gateway.demo.postgres import ThrowawayPostgres
from gateway.errors import UserError
from gateway.models.download import fetch_model
from gateway.settings import Settings


@click.command("demo")
@with_settings("embedding_model")
def command(settings: Settings) -> None:
    """Start a throwaway PostgreSQL behind a gateway, play a few queries, and open psql.

    Without a terminal it ends after the queries. It leaves nothing behind but the downloaded embedding model.
    """
    import psycopg

    from gateway.demo import tour

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    # The demo is self-contained: variables meant for a real server or gateway must not reach it.
    server = ThrowawayPostgres()
    for name in [name for name in without_settings(os.environ) if name.startswith("PG")]:
        del os.environ[name]
    interactive = sys.stdin.isatty() and sys.stdout.isatty()
    fetch_model(settings.embedding_model)

    click.echo("Starting a throwaway PostgreSQL, with pgintent in front of it.", err=True)
    with server:
        tour.load(server.url())
        token = secrets.token_urlsafe(16)
        demo = Settings(
            upstream=server.url("gateway", tour.DATABASE),
            policies=tour.POLICIES,
            embedding_model=settings.embedding_model,
            admin_listen="127.0.0.1:0" if interactive else None,
            admin_token=token,
        )
        with running_gateway(env={**without_settings(os.environ), **as_variables(demo)}) as gateway:
            gateway.wait_for("pgintent: rewriter ready")
            url = f"postgresql://analyst:analyst@127.0.0.1:{gateway.port}/{tour.DATABASE}"
            try:
                tour.play(url)
            except psycopg.OperationalError as error:
                raise UserError(f"the demo lost its gateway: {' '.join(str(error).split())}") from None
            if interactive:
                console = gateway.wait_for(r"console on (http://\S+)")[1]
                click.echo("\nYour turn. EXPLAIN (INTENT) lists a query's candidates, and \\q quits.")
                click.echo(f"  Other clients  {url}")
                click.echo(f"  Console        {console} with the token {token}")
                click.echo(f"  Policy         {tour.POLICIES / 'demo.yaml'}\n")
                _prompt(server.bin, url)


def _prompt(binaries: Path, url: str) -> None:
    psql = shutil.which("psql", path=binaries) or shutil.which("psql")
    if psql is None:
        click.pause("psql is not installed: connect with another client, and press any key to end the demo.")
        return
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C cancels psql's query, not the demo
    with subprocess.Popen([psql, "--quiet", url]) as process:
        try:
            process.wait()
        finally:
            process.terminate()
