"""Runs the candidates for EXPLAIN (INTENT, ANALYZE), and says where their results part."""

from collections import Counter
from dataclasses import dataclass, replace

from gateway.rewrite.case import Case
from gateway.rewrite.literals import parameter_numbers
from gateway.rewrite.request import Description, Row

MAX_ROWS = 10_000
TIMEOUT = 10.0
_FRACTIONAL_TYPES = {700, 701, 1700}  # real, double precision, numeric
_MAX_SHOWN = 200


@dataclass(frozen=True, slots=True)
class Result:
    count: int
    rows: list[Row] | None  # None if there are more than MAX_ROWS
    digest: str | None = None  # then, of all rows in any order


async def analyze(case: Case) -> None:
    """Compares each with the original if the role may run that, and otherwise with the best that ran."""
    task, trace = case.task, case.trace
    if not case.search:
        return
    has_parameters = bool(parameter_numbers(task.query_text))
    is_ordered = bool(task.query().sortClause)
    baseline, baseline_name = None, "the original"
    if case.refusal is None and case.fitter.original and not has_parameters:
        baseline = await _run(task.query_text, case.fitter.original, case)
        trace.original_rows = baseline.count if baseline else None
    entries = list(trace.candidates)
    for place, attempt in enumerate(case.search.ranked()):
        assert attempt.sql and attempt.description
        result = None if has_parameters else await _run(attempt.sql, attempt.description, case)
        if result is None:
            note = (
                "not run: it takes parameters" if has_parameters else f"it failed or took over {TIMEOUT:g} s"
            )
        elif baseline is None:
            baseline, baseline_name = result, f"rank {place + 1}"
            note = "the others are compared with this"
        else:
            note = divergence(result, baseline, baseline_name, is_ordered)
        entries[place] = replace(entries[place], rows=result.count if result else None, divergence=note)
    trace.candidates = tuple(entries)


def divergence(result: Result, baseline: Result, name: str, is_ordered: bool) -> str:
    if result.rows is None or baseline.rows is None:
        if (result.count, result.digest) == (baseline.count, baseline.digest):
            return f"the same rows as {name}"
        return f"other rows than the {baseline.count} of {name}; too many to show where"
    extra = list((Counter(result.rows) - Counter(baseline.rows)).elements())
    absent = list((Counter(baseline.rows) - Counter(result.rows)).elements())
    if extra or absent:
        # A row of each side that starts alike shows the difference best.
        starts = {row[:1]: row for row in reversed(absent)}
        ours = next((row for row in extra if row[:1] in starts), extra[0] if extra else None)
        theirs = starts.get(ours[:1] if ours else (), absent[0] if absent else None)
        parts = [f"{len(extra)} not in {name}, such as {_shown(ours)}"] if ours else []
        parts += [f"{len(absent)} only in {name}, such as {_shown(theirs)}"] if theirs else []
        return "; ".join(parts)
    for number, (ours, theirs) in enumerate(zip(result.rows, baseline.rows, strict=True), start=1):
        if is_ordered and ours != theirs:
            return (
                f"the rows of {name} in another order: row {number} is {_shown(ours)}, not {_shown(theirs)}"
            )
    return f"the same rows as {name}"


async def _run(sql: str, description: Description, case: Case) -> Result | None:
    prober = case.task.prober
    rows = await prober.rows(f"SELECT * FROM ({sql}\n) AS result LIMIT {MAX_ROWS + 1}", TIMEOUT)
    if rows is None:
        return None
    if len(rows) <= MAX_ROWS:
        fractional = [output.type_oid in _FRACTIONAL_TYPES for output in description.outputs]
        return Result(len(rows), [tuple(map(_comparable, row, fractional)) for row in rows])
    digest = "pg_catalog.sum(pg_catalog.hashtextextended(ROW(result.*)::pg_catalog.text, 0))"
    summary = await prober.rows(f"SELECT pg_catalog.count(*), {digest} FROM ({sql}\n) AS result", TIMEOUT)
    return Result(int(summary[0][0] or 0), None, summary[0][1]) if summary else None


def _comparable(value: str | None, is_fractional: bool) -> str | None:
    """Sums taken in another order differ in their last digits, and 1.5 is 1.50."""
    return f"{float(value):.13g}" if value and is_fractional else value


def _shown(row: Row) -> str:
    return f"({', '.join('NULL' if value is None else value for value in row)[:_MAX_SHOWN]})"
