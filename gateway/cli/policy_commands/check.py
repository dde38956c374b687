"""`pgintent policy check`."""

import json
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

import click

from gateway.cli.options import with_settings
from gateway.cli.policy_commands.common import (
    counted,
    json_option,
    listed,
    print_table,
    read_catalog,
    required_policies,
)
from gateway.policy.files import Policies, PolicyError
from gateway.policy.review.finding import Finding, Topic
from gateway.policy.review.findings import findings
from gateway.settings import Settings

_HEADINGS = {
    Topic.UNMATCHED: "names that match nothing",
    Topic.CONFLICT: "settings that have no effect",
    Topic.INSTEAD: "`instead` rules that cannot run",
    Topic.WIDER: "grants wider than the policy; only the gateway guards these (see `pgintent policy sql`)",
    Topic.PUBLISHED: "views published over denied data",
    Topic.UNGRANTED: "allowed by a rule but not granted, so denied (see `pgintent policy sql`)",
    Topic.UNNAMED: "roles that cannot log in through the gateway",
}


@click.command(short_help="Validate policy files, and compare them with a database.")
@click.argument("path", required=False, type=Path)
@click.option("--strict", is_flag=True, help="Exit with status 1 on warnings too.")
@json_option
@with_settings("upstream", "policies", optional_upstream=True)
def check(path: Path | None, strict: bool, as_json: bool, settings: Settings) -> None:
    """Validate the policy files in PATH or --policies. An error gives exit status 1.

    With --upstream, also report rules that match nothing, views published over denied data, and each grant
    that is wider than the policy.
    """
    try:
        policies = required_policies(settings.model_copy(update={"policies": path or settings.policies}))
    except PolicyError as error:
        report = json.dumps({"errors": error.mistakes, "findings": []}, indent=2)
        click.echo(report if as_json else "\n".join(error.mistakes), err=not as_json)
        raise SystemExit(1) from None
    catalog = read_catalog(settings) if settings.upstream else None
    found = findings(policies, catalog)
    if as_json:
        entries = [{"level": _level(finding.topic), **asdict(finding)} for finding in found]
        click.echo(json.dumps({"errors": [], "findings": entries}, indent=2))
    else:
        _print(found)
        click.echo(_summary(policies, found, catalog.database if catalog else None))
    if strict and any(finding.topic.is_warning for finding in found):
        raise SystemExit(1)


def _level(topic: Topic) -> str:
    return "warning" if topic.is_warning else "note"


def _print(found: list[Finding]) -> None:
    for topic, group in groupby(found, key=lambda finding: finding.topic):
        level = click.style(f"{_level(topic)}:", fg="yellow" if topic.is_warning else "cyan", bold=True)
        click.echo(f"{level} {_HEADINGS[topic]}")
        print_table([(each.origin or "", listed(each.roles), each.message) for each in group], indent="  ")
        click.echo()


def _summary(policies: Policies, found: list[Finding], database: str | None) -> str:
    rules = counted(sum(len(policy.rules) for policy in policies.documents), "rule")
    warnings = sum(finding.topic.is_warning for finding in found)
    valid = f"Valid: {counted(len(policies.documents), 'policy', 'policies')} with {rules}"
    if database is None:
        return f"{valid}, {counted(warnings, 'warning')}. Add --upstream to compare them with a database."
    notes = counted(len(found) - warnings, "note")
    return f"{valid}. In database {database}: {counted(warnings, 'warning')}, {notes}."
