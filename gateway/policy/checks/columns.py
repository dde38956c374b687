"""Checks a query on tables of which only some columns are denied."""

from collections import Counter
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
from gateway.sql.binding import Usage, Use, bind
from gateway.sql.statement import Edit, Name, Reference
from gateway.sql.text import quote_name
from gateway.sql.tree import walk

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
    if any(isinstance(node, ast.JoinExpr) and (node.alias or node.join_using_alias) for node in walk(tree)):
        return edits  # such a join hides the names of its tables
    aliases = Counter(source.alias for source in present.sources)
    for use in present.uses:
        node = use.node
        is_bare = isinstance(node, ast.ColumnRef) and len(node.fields or ()) == 1
        if is_bare and use.usage is Usage.COLUMN and len(use.fields) == 1 and id(node) not in reading_denied:
            alias, start = use.fields[0].source.alias, getattr(node, "location", 0)
            if alias and aliases[alias] == 1:
                edits[id(node)] = [Edit(start, start, f" {quote_name(alias)}.")]
    return edits


def _no_such_column(access: Access, use: Use) -> Refusal | None:
    """Postgres's error for a `t.f` that is neither a column nor a function of the row."""
    if use.usage is not Usage.ATTRIBUTE or not isinstance(use.node, ast.ColumnRef):
        return None
    *_, table, name = (part.sval for part in use.node.fields or ())
    if any(map(access.routines.takes_row, access.routines.meanings(Name(None, name), 1))):
        return None
    return Refusal("42703", f"column {table}.{name} does not exist", position=(use.node.location or 0) + 1)
