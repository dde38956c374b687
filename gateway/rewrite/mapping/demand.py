"""Finds which columns a query takes from the tables that need a substitute."""

from collections.abc import Sequence

from pglast import ast

from gateway.policy.verdict import Obstacle
from gateway.rewrite.mapping.asked import AskedColumn, AskedTable, Demand, KnownColumn, Reference
from gateway.rewrite.mapping.usage import End, note_link, note_usage
from gateway.rewrite.task import Task
from gateway.sql.binding import Usage, Use, bind
from gateway.sql.scope import Field, Source
from gateway.sql.tree import output_name, walk


class UnmappableError(Exception):
    """The query uses a table in a way that no mapping can follow. The message says how."""


def read_demand(task: Task, obstacles: Sequence[Obstacle]) -> Demand:
    query = task.query()
    demand = Demand(query, bind(query, task.resolve))
    _Reader(demand, obstacles).read()
    return demand


class _Reader:
    def __init__(self, demand: Demand, obstacles: Sequence[Obstacle]) -> None:
        self.demand = demand
        self.nodes = list(walk(demand.query))
        self.tables: dict[Source, AskedTable] = {}
        self.columns: dict[tuple[str, tuple[AskedTable, ...]], AskedColumn] = {}
        self.ends: dict[int, End] = {}
        self.compared_with = {
            id(one): other
            for node in self.nodes
            if isinstance(node, ast.A_Expr)
            for one, other in ((node.lexpr, node.rexpr), (node.rexpr, node.lexpr))
        }
        asked = {obstacle.name: AskedTable(obstacle) for obstacle in obstacles}
        for source in demand.binding.sources:
            if source.name in asked:
                self.tables[source] = asked[source.name]
                asked[source.name].sources.append(source)
            elif source.relation:
                demand.known.append(source.relation)
        demand.tables = [table for table in asked.values() if table.sources]

    def read(self) -> None:
        self.check_syntax()
        # Certain names come first, since they settle where the same name belongs when it is bare.
        for use in sorted(self.demand.binding.uses, key=lambda use: len(use.fields)):
            if use.usage is Usage.COLUMN:
                self.read_column(use)
            elif use.usage is Usage.USING:
                self.read_using(use)
            elif use.usage is not Usage.OUTPUT:
                for source in {each.source for each in use.fields} & self.tables.keys():
                    self.tables[source].whole = True
                    self.demand.keeps_names |= use.usage is not Usage.STAR
        self.demand.columns = list(self.columns.values())
        note_usage(self.demand, self.nodes, self.ends)

    def check_syntax(self) -> None:
        for node in self.nodes:
            if isinstance(node, ast.JoinExpr):
                if node.isNatural:
                    raise UnmappableError("NATURAL JOIN does not say which columns it joins")
                self.demand.keeps_names |= bool(node.usingClause or node.alias)
        for source in self.tables:
            if isinstance(source.node, ast.RangeVar) and source.node.alias and source.node.alias.colnames:
                raise UnmappableError("a column alias list goes by positions, which are not known")

    def read_column(self, use: Use) -> None:
        node = use.node
        assert isinstance(node, ast.ColumnRef)
        fields = self.likeliest(use)
        if not fields:
            return
        if end := self.end_of(fields):
            self.ends[id(node)] = end
        if isinstance(end, AskedColumn) and all(each.source in self.tables for each in fields):
            sources = (next(f.source for f in fields if self.tables[f.source] is t) for t in end.tables)
            self.demand.references[id(node)] = Reference(node, end, tuple(sources))
        elif len(node.fields or ()) == 1 and len(fields) == 1:
            self.demand.bystanders[id(node)] = fields[0].source

    def likeliest(self, use: Use) -> list[Field]:
        """A bare name belongs to the nearest query level, unless it is what correlates a subquery."""
        fields = [each for each in use.fields if each.column is not None]
        if len(fields) != len(use.fields) and any(each.source not in self.tables for each in use.fields):
            return []
        if any(
            each.column is None and each.source.alias == fields[0].column for each in use.fields if fields
        ):
            raise UnmappableError(f"{fields[0].column} may be a column or a whole row")
        nearest = [each for each in fields if each.source.owner is fields[0].source.owner]
        other = self.compared_with.get(id(use.node))
        if len(nearest) == 1 < len(fields) and not nearest[0].source.complete:
            partner = self.demand.binding.use(other) if isinstance(other, ast.ColumnRef) else None
            if partner and [each.source for each in partner.fields] == [nearest[0].source]:
                return [each for each in fields if each.source.owner is fields[1].source.owner]
        return nearest

    def read_using(self, use: Use) -> None:
        ends = [self.end_of([each]) for each in use.fields]
        if len(ends) > 2 and any(not each.source.complete for each in use.fields):
            # Which table of the join's left side has the column is for the search to find.
            ends = [self.end_of(use.fields[:-1]), ends[-1]]
        for left in ends[:-1]:
            note_link(self.demand, left, ends[-1])

    def end_of(self, fields: Sequence[Field]) -> End | None:
        """The column of a table that these fields come down to, through subqueries and CTEs."""
        name = fields[0].column
        origins = [origin for each in fields for origin in self.origins(each, set())]
        tables = tuple(dict.fromkeys(self.tables[o.source] for o in origins if o.source in self.tables))
        if name is None or not origins:
            return None
        source, name = origins[0].source, origins[0].column or name
        if not tables:
            relation = source.relation
            column = next((c for c in relation.columns if c.name == name), None) if relation else None
            return KnownColumn(relation, column) if relation and column else None
        settled = [self.columns[name, (table,)] for table in tables if (name, (table,)) in self.columns]
        if settled:
            return settled[0]
        return self.columns.setdefault((name, tables), AskedColumn(name, tables))

    def origins(self, field: Field, seen: set[Source]) -> list[Field]:
        source, name = field
        if source.query is None:
            return [field]
        if source in seen or not isinstance(source.query, ast.SelectStmt):
            return []
        select = source.query
        while select.larg:
            select = select.larg
        named, starred = [], []
        for target in select.targetList or ():
            use = self.demand.binding.use(target.val) if isinstance(target.val, ast.ColumnRef) else None
            if use and use.usage is Usage.STAR:
                starred += [Field(each.source, name) for each in use.fields if each.column in (None, name)]
            elif output_name(target) == name:
                named = self.likeliest(use) if use else []
                break
        else:
            named = starred
        found = [origin for each in named for origin in self.origins(each, seen | {source})]
        self.demand.keeps_names |= named is starred and any(each.source in self.tables for each in found)
        return found
