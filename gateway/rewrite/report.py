"""The answer to EXPLAIN (INTENT)."""

import json
from dataclasses import asdict
from typing import Any

from gateway.rewrite import wording
from gateway.rewrite.attempt import Attempt
from gateway.rewrite.case import Case
from gateway.rewrite.literals import parameter_numbers
from gateway.rewrite.terms import terms_for
from gateway.rewrite.trace import Entry, Trace
from gateway.sql.statement import Intent
from gateway.sql.text import quote_literal, quote_name

_MAX_NEAR_MISSES = 20
_COLUMNS = {
    "rank": "integer",
    "grade": "text",
    "confidence": "numeric(3,2)",
    "sources": "text",
    "status": "text",
    "query": "text",
    "why": "text",
}
_ANALYZE_COLUMNS = {"rows": "bigint", "divergence": "text"}


def complete_trace(case: Case) -> None:
    task, trace = case.task, case.trace
    if not case.is_allowed:
        trace.obstacles = tuple(
            dict.fromkeys(f"{wording.table_names([each])[0]} ({each.cause})" for each in task.obstacles)
        )
    misses = [miss for miss in task.near_misses if wording.discreet([" ".join(miss)], task)]
    trace.near_misses = tuple(misses[:_MAX_NEAR_MISSES])
    if case.search:
        ranked = [_entry(each, rank, case) for rank, each in enumerate(case.search.ranked(), start=1)]
        trace.candidates = (
            *ranked,
            *(_entry(each, None, case) for each in case.search.attempts if each.pruned),
        )


def as_json(trace: Trace) -> dict[str, Any]:
    document = asdict(trace)
    for entry in document["candidates"]:
        entry["grade"] = str(entry["grade"])
        entry["confidence"] = round(entry["confidence"], 4)
    document["near_misses"] = [{"what": what, "why": why} for what, why in trace.near_misses]
    document["seconds"] = {stage: round(seconds, 4) for stage, seconds in trace.seconds.items()}
    return document


async def report_sql(case: Case, intent: Intent) -> str:
    """A SELECT over constants that takes the query's parameters."""
    if intent.json:
        select = f"SELECT {_constant(json.dumps(as_json(case.trace), indent=2))}::pg_catalog.json AS intent"
    else:
        columns = _COLUMNS | _ANALYZE_COLUMNS if intent.analyze else _COLUMNS
        rows = ", ".join(
            f"({', '.join(_constant(row.get(name)) for name in columns)})" for row in _rows(case.trace)
        )
        targets = ", ".join(f"{quote_name(name)}::{kind}" for name, kind in columns.items())
        select = f"SELECT {targets} FROM (VALUES {rows}) AS report ({', '.join(map(quote_name, columns))})"
    count = max(parameter_numbers(case.task.query_text), default=0)
    if not count:
        return select
    types = await case.fitter.parameter_type_names() or ["text"] * count
    parameters = ", ".join(f"${number}::{name}" for number, name in enumerate(types, start=1))
    return f"WITH parameters AS (SELECT {parameters}) {select}"


def _entry(attempt: Attempt, rank: int | None, case: Case) -> Entry:
    task = case.task
    if attempt.pruned:
        status = ": ".join(["pruned", *wording.discreet([attempt.pruned], task)])
    elif attempt is case.winner:
        status = "runs"
    elif shortfalls := wording.shortfalls(attempt, terms_for(attempt.removes, task.request.session)):
        status = f"does not run: {' and '.join(shortfalls)}"
    else:
        status = "outranked" if case.winner else "not needed" if case.refusal is None else "does not run"
    return Entry(
        rank,
        attempt.generator,
        status,
        attempt.sql and task.literals.reveal(attempt.sql),
        attempt.grade,
        attempt.confidence,
        tuple(source.full_name for source in attempt.sources) if attempt.sql else (),
        tuple(wording.discreet(attempt.evidence, task)),
        tuple(attempt.corrections),
        attempt.cost,
    )


def _rows(trace: Trace) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = [
        {
            "rank": entry.rank,
            "grade": str(entry.grade),
            "confidence": wording.rounded_down(entry.confidence),
            "sources": ", ".join(entry.sources),
            "status": entry.status,
            "query": entry.sql,
            "why": "; ".join(reasons(entry, trace)),
            "rows": entry.rows,
            "divergence": entry.divergence,
        }
        for entry in trace.candidates
    ]
    rows += [{"sources": what, "status": "no candidate", "why": why} for what, why in trace.near_misses]
    if not any(entry.status == "runs" for entry in trace.candidates):
        rows.append({"status": "original", "why": trace.decision, "rows": trace.original_rows})
    return rows


def reasons(entry: Entry, trace: Trace) -> list[str]:
    found = [*entry.evidence, *(f"corrected after: {each.error}" for each in entry.corrections)]
    if entry.cost is not None and trace.original_cost is not None:
        found.append(f"cost {entry.cost:.0f} against {trace.original_cost:.0f}")
    return found


def _constant(value: object) -> str:
    return "NULL" if value is None else quote_literal(str(value).replace("\0", " "))
