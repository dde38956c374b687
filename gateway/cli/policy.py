"""`pgintent policy`: the commands for those who write policies."""

import click

from gateway.cli.policy_commands.check import check
from gateway.cli.policy_commands.coverage import coverage
from gateway.cli.policy_commands.explain import explain
from gateway.cli.policy_commands.init import init, schema
from gateway.cli.policy_commands.sql import sql

command = click.Group(
    "policy",
    commands=[init, check, explain, coverage, sql, schema],
    help="Draft, check and explain policy files. No command changes the database.",
)
