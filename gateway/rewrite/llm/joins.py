"""Finds joins that no key and no shared origin supports, such as on the ids of two unrelated databases."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pglast import ast, enums

from gateway.catalog.objects import Relation
from gateway.policy.rules import Action
from gateway.rewrite.task import Task
from gateway.sql.binding import Binding, Usage, bind
from gateway.sql.scope import Field, Source
from gateway.sql.tree import output_name, parse_select, walk


class Place(NamedTuple):
    """A column of a table."""

    source: Source
    relation: Relation
    column: str


def unsupported_join(query: ast.SelectStmt, task: Task) -> str | None:
    binding = bind(query, task.resolve)
    # Where the client joins one of its allowed tables, it knows what that column holds.
    original = task.query()
    trusted = {
        (place.relation.oid, place.column)
        for sides in _equated(original, bind(original, task.resolve))
        for side in sides
        for place in side
    }
    joined: set[Source] = set()
    for left, right in _equated(query, binding):
        for one, other in ((one, other) for one in left for other in right if one.source is not other.source):
            is_trusted = any((place.relation.oid, place.column) in trusted for place in (one, other))
            if not is_trusted and not _is_supported(one, other, task):
                names = [f"{place.relation.full_name}.{place.column}" for place in (one, other)]
                return f"no key or shared origin supports the join of {names[0]} and {names[1]}"
            joined |= {one.source, other.source}
    tables = [(source, source.relation) for source in binding.sources if source.relation]
    for source, table in tables:
        for beside, other_table in tables:
            if source not in joined and beside.owner is source.owner and table.schema != other_table.schema:
                return f"nothing joins {table.full_name} and {other_table.full_name}"
    return None


def _is_supported(one: Place, other: Place, task: Task) -> bool:
    if _origins(one.relation, one.column, task) & _origins(other.relation, other.column, task):
        return True
    for place in (one, other):
        for key in place.relation.foreign_keys:
            target = task.catalog.relations.get(key.target)
            if place.column in key.columns and target and task.access.decide(target).action is Action.ALLOW:
                return False  # its key leads elsewhere
    return one.relation.schema == other.relation.schema


def _origins(relation: Relation, column: str, task: Task) -> set[tuple[int, str]]:
    """The column, and those that it refers to or shows, at any remove."""
    found = set()
    pending = [(relation, column)]
    while pending:
        relation, column = pending.pop()
        if (relation.oid, column) in found:
            continue
        found.add((relation.oid, column))
        for key in relation.foreign_keys:
            if column in key.columns and (target := task.catalog.relations.get(key.target)):
                pending.append((target, key.target_columns[key.columns.index(column)]))
        if relation.definition:
            view = parse_select(relation.definition)
            shown = _output_places(view, column, bind(view, task.resolve))
            pending += [(place.relation, place.column) for place in shown]
    return found


def _equated(query: Any, binding: Binding) -> Iterator[tuple[list[Place], list[Place]]]:
    for node in walk(query):
        if isinstance(node, ast.A_Expr) and (node.name or ())[-1].sval == "=":
            if _is_column(node.lexpr) and _is_column(node.rexpr):
                yield _places(node.lexpr, binding), _places(node.rexpr, binding)
        elif isinstance(node, ast.SubLink) and node.subLinkType == enums.SubLinkType.ANY_SUBLINK:
            yield _places(node.testexpr, binding), _output_places(node.subselect, None, binding)
    for use in binding.uses:
        if use.usage is Usage.USING and len(use.fields) > 1:
            yield _field_places(use.fields[0], binding), _field_places(use.fields[-1], binding)


def _is_column(expression: Any) -> bool:
    """Or an expression of one column, such as a cast."""
    return (
        isinstance(expression, ast.Node) and sum(isinstance(n, ast.ColumnRef) for n in walk(expression)) == 1
    )


def _places(expression: Any, binding: Binding, depth: int = 0) -> list[Place]:
    uses = [binding.use(node) for node in walk(expression) if isinstance(node, ast.ColumnRef)]
    fields = uses[0].fields if len(uses) == 1 and uses[0] and uses[0].usage is Usage.COLUMN else ()
    return [place for field in fields for place in _field_places(field, binding, depth)]


def _field_places(field: Field, binding: Binding, depth: int = 0) -> list[Place]:
    source = field.source
    if source.relation and field.column in source.columns:
        return [Place(source, source.relation, field.column)]
    if source.query and depth < 20:  # a recursive CTE leads back to itself
        return _output_places(source.query, field.column, binding, depth + 1)
    return []


def _output_places(query: Any, name: str | None, binding: Binding, depth: int = 0) -> list[Place]:
    """Of the output of that name, or of the first."""
    while query.larg:
        query = query.larg
    for target in query.targetList or ():
        use = binding.use(target.val)
        if use and use.usage is Usage.STAR:
            for output in use.outputs:
                if name in (None, output.name):
                    return [
                        place for field in output.fields for place in _field_places(field, binding, depth)
                    ]
        elif name in (None, output_name(target)):
            return _places(target.val, binding, depth)
    return []
