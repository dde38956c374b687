"""Turns a parsed SELECT into a Query: stars, USING, right joins, CTEs and chosen views are written out."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pglast import ast

from gateway.catalog.objects import Relation
from gateway.catalog.snapshot import Catalog
from gateway.rewrite.views.algebra.expression_reader import ExpressionReader, enum_name
from gateway.rewrite.views.algebra.expressions import (
    WHOLE_ROW,
    Column,
    Constant,
    Expr,
    GroupingSet,
    Template,
    Trait,
    UnsupportedError,
    operator,
    traits_of,
)
from gateway.rewrite.views.algebra.inference import type_of
from gateway.rewrite.views.algebra.queries import (
    Block,
    CommonTable,
    Join,
    Output,
    Query,
    SetOperation,
    Shared,
    Sort,
    Source,
    Values,
    With,
    all_sources,
    new_id,
    output_names,
)
from gateway.rewrite.views.algebra.shapes import columns_of, is_plain, named, select_all
from gateway.sql import scope
from gateway.sql.binding import Usage, bind
from gateway.sql.markers import marker
from gateway.sql.statement import Name
from gateway.sql.tree import output_name, parse_select, walk

MAX_SIZE = 20_000  # in expressions
TABLE_SIZE = 100

_SETS = {"EMPTY": "", "ROLLUP": "ROLLUP", "CUBE": "CUBE", "SETS": "GROUPING SETS"}
_From = tuple[list[Source], list[Expr]]  # with the conditions of their inner joins


class Reader:
    """Reads one statement. `unfold` says of each table whether to put its definition in its place."""

    def __init__(
        self,
        catalog: Catalog,
        resolve: Callable[[Name], Relation | None],
        unfold: Callable[[Relation], bool] = lambda _: False,
        inline: bool = False,
    ) -> None:
        self.catalog = catalog
        self.resolve = resolve
        self.unfold = unfold
        self.inline = inline  # also the CTEs that are read twice
        self.tables: list[CommonTable] = []
        self.size = 0

    def count(self, size: int = 1) -> None:
        self.size += size
        if self.size > MAX_SIZE:
            raise UnsupportedError("so many tables and expressions")

    def read(self, tree: ast.SelectStmt) -> Query:
        query = _Text(self, tree, self.resolve).query(tree)
        return With(tuple(self.tables), query) if self.tables else query

    def definition(self, view: Relation) -> Query:
        if view.definition is None:
            raise UnsupportedError(f"{view.full_name}, whose definition could not be read")
        tree = parse_select(view.definition)
        text = _Text(self, tree, lambda name: self.catalog.find(name.schema or "pg_catalog", name.name))
        return named(text.query(tree), [column.name for column in view.columns])


class _Text:
    def __init__(self, reader: Reader, tree: Any, resolve: Callable[[Name], Relation | None]) -> None:
        self.reader = reader
        self.binding = bind(tree, resolve)
        self.references = Counter(id(source.query) for source in self.binding.sources)
        self.shared: dict[int, tuple[Shared, Query | None]] = {}
        self.ids: dict[scope.Source, int] = {}
        # A name that a subquery gives to several outputs has several values.
        self.values: dict[tuple[scope.Field, ...], list[Expr]] = {}

    def query(self, node: Any) -> Query:
        if (
            not isinstance(node, ast.SelectStmt)
            or node.lockingClause
            or node.intoClause
            or node.groupDistinct
        ):
            raise UnsupportedError("a write, a lock or GROUP BY DISTINCT")
        for table in node.withClause.ctes or () if node.withClause else ():
            if table.search_clause or table.cycle_clause or not isinstance(table.ctequery, ast.SelectStmt):
                raise UnsupportedError("a WITH query that writes, or has SEARCH or CYCLE")
        windows = {window.name: window for window in node.windowClause or ()}
        read = ExpressionReader(self.reader.catalog, self.column, self.query, windows, self.reader.count)
        if not node.larg and not node.valuesLists:
            return self.finish(node, self.block(node, read), read)
        query: Query
        if node.valuesLists:
            query = Values(tuple(map(read.all, node.valuesLists)))
        else:
            name = enum_name(node.op).removeprefix("SETOP_") + (" ALL" if node.all else "")
            query = SetOperation(name, (self.query(node.larg), self.query(node.rarg)))
        if node.sortClause or node.limitCount or node.limitOffset:
            return self.finish(node, select_all(query), read)
        return query

    def block(self, node: Any, read: ExpressionReader) -> Block:
        sources: list[Source] = []
        where: list[Expr] = []
        for item in node.fromClause or ():
            found, conditions = self.from_item(item, read)
            sources += found
            where += conditions
        outputs = tuple(output for target in node.targetList or () for output in self.outputs(target, read))
        keys = (self.group_key(key, outputs, read) for key in node.groupClause or ())
        lists = (key.args if isinstance(key, GroupingSet) and not key.name else [key] for key in keys)
        group = tuple(key for each in lists for key in each)
        return Block(
            tuple(sources),
            (*where, *read.conditions(node.whereClause)),
            outputs,
            group if node.groupClause or node.havingClause else None,
            read.conditions(node.havingClause),
        )

    def finish(self, node: Any, block: Block, read: ExpressionReader) -> Block:
        order = []
        for sort in node.sortClause or ():
            if sort.useOp:
                raise UnsupportedError("ORDER BY with USING")
            words = (each.name.removeprefix("SORTBY_") for each in (sort.sortby_dir, sort.sortby_nulls))
            direction = "".join(" " + word.replace("_", " ") for word in words if "DEFAULT" not in word)
            order.append(Sort(self.key(sort.node, block.outputs, read), direction))
        distinct = None
        if node.distinctClause:
            distinct = tuple(self.key(key, block.outputs, read) for key in node.distinctClause if key)
        block = replace(block, order=tuple(order), distinct=distinct, limit=_limit(node, read))
        block.require_own_aggregates()
        if block.group is None and traits_of(block.upper_parts()) & Trait.AGGREGATE:
            return replace(block, group=())
        return block

    def outputs(self, target: Any, read: ExpressionReader) -> list[Output]:
        use = self.binding.use(target.val)
        if not use or use.usage is not Usage.STAR:
            return [Output(output_name(target), read.read(target.val))]
        if not use.fields or any(each.column is None for each in use.fields):
            raise UnsupportedError("a star over columns that are not known")
        seen: Counter[tuple[scope.Field, ...]] = Counter()
        found = []
        for name, fields in use.outputs:
            found.append(Output(name, self.values[fields][seen[fields]]))
            seen[fields] += 1
        return found

    def key(self, node: Any, outputs: Sequence[Output], read: ExpressionReader) -> Expr:
        use = self.binding.use(node)
        if use and use.usage is Usage.OUTPUT:
            meant = {value for name, value in outputs if name == node.fields[0].sval}
        else:
            value = read.read(node)
            if not isinstance(value, Constant):
                return value
            meant = {each for place, (_, each) in enumerate(outputs, 1) if value == Constant(str(place))}
        if len(meant) != 1:
            raise UnsupportedError("a sort or grouping key that means no one output")
        return meant.pop()

    def group_key(self, node: Any, outputs: Sequence[Output], read: ExpressionReader) -> Expr:
        if isinstance(node, ast.GroupingSet):
            name, keys = _SETS[enum_name(node.kind).removeprefix("GROUPING_SET_")], node.content
        elif isinstance(node, ast.RowExpr) and "IMPLICIT" in enum_name(node.row_format):
            name, keys = "", node.args
        else:
            return self.key(node, outputs, read)
        return GroupingSet(name, tuple(self.group_key(key, outputs, read) for key in keys or ()))

    def column(self, node: ast.ColumnRef) -> Expr:
        use = self.binding.use(node)
        fields = use.fields if use else ()
        owners = {each.source for each in fields}
        if use and use.usage is Usage.COLUMN and len(values := self.values.get(fields, [])) == 1:
            return values[0]
        if use and len(owners) == 1 and (source := owners.pop()) in self.ids:
            if use.usage is Usage.COLUMN and not source.complete and fields[0].column:
                return Column(self.ids[source], fields[0].column)
            renamed = getattr(getattr(source.node, "alias", None), "colnames", None)
            if use.usage is Usage.ROW and not renamed:
                return Column(self.ids[source], WHOLE_ROW)
        raise UnsupportedError("a column that is unknown, ambiguous or a system column, or a whole row")

    def from_item(self, node: Any, read: ExpressionReader) -> _From:
        if isinstance(node, ast.JoinExpr):
            return self.join(node, read)
        self.reader.count(TABLE_SIZE)
        bound = self.binding.source(node)
        if bound is None:
            raise UnsupportedError("TABLESAMPLE")
        relation = bound.relation
        shape: Relation | Query | None
        if bound.query:
            body, shape = self.subquery(bound)
        elif relation and self.reader.unfold(relation):
            body = shape = self.reader.definition(relation)
        elif relation:
            body = shape = relation
        else:
            body, shape = read.template(node), None
        only = bool(relation and relation.children and not node.inh)
        source = Source(new_id(), bound.alias or "subquery", body, only=only)
        self.ids[bound] = source.id
        if shape:
            columns = columns_of(replace(source, body=shape))
        else:
            columns = [Column(source.id, name) for name in bound.columns if isinstance(body, Shared)]
        values: dict[tuple[scope.Field, ...], list[Expr]] = {}
        for name, column in zip(bound.columns, columns, strict=False):
            values.setdefault((scope.Field(bound, name),), []).append(column)
        self.values.update(values)
        return [source], []

    def subquery(self, bound: scope.Source) -> tuple[Any, Query | None]:
        """What a FROM item reads, and the query that gives its columns, unless that is still being read."""
        node, identity = bound.query, id(bound.query)
        if identity in self.shared:
            return self.shared[identity]
        if not bound.complete and isinstance(bound.node, ast.RangeSubselect):
            raise UnsupportedError("a star over columns that are not known")
        shared = Shared(new_id())
        self.shared[identity] = shared, None
        query = named(self.query(node), bound.columns)
        recursive = any(source.body == shared for source in all_sources(query))
        plain = isinstance(query, Block) and is_plain(query)
        if not recursive and (self.references[identity] == 1 or plain or self.reader.inline):
            del self.shared[identity]
            return query, query
        if query.columns or len(output_names(query)) != len(bound.columns):
            raise UnsupportedError("a correlated WITH query that is read twice")
        self.reader.tables.append(CommonTable(shared.id, getattr(bound.node, "relname", ""), query))
        self.shared[identity] = shared, query
        return shared, query

    def join(self, node: Any, read: ExpressionReader) -> _From:
        kind = node.jointype.name.removeprefix("JOIN_")
        left, right = self.from_item(node.larg, read), self.from_item(node.rarg, read)
        if kind in ("RIGHT", "FULL"):
            left = self.nested(left, node.larg, tables_too=kind == "FULL")
        if kind in ("LEFT", "FULL"):
            right = self.nested(right, node.rarg, tables_too=kind == "FULL")
        on = (*self.using(node, kind), *read.conditions(node.quals))
        if kind == "INNER":
            return left[0] + right[0], [*left[1], *right[1], *on]
        if kind == "RIGHT":
            left, right = right, left
        joined = (
            [*left[0], replace(right[0][0], join=Join.FULL if kind == "FULL" else Join.LEFT, on=on)],
            left[1],
        )
        return self.nested(joined, node) if kind == "FULL" else joined

    def using(self, node: Any, kind: str) -> list[Expr]:
        uses = [use for use in self.binding.uses if use.node is node and use.usage is Usage.USING]
        on_left = self.sources_in(node.larg) if uses else set()
        conditions: list[Expr] = []
        for use in uses:
            cut = sum(each.source in on_left for each in use.fields)
            sides = [self.values.get(side, []) for side in (use.fields[:cut], use.fields[cut:])]
            if any(len(side) != 1 for side in sides):
                raise UnsupportedError("a USING column that is unknown or ambiguous")
            (left,), (right,) = sides
            conditions.append(operator("=", left, right))
            first, second = (right, left) if kind == "RIGHT" else (left, right)
            alike = kind != "FULL" and type_of(left) and type_of(left) == type_of(right)
            self.values[use.fields] = [first if alike else operator("COALESCE", first, second)]
        return conditions

    def nested(self, side: _From, node: Any, tables_too: bool = False) -> _From:
        """Makes a subquery of one side of an outer join, and points its names there."""
        sources, where = side
        if len(sources) == 1 and not (tables_too and sources[0].relation):
            return side
        inside, identity = self.sources_in(node), new_id()
        outputs: list[Output] = []
        for fields, values in self.values.items():
            if fields[0].source in inside:
                for place, value in enumerate(values):
                    name = f"{fields[0].column}"[:50] + f"_{len(outputs)}"
                    outputs.append(Output(name, value))
                    values[place] = Column(identity, name, type_of(value))
        for source in inside:
            self.ids.pop(source, None)
        return [Source(identity, sources[0].alias, Block(tuple(sources), tuple(where), tuple(outputs)))], []

    def sources_in(self, node: Any) -> set[scope.Source]:
        return {source for each in walk(node) if (source := self.binding.source(each))}


def _limit(node: Any, read: ExpressionReader) -> Template | None:
    count = "FETCH FIRST {} ROWS WITH TIES" if "TIES" in node.limitOption.name else "LIMIT {}"
    clauses = [each for each in (("OFFSET {}", node.limitOffset), (count, node.limitCount)) if each[1]]
    text = " ".join(clause.format(marker(place)) for place, (clause, _) in enumerate(clauses))
    return Template(text, read.all([value for _, value in clauses])) if clauses else None
