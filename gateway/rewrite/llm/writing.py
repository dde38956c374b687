"""The generate and correct stages that have the model write SQL."""

from collections.abc import Sequence
from typing import Any

from gateway.catalog.objects import Relation
from gateway.models.completion import ModelFailure, estimate_tokens
from gateway.policy.verdict import Refusal
from gateway.rewrite.attempt import Attempt
from gateway.rewrite.llm import prompts
from gateway.rewrite.llm.consultation import Consultation
from gateway.rewrite.llm.listing import list_tables
from gateway.rewrite.llm.replies import read_intent, read_queries, read_query
from gateway.rewrite.prune import NOT_A_READ
from gateway.rewrite.reshape import output_names
from gateway.rewrite.task import Task
from gateway.rewrite.trace import Correction
from gateway.sql.binding import bind
from gateway.sql.parse import ParseError, parse
from gateway.sql.tree import parse_select

_TOKENS_BESIDE_TABLES = 800


class SimpleWriter:
    """From the query itself."""

    def __init__(self, consultation: Consultation) -> None:
        self._consultation = consultation

    async def generate(self, task: Task, tables: Sequence[Relation]) -> list[Attempt]:
        if not tables:
            return []
        consultation = self._consultation
        drafts = read_queries(await self._ask(_listing(tables, consultation)))
        if not drafts:
            raise ModelFailure("the model found no rewrite", lasting=True)
        attempts = []
        for draft in drafts[: consultation.settings.llm_rewrites]:
            attempts.append(Attempt("llm", None))
            _adopt(attempts[-1], draft, tables, consultation)
        return attempts

    async def _ask(self, tables: str) -> str:
        consultation = self._consultation
        return await consultation.ask(
            prompts.rewrite(consultation.query, tables, consultation.settings.llm_rewrites)
        )


class IntentWriter(SimpleWriter):
    """From a statement of the query's intent, which frees the model of its form."""

    async def _ask(self, tables: str) -> str:
        consultation = self._consultation
        intent = consultation.trace.intent = read_intent(
            await consultation.ask(prompts.state_intent(consultation.query))
        )
        names = output_names(consultation.placeholders.query)
        notes = "\n".join(
            filter(None, [f"Outputs: {', '.join(names)}" if names else "", consultation.placeholders.legend])
        )
        return await consultation.ask(
            prompts.answer_intent(intent, notes, tables, consultation.settings.llm_rewrites)
        )


class ModelCorrector:
    """Errors come only from analysing a statement. No candidate has run, so none can quote a row."""

    def __init__(self, consultation: Consultation) -> None:
        self._consultation = consultation
        self._tries = 0

    async def correct(self, attempt: Attempt, tables: Sequence[Relation]) -> bool:
        consultation, placeholders = self._consultation, self._consultation.placeholders
        if self._tries >= consultation.settings.llm_corrections:
            return False
        self._tries += 1
        assert attempt.error and attempt.draft is not None
        error = placeholders.scrub(attempt.error, attempt.draft)
        attempt.corrections.append(Correction(attempt.draft, error))
        listing = _listing(tables, consultation)
        reply = await consultation.ask(
            prompts.correct(attempt.draft, error, placeholders.legend, listing, self._tries)
        )
        _adopt(attempt, read_query(reply), tables, consultation)
        return True


def _listing(tables: Sequence[Relation], consultation: Consultation) -> str:
    room = (
        consultation.settings.llm_context_tokens - estimate_tokens(consultation.query) - _TOKENS_BESIDE_TABLES
    )
    return list_tables(
        tables, consultation.task.access, max(room, consultation.settings.llm_context_tokens // 4)
    )


def _adopt(attempt: Attempt, draft: str, tables: Sequence[Relation], consultation: Consultation) -> None:
    placeholders = consultation.placeholders
    attempt.query = attempt.sql = attempt.error = None
    attempt.sources = ()
    attempt.draft = draft = placeholders.unquote(draft.strip().rstrip(";"))
    if len(draft) > consultation.settings.max_rewrite_length:
        attempt.pruned = "it is too long"
        return
    try:
        statements = parse(draft)
        if len(statements) != 1 or statements[0].query_span is None or not _is_bare_query(draft):
            attempt.pruned = NOT_A_READ
        elif unknown := placeholders.unknown(draft):
            attempt.error = Refusal("42P02", f"there is no parameter ${min(unknown)}")
        else:
            attempt.query = parse_select(placeholders.restore(draft))
            _qualify(attempt.query, tables)
    except ParseError as error:
        attempt.error = Refusal(error.sqlstate, error.message)


def _is_bare_query(sql: str) -> bool:
    try:
        parse_select(sql)
    except ParseError:
        return False
    return True


def _qualify(query: Any, tables: Sequence[Relation]) -> None:
    """A bare name means the table of that name that the model was shown."""
    for source in bind(query, lambda name: None).sources:
        node: Any = source.node
        if source.name and not source.name.schema:
            named = [table for table in tables if table.name == source.name.name]
            if len(named) == 1 and not named[0].temporary:
                node.schemaname = named[0].schema
