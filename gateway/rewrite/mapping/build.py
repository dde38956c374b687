"""Writes the query that a plan stands for."""

from typing import Any

from pglast import ast

from gateway.rewrite.layout import Lookup
from gateway.rewrite.mapping.asked import AskedTable, Demand
from gateway.rewrite.mapping.demand import UnmappableError
from gateway.rewrite.mapping.plan import Cut, Plan
from gateway.rewrite.mapping.regroup import regroup
from gateway.rewrite.mapping.rollups import is_aggregate
from gateway.rewrite.mapping.usage import comparisons
from gateway.sql.scope import Source
from gateway.sql.text import quote_name
from gateway.sql.tree import output_name, parse_select, transform, walk


def build_query(demand: Demand, plan: Plan) -> ast.SelectStmt:
    """Renames in place where it can, since that reads best and keeps what Postgres knows from keys."""
    return _Builder(demand, plan).rebuild(demand.query)


class _Builder:
    def __init__(self, demand: Demand, plan: Plan) -> None:
        self.demand = demand
        self.plan = plan
        self.tables = {id(source.node): table for table in demand.tables for source in table.sources}
        self.wrapped = {table for table in demand.tables if self.needs_subquery(table)}
        # A lone table needs no qualifiers, unless an output's alias could be taken for a renamed column.
        aliases = {target.name for target in demand.query.targetList or ()}
        columns = {c.name for each in plan.choices.values() if each.origin for c in each.origin.columns}
        asked = {
            column.name
            for column, each in plan.choices.items()
            if each.origin and each.origin.sql() != column.name
        }
        self.is_lone = len(demand.binding.sources) == 1 and columns.isdisjoint(aliases | asked)
        self.group_keys: set[int] = set()
        self.summaries: set[int] = set()  # ids of the aggregates that took a column's place

    def needs_subquery(self, table: AskedTable) -> bool:
        substitute, origins = self.plan.substitutes[table], self.plan.origins_of(table).values()
        is_joined = any(origin.lookup for origin in origins)
        changes_rows = substitute.distinct or bool(substitute.siblings or substitute.cut)
        return self.demand.keeps_names or is_joined or changes_rows

    def rebuild(self, select: ast.SelectStmt) -> ast.SelectStmt:
        if any(source.owner is select for table in self.demand.tables for source in table.sources):
            self.group_keys.update(id(node) for key in select.groupClause or () for node in walk(key))
        copy = transform(select, lambda node: None if node is select else self.replace(node))
        return regroup(copy, self.summaries) if self.summaries else copy

    def replace(self, node: ast.Node) -> ast.Node | None:
        if isinstance(node, ast.SelectStmt):
            return self.rebuild(node)
        if isinstance(node, ast.RangeVar) and id(node) in self.tables:
            return self.table(node, self.tables[id(node)])
        if isinstance(node, ast.ColumnRef):
            return self.column(node)
        if isinstance(node, ast.FuncCall) and node.agg_star and is_aggregate(node):
            return self.row_count(node)
        if isinstance(node, ast.A_Expr):
            return self.comparison(node)
        if isinstance(node, ast.ResTarget) and node.name is None and node.val:
            target = ast.ResTarget(val=transform(node.val, self.replace))
            target.name = None if output_name(target) == output_name(node) else output_name(node)
            return target
        return None

    def table(self, node: ast.RangeVar, table: AskedTable) -> ast.Node:
        relation = self.plan.substitutes[table].relation
        alias = ast.Alias(aliasname=node.alias.aliasname if node.alias else node.relname)
        if table in self.wrapped:
            return ast.RangeSubselect(lateral=False, subquery=parse_select(self.subquery(table)), alias=alias)
        is_needed = alias.aliasname != relation.name and (node.alias or not self.is_lone or table.whole)
        return ast.RangeVar(
            schemaname=relation.schema,
            relname=relation.name,
            inh=node.inh,
            relpersistence="p",
            alias=alias if is_needed else None,
        )

    def subquery(self, table: AskedTable) -> str:
        """The substitute under the names that the query uses."""
        substitute = self.plan.substitutes[table]
        aliases: dict[tuple[Lookup | None, Cut | None], str] = {(None, None): "t"}
        outputs: dict[str, str] = {}
        for asked, origin in self.plan.origins_of(table).items():
            value = origin.sql(aliases.setdefault((origin.lookup, origin.cut), f"t{len(aliases)}"))
            if origin.aggregate:
                raise UnmappableError(f"it is not clear what {asked.name} would be grouped by")
            outputs[asked.name] = value
        if table.whole:
            names = {value: name for name, value in outputs.items()}
            own = {quote_name("t", column.name): column.name for column in substitute.relation.columns}
            outputs = {names.get(value, name): value for value, name in own.items()} | outputs
        for column in filter(None, (substitute.row_count, substitute.fold)):
            outputs[column.name] = quote_name("t", column.name)
        joins = "".join(_join(lookup, cut, alias) for (lookup, cut), alias in aliases.items() if lookup)
        where = f" WHERE {substitute.cut.sql('t')}" if substitute.cut else ""
        targets = ", ".join(f"{value} AS {quote_name(name)}" for name, value in outputs.items())
        return " UNION ALL ".join(
            f"SELECT {'DISTINCT ' * substitute.distinct}{targets} "
            f"FROM {quote_name(relation.schema, relation.name)} AS t{joins}{where}"
            for relation in sorted((substitute.relation, *substitute.siblings), key=lambda each: each.name)
        )

    def column(self, node: ast.ColumnRef) -> ast.Node | None:
        fields = node.fields or ()
        reference = self.demand.references.get(id(node))
        if reference is None:
            return self.other_name(node)
        choice = self.plan.choices[reference.column]
        source = reference.sources[reference.column.tables.index(choice.table)]
        assert choice.origin
        if self.demand.keeps_names:
            return ast.ColumnRef(fields=fields[-2:])
        if choice.table in self.wrapped:
            return _expression(quote_name(*self.qualifier(source), reference.column.name))
        value = _expression(choice.origin.sql(*self.qualifier(source)))
        if choice.origin.aggregate:
            self.summaries.add(id(value))
        return value

    def other_name(self, node: ast.ColumnRef) -> ast.Node | None:
        """Keeps the substitute's further columns from capturing a name that means something else."""
        fields, use = node.fields or (), self.demand.binding.use(node)
        source = self.demand.bystanders.get(id(node))
        if source and source.alias and not self.demand.keeps_names:
            return ast.ColumnRef(fields=(ast.String(sval=source.alias), *fields))
        if use is None:
            return None
        output = use.target.val if use.target and id(node) in self.group_keys and not use.fields else None
        if output and not isinstance(output, ast.A_Const):
            return transform(output, self.replace)
        is_ours = any(id(each.source.node) in self.tables for each in use.fields)
        return ast.ColumnRef(fields=fields[-2:]) if is_ours else None

    def comparison(self, node: ast.A_Expr) -> ast.Node | None:
        """Compares in lower case, where the substitute capitalises its values otherwise."""
        ignores_case = any(
            (asked := self.demand.column_at(subject))
            and comparison in asked.comparisons
            and comparison.operator in ("=", "<>")
            and self.plan.choices[asked].ignores_case
            for subject, comparison in comparisons(node)
        )
        if not ignores_case:
            return None

        def lowered(operand: Any) -> Any:
            if isinstance(operand, tuple):
                return tuple(map(lowered, operand))
            argument = transform(operand, self.replace)
            call = _expression("lower(NULL)")
            return transform(call, lambda each: argument if isinstance(each, ast.A_Const) else None)

        return ast.A_Expr(
            kind=node.kind, name=node.name, lexpr=lowered(node.lexpr), rexpr=lowered(node.rexpr)
        )

    def qualifier(self, source: Source) -> tuple[str, ...]:
        return () if self.is_lone or source.alias is None else (source.alias,)

    def row_count(self, call: ast.FuncCall) -> ast.Node | None:
        for table, substitute in self.plan.substitutes.items():
            for source in table.sources if substitute.row_count else ():
                if substitute.row_count and any(node is call for node in walk(source.owner)):
                    column = quote_name(*self.qualifier(source), substitute.row_count.name)
                    return _expression(f"CAST(COALESCE(sum({column}), 0) AS bigint)")
        return None


def _join(lookup: Lookup, cut: Cut | None, alias: str) -> str:
    conditions = [
        f"{quote_name(alias, theirs)} = {quote_name('t', ours)}"
        for ours, theirs in zip(lookup.columns, lookup.target_columns, strict=True)
    ] + ([cut.sql(alias)] if cut else [])
    target = quote_name(lookup.target.schema, lookup.target.name)
    return f" LEFT JOIN {target} AS {alias} ON {' AND '.join(conditions)}"


def _expression(sql: str) -> ast.Node:
    value: ast.Node = (parse_select(f"SELECT {sql}").targetList or ())[0].val
    return value
