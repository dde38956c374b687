"""Asks the model each question once, within the limits on concurrency and tokens."""

import asyncio
import hashlib
import logging
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from gateway.models.completion import Completion, ModelFailure, Prompt, estimate_tokens
from gateway.settings import Settings
from gateway.store.ledger import Ledger

if TYPE_CHECKING:
    from gateway.models.chat import ChatClient

log = logging.getLogger(__name__)

OUTAGE_SECONDS = 30  # for which a question that met an outage is not asked again
TOO_SLOW = "the model did not answer in time"


class _Kept(BaseModel):
    text: str
    problem: str | None


@dataclass(slots=True)
class Bill:
    calls: int = 0
    tokens: int = 0


class Model:
    def __init__(self, settings: Settings, client: "ChatClient", ledger: Ledger) -> None:
        self.settings = settings
        self._client = client
        self._ledger = ledger
        self._slots = asyncio.Semaphore(settings.llm_concurrency)
        self._role_slots: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(settings.llm_role_concurrency)
        )
        self._running: dict[str, asyncio.Task[Completion | ModelFailure]] = {}
        self._outages: dict[str, tuple[float, str]] = {}

    async def ask(self, prompt: Prompt, scope: str, role: str, bill: Bill) -> str:
        """`scope` changes with the policy and the catalog. Raises ModelFailure.

        An asker that gives up leaves the call running, for the others and for its own next try.
        """
        settings = self.settings
        question = (scope, settings.llm_model, settings.llm_max_tokens, prompt.instructions, prompt.material)
        key = hashlib.sha256(ascii(question).encode()).hexdigest()
        until, outage = self._outages.get(key, (0.0, ""))
        if time.monotonic() < until:
            raise ModelFailure(outage)
        if key not in self._running:
            self._running[key] = asyncio.create_task(self._answer(key, prompt, role, bill))
            self._running[key].add_done_callback(lambda _: self._running.pop(key))
        answer = await asyncio.shield(self._running[key])
        if isinstance(answer, ModelFailure):
            raise ModelFailure(str(answer))
        if answer.problem:
            raise ModelFailure(answer.problem, lasting=True)
        return answer.text

    async def close(self) -> None:
        for call in self._running.values():
            call.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)
        await self._client.close()
        await self._ledger.close()

    async def _answer(self, key: str, prompt: Prompt, role: str, bill: Bill) -> Completion | ModelFailure:
        if known := _unpacked(await self._ledger.recall(key)):
            return known
        sent = 0
        try:
            async with asyncio.timeout(self.settings.llm_timeout), self._role_slots[role]:
                if await self._ledger.spent_today(role) >= self.settings.llm_daily_tokens:
                    return ModelFailure("the role has spent its daily tokens for the model")
                async with self._slots:
                    bill.calls += 1
                    sent = estimate_tokens(prompt.instructions, prompt.material)
                    completion = await self._client.complete(prompt)
        except TimeoutError:
            log.warning("%s (%g s)", TOO_SLOW, self.settings.llm_timeout)
            failure = self._note_outage(key, ModelFailure(TOO_SLOW))
            await self._ledger.spend(role, sent)  # an endpoint bills a call that is given up, too
            return failure
        except ModelFailure as failure:
            return self._note_outage(key, failure)
        bill.tokens += completion.tokens
        await self._ledger.spend(role, completion.tokens)
        packed = _Kept(text=completion.text, problem=completion.problem).model_dump_json()
        return _unpacked(await self._ledger.keep(key, packed)) or completion

    def _note_outage(self, key: str, failure: ModelFailure) -> ModelFailure:
        now = time.monotonic()
        self._outages = {other: outage for other, outage in self._outages.items() if outage[0] > now}
        self._outages[key] = (now + OUTAGE_SECONDS, str(failure))
        return failure


def _unpacked(packed: str | None) -> Completion | None:
    try:
        kept = _Kept.model_validate_json(packed or "")
    except ValidationError:
        return None
    return Completion(kept.text, 0, kept.problem)
