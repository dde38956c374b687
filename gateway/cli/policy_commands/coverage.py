"""`pgintent policy coverage`."""

import asyncio
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from gateway.cli.options import with_settings
from gateway.cli.policy_commands import common
from gateway.errors import UserError
from gateway.policy.patterns import Pattern
from gateway.settings import REWRITING, Settings

if TYPE_CHECKING:
    from gateway.cli.policy_commands.trials import Answer


@click.command(short_help="List what can stand in for each denied column, or try a file of queries.")
@click.argument("role")
@click.argument("queries", required=False, type=click.File("rb"))
@click.option("--table", metavar="NAME", default="*", help="Only these tables' columns, such as 'hr.*'.")
@common.search_path_option
@common.json_option
@with_settings("upstream", "policies", *REWRITING)
def coverage(
    role: str,
    queries: BinaryIO | None,
    table: str,
    search_path: str | None,
    as_json: bool,
    settings: Settings,
) -> None:
    """List each column that ROLE may not read, with its substitute and grade, or none.

    Given QUERIES, a file of SQL statements, report which would pass, be rewritten or be refused instead.
    None of them is run.
    """
    from gateway.cli.policy_commands.trials import try_columns, try_queries  # it loads the rewriter

    try:
        pattern, text = Pattern(table), queries.read().decode("utf-8-sig") if queries else None
    except UnicodeDecodeError:
        raise UserError("the file of queries is not UTF-8 text: save it as UTF-8") from None
    except ValueError as error:
        raise UserError(f"--table: {error}") from None
    listed: list[dict[str, Any]]
    if text is None:
        columns = asyncio.run(try_columns(settings, role, search_path, pattern))
        listed = [{"table": name, "column": column, **asdict(answer)} for name, column, answer in columns]
        if not as_json:
            _print_columns(role, columns)
    else:
        tried = asyncio.run(try_queries(settings, role, search_path, text))
        listed = [{"line": line, "sql": sql, **asdict(answer)} for line, sql, answer in tried]
        if not as_json:
            _print_queries(tried)
    if as_json:
        click.echo(json.dumps(listed, indent=2))


def _print_columns(role: str, columns: Sequence[tuple[str, str, "Answer"]]) -> None:
    if not columns:
        click.echo(f"No column is denied to {role}.")
        return
    rows = [
        (f"{table}.{column}", answer.grade or "none", _confidence(answer), _substitute(answer))
        for table, column, answer in columns
    ]
    common.print_table(rows, ("DENIED COLUMN", "GRADE", "CONF.", "SUBSTITUTE"))
    answered = Counter(answer.grade for *_, answer in columns if answer.result == "rewritten")
    suggested = sum(answer.grade is not None for *_, answer in columns) - answered.total()
    parts = [f"{count:,} {grade}" for grade, count in sorted(answered.items())]
    parts += [f"{suggested:,} only suggested"] if suggested else []
    parts += [f"{len(columns) - answered.total() - suggested:,} without a substitute"]
    tables = common.counted(len({table for table, *_ in columns}), "table")
    click.echo(f"\n{common.counted(len(columns), 'denied column')} in {tables}: {', '.join(parts)}.")


def _confidence(answer: "Answer") -> str:
    return "" if answer.confidence is None else f"{answer.confidence:.2f}"


def _substitute(answer: "Answer") -> str:
    if not answer.searched:
        return "(none is looked for under `fallback: reject`)"
    unused = " (only suggested)" if answer.substitute and answer.result != "rewritten" else ""
    return (answer.substitute or "") + unused


def _print_queries(tried: Sequence[tuple[int, str, "Answer"]]) -> None:
    width = len(str(tried[-1][0]))
    for line, sql, answer in tried:
        start = common.printable(" ".join(sql.split()))
        colour = {"passes": "green", "rewritten": "cyan"}.get(answer.result, "red")
        result = click.style(f"{answer.result:9}", fg=colour)
        click.echo(f"{line:{width}}  {result}  {start if len(start) <= 90 else start[:87] + '...'}")
        if answer.why:
            click.echo(f"{'':{width + 13}}{common.printable(answer.why)}")
    counts = Counter(answer.result for *_, answer in tried)
    invalid = f", {counts['invalid']:,} invalid" if counts["invalid"] else ""
    click.echo(
        f"\n{common.counted(len(tried), 'query', 'queries')}: {counts['passes']:,} would pass, "
        f"{counts['rewritten']:,} be rewritten, {counts['refused']:,} be refused{invalid}."
    )
