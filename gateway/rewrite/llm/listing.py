"""Tables as the model sees them: only what the role may read, in few tokens."""

import re
from collections.abc import Sequence

from gateway.catalog.objects import Column, Relation
from gateway.models.completion import estimate_tokens
from gateway.policy.access import Access
from gateway.sql.text import quote_name

_MAX_COMMENT = 100
_TYPE_DETAIL = re.compile(r"\(.*\)| without time zone")
_SHORT_TYPES = {
    "character varying": "text",
    "character": "text",
    "integer": "int",
    "boolean": "bool",
    "double precision": "float",
    "timestamp with time zone": "timestamptz",
}


def list_tables(tables: Sequence[Relation], access: Access, max_tokens: int) -> str:
    """As many as fit, from the first."""
    offered = {table.oid: table for table in tables}
    lines = []
    for table in tables:
        line = _line(table, offered, access)
        max_tokens -= estimate_tokens(line) + 1
        if max_tokens < 0:
            break
        lines.append(line)
    return "\n".join(lines)


def table_name(table: Relation) -> str:
    return quote_name("pg_temp" if table.temporary else table.schema, table.name)


def readable(table: Relation, access: Access) -> list[Column]:
    denied = access.decide(table).denied_columns
    return [column for column in table.columns if column.name not in denied]


def short_comment(comment: str) -> str:
    return " ".join(comment.split())[:_MAX_COMMENT]


def _line(table: Relation, offered: dict[int, Relation], access: Access) -> str:
    references = {}
    for key in table.foreign_keys:
        if target := offered.get(key.target):
            denied = access.decide(target).denied_columns
            for column, theirs in zip(key.columns, key.target_columns, strict=True):
                if theirs not in denied:
                    references[column] = f" references {quote_name(target.name)}({quote_name(theirs)})"
    columns = (
        f"{quote_name(each.name)} {_type(each)}{references.get(each.name, '')}{_comment(each.comment)}"
        for each in readable(table, access)
    )
    return f"{table_name(table)}({', '.join(columns)}){_comment(table.comment)}"


def _type(column: Column) -> str:
    name = _TYPE_DETAIL.sub("", column.type_name)
    return _SHORT_TYPES.get(name, name)


def _comment(comment: str | None) -> str:
    return f" /* {short_comment(comment).replace('*/', '* /')} */" if comment else ""
