"""Substitutes that are already summed up, and the queries that they can still answer."""

from typing import NamedTuple

from pglast import ast

from gateway.catalog.objects import Relation
from gateway.rewrite.mapping.asked import AskedTable, Demand
from gateway.rewrite.mapping.plan import Plan
from gateway.rewrite.mapping.usage import comparisons, last_name
from gateway.rewrite.names import meanings
from gateway.rewrite.task import Task
from gateway.sql.grammar import ParseError
from gateway.sql.tree import parse_select, walk

AGGREGATE_FUNCTIONS = frozenset(
    "count sum avg min max stddev stddev_pop stddev_samp variance var_pop var_samp array_agg string_agg "  # noqa: SIM905
    "json_agg jsonb_agg bool_and bool_or every corr mode percentile_cont percentile_disc".split()
)
_NOT_ADDITIVE = frozenset(
    {"average", "mean", "median", "minimum", "maximum", "rate", "ratio", "percent", "distinct", "unique"}
)


class ViewShape(NamedTuple):
    is_filtered: bool = False
    is_grouped: bool = False
    reads: frozenset[tuple[str | None, str | None]] = frozenset()


def view_shape(task: Task, relation: Relation) -> ViewShape:
    def read() -> ViewShape:
        try:
            nodes = list(walk(parse_select(relation.definition or "")))
        except ParseError:  # it may use a word as a name that a later PostgreSQL reserves
            return ViewShape(is_filtered=True)
        selects = [node for node in nodes if isinstance(node, ast.SelectStmt)]
        return ViewShape(
            any(select.whereClause or select.limitCount for select in selects),
            bool(selects[0].groupClause or selects[0].distinctClause),
            frozenset((node.schemaname, node.relname) for node in nodes if isinstance(node, ast.RangeVar)),
        )

    return task.memo((ViewShape, relation.oid), read) if relation.definition else ViewShape()


def is_aggregate(node: ast.Node) -> bool:
    return (
        isinstance(node, ast.FuncCall) and not node.over and last_name(node.funcname) in AGGREGATE_FUNCTIONS
    )


def answers_from_rollup(task: Task, demand: Demand, plan: Plan, table: AskedTable) -> bool:
    """Whether the query only sums and counts the table's rows. Notes the column that holds their count."""
    substitute, terms = plan.substitutes[table], task.index.lexicon.terms
    summed: set[int] = set()
    for source in table.sources:
        select = source.owner
        assert isinstance(select, ast.SelectStmt)
        calls = [node for node in walk(select) if isinstance(node, ast.FuncCall) and is_aggregate(node)]
        if not calls or table.whole or select.fromClause != (source.node,):
            return False
        for call in calls:
            function = last_name(call.funcname)
            if function == "count" and call.agg_star:
                counting = {*terms(table.name), "row"}
                counts = [
                    column
                    for column in substitute.relation.columns
                    if (words := set(terms(column.name))) & meanings.COUNTS
                    and words - meanings.COUNTS <= counting
                ]
                if len(counts) != 1 or call.agg_filter or demand.keeps_names:
                    return False
                substitute.row_count = counts[0]
            elif function == "sum" and not call.agg_distinct and call.args and demand.column_at(call.args[0]):
                summed.add(id(call.args[0]))
            else:
                return False

    is_daily = "daily" in terms(substitute.relation.name)
    compared = {id(subject) for node in walk(demand.query) for subject, _ in comparisons(node)}
    origins = plan.origins_of(table)
    for key, reference in demand.references.items():
        if not (origin := origins.get(reference.column)):
            continue
        if origin.aggregate:
            return False
        column, asked = origin.columns[0], terms(reference.column.name)
        own = terms(column.name)
        if key in summed:
            is_fine = _NOT_ADDITIVE.isdisjoint(own)
        elif column.category == "D":
            is_fine = asked == own or (is_daily and asked[-1] in ("date", "day"))
        else:
            is_dimension = own[-1] in meanings.IDENTIFIERS | meanings.TIMES or column.category != "N"
            is_fine = is_dimension or (reference.column.is_grouped and asked == own and key not in compared)
        if not is_fine:
            return False
    return True
