"""Which of a policy's rules name a relation, and which of them wins."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gateway.catalog.objects import Relation
from gateway.policy.rules import Action, Rule

_STRICTNESS = {Action.ALLOW: 0, Action.COSTLY: 1, Action.DENY: 2}


class Match(NamedTuple):
    rule: Rule | None  # the one that decides the table as a whole
    allowing: Rule | None  # the best `allow` rule, even if another beats it
    column_rules: tuple[Rule, ...]

    @property
    def denying(self) -> Rule | None:
        return self.rule if self.rule and self.rule.action is Action.DENY else None


class Matcher:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._by_name: dict[str | None, list[Rule]] = defaultdict(list)
        for rule in rules:
            self._by_name[rule.table.fixed_name].append(rule)
        self._known: dict[tuple[str, str], Match] = {}

    def match(self, relation: Relation) -> Match:
        key = relation.schema, relation.name
        if key not in self._known:
            likely = self._by_name.get(relation.name.lower(), []) + self._by_name.get(None, [])
            rules = [rule for rule in likely if rule.table.matches(*key)]
            whole = [rule for rule in rules if not rule.columns]
            self._known[key] = Match(
                _winner(whole),
                _winner([rule for rule in whole if rule.action is Action.ALLOW]),
                tuple(rule for rule in rules if rule.columns),
            )
        return self._known[key]


def _rank(rule: Rule) -> tuple[bool, int]:
    return rule.table.is_full_name, _STRICTNESS[rule.action]


def _winner(rules: list[Rule]) -> Rule | None:
    best = max(map(_rank, rules), default=None)
    return strictest([rule for rule in rules if _rank(rule) == best]) if rules else None


def strictest(rules: Sequence[Rule]) -> Rule:
    """One rule that stands for several equal ones, with the strictest of each setting."""
    if len(rules) == 1:
        return rules[0]

    def given(setting: str) -> list[Any]:
        return [value for rule in rules if (value := getattr(rule, setting)) is not None]

    settings: dict[str, Any] = {
        name: next(iter(given(name)), None) for name in ("reason", "means", "instead")
    }
    settings |= {name: max(given(name), default=None) for name in ("fallback", "accept", "min_confidence")}
    costs = given("max_cost")
    settings["max_cost"] = min(costs) if len(costs) == len(rules) else None
    return replace(rules[0], reject_otherwise=any(rule.reject_otherwise for rule in rules), **settings)
