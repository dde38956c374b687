"""One query's dealings with the model: what it is shown, the deadline and the bill."""

import asyncio
import hashlib
from dataclasses import replace
from functools import cached_property

from gateway.models.completion import ModelFailure, Prompt, estimate_tokens
from gateway.rewrite.llm.model import TOO_SLOW, Bill, Model
from gateway.rewrite.llm.placeholders import Placeholders
from gateway.rewrite.task import Task
from gateway.rewrite.trace import Trace


class Consultation:
    def __init__(self, model: Model, task: Task, trace: Trace) -> None:
        self.settings = model.settings
        self.task = task
        self.trace = trace
        self.bill = Bill()
        self._model = model

    @cached_property
    def placeholders(self) -> Placeholders:
        return Placeholders(self.task, show_literals=self.settings.llm_literals)

    @cached_property
    def query(self) -> str:
        """The query as every prompt shows it."""
        lines = [self.placeholders.sql, self.placeholders.legend]
        for obstacle in self.task.obstacles:
            if obstacle.rule and obstacle.rule.means:
                lines.append(f"{obstacle.name.name}: {obstacle.rule.means}")
        return "\n-- ".join(filter(None, lines))

    async def ask(self, prompt: Prompt) -> str:
        if estimate_tokens(prompt.instructions, prompt.material) > self.settings.llm_context_tokens:
            raise ModelFailure("the query is too long for the model", lasting=True)
        try:
            async with asyncio.timeout_at(self._deadline):
                scope = self.task.memo("model scope", self._scope)
                return await self._model.ask(prompt, scope, self.task.request.session.login, self.bill)
        except TimeoutError:
            raise ModelFailure(TOO_SLOW) from None

    @cached_property
    def _deadline(self) -> float:
        return asyncio.get_running_loop().time() + self.settings.llm_timeout

    def _scope(self) -> str:
        """Equal on all replicas, wherever each keeps its policy files."""
        policy, catalog = self.task.access.policy, self.task.catalog
        rules = sorted(repr(replace(rule, origin="")) for rule in policy.rules)
        rest = replace(policy, rules=(), extensions=frozenset())
        facts = (catalog.database, catalog.version, rules, rest, sorted(policy.extensions))
        return hashlib.sha256(ascii(facts).encode()).hexdigest()
