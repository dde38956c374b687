"""Loads the demo's data, and plays its queries the way psql would show them."""

from collections.abc import Sequence
from pathlib import Path

import click
import psycopg
from psycopg.errors import Diagnostic

DATA = Path(__file__).with_name("data.sql")
POLICIES = Path(__file__).with_name("policies")
DATABASE = "demo"

QUERIES = {
    "hr.staff is denied, but a published view holds the same rows": (
        "SELECT dept, count(*) FROM hr.staff GROUP BY dept ORDER BY dept"
    ),
    "Land values are denied, and the policy accepts a related quantity": (
        "SELECT districtname FROM land.groundvalue GROUP BY districtname ORDER BY avg(value) DESC LIMIT 3"
    ),
    "raw.events is costly to scan, and has a daily rollup": (
        "SELECT count(*) FROM raw.events WHERE kind = 'purchase'"
    ),
    "Nothing that the analyst may read holds salaries": "SELECT name, salary FROM hr.staff",
}


def load(superuser_url: str) -> None:
    with psycopg.connect(superuser_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {DATABASE}")
    with psycopg.connect(superuser_url, dbname=DATABASE, client_encoding="utf8") as connection:
        connection.execute(DATA.read_bytes())


def play(url: str) -> None:
    with psycopg.connect(url, autocommit=True, application_name="pgintent demo") as connection:
        connection.add_notice_handler(lambda notice: _show_message(notice, "green"))
        for caption, sql in QUERIES.items():
            click.secho(f"\n-- {caption}", dim=True)
            click.echo(f"{DATABASE}=> " + click.style(f"{sql};", bold=True))
            try:
                cursor = connection.execute(sql)
            except psycopg.Error as error:
                if error.sqlstate is None:
                    raise
                _show_message(error.diag, "red")
            else:
                _show_table([column.name for column in cursor.description or ()], cursor.fetchall())


def _show_message(message: Diagnostic, colour: str) -> None:
    click.secho(f"{message.severity}:  {message.message_primary}", fg=colour)
    for label, text in (("DETAIL", message.message_detail), ("HINT", message.message_hint)):
        if text:
            click.echo(f"{label}:  {text}")


def _show_table(names: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(names, *rows, strict=True)]

    def line(cells: Sequence[object], alignment: str = "") -> str:
        """With no alignment given, numbers go right and text goes left."""
        padded = (format(cell, f"{alignment}{width}") for cell, width in zip(cells, widths, strict=True))
        return f" {' | '.join(padded)}".rstrip()

    click.echo(line(names, "^"))
    click.echo("+".join("-" * (width + 2) for width in widths))
    for row in rows:
        click.echo(line(row))
