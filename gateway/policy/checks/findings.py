"""The obstacles that a check finds, and the verdict that they add up to."""

from dataclasses import replace
from typing import NamedTuple

from gateway.catalog.objects import Relation
from gateway.policy.access import Access
from gateway.policy.checks import refusals
from gateway.policy.denials import Ground
from gateway.policy.rules import Fallback, Grade, RolePolicy, Rule
from gateway.policy.verdict import Blocked, Cause, Forward, Obstacle, Refusal
from gateway.sql.statement import Edit, Name, Reference

# Postgres finds a missing table before it checks any privilege.
_URGENCY = {Cause.MISSING: 0, Cause.DENIED: 1, Cause.COSTLY: 2}


class Finding(NamedTuple):
    obstacle: Obstacle
    refusal: Refusal | None


def missing(policy: RolePolicy, reference: Reference) -> Finding:
    settings = policy.missing, policy.accept, policy.min_confidence
    return Finding(
        Obstacle(Cause.MISSING, reference.name, None, None, *settings), refusals.missing(reference)
    )


def denied(
    policy: RolePolicy, name: Name, relation: Relation, ground: Ground, column: str | None = None
) -> Finding:
    settings = _settings(ground.rule, policy.fallback, policy.accept, policy.min_confidence)
    obstacle = Obstacle(Cause.DENIED, name, relation, ground.rule, *settings)
    return Finding(obstacle, refusals.denied(relation, ground, column))


def denied_column(access: Access, reference: Reference, relation: Relation, column: str) -> Finding:
    ground = access.column_ground(relation, column, reference.only)
    return denied(access.policy, reference.name, relation, ground, column)


def costly(policy: RolePolicy, name: Name, relation: Relation, rule: Rule) -> Finding:
    settings = _settings(rule, Fallback.REWRITE, Grade.EXACT, policy.min_confidence)
    refusal = refusals.too_costly(relation, rule) if rule.reject_otherwise else None
    return Finding(Obstacle(Cause.COSTLY, name, relation, rule, *settings), refusal)


def _settings(
    rule: Rule | None, fallback: Fallback, accept: Grade, confidence: float
) -> tuple[Fallback, Grade, float]:
    if rule is None:
        return fallback, accept, confidence
    least = confidence if rule.min_confidence is None else rule.min_confidence
    return rule.fallback or fallback, rule.accept or accept, least


def conclude(findings: list[Finding], edits: tuple[Edit, ...]) -> Forward | Blocked:
    if not findings:
        return Forward(edits)
    findings = sorted(findings, key=lambda finding: _URGENCY[finding.obstacle.cause])
    obstacles: dict[Name, Obstacle] = {}
    for obstacle, _ in findings:
        known = obstacles.setdefault(obstacle.name, obstacle)
        if known.cause is obstacle.cause:  # columns of one table may be under several rules
            obstacles[obstacle.name] = replace(
                known,
                fallback=max(known.fallback, obstacle.fallback),
                accept=max(known.accept, obstacle.accept),
                min_confidence=max(known.min_confidence, obstacle.min_confidence),
            )
    refusal = next((finding.refusal for finding in findings if finding.refusal), None)
    return Blocked(refusal, tuple(obstacles.values()), edits)
