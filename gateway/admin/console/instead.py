"""Turns a good rewrite into an `instead` rule.

Such a rule stands for the whole table, so one query's rewrite, with its filter, joins and grouping, will not
do. The rewriter is asked for the bare table, and the rule is offered only if that has an answer too.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import yaml

from gateway.admin.console.context import AskTrial
from gateway.catalog.objects import Relation
from gateway.errors import UserError
from gateway.policy.access import Access
from gateway.policy.patterns import spell
from gateway.policy.rules import Action, Grade, Rule
from gateway.policy.verdict import Decision
from gateway.rewrite.trace import Entry
from gateway.sql.text import quote_name, tokens

_MAX_ADDED_COLUMNS = 60  # each takes a rewrite


@dataclass(frozen=True, slots=True)
class Offer:
    section: str  # deny or costly
    text: str  # one item of that list, as YAML
    candidate: Entry
    left_out: list[str]  # columns
    replaces: Rule | None  # it names this table alone
    tightens: bool  # no rule denied the table before


async def offer_rule(ask_trial: AskTrial, access: Access, relation: Relation, query: str) -> Offer:
    """For the columns that the query names, and any others that the same tables hold. Raises UserError."""
    decision = access.decide(relation)
    if decision.action is Action.ALLOW and not decision.denied_columns:
        raise UserError(f"{access.role} may read {relation.full_name}, so it needs no rule")

    async def answer(columns: Sequence[str], ask_model: bool) -> Entry | None:
        sql = (
            f"SELECT {', '.join(map(quote_name, columns))} FROM {quote_name(relation.schema, relation.name)}"
        )
        trial = await ask_trial(access.catalog.database, access.role, sql, ask_model)
        best = next((entry for entry in trial.trace.candidates if entry.rank == 1), None)
        good = best and best.sql and best.grade >= Grade.MATCHED
        return best if best and good and best.confidence >= access.policy.min_confidence else None

    every = [column.name for column in relation.columns]
    words = {token.text.lower() for token in tokens(query)}
    columns = [name for name in every if not words.isdisjoint({name, quote_name(name).lower(), f'"{name}"'})]
    columns = columns or every
    candidate = await answer(columns, ask_model=True)
    if candidate is None:
        raise UserError(
            f"no allowed table holds {', '.join(columns)} for every row of {relation.full_name}. The rewrite "
            "may hold only for that query's filter or grouping, and an instead rule would claim it for all"
        )
    for extra in [name for name in every if name not in columns][:_MAX_ADDED_COLUMNS]:
        wider = [name for name in every if name in columns or name == extra]
        if (other := await answer(wider, ask_model=False)) and _as_good(other, candidate):
            columns, candidate = wider, other

    section = "deny" if decision.denied_columns else "costly"
    rule = decision.rule if decision.rule and decision.rule.action == section else None
    item = {**_carried_over(relation, decision, rule), "instead": candidate.sql}
    text = yaml.safe_dump([item], sort_keys=False, allow_unicode=True, width=100)
    own = rule and rule.table.is_full_name and rule.table.matches(relation.schema, relation.name)
    left_out = [name for name in every if name not in columns]
    return Offer(
        section, textwrap.indent(text, "  "), candidate, left_out, rule if own else None, rule is None
    )


def _as_good(one: Entry, other: Entry) -> bool:
    return set(one.sources) == set(other.sources) and one.grade >= other.grade


def _carried_over(relation: Relation, decision: Decision, rule: Rule | None) -> dict[str, object]:
    """The new rule outranks the old one, so it must say all that the old one said."""
    item: dict[str, object] = {"table": spell(relation.schema, relation.name)}
    if decision.denied_columns and decision.action is not Action.DENY:
        patterns = rule.columns if rule else ()
        others = [name for name in decision.denied_columns if not any(p.matches_name(name) for p in patterns)]
        item["columns"] = [*map(str, patterns), *map(spell, sorted(others))]
    if rule:
        item |= {
            "reason": rule.reason,
            "means": rule.means,
            "fallback": rule.fallback and str(rule.fallback),
            "accept": rule.accept and str(rule.accept),
            "min_confidence": rule.min_confidence,
            "max_cost": rule.max_cost,
            "otherwise": "reject" if rule.reject_otherwise else None,
        }
    return {key: value for key, value in item.items() if value is not None}
