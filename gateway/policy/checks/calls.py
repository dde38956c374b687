"""Checks the functions that a guarded role's statement would run."""

from collections.abc import Sequence

from pglast import ast

from gateway.policy.access import Access
from gateway.policy.checks import refusals
from gateway.policy.checks.inquiry import Inquiry, RefusedError
from gateway.policy.checks.operators import check_operators
from gateway.policy.denials import Ground
from gateway.policy.routines import is_visible
from gateway.policy.rules import Action
from gateway.policy.verdict import Refusal
from gateway.sql.binding import Usage
from gateway.sql.statement import Call, Edit, Name, Statement
from gateway.sql.survey import SEQUENCE_FUNCTIONS
from gateway.sql.text import quote_name


def runs_nothing_doubtful(statement: Statement, access: Access) -> bool:
    """The quick answer for ordinary statements. False means only that `check_calls` must look."""
    reach, routines = statement.reach, access.routines
    return (
        all(routines.is_harmless(call.name, call.arguments) for call in reach.calls)
        and routines.attribute_names.isdisjoint(reach.attributes)
        and routines.attribute_names.isdisjoint(reach.selections)
        and not (routines.unlisted_operators or routines.unlisted_casts or routines.unlisted_checks)
    )


def check_parameters(types: Sequence[int], access: Access) -> Refusal | None:
    """A Parse message names the types of its parameters by OID, outside the statement's text."""
    function = next(access.routines.run_by_parameters(types), None)
    return refusals.unlisted(function) if function and access.guarded else None


def check_calls(inquiry: Inquiry) -> None:
    reach, routines = inquiry.statement.reach, inquiry.access.routines
    selected = [
        Call(None, Name(None, name), 1) for name in sorted(reach.selections & routines.attribute_names)
    ]
    for call in (*reach.calls, *selected):
        if not routines.is_harmless(call.name, call.arguments):
            _check_call(inquiry, call)
    if doubtful := reach.attributes & routines.attribute_names:
        _check_attributes(inquiry, doubtful)
    for function in routines.run_by_types(inquiry.statement, inquiry.search_path):
        raise RefusedError(refusals.unlisted(function))
    check_operators(inquiry)


def _check_call(inquiry: Inquiry, call: Call) -> None:
    routines = inquiry.access.routines
    if call.name.schema and call.name.schema.startswith("pg_temp"):
        raise RefusedError(refusals.opaque(f"function {call.name.name}"))
    everywhere = routines.meanings(call.name, call.arguments)
    if not routines.exists(call.name):  # it may have been created just now
        inquiry.require_lookup(refresh=True)
    if any(each.built_in for each in everywhere) and call.name.name in SEQUENCE_FUNCTIONS:
        _check_sequence(inquiry, call)
    if all(map(routines.permits, everywhere)):
        return
    inquiry.require_lookup()
    visible = routines.meanings(call.name, call.arguments, inquiry.search_path)
    forbidden = [each for each in everywhere if not routines.permits(each)]
    in_reach = [each for each in forbidden if each in visible]
    schemas = {each.schema for each in visible if routines.permits(each)} if visible else {"pg_catalog"}
    if call.start is not None and len(schemas) == 1 and all(each.schema not in schemas for each in forbidden):
        # A namesake in another schema could take its place, now or under a later search path.
        inquiry.edits.add(Edit(call.start, call.start, f" {quote_name(*schemas)}."))
    elif in_reach:
        raise RefusedError(refusals.unlisted(in_reach[0]))


def _check_sequence(inquiry: Inquiry, call: Call) -> None:
    access = inquiry.access
    if not access.holds_denied_sequence:
        return
    if call.relation is None:
        raise RefusedError(refusals.opaque(f"{call.name.name} of a computed name"))
    path = None if call.resolved_late else inquiry.search_path
    for relation in access.meanings(call.relation):
        decision = access.decide(relation, only=True, grants=False)
        if decision.action is Action.DENY and is_visible(relation.schema, call.relation, path):
            raise RefusedError(refusals.denied(relation, Ground(decision.rule, decision.why)))


def _check_attributes(inquiry: Inquiry, doubtful: frozenset[str]) -> None:
    """`t.f` calls f(t) unless t has such a column."""
    routines, binding = inquiry.access.routines, inquiry.bind()[1]
    of_rows = {
        name for name in doubtful if any(map(routines.takes_row, routines.meanings(Name(None, name), 1)))
    }
    if of_rows and any(name.schema is None for name in inquiry.statement.names):
        inquiry.require_lookup()
    for use in binding.uses:
        parts = use.node.fields or () if isinstance(use.node, ast.ColumnRef) else ()
        name = getattr(parts[-1], "sval", "") if len(parts) > 1 else ""
        is_column = use.usage is Usage.COLUMN and use.fields and not use.row
        # Only a function in FROM can stand for a value that is not a row.
        of_any_type = any(isinstance(each.source.node, ast.RangeFunction) for each in use.row)
        if name in doubtful and not is_column and (of_any_type or name in of_rows):
            _check_call(inquiry, Call(None, Name(None, name), 1))
