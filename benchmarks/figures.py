"""What a benchmark reports."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Figure:
    work: str
    measured: str
    ratios: dict[str, float] = field(
        default_factory=dict
    )  # each server's rate over PgBouncer's, for the chart


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def percentile(values: Sequence[float], percent: int) -> float:
    return statistics.quantiles(values, n=100)[percent - 1]


def milliseconds(value: float) -> str:
    value *= 1000
    return f"{value:.2f} ms" if abs(value) < 10 else f"{value:,.0f} ms"
