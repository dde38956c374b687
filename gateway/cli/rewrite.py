"""`pgintent rewrite`: what EXPLAIN (INTENT) shows, from the shell and without a running gateway."""

import asyncio
import json
import sys
from contextlib import AsyncExitStack
from dataclasses import asdict
from typing import Any

import click
from psycopg.conninfo import conninfo_to_dict

from gateway.catalog.watch import Catalogs
from gateway.cli.options import with_settings
from gateway.errors import UserError, did_you_mean
from gateway.policy.access import Access
from gateway.policy.files import load_policies
from gateway.policy.rules import Grade
from gateway.rewrite.direct import DirectProber
from gateway.rewrite.offline import one_statement
from gateway.rewrite.pipeline import Rewriter
from gateway.rewrite.report import as_json, reasons
from gateway.rewrite.trial import Trial, try_statement
from gateway.rewrite.wording import graded
from gateway.settings import REWRITING, Settings
from gateway.sql.parse import ParseError


@click.command()
@click.argument("sql")
@click.option("--role", metavar="ROLE", help="Role that asks. Default: the user of --upstream.")
@click.option("--search-path", default="public", show_default=True, metavar="SCHEMAS", help="With commas.")
@click.option("--accept", type=click.Choice([str(grade) for grade in Grade]), help="As SET pgintent.accept.")
@click.option("--analyze", is_flag=True, help="Run the candidates, and show where they disagree.")
@click.option("--json", "as_document", is_flag=True, help="Print JSON.")
@with_settings("upstream", "policies", "store", *REWRITING)
def command(sql: str, as_document: bool, **options: Any) -> None:
    """Show how SQL would be rewritten for a role, and why. With - as SQL, read it from standard input.

    Rows and costs are read only if the user of --upstream is that role or can SET ROLE to it.
    """
    if sql == "-":
        sql = sys.stdin.buffer.read().decode("utf-8-sig", errors="surrogateescape")
    try:
        one_statement(sql)
    except ParseError as error:
        where = f" (character {error.position})" if error.position else ""
        raise UserError(f"cannot parse the SQL: {error.message}{where}") from None
    trial = asyncio.run(_try(sql, **options))
    click.echo(json.dumps(_document(trial), indent=2) if as_document else "\n".join(_lines(trial)))


async def _try(
    sql: str, settings: Settings, role: str | None, search_path: str, accept: str | None, analyze: bool
) -> Trial:
    policies = load_policies(settings.policies)
    schemas = [schema.strip() for schema in search_path.split(",")]
    async with AsyncExitStack() as stack:
        catalogs, rewriter = Catalogs(settings.upstream), Rewriter(settings)
        stack.push_async_callback(catalogs.close)
        stack.push_async_callback(rewriter.close)
        watch = await catalogs.open()
        catalog = watch.catalog
        role = role or str(conninfo_to_dict(settings.upstream).get("user", ""))
        if role not in catalog.roles:
            raise UserError(f"there is no role {role!r}: give --role{did_you_mean(role, catalog.roles)}")
        policy = policies.for_role(role, catalog)
        if policy is None:
            raise UserError(f"no policy names role {role}, so it cannot log in: give another with --role")
        try:
            prober = await stack.enter_async_context(DirectProber.open(settings.upstream, role, schemas))
        except UserError as error:
            if analyze:
                raise UserError(
                    f"--analyze needs an --upstream user that can act as the role; {error}"
                ) from None
            click.echo(
                f"pgintent: no rows or costs are read, so the gateway may decide otherwise: {error}", err=True
            )
            prober = None
        await rewriter.start()
        grade = Grade[accept.upper()] if accept else None
        access = Access(policy, catalog, role)
        return await try_statement(rewriter, watch, access, sql, prober, schemas, grade, analyze)


def _document(trial: Trial) -> dict[str, Any]:
    rewrite, refusal = trial.outcome.rewrite, trial.outcome.refusal
    return {
        "result": trial.result,
        "rewrite": rewrite and {**asdict(rewrite), "grade": str(rewrite.grade)},
        "refusal": refusal and asdict(refusal),
        **as_json(trial.trace),
    }


def _lines(trial: Trial) -> list[str]:
    trace, refusal = trial.trace, trial.outcome.refusal
    lines = [trace.decision]
    if refusal:
        lines.append(f"ERROR {refusal.sqlstate}: {refusal.message}")
        lines += [
            f"{name}: {text}" for name, text in (("DETAIL", refusal.detail), ("HINT", refusal.hint)) if text
        ]
    if trace.tables:
        lines += ["", f"Tables shown to the model: {', '.join(trace.tables)}"]
    if trace.intent:
        lines.append(f"Intent: {trace.intent}")
    for entry in trace.candidates:
        number = f"{entry.rank}." if entry.rank else "- "
        lines += [
            "",
            f"{number} {graded(entry.grade, entry.confidence)}, from {entry.generator}: {entry.status}",
        ]
        lines += [f"   {entry.sql}"] if entry.sql else []
        lines += [f"   - {reason}" for reason in reasons(entry, trace)]
        if entry.divergence:
            lines.append(f"   - {'' if entry.rows is None else f'{entry.rows} rows: '}{entry.divergence}")
    if trace.near_misses:
        lines += ["", "No candidate:", *(f"   {what}: {why}" for what, why in trace.near_misses)]
    if trace.calls:
        lines += ["", f"Model: {trace.calls} calls, {trace.tokens} tokens"]
    return lines
