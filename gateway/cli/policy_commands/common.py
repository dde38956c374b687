"""What the policy commands share: finding the role, and printing."""

import asyncio
import csv
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import click

from gateway.catalog.snapshot import Catalog
from gateway.catalog.watch import Catalogs, CatalogWatch
from gateway.errors import UserError, did_you_mean
from gateway.policy.access import Access
from gateway.policy.files import Policies, load_policies
from gateway.settings import Settings

_WIDEST_PADDED_CELL = 50
_MOST_NAMES_LISTED = 4
_OWN_SEARCH_PATH = """
SELECT substr(setting, length('search_path=') + 1) FROM pg_db_role_setting, unnest(setconfig) AS setting
WHERE starts_with(setting, 'search_path=')
    AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = $1))
    AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
ORDER BY setrole = 0, setdatabase = 0 LIMIT 1
"""

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
search_path_option = click.option(
    "--search-path", metavar="SCHEMAS", help="With commas. Default: the one that the role logs in with."
)


@asynccontextmanager
async def watching(settings: Settings) -> AsyncIterator[CatalogWatch]:
    catalogs = Catalogs(settings.upstream)
    try:
        yield await catalogs.open()
    finally:
        await catalogs.close()


def read_catalog(settings: Settings) -> Catalog:
    async def read() -> Catalog:
        async with watching(settings) as watch:
            return watch.catalog

    return asyncio.run(read())


def required_policies(settings: Settings) -> Policies:
    if settings.policies is None:
        raise UserError("name the folder of policy files with --policies")
    return load_policies(settings.policies)


def existing_role(name: str, catalog: Catalog) -> str:
    if name not in catalog.roles:
        raise UserError(f"there is no role {name!r}{did_you_mean(name, catalog.roles)}")
    return name


def access_of(role: str, policies: Policies, catalog: Catalog) -> Access:
    policy = policies.for_role(existing_role(role, catalog), catalog)
    if policy is None:
        raise UserError(f"no policy names {role}, so it cannot log in: add it to `roles` in a policy file")
    return Access(policy, catalog, role)


async def search_path_of(access: Access, watch: CatalogWatch, given: str | None) -> list[str]:
    if given is None:
        async with watch.connection() as connection:
            given = await connection.fetchval(_OWN_SEARCH_PATH, access.role)
    names = next(csv.reader([given or "$user, public"], skipinitialspace=True))
    schemas = (access.role if name == "$user" else name.strip() for name in names)
    return [schema for schema in schemas if access.catalog.can_use_schema(access.role, schema)]


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES_LISTED
    return ", ".join(names[:_MOST_NAMES_LISTED]) + (f" and {more} more" if more > 0 else "")


def printable(text: str) -> str:
    """A name can hold anything, a terminal's control codes included."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def print_table(rows: Sequence[Sequence[str]], heading: Sequence[str] = (), indent: str = "") -> None:
    """Plain aligned columns, never wrapped or cut, so that grep finds whole lines."""
    cells = [[printable(cell) for cell in row] for row in ([heading, *rows] if heading else rows)]
    widths = [min(max(map(len, column)), _WIDEST_PADDED_CELL) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        click.secho(indent + line.rstrip(), bold=bool(heading and number == 0) or None)
