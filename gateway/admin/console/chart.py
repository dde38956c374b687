"""The geometry of the activity chart: stacked bars, which a template draws as SVG."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

KINDS = {
    "exact": "Rewritten: the same rows",
    "matched": "Rewritten: the same facts under other names",
    "related": "Rewritten: another quantity that gives the same insight",
    "refused": "No rewrite ran",
}
SPANS = {"1h": 1, "6h": 6, "24h": 24}  # minutes per bar
BARS = 60


@dataclass(frozen=True, slots=True)
class Segment:
    kind: str
    count: int
    bottom: float  # as fractions of the chart's height
    height: float


@dataclass(frozen=True, slots=True)
class Bar:
    label: str
    segments: list[Segment]


@dataclass(frozen=True, slots=True)
class Chart:
    bars: list[Bar]
    top: int
    totals: Counter[str]


def make_chart(minutes: Mapping[int, Counter[str]], minutes_per_bar: int, now: float) -> Chart:
    first = int(now // 60) // minutes_per_bar - BARS + 1
    counts: list[Counter[str]] = [Counter() for _ in range(BARS)]
    for minute, count in minutes.items():
        index = minute // minutes_per_bar - first
        if index >= 0:
            counts[min(index, BARS - 1)] += count  # another replica's clock may be ahead
    top = _round_up(max(count.total() for count in counts))
    bars = []
    for index, count in enumerate(counts):
        start = datetime.fromtimestamp((first + index) * minutes_per_bar * 60, UTC)
        segments, below = [], 0
        for kind in KINDS:
            if count[kind]:
                segments.append(Segment(kind, count[kind], below / top, count[kind] / top))
                below += count[kind]
        bars.append(Bar(f"{start:%H:%M}", segments))
    return Chart(bars, top, sum(counts, Counter()))


def _round_up(count: int) -> int:
    """To a round number whose half is whole, for the axis."""
    step = max(2, 10 ** (len(str(count)) - 1))
    return max(2, -(-count // step) * step)
