"""Tries a statement as a role, without a client."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from gateway.catalog.watch import CatalogWatch
from gateway.policy.access import Access
from gateway.policy.check import check
from gateway.policy.rules import Grade
from gateway.policy.verdict import Verdict
from gateway.rewrite.offline import offline_request, one_statement
from gateway.rewrite.request import Outcome, Prober, filled
from gateway.rewrite.trace import Trace

if TYPE_CHECKING:
    from gateway.rewrite.pipeline import Rewriter


@dataclass(frozen=True, slots=True)
class Trial:
    verdict: Verdict
    outcome: Outcome  # with its literals
    trace: Trace

    @property
    def result(self) -> Literal["passes", "rewritten", "refused"]:
        return "rewritten" if self.outcome.rewrite else "refused" if self.outcome.refusal else "passes"


async def try_statement(
    rewriter: "Rewriter",
    watch: CatalogWatch,
    access: Access,
    sql: str,
    prober: Prober | None = None,
    search_path: Sequence[str] = ("public",),
    accept: Grade | None = None,
    analyze: bool = False,
    ask_model: bool = True,
) -> Trial:
    """Without a prober no row is read, and costly means too costly. Raises ParseError, UserError."""
    statement = one_statement(sql)
    request = offline_request(statement, access, search_path)
    request = replace(request, session=replace(request.session, accept=accept))
    outcome, trace = await rewriter.explain(
        request, access, watch, prober, analyze=analyze, ask_model=ask_model
    )
    return Trial(check(statement, access, request.names, search_path), filled(outcome, request.sql), trace)
