"""Which errors may quote denied values. Postgres shows every column that grants let the role see."""

import re

from gateway.catalog.objects import Relation
from gateway.policy.access import Access

_UNIQUE_ERROR = "23505"
_FOREIGN_KEY_ERRORS = ("23503", "23001")
# "Key (a, b)=(1, 2) already exists", in any language. An index on an expression does not match.
_KEY = re.compile(r'[^(]*\(([\w", ]+)\)=\(')


def hides_detail(access: Access, sqlstate: str, schema: str | None, table: str | None, detail: str) -> bool:
    if not sqlstate.startswith(("23", "44")) or not access.guarded:
        return False
    if not schema or not table:  # a view's CHECK OPTION names no table, and a domain's constraint no row
        return sqlstate.startswith("44")
    relation = access.catalog.find(schema, table)
    if relation is None:
        # The failing statement may have changed client_encoding, which the server reports only afterwards.
        return not schema.startswith("pg_temp_") and not (schema + table).isascii()
    quoted = [relation]
    # A foreign key's error names the table that refers, but may quote the row that is referred to.
    for key in relation.foreign_keys if sqlstate in _FOREIGN_KEY_ERRORS else ():
        target = access.catalog.relations.get(key.target)
        if target and not _denied(access, target).isdisjoint(key.target_columns):
            quoted.append(target)
    denied = {name for each in quoted for name in _denied(access, each)}
    if sqlstate in (_UNIQUE_ERROR, *_FOREIGN_KEY_ERRORS) and (listed := _KEY.match(detail)):
        allowed = {column.name for column in relation.columns} - denied
        if allowed.issuperset(name.strip('"') for name in listed[1].split(", ")):
            return False
    return bool(denied)


def _denied(access: Access, relation: Relation) -> frozenset[str]:
    return access.decide(relation, grants=False).denied_columns
