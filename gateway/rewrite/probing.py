"""Stands between the stages and the client's connection."""

from collections.abc import Callable, Sequence

from gateway.policy.verdict import Blocked, Cause, Obstacle, Refusal, Verdict
from gateway.rewrite.literals import Literals
from gateway.rewrite.request import Description, Prober, Row


class Probes:
    """A `Prober` that fills in markers, keeps off denied data and notes how the probes went."""

    def __init__(self, prober: Prober | None, check: Callable[[str], Verdict], literals: Literals) -> None:
        self._prober = prober
        self._check = check
        self._literals = literals
        self.connected = prober is not None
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
        verdict = self._check(sql)
        return not isinstance(verdict, Blocked) or only_costly(verdict.obstacles)


def only_costly(obstacles: Sequence[Obstacle]) -> bool:
    return bool(obstacles) and all(each.cause is Cause.COSTLY for each in obstacles)
