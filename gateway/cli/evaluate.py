"""`pgintent eval`."""

import json
from pathlib import Path

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from gateway.cli.evaluation import report
from gateway.cli.evaluation.asking import Result
from gateway.cli.evaluation.cases import Suite, find_suites
from gateway.cli.evaluation.running import Plan, run_suite
from gateway.cli.options import with_settings
from gateway.errors import UserError
from gateway.settings import Settings

_SERVING = ("listen", "admin_", "audit_", "store", "tls_", "workers", "max_", "login_", "drain_", "allow_")
_FLAGS = [name for name in Settings.model_fields if not name.startswith(_SERVING)]


@click.command("eval")
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--kind", "kinds", multiple=True, metavar="PATTERN", help="Only cases of this kind.")
@click.option("--id", "ids", multiple=True, metavar="PATTERN", help="Only the cases with such an id.")
@click.option("--failures", is_flag=True, help="List each case that did not end as expected.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures and every case as JSON.")
@click.option(
    "--asker", default="analyst", show_default=True, metavar="USER[:PASSWORD]", help="Who asks the gateway."
)
@click.option("--truth", metavar="USER[:PASSWORD]", help="With --upstream: who may read the true answers.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    default=120,
    show_default=True,
    metavar="SECONDS",
    help="Longest time that a query may run.",
)
@with_settings(*_FLAGS, optional_upstream=True)
def command(
    folder: Path,
    kinds: tuple[str, ...],
    ids: tuple[str, ...],
    failures: bool,
    as_json: bool,
    asker: str,
    truth: str | None,
    timeout: float,
    settings: Settings,
) -> None:
    """Send the cases in and under DIR through a gateway, and count right, refused and wrong answers.

    Each folder's setup.sql is loaded into a throwaway PostgreSQL. With --upstream and --truth, the cases
    run on that database instead, read-only.
    """
    if settings.upstream and truth is None:
        raise UserError("an upstream is set: name a login that may read the true answers with --truth")
    if truth is not None and not settings.upstream:
        raise UserError("--truth is a login on your own database: name that with --upstream")
    results = _run(find_suites(folder, kinds, ids), Plan(settings, asker, truth, timeout))
    if as_json:
        click.echo(json.dumps(report.as_json(results), indent=2))
        return
    for result in results:
        if failures and result.failed:
            click.echo(report.failure(result))
    console = Console(highlight=False)
    console.width = console.width if console.is_terminal else 200
    console.print(report.as_table(results))
    click.echo(f"\n{report.summary(results)}")


def _run(suites: list[Suite], plan: Plan) -> list[Result]:
    console = Console(stderr=True)
    step = TextColumn("{task.description}", markup=False)
    columns = (step, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("", total=sum(len(suite.cases) for suite in suites))

        def show(description: str, done: int) -> None:
            progress.update(bar, description=description, advance=done)

        return [result for suite in suites for result in run_suite(suite, plan, show)]
