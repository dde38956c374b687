"""Decides one request: whether to search at all, and what the client gets."""

import logging
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from gateway.policy.rules import Fallback, Grade
from gateway.policy.verdict import Cause, Obstacle, Refusal
from gateway.rewrite import wording
from gateway.rewrite.attempt import Attempt
from gateway.rewrite.correct import Fitter, Invalid
from gateway.rewrite.describe import Service
from gateway.rewrite.faults import log_fault
from gateway.rewrite.index import Index
from gateway.rewrite.llm.consultation import Consultation
from gateway.rewrite.llm.model import Model
from gateway.rewrite.probing import only_costly
from gateway.rewrite.request import Outcome, Rewrite
from gateway.rewrite.search import Search
from gateway.rewrite.stages import RANKINGS, choose, rounds
from gateway.rewrite.stubs import Unchecked
from gateway.rewrite.syntax import without_comments
from gateway.rewrite.task import Task
from gateway.rewrite.terms import cost_limit, terms_for
from gateway.rewrite.trace import Trace
from gateway.settings import Settings

log = logging.getLogger(__name__)

KEEP_IF_FROM_DATA = 60.0  # seconds for which values and plans that were probed are taken to hold
KEEP_IF_IN_DOUBT = 5.0  # for a rewrite that was found although something was unavailable
_MAX_NEAR_MISSES = 2


@dataclass(frozen=True, slots=True)
class Means:
    settings: Settings
    service: Service
    index: Callable[[], Awaitable[Index]]
    model: Model | None


