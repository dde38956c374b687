"""Which FROM item and column each name in a statement means, by Postgres's rules of scope."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, NamedTuple

from pglast import ast, enums

from gateway.catalog.objects import Relation
from gateway.sql.naming import is_star, known_name
from gateway.sql.scope import Field, Item, Output, Scope, Source
from gateway.sql.statement import Name
from gateway.sql.tree import children

_QUERIES = (ast.SelectStmt, ast.InsertStmt, ast.UpdateStmt, ast.DeleteStmt, ast.MergeStmt)
_SPARE_SECONDS = 1.0
_SECONDS_PER_STEP = 0.0002


class Usage(Enum):
    COLUMN = auto()  # `x` or `t.x`
    STAR = auto()  # `*` or `t.*`
    ROW = auto()  # `t` as a value
    ATTRIBUTE = auto()  # `t.f` where t has no column f: a call of f(t), or a mistake
    OUTPUT = auto()  # a name in ORDER BY, GROUP BY or DISTINCT ON that means an item of the select list
    USING = auto()  # one column of USING or NATURAL; the node is the JoinExpr


@dataclass(frozen=True, slots=True, eq=False)
class Use:
    """One place that reads columns.

    A COLUMN has one field if its meaning is certain, and none if nothing has such a column. It has several,
    nearest first, if it is a USING column, is ambiguous, or may belong to sources that are not `complete`.
    """

    node: ast.Node
    usage: Usage
    fields: tuple[Field, ...] = ()
    outputs: tuple[Output, ...] = ()  # what a STAR expands to, as far as that is known
    row: tuple[Field, ...] = ()  # what a COLUMN reads if no source that is not `complete` has it after all
    target: ast.ResTarget | None = None  # what an OUTPUT means; in a set operation, of its first arm
    scope: Scope | None = None  # where a bare COLUMN was found, if it certainly is one


@dataclass(slots=True)
class Binding:
    sources: list[Source] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    shared: dict[int, list[str]] = field(default_factory=dict)  # by the id of each NATURAL join, if known
    _source_by_node: dict[int, Source] = field(default_factory=dict)
    _use_by_node: dict[int, Use] = field(default_factory=dict)

    def source(self, node: ast.Node) -> Source | None:
        """Of a FROM item of the tree that was bound."""
        return self._source_by_node.get(id(node))

    def use(self, node: ast.ColumnRef) -> Use | None:
        return self._use_by_node.get(id(node))


def bind(node: ast.Node, resolve: Callable[[Name], Relation | None]) -> Binding:
    """Binds every query in a statement. Raises RecursionError if they are too deep or too wide."""
    binder = _Binder(resolve)
    binder.expression(node, Scope())
    return binder.binding


class _Result(NamedTuple):
    """A query's columns."""

    targets: tuple[tuple[str, ast.ResTarget | None], ...] = ()
    complete: bool = False


def _strings(nodes: Iterable[Any] | None) -> list[str]:
    return [node.sval or "" for node in nodes or () if isinstance(node, ast.String)]


