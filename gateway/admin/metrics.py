"""Prometheus metrics, summed over the workers. No label holds text that a client chose."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gateway.admin.entry import Entry
from gateway.events import Traffic

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


@dataclass(eq=False)
class _Reading(Collector):
    """A value that is kept elsewhere, and read when it is scraped."""

    name: str
    description: str
    read: Callable[[], float]

    def collect(self) -> Iterator[Metric]:
        family = CounterMetricFamily if self.name.endswith("_total") else GaugeMetricFamily
        yield family(self.name, self.description, value=self.read())


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = registry = CollectorRegistry()
        self._open_connections: dict[int, int] = {}

        def counter(name: str, description: str, *labels: str) -> Counter:
            return Counter(name, description, labels, namespace="pgintent", registry=registry)

        self._statements = counter("statements", "Statements that clients sent.")
        self._logins = counter("logins", "Clients that logged in.")
        self._failed_logins = counter("failed_logins", "Clients that could not log in.")
        self._rewrites = counter("rewrites", "Statements answered by a rewrite.", "grade", "mode")
        self._refusals = counter("refusals", "Statements refused.", "sqlstate", "mode")
        self._cache_hits = counter("cache_hits", "Rewrites and refusals that were reused.")
        self._tokens = counter("llm_tokens", "Tokens spent on the LLM.")
        self._seconds = Histogram(
            "pgintent_decision_seconds", "Time to rewrite or refuse.", buckets=_SECONDS, registry=registry
        )
        self._connections = Gauge("pgintent_connections", "Open client connections.", registry=registry)
        # A series that first appears at 1 shows no increase.
        for grade in ("exact", "matched", "related"):
            self._rewrites.labels(grade, "enforce")
        self._refusals.labels("42501", "enforce")

    def expose(self, name: str, description: str, read: Callable[[], float]) -> None:
        self._registry.register(_Reading(f"pgintent_{name}", description, read))

    def record(self, entry: Entry) -> None:
        mode = "observe" if entry["observed"] else "enforce"
        if entry["outcome"] == "rewritten":
            self._rewrites.labels(entry["grade"], mode).inc()
        else:
            self._refusals.labels(entry["sqlstate"], mode).inc()
        self._cache_hits.inc(entry["cached"])
        self._tokens.inc(entry["tokens"])
        self._seconds.observe(entry["seconds"])

    def count(self, worker: int, traffic: Traffic) -> None:
        self._statements.inc(traffic.statements)
        self._logins.inc(traffic.logins)
        self._failed_logins.inc(traffic.failed_logins)
        self._open_connections[worker] = traffic.open_connections
        self._connections.set(sum(self._open_connections.values()))

    def text(self) -> bytes:
        return generate_latest(self._registry)
