"""Rivals that hold the very same values give the same answer, so they do not weaken each other."""

from gateway.catalog.objects import Kind
from gateway.rewrite.mapping.plan import Plan
from gateway.rewrite.mapping.samples import SAMPLE_ROWS, TIMEOUT
from gateway.rewrite.task import Task
from gateway.sql.text import quote_name


async def twins_of(task: Task, plan: Plan, rivals: list[Plan]) -> list[Plan]:
    """Only small tables are compared, and only those that seem to be of one size."""
    sizes = _sizes(plan)
    suspects = [
        rival for rival in rivals if sizes and _sizes(rival) == sizes and rival.relations != plan.relations
    ]
    if not suspects:
        return []
    sql = ", ".join(f"ARRAY[{', '.join(_digests(each))}]" for each in (plan, *suspects))
    rows = await task.prober.rows(f"SELECT {sql}", TIMEOUT)
    if not rows or "NULL" in (rows[0][0] or "NULL"):
        return []
    return [rival for rival, digest in zip(suspects, rows[0][1:], strict=True) if digest == rows[0][0]]


def _sizes(plan: Plan) -> list[float] | None:
    sizes = [each.relation.row_estimate or 0 for each in plan.substitutes.values()]
    is_plain = not any(
        each.siblings or each.caveat or each.cut or each.distinct for each in plan.substitutes.values()
    ) and all(
        choice.origin and choice.origin.column and not choice.origin.lookup
        for choice in plan.choices.values()
    )
    is_cheap = all(each.kind is not Kind.FOREIGN_TABLE for each in plan.relations)
    is_whole = any(table.whole for table in plan.substitutes)
    return (
        sizes if is_plain and is_cheap and not is_whole and all(0 < n < SAMPLE_ROWS for n in sizes) else None
    )


def _digests(plan: Plan) -> list[str]:
    """One for each table, of the columns that are read. NULL if the table has outgrown its estimate."""
    digests = []
    for table, substitute in plan.substitutes.items():
        row = ", ".join(origin.sql() for origin in plan.origins_of(table).values())
        name = quote_name(substitute.relation.schema, substitute.relation.name)
        digests.append(
            "(SELECT pg_catalog.md5(pg_catalog.string_agg(r, '' ORDER BY r)) "
            f"FROM (SELECT ROW({row})::pg_catalog.text AS r "
            f"FROM {name} LIMIT {SAMPLE_ROWS}) AS s "
            f"HAVING pg_catalog.count(*) < {SAMPLE_ROWS})"
        )
    return digests
