"""`pgintent policy sql`."""

import click

from gateway.cli.options import with_settings
from gateway.cli.policy_commands.common import access_of, listed, printable, read_catalog, required_policies
from gateway.errors import UserError
from gateway.policy.excess import beyond_grants, peers
from gateway.policy.grants import grant_statements, missing_grants
from gateway.policy.review.findings import governed
from gateway.settings import Settings


@click.command(short_help="Print the GRANT and REVOKE statements that match the policy.")
@click.argument("roles", nargs=-1, metavar="[ROLE]...")
@click.option("--grant-missing", is_flag=True, help="Also grant what a rule allows and no grant covers yet.")
@with_settings("upstream", "policies")
def sql(roles: tuple[str, ...], grant_missing: bool, settings: Settings) -> None:
    """Print the statements that make Postgres enforce the policy, for a superuser to review and run.

    They cover each ROLE and its members. Without one, they cover every role whose policy is enforced.
    """
    policies, catalog = required_policies(settings), read_catalog(settings)
    named = {role: access_of(role, policies, catalog) for role in roles}
    chosen = {
        access.role: access
        for access in governed(policies, catalog)
        if (catalog.memberships(access.role).intersection(roles) if roles else not access.policy.observe)
    } | named
    if not chosen:
        raise UserError("no enforced policy names a role of this server: name the ROLE to print them for")
    ordinary = [access for role, access in chosen.items() if not catalog.is_superuser(role)]
    narrowing = grant_statements(*ordinary) if ordinary else []
    alike = peers(list(chosen.values()))
    widening = [each for access, names in alike.items() for each in missing_grants(access, names)]

    lines = [_comment(f"Makes Postgres enforce the policy for {listed(list(chosen))} in {catalog.database}.")]
    lines.append(_comment("Other roles keep what they have, and schema USAGE stays. Run it as a superuser."))
    for access, names in alike.items():
        lines += (_comment(f"Not enforced for {listed(names)}: {why}.") for why in beyond_grants(access))
    lines += ["BEGIN;", *(narrowing or [_comment("No grant is wider than the policy.")])]
    if widening:
        advice = "" if grant_missing else " They widen access, so they run only with --grant-missing."
        lines += ["", _comment(f"Allowed by a rule, but not granted.{advice}")]
        lines += widening if grant_missing else map(_comment, widening)
    click.echo("\n".join([*lines, "COMMIT;"]))


def _comment(text: str) -> str:
    return f"-- {printable(text)}"
