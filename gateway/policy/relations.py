"""Checks the relations that a statement names."""

from collections.abc import Iterator
from typing import NamedTuple

from pglast import ast

from gateway.catalog.objects import Relation
from gateway.policy import refusals
from gateway.policy.access import Access
from gateway.policy.columns import denied_reads, denied_writes, is_certain
from gateway.policy.denials import Ground
from gateway.policy.inquiry import Inquiry, RefusedError
from gateway.policy.rules import Action, Fallback, Grade, Rule
from gateway.policy.statistics import filter_statistics, holds_statistics
from gateway.policy.verdict import Cause, Obstacle, Refusal
from gateway.sql.binding import Usage, Use
from gateway.sql.statement import Edit, Name, Purpose, Reference
from gateway.sql.text import quote_name

_QUALIFY = "If another table's column is meant, qualify it with that table's name."


class Finding(NamedTuple):
    obstacle: Obstacle
    refusal: Refusal | None


def check_relations(inquiry: Inquiry, references: list[Reference]) -> Iterator[Finding]:
    """Raises RefusedError for what is more than an obstacle."""
    access, statement = inquiry.access, inquiry.statement
    restricted: dict[int, tuple[Reference, Relation, frozenset[str]]] = {}
    for reference in references:
        relation = inquiry.names.get(reference.name)
        if relation is None:
            yield from _missing(inquiry, reference)
            continue
        # Postgres itself refuses what only a grant denies, so grants matter only where a rewrite can help.
        decision = access.decide(relation, only=reference.only, grants=statement.query_span is not None)
        ground = Ground(decision.rule, decision.why) if decision.action is Action.DENY else None
        if reference.purpose in (Purpose.WRITE, Purpose.EMPTY_ALL):
            ground = ground or access.write_ground(relation)
        if ground:
            yield _denied(access, reference, relation, ground)
            continue
        if reference.purpose is Purpose.EMPTY_ALL and access.guarded:
            _check_referrers(access, relation)
        if holds_statistics(relation) and access.guarded:
            _filter_statistics(inquiry, reference, relation)
        if decision.denied_columns and reference.in_query:
            restricted[reference.start] = reference, relation, decision.denied_columns
        elif used := sorted(decision.denied_columns & _listed_columns(reference, relation)):
            yield _denied_column(access, reference, relation, used[0])
        is_read = reference.purpose is Purpose.READ and not statement.stores_query
        if decision.action is Action.COSTLY and decision.rule and is_read:
            yield _costly(access, reference, relation, decision.rule)
    if restricted:
        yield from _check_columns(inquiry, restricted)


def _listed_columns(reference: Reference, relation: Relation) -> set[str]:
    return (
        {column.name for column in relation.columns} if reference.columns is None else set(reference.columns)
    )


def _check_columns(
    inquiry: Inquiry, restricted: dict[int, tuple[Reference, Relation, frozenset[str]]]
) -> Iterator[Finding]:
    access, binding = inquiry.access, inquiry.bind()[1]
    denied = {start: sorted(columns) for start, (_, _, columns) in restricted.items()}
    for use, start, column in denied_reads(binding, denied):
        reference, relation, _ = restricted[start]
        mistake = _no_such_column(access, use)
        by_rule = column in access.decide(relation, only=reference.only, grants=False).denied_columns
        if not (by_rule and access.guarded) and (mistake or not is_certain(use)):
            inquiry.require_lookup()
        elif mistake:
            inquiry.require_lookup(refresh=True)
            raise RefusedError(mistake)
        else:
            yield _denied_column(access, reference, relation, column, None if is_certain(use) else _QUALIFY)
    for start, column in denied_writes(binding, denied):
        yield _denied_column(access, *restricted[start][:2], column)


def _no_such_column(access: Access, use: Use) -> Refusal | None:
    """Postgres's error for a `t.f` that is neither a column nor a function of the row."""
    if use.usage is not Usage.ATTRIBUTE or not isinstance(use.node, ast.ColumnRef):
        return None
    *_, table, name = (part.sval for part in use.node.fields or ())
    if any(map(access.routines.takes_row, access.routines.meanings(Name(None, name), 1))):
        return None
    return Refusal("42703", f"column {table}.{name} does not exist", position=(use.node.location or 0) + 1)


