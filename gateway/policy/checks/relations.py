"""Checks the relations that a statement names."""

from collections.abc import Iterator

from pglast import ast

from gateway.catalog.objects import Kind, Relation
from gateway.policy.access import Access
from gateway.policy.checks import findings, refusals
from gateway.policy.checks.columns import check_columns
from gateway.policy.checks.findings import Finding
from gateway.policy.checks.inquiry import Inquiry, RefusedError
from gateway.policy.denials import Ground
from gateway.policy.lineage import is_updatable_through
from gateway.policy.rules import Action
from gateway.policy.statistics import filter_statistics, holds_statistics
from gateway.sql.statement import PRIMARY_KEY, Edit, Purpose, Reference, Statement
from gateway.sql.text import quote_name

_MOST_FILTERS = 16  # each lists every allowed table


def check_relations(inquiry: Inquiry, references: list[Reference]) -> Iterator[Finding]:
    """Raises RefusedError for what is more than an obstacle."""
    access, statement = inquiry.access, inquiry.statement
    restricted, denied_columns = {}, {}
    for reference in references:
        relation = inquiry.names.get(reference.name)
        if relation is None:
            yield from _missing(inquiry, reference)
            continue
        # Postgres itself refuses what only a grant denies, so grants matter only where a rewrite can help.
        decision = access.decide(relation, only=reference.only, grants=statement.query_span is not None)
        denying = Ground(decision.rule, decision.why) if decision.action is Action.DENY else None
        if ground := denying or side_effect(access, statement, reference, relation):
            yield findings.denied(access.policy, reference.name, relation, ground)
            continue
        if holds_statistics(relation) and access.guarded:
            _filter_statistics(inquiry, reference, relation)
        if reference.in_query and decision.denied_columns:
            restricted[reference], denied_columns[reference.start] = relation, sorted(decision.denied_columns)
        elif decision.denied_columns and (used := decision.denied_columns & _columns(reference, relation)):
            yield findings.denied_column(access, reference, relation, min(used))
        is_read = reference.purpose is Purpose.READ and not statement.stores_query
        if decision.action is Action.COSTLY and decision.rule and is_read:
            yield findings.costly(access.policy, reference.name, relation, decision.rule)
    if restricted:
        yield from check_columns(inquiry, restricted, denied_columns)


def _columns(reference: Reference, relation: Relation) -> set[str]:
    listed = reference.columns
    if listed == PRIMARY_KEY:
        listed = next((key.columns for key in relation.keys if key.primary), None)
    return {column.name for column in relation.columns} if listed is None else set(listed)


def side_effect(
    access: Access, statement: Statement, reference: Reference, relation: Relation
) -> Ground | None:
    """Why a guarded role may not do this to a relation that it may read."""
    ground = None
    if reference.purpose is Purpose.WRITE:
        ground = access.denials.of(relation, reference.only).writing
    elif reference.purpose is Purpose.MANAGE and reference.columns is None:
        ground = access.denials.of(relation).altering
    elif reference.purpose is Purpose.EMPTY_ALL and access.guarded:
        ground = _denied_referrer(access, relation)
    elif statement.stores_query and relation.kind == Kind.VIEW:
        # The snapshot may not know the new view when a write comes through it.
        writing = access.denials.of(relation).writing
        if (
            writing
            and access.may_write(relation)
            and is_updatable_through(statement, reference, access.catalog)
        ):
            ground = Ground(writing.rule, f"the new view would be updatable, and {writing.why}")
    return ground if ground and access.guarded else None


def _denied_referrer(access: Access, table: Relation) -> Ground | None:
    emptied, grown = {table.oid}, True
    while grown:
        grown = False
        for other in access.catalog.relations.values():
            leads = {*other.parents, *(key.target for key in other.foreign_keys)}
            if other.oid not in emptied and not leads.isdisjoint(emptied):
                if (decision := access.decide(other, grants=False)).action is Action.DENY:
                    return Ground(decision.rule, f"this would also empty {other.full_name}")
                emptied.add(other.oid)
                grown = True
    return None


def _missing(inquiry: Inquiry, reference: Reference) -> Iterator[Finding]:
    access, name = inquiry.access, reference.name
    if inquiry.statement.query_span:
        yield findings.missing(access.policy, reference)
    elif name.schema is None and access.hindered(name, grants=False) and access.guarded:
        # By the time it runs, another search path could lead to the denied namesake.
        if not reference.optional:
            raise RefusedError(refusals.missing(reference))
        inquiry.edits.add(Edit(reference.start, reference.start, " pg_catalog."))


def pin_names(inquiry: Inquiry) -> None:
    """Qualifies the bare names that the verdict rests on, so that nothing else can take their place."""
    replaced = {edit.start for edit in inquiry.edits}
    for reference in inquiry.statement.references:
        start, name, purpose = reference.start, reference.name, reference.purpose
        if reference.implied and name.schema:  # until it has been created, the name follows the search path
            inquiry.edits.add(Edit(start, start, f" {quote_name(name.schema)}."))
        relation = None if name.schema or purpose is Purpose.REPLACE else inquiry.names.get(name)
        if relation and start not in replaced and (inquiry.bound or inquiry.access.hindered(name, False)):
            space = " " if inquiry.statement.text[start] == '"' else ""  # it may touch FROM
            schema = "pg_temp" if relation.temporary else quote_name(relation.schema)
            inquiry.edits.add(Edit(start, start, f"{space}{schema}."))


def _filter_statistics(inquiry: Inquiry, reference: Reference, view: Relation) -> None:
    inquiry.require_lookup()
    access, statement, edits = inquiry.access, inquiry.statement, None
    is_read = reference.in_query and reference.purpose is Purpose.READ and not statement.stores_query
    if is_read and sum(each.name == reference.name for each in statement.references) <= _MOST_FILTERS:
        tables = (each for each in access.catalog.relations.values() if each.kind in "rpmf")
        decisions = ((table, access.decide(table, grants=False)) for table in tables)
        allowed = [(table, d.denied_columns) for table, d in decisions if d.action is not Action.DENY]
        nodes = (source.node for source in inquiry.bind()[1].sources)
        aliased = {node.location for node in nodes if isinstance(node, ast.RangeVar) and node.alias}
        edits = filter_statistics(statement.text, reference.start, view, reference.start in aliased, allowed)
    if edits is None:
        hint = "SELECT from pg_stats, which shows the statistics of allowed data."
        raise RefusedError(refusals.denied(view, Ground(None, "it holds values of denied data"), hint=hint))
    inquiry.edits.update(edits)
