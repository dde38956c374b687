"""Checks a copy against the values that the query compares: a copy may spell them differently."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pglast import ast, enums

from gateway.policy.rules import DEFAULT_MIN_CONFIDENCE
from gateway.rewrite.copies.copy import Copy
from gateway.rewrite.copies.datatypes import family
from gateway.rewrite.copies.probes import Probes
from gateway.rewrite.task import Task
from gateway.sql.binding import Binding, bind
from gateway.sql.scope import Field
from gateway.sql.tree import output_name, walk

_RECODED = 0.5
_CONFIRMED = 0.75
_MAX_VALUES_PROBED = 5
_MAX_SUBQUERY_DEPTH = 20


class Comparisons:
    """The strings that one query compares with columns of tables."""

    def __init__(self, task: Task) -> None:
        self._task = task

    async def confidences(self, copy: Copy, probes: Probes) -> dict[str, float]:
        """For those columns of the copy that the query's values speak for or against."""
        found = {}
        for name, reading in copy.usable().items():
            source, sample = reading.input, copy.samples[name]
            if not source or not reading.is_plain or family(source.column) != "text":
                continue
            is_checkable = sample.is_categorical if sample.known else self._task.prober.connected
            if reading.is_verified or not is_checkable:
                continue
            values = set(self._strings(source.origin.table.oid, source.column.name))
            unseen = sorted(values - sample.distinct)[:_MAX_VALUES_PROBED]
            if not all([await probes.holds(copy.table, name, value) for value in unseen]):
                found[name] = min(reading.confidence, _RECODED)
                self._task.reject(
                    f"{copy.table.full_name}.{name}", "a value that the query names was not found in it"
                )
            elif values and not unseen and 0.5 <= reading.confidence < DEFAULT_MIN_CONFIDENCE:
                found[name] = _CONFIRMED
        return found

    def _strings(self, table: int, column: str) -> Iterator[str]:
        for node in self._operands.get((table, column), ()):
            constant = self._task.constant(node)
            if constant and isinstance(constant.val, ast.String):
                yield constant.val.sval or ""

    @cached_property
    def _operands(self) -> dict[tuple[int, str | None], list[ast.Node]]:
        operands = defaultdict(list)
        if "'" not in self._task.query_text:
            return {}
        query = self._task.query()
        binding = bind(query, self._task.resolve)
        for node in walk(query):
            for subject, value in _equalities(node):
                use = binding.use(subject) if isinstance(subject, ast.ColumnRef) else None
                for field in use.fields if use else ():
                    for origin in _origins(field, binding):
                        operands[origin].append(value)
        return operands


def _equalities(node: ast.Node) -> Iterator[tuple[ast.Node, ast.Node]]:
    pairs: list[tuple[Any, Any]] = []
    if isinstance(node, ast.CaseExpr) and node.arg:
        pairs = [(node.arg, when.expr) for when in node.args or ()]
    elif isinstance(node, ast.A_Expr) and node.name and node.name[-1].sval in ("=", "<>"):
        if node.kind == enums.A_Expr_Kind.AEXPR_IN:
            pairs = [(node.lexpr, value) for value in node.rexpr or ()]
        elif isinstance(array := _uncast(node.rexpr), ast.A_ArrayExpr):
            pairs = [(node.lexpr, value) for value in array.elements or ()]
        else:
            pairs = [(node.lexpr, node.rexpr), (node.rexpr, node.lexpr)]
    return ((_uncast(subject), _uncast(value)) for subject, value in pairs)


def _uncast(node: Any) -> Any:
    while isinstance(node, ast.TypeCast):
        node = node.arg
    return node


def _origins(field: Field, binding: Binding, depth: int = 0) -> Iterator[tuple[int, str | None]]:
    """The table columns that a column of a subquery passes on."""
    source = field.source
    if source.relation:
        yield source.relation.oid, field.column
    elif isinstance(source.query, ast.SelectStmt) and depth < _MAX_SUBQUERY_DEPTH:
        for target in source.query.targetList or ():
            use = binding.use(target.val) if isinstance(target.val, ast.ColumnRef) else None
            if use is None:
                continue
            outputs = use.outputs or [(output_name(target), use.fields)]
            for inner in (each for name, fields in outputs if name == field.column for each in fields):
                yield from _origins(inner, binding, depth + 1)
