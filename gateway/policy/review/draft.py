"""Drafts a commented policy that allows what the grants allow today."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import yaml

from gateway.catalog.objects import Kind, Relation
from gateway.catalog.snapshot import Catalog
from gateway.policy.patterns import spell
from gateway.policy.routines import STANDARD_EXTENSIONS

_LARGE_ROWS = 1_000_000
_MOST_SUGGESTIONS = 20
_SENSITIVE = re.compile(
    r"(^|_)(e_?mail|phone|mobile|ssn|passport|iban|salary|password|passwd|secret|token|api_?key|dob"
    r"|birth_?(date|day)?|tax_?id|card_?number)(_|$)"
)

_YAML_WORDS = {"null", "true", "false", "yes", "no", "on", "off"}

_HEADER = """\
# A draft that allows what the grants allow today. Narrow it, then run `pgintent policy check`.
# Only roles that a policy names, and their members, can log in through the gateway.
# Names match in any letter case unless double-quoted; * and ? are wildcards.
"""
_SETTINGS = """\
mode: enforce      # observe: only log what would be rewritten or refused
default: deny      # tables that no rule names: deny | allow
fallback: rewrite  # denied tables: rewrite | suggest | reject
missing: suggest   # tables that do not exist: rewrite | suggest | reject
accept: matched    # loosest grade to run: exact | matched | related"""


def draft_policy(catalog: Catalog, roles: Sequence[str]) -> str:
    """One document for each group of roles that hold grants on the same relations."""
    relations = sorted(
        filter(partial(_needs_a_rule, catalog), catalog.relations.values()), key=lambda r: r.full_name
    )
    groups = defaultdict(list)
    for role in roles:
        groups[_granted(catalog, role, relations)].append(role)
    documents = (_document(catalog, members, relations, granted) for granted, members in groups.items())
    return _HEADER + "\n---\n".join("\n".join(lines) + "\n" for lines in documents)


def _needs_a_rule(catalog: Catalog, relation: Relation) -> bool:
    """A sequence that belongs to a table follows that table."""
    is_loose = relation.kind is Kind.SEQUENCE and relation.oid not in catalog.dependencies.tables
    return relation.is_user_data or is_loose


def _granted(catalog: Catalog, login: str, relations: Sequence[Relation]) -> tuple[Relation, ...]:
    roles = catalog.memberships(login)
    return tuple(
        relation
        for relation in relations
        if any(
            catalog.held(role, relation) and catalog.can_use_schema(role, relation.schema) for role in roles
        )
    )


def _document(
    catalog: Catalog, roles: Sequence[str], relations: Sequence[Relation], granted: Sequence[Relation]
) -> Iterator[str]:
    yield "version: 1"
    yield f"roles: {_list(map(spell, roles))}"
    yield _SETTINGS
    yield ""
    yield from _allowed(relations, set(granted))
    yield from _suggested_denials(granted)
    yield from _suggested_costs(granted)
    yield from _suggested_routines(catalog)


def _allowed(relations: Sequence[Relation], granted: set[Relation]) -> Iterator[str]:
    schemas = defaultdict(list)
    for relation in relations:
        schemas[relation.schema].append(relation)
    yield "allow:" if granted else "allow: []  # nothing is granted yet"
    for schema, members in schemas.items():
        allowed = [relation for relation in members if relation in granted]
        whole = _scalar(f"{spell(schema)}.*")
        if allowed == members:
            yield f"  - {whole}"
        else:
            yield from (f"  - {_name(relation)}" for relation in allowed)
            yield f"  # {whole}: {len(members) - len(allowed)} of {len(members)} not granted, so denied"


def _suggested_denials(relations: Sequence[Relation]) -> Iterator[str]:
    sensitive = {
        relation: names
        for relation in relations
        if (names := [column.name for column in relation.columns if _is_sensitive(column.name)])
    }
    yield ""
    yield "# A read of denied data is answered from allowed tables, where they hold the same facts."
    if not sensitive:
        yield "# deny:\n#   - table: schema.table\n#     reason: What to tell those who are refused."
        return
    yield "# These columns look sensitive, going by their names alone."
    yield "# deny:"
    for relation, names in list(sensitive.items())[:_MOST_SUGGESTIONS]:
        yield f"#   - table: {_name(relation)}"
        yield f"#     columns: {_list(map(spell, names))}"
    if len(sensitive) > _MOST_SUGGESTIONS:
        yield f"#   # and in {len(sensitive) - _MOST_SUGGESTIONS} more tables"


def _suggested_routines(catalog: Catalog) -> Iterator[str]:
    own = {(f.schema, f.name) for f in catalog.functions.values() if not f.built_in and not f.extension}
    extensions = catalog.extensions - STANDARD_EXTENSIONS
    if own or extensions:
        yield ""
        yield "# Once the policy denies something that is granted, only what is listed here can be called."
    if own:
        yield f"# functions: {_list(spell(*name) for name in sorted(own)[:_MOST_SUGGESTIONS])}"
    if extensions:
        yield f"# extensions: {_list(sorted(extensions))}"


def _suggested_costs(relations: Sequence[Relation]) -> Iterator[str]:
    large = [r for r in relations if r.kind is Kind.FOREIGN_TABLE or (r.row_estimate or 0) >= _LARGE_ROWS]
    if large:
        yield ""
        yield "# Past this planner cost, a read is answered from something cheaper, such as a rollup."
        yield "# costly:"
    for relation in sorted(large, key=lambda r: -(r.row_estimate or 0))[:_MOST_SUGGESTIONS]:
        size = f"about {relation.row_estimate:,.0f} rows" if relation.row_estimate else "a foreign table"
        yield f"#   - table: {_name(relation)}  # {size}"
        yield "#     max_cost: 100000"


def _is_sensitive(column: str) -> bool:
    return bool(_SENSITIVE.search(re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", column).lower()))


def _name(relation: Relation) -> str:
    return _scalar(spell(relation.schema, relation.name))


def _list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(_scalar, texts))}]"


def _scalar(text: str) -> str:
    """As YAML on one line, whatever it holds."""
    if re.fullmatch(r"[a-z_][\w.*]*", text) and text not in _YAML_WORDS:
        return text
    style = "'" if text.isprintable() else '"'
    return yaml.safe_dump(text, default_style=style, allow_unicode=text.isprintable(), width=2**16).strip()
