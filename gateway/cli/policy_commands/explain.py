"""`pgintent policy explain`."""

import asyncio
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import click

from gateway.catalog.objects import Relation
from gateway.cli.options import with_settings
from gateway.cli.policy_commands import common
from gateway.errors import UserError
from gateway.policy.access import Access
from gateway.policy.check import check
from gateway.policy.denials import Ground
from gateway.policy.files import load_policies
from gateway.policy.matching import Matcher
from gateway.policy.rules import Action, Fallback
from gateway.policy.verdict import Blocked, Obstacle, Refusal
from gateway.rewrite.offline import offline_request
from gateway.settings import Settings
from gateway.sql.parse import ParseError, parse
from gateway.sql.statement import Statement


@dataclass(frozen=True)
class _Line:
    table: str
    decision: str  # allow, costly, deny, missing or unread
    columns: tuple[str, ...]  # empty: the whole table
    why: str
    rule: str | None = None  # file:line
    reason: str | None = None


@dataclass(frozen=True)
class _Explanation:
    tables: list[_Line]
    result: str
    refusal: Refusal | None  # what the client gets if no rewrite runs


@click.command(short_help="Show each table's decision for a query, and the rule behind it.")
@click.argument("role")
@click.argument("sql")
@common.search_path_option
@common.json_option
@with_settings("upstream", "policies")
def explain(role: str, sql: str, search_path: str | None, as_json: bool, settings: Settings) -> None:
    """Show what the policy decides for each table in SQL when ROLE sends it, and by which rule.

    With - as SQL, read it from standard input. Nothing is run; `pgintent rewrite` shows the rewrites.
    """
    try:
        statements = parse(sys.stdin.buffer.read().decode("utf-8-sig", "replace") if sql == "-" else sql)
    except ParseError as error:
        raise UserError(f"cannot parse the SQL: {error.message}") from None
    if not statements:
        raise UserError("the SQL holds no statement")
    access, schemas = asyncio.run(_session(settings, role, search_path))
    explanations = [_explain(statement, access, schemas) for statement in statements]
    if as_json:
        document = {"role": role, "search_path": schemas, "observe": access.policy.observe}
        click.echo(json.dumps({**document, "statements": list(map(asdict, explanations))}, indent=2))
        return
    for number, explanation in enumerate(explanations):
        click.echo("\n" if number else "", nl=False)
        if len(statements) > 1:
            click.secho(f"-- Statement {number + 1}", bold=True)
        _print(explanation)
    if access.policy.observe:
        click.echo("\nThe policy is in observe mode: this is logged, and the statement runs as written.")


async def _session(settings: Settings, role: str, search_path: str | None) -> tuple[Access, list[str]]:
    policies = load_policies(settings.policies)
    async with common.watching(settings) as watch:
        access = common.access_of(role, policies, watch.catalog)
        return access, await common.search_path_of(access, watch, search_path)


def _explain(statement: Statement, access: Access, schemas: list[str]) -> _Explanation:
    names = offline_request(statement, access, schemas).names
    lines: list[_Line] = []
    for name, relation in names.items():
        if not statement.stores_query and {r.unread for r in statement.references if r.name == name} == {
            True
        }:
            lines.append(_Line(".".join(filter(None, name)), "unread", (), "nothing refers to its CTE"))
        elif relation is not None:
            only = all(reference.only for reference in statement.references if reference.name == name)
            lines += _lines(access, relation, only)
        else:
            why = "no such table" if name.schema else f"not in the search path ({', '.join(schemas)})"
            lines.append(_Line(".".join(filter(None, name)), "missing", (), why))
    verdict = check(statement, access, names, schemas)
    if not isinstance(verdict, Blocked):
        return _Explanation(lines, "It passes to Postgres as written.", None)
    obstacles = verdict.obstacles if statement.query_span else ()
    return _Explanation(lines, _result(obstacles, verdict.refusal), verdict.refusal)


def _lines(access: Access, relation: Relation, only: bool) -> Iterator[_Line]:
    decision = access.decide(relation, only=only)
    if decision.action is Action.DENY or not decision.denied_columns:
        yield _line(relation, decision.action, (), Ground(decision.rule, decision.why))
        return
    rule = Matcher(access.policy.rules).match(relation).rule
    why = f"{rule.action} rule {rule.table}" if rule else "no rule denies its other columns"
    yield _line(relation, decision.action, (), Ground(rule, why))
    grounds = defaultdict(list)
    for column in relation.columns:
        if column.name in decision.denied_columns:
            grounds[access.column_ground(relation, column.name, only)].append(column.name)
    yield from (_line(relation, Action.DENY, tuple(names), ground) for ground, names in grounds.items())


def _line(relation: Relation, action: Action, columns: tuple[str, ...], ground: Ground) -> _Line:
    rule = ground.rule
    origin, reason = (rule.origin, rule.reason) if rule else (None, None)
    return _Line(relation.full_name, action, columns, ground.why, origin, reason)


def _result(obstacles: tuple[Obstacle, ...], refusal: Refusal | None) -> str:
    otherwise = "is refused:" if refusal else "runs as written."
    fallback = max((obstacle.fallback for obstacle in obstacles), default=Fallback.REJECT)
    if fallback is Fallback.REJECT:
        return f"It {otherwise}"
    if fallback is Fallback.SUGGEST:
        return f"The best rewrite is only suggested, and it {otherwise}"
    grade = max(obstacle.accept for obstacle in obstacles)
    confidence = max(obstacle.min_confidence for obstacle in obstacles)
    costs = [obstacle.rule.max_cost if obstacle.rule else None for obstacle in obstacles]
    limits = [cost for cost in costs if cost is not None]
    opening = f"Above a planner cost of {min(limits):,.0f}, a" if limits == costs else "A"
    return (
        f"{opening} rewrite runs if it is at least {grade}, with confidence {confidence:g} or more. "
        f"Otherwise it {otherwise}"
    )


def _print(explanation: _Explanation) -> None:
    rows = [
        (
            line.table + (f" ({', '.join(line.columns)})" if line.columns else ""),
            line.decision,
            line.rule or "-",
            line.why + (f": {' '.join(line.reason.split())}" if line.reason else ""),
        )
        for line in explanation.tables
    ]
    if rows:
        common.print_table(rows, ("TABLE", "DECISION", "RULE", "WHY"))
        click.echo()
    click.echo(explanation.result)
    if refusal := explanation.refusal:
        fields = (f"ERROR {refusal.sqlstate}", refusal.message), ("DETAIL", refusal.detail)
        common.print_table([(f"{label}: {text}",) for label, text in fields if text], indent="  ")
