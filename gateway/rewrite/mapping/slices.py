"""Tables that hold some of the rows: one year, one region, the active ones."""

from collections.abc import Iterator
from datetime import datetime

from pglast import ast

from gateway.catalog.objects import Relation
from gateway.rewrite.mapping.asked import AskedTable, Demand
from gateway.rewrite.mapping.plan import Origin, Plan
from gateway.rewrite.mapping.usage import comparisons, conjuncts
from gateway.rewrite.names import meanings
from gateway.rewrite.task import Task
from gateway.sql.scope import Source


def siblings(task: Task, relation: Relation) -> dict[Relation, frozenset[str]]:
    """The tables named and built like this one, itself too, each with the terms that set it apart."""

    def find() -> dict[Relation, frozenset[str]]:
        terms = {
            t: frozenset(task.index.lexicon.terms(t.name)) for t in task.index.layout.look_alikes(relation)
        }
        family = {table: own for table, own in terms.items() if own & terms[relation]}
        shared = frozenset.intersection(*family.values())
        return {table: own - shared for table, own in family.items()}

    return task.memo((siblings, relation.oid), find)


def add_up(family: dict[Relation, frozenset[str]]) -> bool:
    """Whether the siblings are the disjoint parts of one whole, as against versions or overlapping cuts."""
    parts = list(family.values())
    by_year = all(any(map(meanings.is_year, part)) and all(map(str.isdigit, part)) for part in parts)
    by_region = all(part <= meanings.REGIONS for part in parts)
    is_even = len({len(part) for part in parts}) == 1 and len(set(parts)) == len(parts) > 1
    return is_even and (by_year or by_region) and not any(table.children for table in family)


def stays_inside(task: Task, demand: Demand, plan: Plan, table: AskedTable, terms: set[str]) -> bool:
    """Whether, wherever the query reads the table, its WHERE clause keeps to the slice with these terms."""
    return all(
        _keeps_to(task, term, list(_filters(task, demand, plan, source)))
        for source in table.sources
        for term in terms
    )


def _filters(
    task: Task, demand: Demand, plan: Plan, source: Source
) -> Iterator[tuple[Origin, str, list[str]]]:
    """Each condition on one of the source's columns: an operator and its values, of which IN has several."""
    assert isinstance(source.owner, ast.SelectStmt)
    for conjunct in conjuncts(source.owner.whereClause):
        values: dict[tuple[Origin, str], list[str]] = {}
        for subject, comparison in comparisons(conjunct):
            is_year = _is_year_of(subject)
            reference = demand.references.get(id(subject.args[-1] if is_year else subject))  # type: ignore[attr-defined]
            if reference:
                choice = plan.choices[reference.column]
                if choice.origin and reference.sources[reference.column.tables.index(choice.table)] is source:
                    text = _text(task, comparison.value)
                    values.setdefault((choice.origin, comparison.operator), []).append(text)
        yield from ((origin, operator, texts) for (origin, operator), texts in values.items())


def _is_year_of(node: ast.Node) -> bool:
    match node:
        case ast.FuncCall(
            funcname=(*_, ast.String(sval="extract" | "date_part")),
            args=(ast.A_Const(val=ast.String(sval=str(part))), _),
        ):
            return part.lower() == "year"
    return False


def _text(task: Task, node: ast.Node | None) -> str:
    constant = task.constant(node.arg if isinstance(node, ast.TypeCast) else node)
    match constant.val if constant else None:
        case ast.String(sval=value) | ast.Integer(ival=value):
            return str(value)
    return ""


def _keeps_to(task: Task, term: str, filters: list[tuple[Origin, str, list[str]]]) -> bool:
    lexicon = task.index.lexicon
    if not meanings.is_year(term):
        return any(
            op == "=" and all(lexicon.terms(text) == (term,) for text in texts) for _, op, texts in filters
        )
    first, following = datetime(int(term), 1, 1), datetime(int(term) + 1, 1, 1)
    starts = ends = False
    for origin, operator, texts in filters:
        if not _dates_rows(task, origin):
            continue
        moments = [_moment(text, operator) for text in texts]
        if operator in ("=", ">", ">="):
            starts |= all(moment is not None and moment >= first for moment in moments)
        if operator in ("=", "<", "<="):
            ends |= all(
                m is not None and (m < following or (m, operator) == (following, "<")) for m in moments
            )
    return starts and ends


def _dates_rows(task: Task, origin: Origin) -> bool:
    """With two dates, nothing says which of them put a row into its year's table."""
    columns = origin.relation.columns
    years = [column for column in columns if "year" in task.index.lexicon.terms(column.name)]
    dates = [column for column in columns if column.category == "D"]
    if origin.lookup:
        return False
    return list(origin.columns) == dates or (
        list(origin.columns) == years and (not dates or years[0].name == "year")
    )


def _moment(text: str, operator: str) -> datetime | None:
    if meanings.is_year(text):
        return datetime(int(text) + (operator == ">"), 1, 1)
    try:
        return datetime.fromisoformat(text).replace(tzinfo=None)
    except ValueError:
        return None
