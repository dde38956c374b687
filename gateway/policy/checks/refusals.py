"""The errors that the policy gives, in Postgres's words where it has any."""

from gateway.catalog.objects import Function, Kind, Relation
from gateway.policy.denials import Ground
from gateway.policy.rules import Rule
from gateway.policy.verdict import Refusal
from gateway.sql.statement import Reference

_KIND_NAMES = {
    Kind.VIEW: "view",
    Kind.MATERIALIZED_VIEW: "materialized view",
    Kind.FOREIGN_TABLE: "foreign table",
    Kind.SEQUENCE: "sequence",
    Kind.INDEX: "index",
    Kind.PARTITIONED_INDEX: "index",
}
_WIDER_GRANTS = "and this role's grants are wider than its policy"


def denied(relation: Relation, ground: Ground, column: str | None = None, hint: str | None = None) -> Refusal:
    subject = f"column {column} of {relation.full_name}" if column else relation.full_name
    return _permission_denied(relation, f"pgintent denies {subject}: {ground.why}.", ground.rule, hint)


def too_costly(relation: Relation, rule: Rule) -> Refusal:
    return _permission_denied(relation, f"pgintent finds {relation.full_name} too costly to read.", rule)


def _permission_denied(
    relation: Relation, finding: str, rule: Rule | None, hint: str | None = None
) -> Refusal:
    message = f"permission denied for {_KIND_NAMES.get(relation.kind, 'table')} {relation.name}"
    return Refusal("42501", message, f"{finding} {rule.reason}" if rule and rule.reason else finding, hint)


def missing(reference: Reference) -> Refusal:
    name = ".".join(filter(None, reference.name))
    return Refusal("42P01", f'relation "{name}" does not exist', position=reference.start + 1)


def unlisted(function: Function) -> Refusal:
    message = f"permission denied for function {function.name}"
    if function.built_in:
        return Refusal("42501", message, f"pgintent cannot see which data it reaches, {_WIDER_GRANTS}.")
    full_name = f"{function.schema}.{function.name}"
    remedy = (
        f"{function.extension} under extensions" if function.extension else f"{full_name} under functions"
    )
    detail = f"pgintent cannot see which data {full_name} reaches, {_WIDER_GRANTS}."
    return Refusal("42501", message, detail, f"An administrator can list {remedy} in the policy.")


def opaque(title: str) -> Refusal:
    detail = f"pgintent cannot see which data it reaches, {_WIDER_GRANTS}."
    hint = "An administrator can narrow the grants with pgintent policy sql."
    return Refusal("42501", f"permission denied for {title}", detail, hint)


def denied_schema(schema: str, content: str) -> Refusal:
    return Refusal(
        "42501", f"permission denied for schema {schema}", f"It holds {content}, which pgintent denies."
    )
