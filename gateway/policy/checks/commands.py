"""Checks what a statement does apart from its queries. No connection's state can change these refusals."""

from gateway.catalog.objects import Kind
from gateway.policy.access import Access
from gateway.policy.checks import refusals
from gateway.policy.denials import Ground
from gateway.policy.rules import Fallback, Grade
from gateway.policy.verdict import Refusal
from gateway.sql.statement import Name, Purpose, Statement
from gateway.sql.text import tokens

_LONGEST_NAME_BYTES = 63
_SETTINGS = {"pgintent.accept": Grade, "pgintent.fallback": Fallback}


def check_command(statement: Statement, access: Access) -> Refusal | None:
    if statement.setting and (choices := _SETTINGS.get(statement.setting[0])):
        name, value = statement.setting
        if value and value.upper() not in choices.__members__:
            hint = f"Available values: {', '.join(map(str, choices))}."
            return Refusal("22023", f'invalid value for parameter "{name}": "{value}"', hint=hint)
    reach = statement.reach
    if access.catalog.encoding != "UTF8" and access.guarded and (word := _ambiguous_name(statement.text)):
        detail = (
            f"In encoding {access.catalog.encoding}, pgintent cannot tell which name Postgres takes it for."
        )
        hint = "Write it in double quotes, without escapes, and in at most 63 bytes of UTF-8."
        return Refusal("0A000", f"name {word[:80]} is not supported", detail, hint)
    if not (statement.writes or reach.opaque) or not access.guarded:
        return None
    if reach.opaque:
        return refusals.opaque(reach.opaque)
    if any(role != access.login for role in reach.roles):
        return refusals.opaque("ALTER ROLE")
    found = [_check_schema(schema, access) for schema in dict.fromkeys(reach.schemas)]
    found += [
        _check_view(each.name, access) for each in statement.references if each.purpose is Purpose.REPLACE
    ]
    return next(filter(None, found), None)


def _ambiguous_name(text: str) -> str | None:
    """The parser folds and cuts names as UTF-8, and a server does so in its own encoding."""
    for token in () if text.isascii() and '&"' not in text else tokens(text):
        if token.kind == "dollar" and not (tag := token.text.split("$", 2)[1]).isascii():
            return tag  # a conversion can make two tags one, and so end the string sooner
        name = token.text.strip('"') if token.kind in ("word", "quoted") else ""
        folds = token.kind == "word" and any(letter.isupper() for letter in name if not letter.isascii())
        if folds or name[1:3] == '&"' or (not name.isascii() and len(name.encode()) > _LONGEST_NAME_BYTES):
            return token.text
    return None


def _check_schema(schema: str, access: Access) -> Refusal | None:
    for relation in access.catalog.relations.values():
        if relation.schema == schema and access.decide(relation, grants=False).denied_columns:
            return refusals.denied_schema(schema, relation.full_name)
    for function in access.catalog.functions.values():
        if function.schema == schema and not access.routines.permits(function):
            return refusals.denied_schema(schema, f"function {function.name}")
    return None


def _check_view(name: Name, access: Access) -> Refusal | None:
    """A lookup does not tell where a name would be created, so any view that it could replace counts."""
    for view in access.meanings(name):
        decision = access.decide(view, grants=False)
        if view.kind == Kind.VIEW and decision.denied_columns and access.can_alter(view):
            return refusals.denied(view, Ground(decision.rule, decision.why))
    return None
