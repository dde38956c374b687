"""Checks a connection's temporary views at each use, since the policy may have changed."""

from gateway.catalog.objects import Kind, Relation
from gateway.policy.access import Access
from gateway.policy.check import check
from gateway.policy.verdict import Blocked, Cause, Refusal
from gateway.proxy.planning.examiner import Examiner
from gateway.proxy.planning.lookup import Lookups
from gateway.sql.statement import Purpose, Resolution, Statement


async def refusal_beneath(
    statement: Statement, names: Resolution, access: Access, lookups: Lookups, examiner: Examiner
) -> Refusal | None:
    """Why one of the temporary views that the statement reads or writes is now out of bounds."""
    seen: set[int] = set()
    pending = _temporary_views(statement, names)
    while pending:
        view = pending.pop()
        if view.oid in seen:
            continue
        seen.add(view.oid)
        if not view.definition:
            return Refusal("42501", f"pgintent cannot read the definition of view {view.name}")
        parsed = await examiner.parse(view.definition)
        if isinstance(parsed, Refusal):
            return parsed
        (query,) = parsed
        session, inner = await lookups.ask(query.names)
        verdict = check(query, access, inner, session.search_path)
        if isinstance(verdict, Blocked) and {each.cause for each in verdict.obstacles} != {Cause.COSTLY}:
            return verdict.refusal and Refusal("42501", verdict.refusal.message, verdict.refusal.detail)
        pending += _temporary_views(query, inner)
    return None


def _temporary_views(statement: Statement, names: Resolution) -> list[Relation]:
    used = (
        names.get(each.name) for each in statement.references if each.purpose in (Purpose.READ, Purpose.WRITE)
    )
    return [each for each in used if each and each.temporary and each.kind is Kind.VIEW]