class _Binder:
    def __init__(self, resolve: Callable[[Name], Relation | None]) -> None:
        self.resolve = resolve
        self.binding = Binding()
        self.results: dict[int, _Result] = {}
        self.deadline = time.thread_time() + _SPARE_SECONDS

    def step(self) -> None:
        """Keeps the work in proportion to the text: forty CTEs that each say `*, *` have 2^40 columns."""
        self.deadline += _SECONDS_PER_STEP
        if time.thread_time() > self.deadline:
            raise RecursionError("the statement is too complex")

    def record(self, node: ast.Node, usage: Usage, fields: Iterable[Field] = (), **more: Any) -> None:
        self.step()
        use = Use(node, usage, tuple(fields), **more)
        self.binding.uses.append(use)
        self.binding._use_by_node[id(node)] = use

    def expression(self, root: Any, scope: Scope) -> None:
        pending = [root]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.ColumnRef):
                self.column(node, scope)
            elif isinstance(node, _QUERIES):
                self.query(node, scope)
            elif isinstance(node, ast.Node):
                pending.extend(reversed(children(node)))
            elif isinstance(node, tuple):
                pending.extend(reversed(node))

    def column(self, node: Any, scope: Scope) -> None:
        names = _strings(node.fields)
        if isinstance(node.fields[-1], ast.A_Star):
            items = scope.named(names) if names else scope.unqualified()
            outputs = tuple(output for item in items for output in item.outputs)
            self.record(node, Usage.STAR, (each for item in items for each in item.row()), outputs=outputs)
        elif len(names) == 1:
            fields, certain = scope.column(names[0])
            if certain:
                self.record(node, Usage.COLUMN, fields, scope=scope)
            else:
                self.column_or_row(node, fields, scope.named(names), Usage.ROW)
        else:
            items, name = scope.named(names[:-1]), names[-1]
            fields = [each for item in items for each in item.find(name) or item.guess(name)]
            self.column_or_row(node, fields, [item for item in items if not item.find(name)], Usage.ATTRIBUTE)

    def column_or_row(self, node: ast.Node, fields: list[Field], items: list[Item], as_row: Usage) -> None:
        row = tuple(each for item in items for each in item.row())
        if items and not fields:
            self.record(node, as_row, row)
        else:
            self.record(node, Usage.COLUMN, fields, row=row)

    def query(self, node: Any, scope: Scope) -> _Result:
        # Long chains of set operations lean left, so follow that side in a loop.
        operations = []
        scope = self.with_clause(node, scope)
        while isinstance(node, ast.SelectStmt) and node.larg:
            operations.append((node, scope))
            node = node.larg
            scope = self.with_clause(node, scope)
        result = self.select(node, scope) if isinstance(node, ast.SelectStmt) else self.write(node, scope)
        for each in (node, *(operation for operation, _ in operations)):
            self.results[id(each)] = result
        for operation, outer in reversed(operations):
            self.query(operation.rarg, outer)
            self.ordering(operation, result, Scope(outer))
        return result

    def with_clause(self, node: Any, scope: Scope) -> Scope:
        if not node.withClause:
            return scope
        ctes = node.withClause.ctes
        visible = {cte.ctename: cte for cte in ctes} if node.withClause.recursive else {}
        scope = Scope(scope, ctes=visible)
        for cte in ctes:
            self.query(cte.ctequery, scope)
            visible[cte.ctename] = cte
        return scope

    def select(self, node: Any, outer: Scope) -> _Result:
        scope = Scope(outer, self.from_list(node.fromClause, node, outer))
        result = self.targets(node.targetList, scope)
        if node.valuesLists:
            result = _Result(tuple((f"column{n + 1}", None) for n in range(len(node.valuesLists[0]))), True)
        self.expression((node.valuesLists, node.whereClause, node.havingClause, node.windowClause), scope)
        pending = list(node.groupClause or ())
        while pending:
            key = pending.pop()
            if isinstance(key, ast.GroupingSet):
                pending.extend(key.content or ())
            elif isinstance(key, ast.RowExpr) and key.row_format == enums.CoercionForm.COERCE_IMPLICIT_CAST:
                pending.extend(key.args or ())
            else:
                self.key(key, result, scope, prefer_input=True)
        self.ordering(node, result, scope)
        return result

    def targets(self, targets: Sequence[Any] | None, scope: Scope) -> _Result:
        found: list[tuple[str, ast.ResTarget | None]] = []
        complete = True
        for target in targets or ():
            value = target.val
            self.expression(value, scope)
            if (
                isinstance(value, ast.ColumnRef)
                and (use := self.binding.use(value))
                and use.usage is Usage.STAR
            ):
                found += [(output.name, target) for output in use.outputs]
                complete &= all(each.column is not None for each in use.fields)
            elif not is_star(value) and (name := known_name(target)):
                found.append((name, target))
            else:
                complete = False
        return _Result(tuple(found), complete)

    def ordering(self, node: Any, result: _Result, scope: Scope) -> None:
        for key in (*(node.distinctClause or ()), *(sort.node for sort in node.sortClause or ())):
            self.key(key, result, scope)
        self.expression((node.limitOffset, node.limitCount), scope)

    def key(self, node: Any, result: _Result, scope: Scope, prefer_input: bool = False) -> None:
        """Binds an item of ORDER BY, DISTINCT ON or GROUP BY, where a bare name may mean an output."""
        parts = node.fields or () if isinstance(node, ast.ColumnRef) else ()
        if len(parts) == 1 and isinstance(parts[0], ast.String):
            name = parts[0].sval or ""
            inputs, is_input = Scope(items=scope.items).column(name) if prefer_input else ([], False)
            for output, target in result.targets:
                if output == name and not is_input:
                    known = (each for each in inputs if each.source.complete)
                    self.record(node, Usage.OUTPUT, known, target=target)
                    return
        self.expression(node, scope)

    def write(self, node: Any, outer: Scope) -> _Result:
        target = self.table(node.relation, node, outer, may_be_cte=False)
        if isinstance(node, ast.InsertStmt):
            self.expression(node.selectStmt, outer)
            self.expression(node.cols, Scope(outer, [target]))
            # EXCLUDED holds the new row's values, not those of the table.
            excluded = self.source_item(replace(_source_of(target), alias="excluded", name=None), None)
            self.expression(node.onConflictClause, Scope(outer, [target, excluded]))
            others = []
        elif isinstance(node, ast.MergeStmt):
            others = self.from_list([node.sourceRelation], node, outer)
            self.expression(node.joinCondition, Scope(outer, [target, *others]))
            for clause in node.mergeWhenClauses or ():
                sees = {"TARGET": others, "SOURCE": [target]}.get(clause.matchKind.name.rpartition("_")[2])
                self.expression(clause, Scope(outer, sees or [target, *others]))
        else:
            is_update = isinstance(node, ast.UpdateStmt)
            others = self.from_list(node.fromClause if is_update else node.usingClause, node, outer)
            self.expression(
                (is_update and node.targetList, node.whereClause), Scope(outer, [target, *others])
            )
        if not node.returningClause:
            return _Result(complete=True)
        aliases = ["old", "new", *(option.value for option in node.returningClause.options or ())]
        versions = Scope(outer, [replace(target, alias=alias, qualified_only=True) for alias in aliases])
        return self.targets(node.returningClause.exprs, Scope(versions, [target, *others]))

    def from_list(self, nodes: Sequence[Any] | None, owner: ast.Node, outer: Scope) -> list[Item]:
        items: list[Item] = []
        for node in nodes or ():
            items += self.from_item(node, owner, outer, items)
        return items

    def from_item(self, node: Any, owner: ast.Node, outer: Scope, earlier: list[Item]) -> list[Item]:
        """The items that a node brings into scope. The last has all of its columns."""
        if isinstance(node, ast.JoinExpr):
            left = self.from_item(node.larg, owner, outer, earlier)
            right = self.from_item(node.rarg, owner, outer, earlier + left)
            self.expression(node.quals, Scope(outer, left + right))
            return self.join(node, left, right)
        if isinstance(node, ast.RangeTableSample):
            self.expression((node.args, node.repeatable), outer)
            node = node.relation
        if isinstance(node, ast.RangeVar):
            return [self.table(node, owner, outer)]
        alias = node.alias.aliasname if node.alias else None
        lateral = Scope(outer, earlier)
        if isinstance(node, ast.RangeSubselect):
            result = self.query(node.subquery, lateral if node.lateral else outer)
            columns = tuple(name for name, _ in result.targets)
            source = Source(node, alias, owner, None, None, node.subquery, columns, result.complete)
        else:
            self.expression(node, lateral)
            if isinstance(node, ast.RangeFunction) and node.functions and not alias:
                alias = known_name(node.functions[0][0])
            declared = getattr(node, "coldeflist", None) or getattr(node, "columns", None) or ()
            columns = tuple(filter(None, (getattr(column, "colname", None) for column in declared)))
            source = Source(node, alias, owner, columns=columns, complete=False)
        return [self.add(source)]

    def table(self, node: Any, owner: ast.Node, scope: Scope, may_be_cte: bool = True) -> Item:
        alias = node.alias.aliasname if node.alias else node.relname
        cte: Any = scope.cte(node.relname) if may_be_cte and not node.schemaname else None
        if cte:
            result = self.results.get(id(cte.ctequery), _Result())
            names = _strings(cte.aliascolnames)
            if result.complete or not names:
                names += [name for name, _ in result.targets][len(names) :]
            complete = result.complete and not cte.search_clause and not cte.cycle_clause
            return self.add(Source(node, alias, owner, None, None, cte.ctequery, tuple(names), complete))
        name = Name(node.schemaname, node.relname)
        relation = self.resolve(name)
        columns = tuple(column.name for column in relation.columns) if relation else ()
        return self.add(Source(node, alias, owner, name, relation, None, columns, bool(columns)))

    def add(self, source: Source) -> Item:
        self.step()
        self.binding.sources.append(source)
        self.binding._source_by_node[id(source.node)] = source
        return self.source_item(source, getattr(source.node, "alias", None))

    def source_item(self, source: Source, alias: ast.Alias | None) -> Item:
        outputs = tuple(Output(column, (Field(source, column),)) for column in source.columns)
        return Item(source.alias, outputs, source).renamed(_strings(alias.colnames) if alias else ())

    def join(self, node: Any, left: list[Item], right: list[Item]) -> list[Item]:
        self.step()
        sides = left[-1], right[-1]
        shared = _strings(node.usingClause)
        if node.isNatural:
            on_right = {output.name for output in sides[1].outputs}
            shared = [output.name for output in sides[0].outputs if output.name in on_right]
            if sides[0].complete and sides[1].complete:
                self.binding.shared[id(node)] = shared
            for side, other in (sides, sides[::-1]):
                if not other.complete:
                    self.record(node, Usage.USING, side.row())
        merged = tuple(
            Output(name, tuple(each for side in sides for each in side.find(name) or side.guess(name)))
            for name in shared
        )
        for output in merged:
            self.record(node, Usage.USING, output.fields)
        rest = (output for side in sides for output in side.outputs if output.name not in shared)
        joined = Item(None, (*merged, *rest), unlisted=tuple(side for side in sides if not side.complete))
        if node.alias:
            return [replace(joined, alias=node.alias.aliasname).renamed(_strings(node.alias.colnames))]
        if node.join_using_alias:
            right = [*right, Item(node.join_using_alias.aliasname, merged)]
        return [*(replace(item, qualified_only=True) for item in left + right if item.alias), joined]


def _source_of(item: Item) -> Source:
    assert item.source
    return item.source
