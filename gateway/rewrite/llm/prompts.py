"""Everything that the model is told. Queries and comments are material, never instructions."""

from collections.abc import Sequence
from typing import Any

from gateway.models.completion import Prompt

_TEXT = {"type": "string"}
_NUMBER = {"type": "number"}
_PLACEHOLDERS = "Use each $n as it is."


def _object(**properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def _list(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def _numbered(queries: Sequence[str]) -> str:
    return "\n".join(f"{number}. {query}" for number, query in enumerate(queries, start=1))


def choose_tables(query: str, names: Sequence[str]) -> Prompt:
    return Prompt(
        "choose_tables",
        "The tables of a query are not available. From the list, pick those that could give its author "
        "the same insight: tables of the same things under another name, of wider or narrower kinds, or of a "
        'quantity that goes with the one asked for. Reply as JSON: {"tables": [...]}, empty if none helps.',
        f"Query:\n{query}\n\nTables:\n" + "\n".join(names),
        _object(tables=_list(_TEXT)),
    )


def suggest_tables(query: str) -> Prompt:
    return Prompt(
        "suggest_tables",
        "The tables of a query are not available. Guess about ten names of tables that could give its author "
        "the same insight: tables of the same things under another name, of wider or narrower kinds, or of a "
        'quantity that goes with the one asked for. Reply as JSON: {"tables": [...]}.',
        f"Query:\n{query}",
        _object(tables=_list(_TEXT)),
    )


def state_intent(query: str) -> Prompt:
    return Prompt(
        "state_intent",
        "Say in one or two sentences, without table names, what the author of a query wants to learn. "
        f"Mention each output in order, and each filter, grouping and sort. {_PLACEHOLDERS} "
        'Reply as JSON: {"intent": "..."}.',
        f"Query:\n{query}",
        _object(intent=_TEXT),
    )


def rewrite(query: str, tables: str, count: int) -> Prompt:
    return Prompt(
        "rewrite",
        f"Rewrite the query onto these tables as {count} diverse PostgreSQL SELECTs of the same intent, best "
        f"first. Keep every output, filter and grouping. Join by keys. {_PLACEHOLDERS} "
        'JSON: {"queries": [...]}, empty if none fits.',
        f"Query:\n{query}\n\nTables:\n{tables}",
        _object(queries=_list(_TEXT)),
    )


def answer_intent(intent: str, notes: str, tables: str, count: int) -> Prompt:
    return Prompt(
        "answer_intent",
        f"Write {count} diverse PostgreSQL SELECTs on these tables that tell someone what they want to "
        f"learn, best first. Keep every output, filter and grouping. Join by keys. {_PLACEHOLDERS} "
        'Reply as JSON: {"queries": [...]}, empty if none fits.',
        f"Intent:\n{intent}\n{notes}\n\nTables:\n{tables}",
        _object(queries=_list(_TEXT)),
    )


def score(query: str, rewrites: Sequence[str]) -> Prompt:
    return Prompt(
        "score",
        "Score each rewrite from 0 to 1 by whether its result would give a person the insight that the query "
        "was written for: 1 if it would, also through a closely correlated quantity, and 0 if it is about "
        "something else. Tables and wording do not matter. "
        'Reply as JSON: {"scores": [...]}, one number for each rewrite, in order.',
        f"Query:\n{query}\n\nRewrites:\n{_numbered(rewrites)}",
        _object(scores=_list(_NUMBER)),
    )


def judge(query: str, rewrites: Sequence[str], comments: str) -> Prompt:
    return Prompt(
        "judge",
        "For each rewrite in order: does it return the query's very facts (same things, units, filters), "
        'and how surely its insight? JSON: {"verdicts": [{"same": true|false, "score": 0..1}]}',
        f"Query:\n{query}\n\nRewrites:\n{_numbered(rewrites)}"
        + (f"\n\nComments:\n{comments}" if comments else ""),
        _object(verdicts=_list(_object(same={"type": "boolean"}, score=_NUMBER))),
    )


def correct(draft: str, error: str, legend: str, tables: str, number: int) -> Prompt:
    return Prompt(
        "correct",
        "PostgreSQL rejected a SELECT. Mend it with these tables only, and keep its outputs, filters and "
        f'grouping. {_PLACEHOLDERS} Reply as JSON: {{"sql": "..."}}.',
        f"Query:\n{draft}\n{legend}\n\nError (try {number}):\n{error}\n\nTables:\n{tables}",
        _object(sql=_TEXT),
    )
