"""The `pgintent` command. A subcommand's module is imported only when it is used."""

import importlib
import os
from typing import Any

import click

from gateway.errors import UserError, did_you_mean

# Before numpy is loaded, here or in a child: waking its threads costs more than our small products take.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

_COMMANDS = {
    "demo": ("demo", "See it work on a throwaway database."),
    "serve": ("serve", "Run the gateway in front of a PostgreSQL server."),
    "rewrite": ("rewrite", "Show how a query would be rewritten for a role."),
    "policy": ("policy", "Draft, check and explain policy files."),
    "eval": ("evaluate", "Measure right, refused and wrong answers on a folder of cases."),
    "download": ("download", "Download the embedding model ahead of time."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _COMMANDS:
            raise UserError(f"there is no command {cmd_name!r}{did_you_mean(cmd_name, _COMMANDS)}")
        command: click.Command = importlib.import_module(f"gateway.cli.{_COMMANDS[cmd_name][0]}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            click.echo(f"pgintent: {error}", err=True)
            ctx.exit(1)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            path = (error.ctx or ctx).command_path
            click.echo(f"pgintent: {error.format_message()} See '{path} --help'.", err=True)
            ctx.exit(error.exit_code)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="pgintent")
def main() -> None:
    """A Postgres proxy that answers queries on denied, costly or missing tables from allowed ones."""
