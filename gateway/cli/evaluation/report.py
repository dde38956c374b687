"""Sums results up, for people and as JSON."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from textwrap import indent

from rich import box
from rich.table import Table
from rich.text import Text

from gateway.cli.evaluation.asking import Judgement, Result


@dataclass(frozen=True, slots=True)
class Tally:
    cases: int
    answerable: int
    right: int
    refused: int
    wrong: int
    errors: int
    right_share: float | None  # of the answerable cases
    wrong_share: float  # of all cases
    median_ms: float
    p95_ms: float
    tokens: int

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Tally":
        counts = Counter(result.judgement for result in results)
        answerable = sum(result.case.expect == "answer" for result in results)
        seconds = sorted(result.seconds for result in results)

        def percentile(share: float) -> float:
            return round(1000 * seconds[math.ceil(share * len(seconds)) - 1], 1)

        return cls(
            cases=len(results),
            answerable=answerable,
            right=counts[Judgement.RIGHT],
            refused=counts[Judgement.REFUSED],
            wrong=counts[Judgement.WRONG],
            errors=counts[Judgement.ERROR],
            right_share=counts[Judgement.RIGHT] / answerable if answerable else None,
            wrong_share=counts[Judgement.WRONG] / len(results),
            median_ms=percentile(0.5),
            p95_ms=percentile(0.95),
            tokens=sum(result.tokens for result in results),
        )


def as_json(results: Sequence[Result]) -> dict[str, object]:
    return {
        "total": asdict(Tally.of(results)),
        "kinds": {kind: asdict(tally) for kind, tally in _by(results, lambda r: r.case.kind).items()},
        "suites": {suite: asdict(tally) for suite, tally in _by(results, lambda r: r.suite).items()},
        "cases": [
            {
                "suite": result.suite,
                "id": result.case.id,
                "kind": result.case.kind,
                "expect": result.case.expect,
                "result": result.judgement,
                "ms": round(1000 * result.seconds, 1),
                "tokens": result.tokens,
                "why": result.why,
                "rewrite": result.rewrite,
            }
            for result in results
        ],
    }


def as_table(results: Sequence[Result]) -> Table:
    table = Table("Kind", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for heading in ("Cases", "Right", "Refused", "Wrong", "Errors", "Median ms", "95% ms", "Tokens"):
        table.add_column(heading, justify="right")
    suites = _by(results, lambda result: result.suite)
    sections = (
        _by(results, lambda result: result.case.kind),
        {f"in {name}": tally for name, tally in suites.items() if len(suites) > 1},
        {"Total": Tally.of(results)},
    )
    for section in sections:
        for name, tally in section.items():
            counts = (tally.cases, tally.right, tally.refused, tally.wrong, tally.errors)
            times = (f"{tally.median_ms:.0f}", f"{tally.p95_ms:.0f}")
            style = "red" if tally.wrong or tally.errors else None
            table.add_row(Text(name), *map(str, counts), *times, str(tally.tokens), style=style)
        table.add_section()
    return table


def summary(results: Sequence[Result]) -> str:
    total = Tally.of(results)
    share = "" if total.right_share is None else f" ({total.right_share:.1%})"
    return (
        f"Right: {total.right} of {total.answerable} answerable{share}. "
        f"Wrong: {total.wrong} of {total.cases} ({total.wrong_share:.1%}). Errors: {total.errors}."
    )


def failure(result: Result) -> str:
    body = "\n".join(filter(None, (result.case.sql.strip(), result.rewrite, f"=> {result.why}")))
    return f"{result.case.id} ({result.case.kind}): {result.judgement}\n{indent(body, '    ')}\n"


def _by(results: Sequence[Result], key: Callable[[Result], str]) -> dict[str, Tally]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return {name: Tally.of(group) for name, group in groups.items()}