def _missing(inquiry: Inquiry, reference: Reference) -> Iterator[Finding]:
    access, name = inquiry.access, reference.name
    refusal = refusals.missing(name, reference.start)
    if inquiry.statement.query_span:
        policy = access.policy
        obstacle = Obstacle(
            Cause.MISSING, name, None, None, policy.missing, policy.accept, policy.min_confidence
        )
        yield Finding(obstacle, refusal)
    elif name.schema is None and access.hindered(name, grants=False) and access.guarded:
        # By the time it runs, another search path could lead to the denied namesake.
        if not reference.optional:
            raise RefusedError(refusal)
        inquiry.edits.append(Edit(reference.start, reference.start, " pg_catalog."))


def pin_names(inquiry: Inquiry) -> None:
    """Qualifies the bare names that the verdict rests on, so that nothing else can take their place."""
    for reference in inquiry.statement.references:
        name, relation = reference.name, inquiry.names.get(reference.name)
        if (
            name.schema
            or relation is None
            or reference.purpose is Purpose.REPLACE
            or holds_statistics(relation)
        ):
            continue
        if inquiry.bound or inquiry.access.hindered(name, grants=False):
            schema = "pg_temp" if relation.temporary else quote_name(relation.schema)
            touches = inquiry.statement.text[reference.start] == '"'  # as in FROM"t"
            inquiry.edits.append(Edit(reference.start, reference.start, f"{' ' * touches}{schema}."))


def _check_referrers(access: Access, table: Relation) -> None:
    emptied, grown = {table.oid}, True
    while grown:
        grown = False
        for other in access.catalog.relations.values():
            leads = {*other.parents, *(key.target for key in other.foreign_keys)}
            if other.oid not in emptied and not leads.isdisjoint(emptied):
                if refusal := refuse_all_of(access, other, columns=False):
                    raise RefusedError(refusal)
                emptied.add(other.oid)
                grown = True


def refuse_all_of(access: Access, relation: Relation, columns: bool = True) -> Refusal | None:
    """The refusal for using a whole relation, if the policy denies it, or with `columns` any part of it."""
    decision = access.decide(relation, grants=False)
    if decision.action is Action.DENY or (columns and decision.denied_columns):
        return refusals.denied(relation, Ground(decision.rule, decision.why))
    return None


def _filter_statistics(inquiry: Inquiry, reference: Reference, view: Relation) -> None:
    inquiry.require_lookup()
    access, statement, edits = inquiry.access, inquiry.statement, None
    if reference.in_query and reference.purpose is Purpose.READ and not statement.stores_query:
        tables = (each for each in access.catalog.relations.values() if each.kind in "rpmf")
        decisions = ((table, access.decide(table, grants=False)) for table in tables)
        allowed = [
            (table, each.denied_columns) for table, each in decisions if each.action is not Action.DENY
        ]
        nodes = (source.node for source in inquiry.bind()[1].sources)
        has_alias = any(
            isinstance(n, ast.RangeVar) and n.location == reference.start and n.alias for n in nodes
        )
        edits = filter_statistics(statement.text, reference.start, view, has_alias, allowed)
    if edits is None:
        hint = "SELECT from pg_stats, which shows the statistics of allowed data."
        raise RefusedError(refusals.denied(view, Ground(None, "it holds values of denied data"), hint=hint))
    inquiry.edits += edits


def _denied_column(
    access: Access, reference: Reference, relation: Relation, column: str, hint: str | None = None
) -> Finding:
    return _denied(
        access, reference, relation, access.column_ground(relation, column, reference.only), column, hint
    )


def _denied(
    access: Access,
    reference: Reference,
    relation: Relation,
    ground: Ground,
    column: str | None = None,
    hint: str | None = None,
) -> Finding:
    policy = access.policy
    obstacle = _obstacle(
        access, Cause.DENIED, reference, relation, ground.rule, policy.fallback, policy.accept
    )
    return Finding(obstacle, refusals.denied(relation, ground, column, hint))


def _costly(access: Access, reference: Reference, relation: Relation, rule: Rule) -> Finding:
    obstacle = _obstacle(access, Cause.COSTLY, reference, relation, rule, Fallback.REWRITE, Grade.EXACT)
    return Finding(obstacle, refusals.too_costly(relation, rule) if rule.reject_otherwise else None)


def _obstacle(
    access: Access,
    cause: Cause,
    reference: Reference,
    relation: Relation,
    rule: Rule | None,
    fallback: Fallback,
    accept: Grade,
) -> Obstacle:
    confidence = access.policy.min_confidence
    if rule:
        fallback, accept = rule.fallback or fallback, rule.accept or accept
        confidence = confidence if rule.min_confidence is None else rule.min_confidence
    return Obstacle(cause, reference.name, relation, rule, fallback, accept, confidence)
