"""Stands between the stages and the client's connection."""

from collections.abc import Sequence

from gateway.policy.access import Access
from gateway.policy.check import check
from gateway.policy.verdict import Blocked, Cause, Refusal
from gateway.rewrite.literals import Literals
from gateway.rewrite.request import Description, Prober, Row
from gateway.sql.parse import parse
from gateway.sql.statement import Resolution


class Probes:
    """A `Prober` that fills in markers, keeps off denied data and notes how the probes went."""

    def __init__(self, prober: Prober | None, access: Access, names: Resolution, literals: Literals) -> None:
        self._prober = prober
        self._access = access
        self._names = names
        self._literals = literals
        self.asked = False
        self.unanswered = False

    async def rows(self, sql: str, timeout: float = 0.25) -> list[Row] | None:
        sql = self._literals.reveal_and_pin(sql)
        rows = await self._prober.rows(sql, timeout) if self._prober and self._permits(sql) else None
        self._note(rows)
        return rows

    async def cost(self, sql: str, parameter_types: Sequence[int] = ()) -> float | None:
        sql = self._literals.reveal_and_pin(sql)
        cost = await self._prober.cost(sql, parameter_types) if self._prober and self._permits(sql) else None
        self._note(cost)
        return cost

    async def describe(self, sql: str, parameter_types: Sequence[int] = ()) -> Description | Refusal | None:
        answer = await self._prober.describe(sql, parameter_types) if self._prober else None
        self._note(answer)
        return answer

    def _note(self, answer: object) -> None:
        self.asked = True
        self.unanswered |= answer is None

    def _permits(self, sql: str) -> bool:
        (statement,) = parse(sql)
        catalog = self._access.catalog
        names = {
            name: self._names.get(name) or catalog.find(name.schema or "pg_catalog", name.name)
            for name in statement.names
        }
        verdict = check(statement, self._access, names)
        if not isinstance(verdict, Blocked):
            return True
        return bool(verdict.obstacles) and all(each.cause is Cause.COSTLY for each in verdict.obstacles)
