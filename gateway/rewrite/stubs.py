"""Puts typed stubs in the place of a query's tables, so that Postgres can analyse it without any grant."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pglast import ast

from gateway.catalog.objects import Column, Relation
from gateway.rewrite.literals import parameter_numbers
from gateway.sql.binding import Binding, Usage, bind
from gateway.sql.scope import SYSTEM_COLUMNS, Field, Source
from gateway.sql.statement import Edit, Name
from gateway.sql.text import apply_edits, quote_name, tokens
from gateway.sql.tree import parse_select, to_sql, walk

FIRST_USER_OID = 16384
_CONTAINERS = "ACR"  # the type categories of arrays, composites and ranges
_UNGROUPABLE = {"json", "json[]", "xml", "point", "line", "lseg", "box", "path", "polygon", "circle"}


class Unchecked(Exception):
    """It cannot be told whether a query is valid. The message says why."""


@dataclass(frozen=True, slots=True)
class Stubbed:
    sql: str
    parameter_types: tuple[int, ...]  # the query's own, then one for each column of a user-defined type
    own_parameters: int
    # Analysing a literal of a type that holds a domain runs the domain's checks, which a client may have
    # written. So the service role only gets queries that cannot reach such a type.
    harmless: bool
    edits: tuple[Edit, ...] | None  # that made `sql` of the query; None if it was printed anew

    def position_in_query(self, position: int | None) -> int | None:
        if position is None or self.edits is None:
            return None
        shift = 0
        for edit in self.edits:
            if position - 1 < edit.start + shift + len(edit.text):
                return min(position - shift, edit.start + 1)
            shift += len(edit.text) - (edit.end - edit.start)
        return position - shift


def stub(sql: str, resolve: Callable[[Name], Relation | None], declared: Sequence[int]) -> Stubbed:
    tree = parse_select(sql)
    binding = bind(tree, resolve)
    regrouped = _group_by_dependent_columns(binding)
    if regrouped:
        sql = to_sql(tree)
        tree = parse_select(sql)
        binding = bind(tree, resolve)
    nodes = list(walk(tree))
    used = {field for use in binding.uses for field in use.fields if field.source.relation}
    if any(field.column in SYSTEM_COLUMNS and field.column not in field.source.columns for field in used):
        raise Unchecked("it reads a system column")
    if any(isinstance(node, ast.RangeTableSample) for node in nodes):
        raise Unchecked("it samples a table")

    own_parameters = max([len(declared), *parameter_numbers(sql)])
    types = [*declared, *[0] * (own_parameters - len(declared))]
    names = _stub_names(binding, nodes)
    harmless = not any(map(_names_user_object, nodes))
    # A client can declare a parameter of any type.
    holds_domain = any(oid >= FIRST_USER_OID for oid in declared)
    stubs = []
    for relation, name in names.items():
        columns = [column for column in relation.columns if _is_needed(column, relation, binding, used)]
        holds_domain |= any(map(_may_hold_domain, columns))
        values = (f"{_null_of(column, types)} AS {quote_name(column.name)}" for column in columns)
        stubs.append(f"{quote_name(name)} AS (SELECT {', '.join(values)})")
    if holds_domain and any(isinstance(n, ast.A_Const) and isinstance(n.val, ast.String) for n in nodes):
        harmless = False

    opening = f"WITH {', '.join(stubs)} SELECT * FROM (" if stubs else "SELECT * FROM ("
    edits = (Edit(0, 0, opening), *sorted(_renames(sql, binding, names)))
    text = apply_edits(sql, edits) + "\n) AS query"
    return Stubbed(text, tuple(types), own_parameters, harmless, None if regrouped else edits)


def _null_of(column: Column, parameter_types: list[int]) -> str:
    if column.type_oid < FIRST_USER_OID:
        return f"NULL::{column.type_name}"
    parameter_types.append(column.type_oid)  # a type's name takes USAGE on its schema; its OID does not
    return f"${len(parameter_types)}"


def _may_hold_domain(column: Column) -> bool:
    return column.type_oid >= FIRST_USER_OID and column.category in _CONTAINERS


def _is_needed(column: Column, relation: Relation, binding: Binding, used: set[Field]) -> bool:
    if not _may_hold_domain(column):
        return True
    sources = (source for source in binding.sources if source.relation is relation)
    return any(Field(source, column.name) in used or _renames_columns(source) for source in sources)


def _renames_columns(source: Source) -> bool:
    alias = getattr(source.node, "alias", None)
    return bool(alias and alias.colnames)


def _names_user_object(node: Any) -> bool:
    for slot in ("funcname", "names", "name", "operName", "useOp", "collname"):
        parts = getattr(node, slot, None)
        if isinstance(parts, tuple) and len(parts) > 1 and parts[-2].sval != "pg_catalog":
            return True
    return False


def _stub_names(binding: Binding, nodes: list[ast.Node]) -> dict[Relation, str]:
    """A table's own name where that is free, so that errors read as they would without stubs."""
    relations = dict.fromkeys(source.relation for source in binding.sources if source.relation)
    taken = Counter(relation.name for relation in relations)
    taken.update(node.ctename or "" for node in nodes if isinstance(node, ast.CommonTableExpr))
    return {each: each.name if taken[each.name] == 1 else f"table {each.oid}" for each in relations}


