"""What a rewrite must reach to run, by the rules that stand in the query's way and by the session."""

from collections.abc import Sequence
from dataclasses import dataclass

from gateway.policy.rules import Fallback, Grade
from gateway.policy.verdict import Cause, Obstacle
from gateway.rewrite.request import Session


@dataclass(frozen=True, slots=True)
class Terms:
    accept: Grade
    min_confidence: float
    fallback: Fallback

    def admit(self, grade: Grade, confidence: float) -> bool:
        return grade >= self.accept and confidence >= self.min_confidence


def terms_for(obstacles: Sequence[Obstacle], session: Session) -> Terms:
    """The strictest of each setting."""
    return Terms(
        max((_accept(each, session) for each in obstacles), default=Grade.RELATED),
        max((each.min_confidence for each in obstacles), default=0.0),
        max((_fallback(each, session) for each in obstacles), default=Fallback.REWRITE),
    )


def cost_limit(obstacles: Sequence[Obstacle]) -> float | None:
    """Up to which a query on these costly tables runs as written."""
    limits = [each.rule.max_cost for each in obstacles if each.rule and each.rule.max_cost is not None]
    return min(limits) if limits and len(limits) == len(obstacles) else None


def _accept(obstacle: Obstacle, session: Session) -> Grade:
    if session.accept is None:
        return obstacle.accept
    if obstacle.cause is Cause.COSTLY:
        # Consent to another quantity is meant for data that cannot be had, and this can.
        return max(session.accept, min(obstacle.accept, Grade.MATCHED))
    return session.accept


def _fallback(obstacle: Obstacle, session: Session) -> Fallback:
    if obstacle.fallback is Fallback.REJECT:
        return Fallback.REJECT
    return session.fallback or obstacle.fallback