class Case:
    """`refusal` is what the policy says if no rewrite runs; None if the query then runs as written.

    With `is_allowed` the obstacles are only tables to find alternatives for, and none of those runs.
    """

    def __init__(
        self, task: Task, refusal: Refusal | None, means: Means, *, thorough: bool, is_allowed: bool
    ) -> None:
        self.task = task
        self.trace = Trace()
        self.fitter = Fitter(task, means.service)
        self.search: Search | None = None
        self.winner: Attempt | None = None
        self.invalid: Refusal | None = None  # the query's own error
        self.refusal = refusal
        self.is_allowed = is_allowed
        self.is_rejected = any(each.fallback is Fallback.REJECT for each in task.obstacles)  # by the policy
        self._means = means
        self._thorough = thorough
        self._is_costly = only_costly(task.obstacles)
        self._is_passing = False  # the same request may fare better in a moment

    async def decide(self) -> Outcome:
        try:
            why = await self._consider()
        except Invalid as invalid:
            self.invalid = invalid.error
            self.trace.decision = f"It is not valid: {invalid.error.message}."
            return Outcome(refusal=self.refusal and invalid.error)
        except Unchecked as doubt:
            why, self._is_passing = f"the query cannot be checked: {doubt}", True
        except RecursionError:
            why = "the query is nested too deeply to rewrite"
        except Exception as error:
            log_fault(log, "the rewriter", error)
            why, self._is_passing = "the rewriter failed; the gateway's log has the cause", True
        if why is None:
            return self._rewritten()
        self.winner = None
        self.trace.decision = f"It {'is refused' if self.refusal else 'runs as written'}: {why}."
        return self._outcome(refusal=self.refusal and self._explained(self.refusal, why))

    async def _consider(self) -> str | None:
        """Why no rewrite runs, or None."""
        settled = "the policy allows it" if self.is_allowed else await self._ruling()
        # A query that the role can have is still worth a report of its alternatives.
        if settled and not (self._thorough and self._is_costly and not self.is_rejected):
            return settled
        if barred := self._barred():
            return settled or barred
        await self.fitter.describe_original()
        await self._search(must_be_cheaper=self._is_costly and not self.is_allowed)
        return settled or self._pick()

    async def _ruling(self) -> str | None:
        """What settles the matter before any search."""
        task, session = self.task, self.task.request.session
        limit = cost_limit(task.obstacles) if self._is_costly else None
        if limit is not None and (cost := await self._original_cost()) is not None and cost <= limit:
            self.refusal = None
            return f"its cost of {cost:.0f} is within max_cost"
        if not session.row_security:
            return "row_security is off, and a backup must not hold a stand-in"
        if session.has_written and self._is_costly:
            return "the transaction has written, and a substitute may not show that"
        if not self._is_costly:
            kept = (
                each for each in task.obstacles if each.cause is not Cause.COSTLY or self._may_replace(each)
            )
            task.obstacles = tuple(kept)
        fallback = terms_for(task.obstacles, session).fallback
        if fallback is Fallback.REJECT or (fallback is Fallback.SUGGEST and self.refusal is None):
            return f"fallback is {fallback}"
        if any(
            each.relation is None and _is_catalog(each.name.schema, each.name.name) for each in task.obstacles
        ):
            return "system catalogs have no substitutes"
        if self._is_costly and task.prober.connected and await self._original_cost() is None:
            await self.fitter.describe_original()
            return "the planner could not be asked for its cost"
        return None

    def _may_replace(self, costly: Obstacle) -> bool:
        session = self.task.request.session
        return not session.has_written and terms_for([costly], session).fallback is Fallback.REWRITE

    def _barred(self) -> str | None:
        limit = self._means.settings.max_rewrite_length
        if len(self.task.query_text) > limit:
            return f"the query is longer than {limit} characters, the limit for rewriting"
        for function in self.task.user_functions:
            if function.volatility == "v" and not function.extension:
                return f"{function.schema}.{function.name} is VOLATILE, so it might store a stand-in"
        return None if self.task.obstacles else "it reads no table that could have a substitute"

    async def _original_cost(self) -> float | None:
        if not self.task.prober.asked:
            await self.fitter.read_parameter_types()
            self.trace.original_cost = await self.task.prober.cost(self.task.query_text, self.fitter.declared)
        return self.trace.original_cost

    async def _search(self, must_be_cheaper: bool) -> None:
        task, means = self.task, self._means
        task.index = await means.index()
        if self.trace.original_cost is not None:
            task.literals.pin_all()
        choice = choose(means.settings)
        reads_catalog = any(each and each.is_system for each in task.request.names.values())
        consultation = (
            Consultation(means.model, task, self.trace) if means.model and not reads_catalog else None
        )
        self.search = Search(
            task,
            self.fitter,
            RANKINGS[choice.ranking],
            self.trace,
            must_be_cheaper=must_be_cheaper,
            or_refused=self.refusal is not None,
            thorough=self._thorough,
        )
        try:
            await self.search.run(rounds(choice, consultation))
        finally:
            if consultation:
                self.trace.calls, self.trace.tokens = consultation.bill.calls, consultation.bill.tokens
        failure = self.search.failure
        self._is_passing = self.search.in_doubt or (failure is not None and not failure.lasting)

    def _pick(self) -> str | None:
        assert self.search
        reasons = []
        if best := next(iter(self.search.ranked()), None):
            shortfalls = wording.shortfalls(best, terms_for(best.removes, self.task.request.session))
            if not shortfalls:
                self.winner = best
                return None
            reasons.append(f"there is a rewrite, but {' and '.join(shortfalls)}")
            if best.grade is Grade.RELATED and (misses := self._near_misses()):
                reasons.append(f"no allowed table holds the same facts{misses}")
        elif pruned := self.search.attempts:
            first = (pruned[0].pruned or "").partition(":")[0]  # what follows may quote a literal
            why = "".join(wording.discreet([f" ({first})"], self.task))
            reasons.append(f"no candidate passed the checks{why}")
        else:
            reasons.append(f"no allowed table can answer it{self._near_misses()}")
        if self.search.failure:
            reasons.append(str(self.search.failure))
        return "; ".join(reasons)

    def _near_misses(self) -> str:
        misses = wording.discreet([f"{what}: {why}" for what, why in self.task.near_misses], self.task)
        return f" ({'; '.join(misses[:_MAX_NEAR_MISSES])})" if misses else ""

    def _rewritten(self) -> Outcome:
        task, winner = self.task, self.winner
        assert winner and winner.sql
        sql, (start, end) = task.request.sql, task.query_span
        query = task.literals.template(winner.sql)
        rewrite = Rewrite(
            # The outcome serves other clients too, and a comment may name this one's user.
            f"{without_comments(sql[:start])} {query} {without_comments(sql[end:])}".strip(),
            task.request.parameter_types,
            wording.notice(winner, task),
            query,
            winner.grade,
            winner.confidence,
            tuple(source.full_name for source in winner.sources),
        )
        self.trace.decision = f"It is {rewrite.notice.removeprefix('pgintent: ')}."
        return self._outcome(rewrite=rewrite)

    def _explained(self, refusal: Refusal, why: str) -> Refusal:
        detail = "\n".join(filter(None, [refusal.detail, f"No rewrite ran: {why}."]))
        best = next(iter(self.search.ranked()), None) if self.search else None
        return replace(refusal, detail=detail, hint=wording.hint(best, self.task) if best else refusal.hint)

    def _outcome(self, rewrite: Rewrite | None = None, refusal: Refusal | None = None) -> Outcome:
        task = self.task
        if self._is_passing or task.prober.unanswered:
            keep = KEEP_IF_IN_DOUBT if rewrite else 0.0
        elif task.prober.asked or (self.search and self.search.inferred):
            keep = KEEP_IF_FROM_DATA
        else:
            keep = math.inf
        free = task.literals.free() if self.search else ()
        offsets = tuple(task.query_span[0] + task.literals.hidden[index].start for index in free)
        return Outcome(rewrite, refusal, None, self.trace.tokens, offsets, keep)


def _is_catalog(schema: str | None, name: str) -> bool:
    return schema in ("pg_catalog", "information_schema") or (schema is None and name.startswith("pg_"))