def _renames(sql: str, binding: Binding, names: dict[Relation, str]) -> Iterator[Edit]:
    qualifiers = {}
    aliases = Counter((id(source.owner), source.alias) for source in binding.sources)
    for source in binding.sources:
        node: Any = source.node
        if source.relation:
            name = text = quote_name(names[source.relation])
            if (
                name != quote_name(node.relname)
                and not node.alias
                and aliases[id(source.owner), source.alias] == 1
            ):
                name = quote_name(node.relname)
                text += f" AS {name}"
            qualifiers[source] = name
            yield _replace_parts(sql, node.location, 1 + bool(node.schemaname) + bool(node.catalogname), text)
    for use in binding.uses:
        node = use.node
        if isinstance(node, ast.ColumnRef) and (parts := len(node.fields or ())) > 2 and use.fields:
            yield _replace_parts(sql, node.location or 0, parts - 1, qualifiers[use.fields[0].source])


def _replace_parts(sql: str, start: int, parts: int, text: str) -> Edit:
    """Replaces the first parts of a dotted name."""
    names = (token for token in tokens(sql, start) if token.kind in ("word", "quoted"))
    return Edit(start, next(islice(names, parts - 1, None)).end, text)


def _group_by_dependent_columns(binding: Binding) -> bool:
    """A stub has no primary key, so the columns that depend on a grouped one must be grouped too."""
    changed = False
    for source in binding.sources:
        select: Any = source.owner
        if not (source.relation and select.groupClause) or _renames_columns(source):
            continue
        grouped = {field.column for field in _grouped(select, binding) if field.source is source}
        if not any(key.primary and grouped.issuperset(key.columns) for key in source.relation.keys):
            continue
        used = {field.column for use in binding.uses for field in use.fields if field.source is source}
        for column in source.relation.columns:
            if column.name in used - grouped and column.type_name not in _UNGROUPABLE:
                parts = (ast.String(sval=source.alias), ast.String(sval=column.name))
                select.groupClause = (*select.groupClause, ast.ColumnRef(fields=parts))
                changed = True
    return changed


def _grouped(select: Any, binding: Binding) -> Iterator[Field]:
    outputs: list[tuple[Field, ...]] = []
    for target in select.targetList or ():
        use = binding.use(target.val)
        if use and use.usage is Usage.STAR:
            outputs += [output.fields for output in use.outputs]
        else:
            outputs.append(use.fields if use and use.usage is Usage.COLUMN else ())
    for item in select.groupClause:
        for key in item.args or () if isinstance(item, ast.RowExpr) else (item,):
            use = binding.use(key)
            if use and use.target:
                use = binding.use(use.target.val)  # type: ignore[arg-type]
            if use and use.usage is Usage.COLUMN:
                yield from use.fields
            elif isinstance(key, ast.A_Const) and isinstance(key.val, ast.Integer):
                position = key.val.ival or 0
                yield from outputs[position - 1] if 0 < position <= len(outputs) else ()
