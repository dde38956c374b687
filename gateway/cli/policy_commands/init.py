"""`pgintent policy init` and `pgintent policy schema`."""

import asyncio
import json
from pathlib import Path

import click

from gateway.cli.options import with_settings
from gateway.cli.policy_commands.common import existing_role, watching
from gateway.errors import UserError
from gateway.policy.review.draft import draft_policy
from gateway.policy.review.schema import json_schema
from gateway.settings import Settings


@click.command(short_help="Draft a commented policy from a live database.")
@click.argument("roles", nargs=-1, metavar="[ROLE]...")
@click.option(
    "-o", "--output", type=Path, metavar="FILE", help="New file to write. Default: standard output."
)
@with_settings("upstream")
def init(roles: tuple[str, ...], output: Path | None, settings: Settings) -> None:
    """Draft a commented policy that allows what the grants allow today.

    Without a ROLE, it covers all that can log in, except superusers and the role of --upstream.
    """
    text = asyncio.run(_draft(settings, roles))
    if output is None:
        click.echo(text.encode(), nl=False)
        return
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UserError(f"cannot create {output}: {error.strerror}; name a new file") from None
    click.echo(f"Wrote {output}. Edit it, then run `pgintent policy check --policies {output.parent}`.")


async def _draft(settings: Settings, roles: tuple[str, ...]) -> str:
    async with watching(settings) as watch, watch.connection() as connection:
        catalog, own_role = watch.catalog, await connection.fetchval("SELECT session_user")
    logins = sorted(name for name, role in catalog.roles.items() if role.can_login)
    ordinary = [name for name in logins if name != own_role and not catalog.is_superuser(name)]
    return draft_policy(catalog, [existing_role(role, catalog) for role in roles] or ordinary or logins)


@click.command()
def schema() -> None:
    """Print the JSON Schema of a policy file, for editors."""
    click.echo(json.dumps(json_schema(), indent=2))
