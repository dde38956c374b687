"""Finds where one role's policy and the database disagree, or denied data shows through."""

from collections.abc import Iterator

from gateway.catalog.objects import PUBLIC, Relation
from gateway.policy.access import Access
from gateway.policy.columns import denied_reads
from gateway.policy.excess import beyond_grants, excess_grants
from gateway.policy.grants import missing_grants
from gateway.policy.lineage import read_definition
from gateway.policy.matching import Matcher
from gateway.policy.patterns import Pattern, spell
from gateway.policy.review.finding import Finding, Topic
from gateway.policy.review.unmatched import Names
from gateway.policy.rules import Action
from gateway.sql.binding import bind
from gateway.sql.statement import Name
from gateway.sql.tree import parse_select


def role_findings(access: Access) -> Iterator[Finding]:
    yield from _wider_grants(access)
    yield from _published_views(access)
    yield from _unusable_insteads(access)
    for statement in missing_grants(access, [access.role]):
        yield Finding(Topic.UNGRANTED, statement.removeprefix("GRANT ").rpartition(" TO ")[0])


def _wider_grants(access: Access) -> Iterator[Finding]:
    yield from (Finding(Topic.WIDER, sentence) for sentence in beyond_grants(access))
    if access.catalog.is_superuser(access.role):
        return
    for relation, decision, grants in excess_grants(access):
        columns = f" (denied: {', '.join(sorted(decision.denied_columns))})"
        what = relation.full_name + ("" if decision.action is Action.DENY else columns)
        for grantee in dict.fromkeys(grant.grantee for grant in grants):
            held = {
                name + (f" ({grant.column})" if grant.column else "")
                for grant in grants
                for name in grant.privileges
                if grant.grantee == grantee
            }
            privileges = "ALL" if {"SELECT", "TRIGGER", "TRUNCATE"} <= held else ", ".join(sorted(held))
            holder = "PUBLIC" if grantee == PUBLIC else grantee
            origin = decision.rule.origin if decision.rule else None
            yield Finding(Topic.WIDER, f"{what}: {privileges} is granted to {holder}", origin)


def _published_views(access: Access) -> Iterator[Finding]:
    matcher = Matcher(access.policy.rules)
    shown: dict[int, set[str]] = {}

    def denied_beneath(view: Relation) -> set[str]:
        if view.oid not in shown:
            shown[view.oid] = set()  # what a cycle sees
            rule = matcher.match(view).allowing
            tables, columns, others = _reads(access, view.definition, grants=False)
            # Without its full name, a view's own columns are denied in their turn.
            published = tables | columns if rule and rule.table.is_full_name else tables
            shown[view.oid] = published.union(*map(denied_beneath, others))
        return shown[view.oid]

    for view in sorted(access.substitutes(), key=lambda relation: relation.full_name):
        if denied := denied_beneath(view):
            rule = matcher.match(view).allowing
            message = f"{view.full_name} reads {', '.join(sorted(denied))}"
            yield Finding(Topic.PUBLISHED, message, rule.origin if rule else None)


def _reads(access: Access, sql: str | None, grants: bool) -> tuple[set[str], set[str], list[Relation]]:
    """The denied tables and the denied columns that a query reads, and its other relations."""
    query = read_definition(sql)
    tables, others, partly = set(), {}, {}
    for reference in query.references if query else ():
        if (relation := _resolve(access, reference.name)) and relation.is_user_data:
            decision = access.decide(relation, only=reference.only, grants=grants)
            if decision.action is Action.DENY:
                tables.add(relation.full_name)
                continue
            others[reference.start] = relation
            if decision.denied_columns:
                partly[reference.start] = sorted(decision.denied_columns)
    columns = set()
    if sql and partly:
        binding = bind(parse_select(sql), lambda name: _resolve(access, name))
        columns = {f"{others[start].full_name}.{name}" for _, start, name in denied_reads(binding, partly)}
    return tables, columns, list(others.values())


def _resolve(access: Access, name: Name) -> Relation | None:
    return next(iter(access.meanings(name)), None)


def _unusable_insteads(access: Access) -> Iterator[Finding]:
    for rule in access.policy.rules:
        if query := read_definition(rule.instead):
            subject = f"`instead` for {rule.table} reads"
            for name in query.names:
                if not _resolve(access, name):
                    pattern = Pattern(spell(*filter(None, name)))
                    advice = Names(access.catalog).suggest(pattern)
                    yield Finding(
                        Topic.INSTEAD, f"{subject} {pattern}, which is missing{advice}", rule.origin
                    )
            tables, columns, _ = _reads(access, rule.instead, grants=True)
            for denied in sorted(tables | columns):
                yield Finding(Topic.INSTEAD, f"{subject} {denied}, which is denied", rule.origin)
