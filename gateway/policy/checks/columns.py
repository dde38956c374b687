"""Checks a query on tables of which only some columns are denied."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pglast import ast

from gateway.catalog.objects import Relation
from gateway.policy.access import Access
from gateway.policy.checks.findings import Finding, denied_column
from gateway.policy.checks.inquiry import Inquiry, RefusedError
from gateway.policy.checks.joins import spelled_out
from gateway.policy.columns import DeniedColumns, denied_reads, denied_writes
from gateway.policy.verdict import Refusal
from gateway.sql.binding import Binding, Usage, Use, bind
from gateway.sql.statement import Edit, Name, Reference
from gateway.sql.text import quote_name

_BE_EXPLICIT = "If this is not meant, qualify each column with its table, and join with ON or USING."


def check_columns(
    inquiry: Inquiry, tables: Mapping[Reference, Relation], denied: DeniedColumns
) -> Iterator[Finding]:
    access, binding = inquiry.access, inquiry.bind()[1]
    at = {reference.start: (reference, relation) for reference, relation in tables.items()}
    pins: dict[int, list[Edit]] | None = None
    reported = set()
    for use, start, column in denied_reads(binding, denied):
        reference, relation = at[start]
        if use.usage is Usage.COLUMN and _is_no_call(access, use) and not _has_field(use, start, column):
            continue  # it is another table's column, or a mistake
        by_rule = column in access.decide(relation, only=reference.only, grants=False).denied_columns
        is_certain = use.usage is Usage.STAR or (not use.row and all(f.source.complete for f in use.fields))
        if isinstance(use.node, ast.JoinExpr) and use.node.isNatural:
            is_certain = id(use.node) in binding.shared
        mistake = _no_such_column(access, use)
        if mistake or not is_certain:
            inquiry.require_lookup(refresh=mistake is not None)
            if not (by_rule and access.guarded):
                continue  # if it does read the column, Postgres refuses it
            if mistake:
                raise RefusedError(mistake)
            pins = _pins(inquiry, denied) if pins is None else pins
            if edits := pins.get(id(use.node)):
                inquiry.edits.update(edits)
                continue
        if (start, column) not in reported:
            reported.add((start, column))
            obstacle, refusal = denied_column(access, reference, relation, column)
            yield Finding(obstacle, refusal and replace(refusal, hint=None if is_certain else _BE_EXPLICIT))
    for start, column in denied_writes(binding, denied):
        yield denied_column(access, *at[start], column)


def _pins(inquiry: Inquiry, denied: DeniedColumns) -> dict[int, list[Edit]]:
    """By node, the edits that tie a bare column name or a NATURAL join to the columns it means at present."""
    tree = inquiry.bind()[0]
    present = bind(tree, inquiry.names.get)
    reading_denied = {id(use.node) for use, _, _ in denied_reads(present, denied)}
    shared = {node: columns for node, columns in present.shared.items() if node not in reading_denied}
    edits = spelled_out(inquiry.statement.text, tree, shared)
    for use in present.uses:
        if use.scope and len(use.fields) == 1 and id(use.node) not in reading_denied:
            source, start = use.fields[0].source, getattr(use.node, "location", 0)
            # A nearer table may have the same alias, and a join with an alias hides those of its tables.
            if source.alias and [item.source for item in use.scope.named([source.alias])] == [source]:
                edits[id(use.node)] = [Edit(start, start, f" {quote_name(source.alias)}.")]
    return edits


def _is_no_call(access: Access, use: Use) -> bool:
    """Whether it is a `t.f` that cannot mean f(t), which would read the whole row."""
    *table, last = getattr(use.node, "fields", None) or [None]
    functions = access.routines.meanings(Name(None, getattr(last, "sval", "")), 1)
    return bool(table) and not any(map(access.routines.takes_row, functions))


def _has_field(use: Use, start: int, column: str) -> bool:
    return any(denied_reads(Binding(uses=[replace(use, row=())]), {start: [column]}))


def _no_such_column(access: Access, use: Use) -> Refusal | None:
    """Postgres's error for a `t.f` that is neither a column nor a function of the row."""
    if use.usage is not Usage.ATTRIBUTE or not isinstance(use.node, ast.ColumnRef):
        return None
    *_, table, name = (part.sval for part in use.node.fields or ())
    refusal = Refusal("42703", f"column {table}.{name} does not exist", position=(use.node.location or 0) + 1)
    return refusal if _is_no_call(access, use) else None
