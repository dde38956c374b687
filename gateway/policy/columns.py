"""Where a statement reads or writes denied columns."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pglast import ast, enums

from gateway.sql.binding import Binding, Use
from gateway.sql.scope import Source
from gateway.sql.tree import walk

# The denied columns of each table in a statement, by the offset at which the table is named.
DeniedColumns = Mapping[int, Collection[str]]


def denied_reads(binding: Binding, denied: DeniedColumns) -> Iterator[tuple[Use, int, str]]:
    """Each use that may read one, with the table's offset and the column."""
    for use in binding.uses:
        for source, column in (*use.fields, *use.row):
            start = _start(source)
            for name in denied.get(start, ()):
                if column in (name, None):
                    yield use, start, name


def denied_writes(binding: Binding, denied: DeniedColumns) -> Iterator[tuple[int, str]]:
    for source in binding.sources:
        start = _start(source)
        if start in denied and getattr(source.owner, "relation", None) is source.node:
            yield from ((start, name) for name in _written(source) if name in denied[start])


def _start(source: Source) -> int:
    return getattr(source.node, "location", -1) if source.name else -1


def _written(target: Source) -> Iterator[str]:
    statement: Any = target.owner
    if isinstance(statement, ast.UpdateStmt):
        yield from _names(statement.targetList)
    elif isinstance(statement, ast.MergeStmt):
        for clause in statement.mergeWhenClauses or ():
            yield from _names(clause.targetList)
            if clause.commandType == enums.CmdType.CMD_INSERT and not clause.targetList:
                yield from _leading(target, clause.values or (), 0)
    elif isinstance(statement, ast.InsertStmt):
        yield from _names(statement.cols)
        rows: Any = statement.selectStmt
        while rows and rows.larg:
            rows = rows.larg
        if rows and not statement.cols:
            yield from _leading(target, rows.valuesLists[0] if rows.valuesLists else rows.targetList, None)
        if conflict := statement.onConflictClause:
            yield from _names(conflict.targetList)
            yield from _names(conflict.infer.indexElems if conflict.infer else ())


def _names(nodes: Any) -> Iterator[str]:
    return (node.name for node in nodes or () if node.name)


def _leading(target: Source, values: Any, if_empty: int | None) -> tuple[str, ...]:
    """The columns that values fill when no columns are listed."""
    if any(isinstance(node, ast.A_Star) for value in values or () for node in walk(value)):
        return target.columns
    return target.columns[: len(values) if values else if_empty]
