"""Requests and tasks for a statement that comes from no client's connection."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gateway.catalog.objects import Relation
from gateway.errors import UserError
from gateway.policy.access import Access
from gateway.policy.check import check
from gateway.policy.verdict import Blocked
from gateway.rewrite.request import Prober, Request, Session
from gateway.rewrite.task import Task
from gateway.sql.parse import parse
from gateway.sql.statement import Name, Statement

if TYPE_CHECKING:
    from gateway.rewrite.index import Index


def one_statement(sql: str) -> Statement:
    statements = parse(sql)
    if len(statements) != 1:
        raise UserError(f"give one statement, not {len(statements)}")
    return statements[0]


def offline_request(
    statement: Statement, access: Access, search_path: Sequence[str] = ("public",)
) -> Request:
    """Resolves names as a new connection with that search path would."""
    schemas = search_path if "pg_catalog" in search_path else ("pg_catalog", *search_path)

    def resolve(name: Name) -> Relation | None:
        found = (
            access.catalog.find(schema, name.name) for schema in ([name.schema] if name.schema else schemas)
        )
        return next(filter(None, found), None)

    catalog = access.catalog
    session = Session(
        catalog.database, access.login, access.role, tuple(search_path), time_zone=catalog.time_zone
    )
    return Request(session, statement.text, {name: resolve(name) for name in statement.names})


def build_task(
    sql: str,
    access: Access,
    index: "Index",
    prober: Prober | None = None,
    search_path: Sequence[str] = ("public",),
) -> Task:
    statement = one_statement(sql)
    if statement.query_span is None:
        raise UserError("only a read can be rewritten")
    request = offline_request(statement, access, search_path)
    verdict = check(statement, access, request.names)
    obstacles = verdict.obstacles if isinstance(verdict, Blocked) else ()
    task = Task(request, statement.query_span, obstacles, access, prober)
    task.index = index
    return task
