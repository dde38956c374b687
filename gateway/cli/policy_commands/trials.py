"""Puts denied columns, or a file's queries, through the rewriter."""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

import click

from gateway.catalog.snapshot import Catalog
from gateway.cli.policy_commands import common
from gateway.errors import UserError, did_you_mean
from gateway.policy.access import Access
from gateway.policy.files import load_policies
from gateway.policy.patterns import Pattern
from gateway.policy.rules import Fallback
from gateway.policy.verdict import Blocked
from gateway.rewrite.direct import DirectProber
from gateway.rewrite.pipeline import Rewriter
from gateway.rewrite.trial import Trial, try_statement
from gateway.rewrite.wording import rounded_down
from gateway.settings import Settings
from gateway.sql.binding import bind
from gateway.sql.parse import ParseError
from gateway.sql.text import quote_name, significant_tokens
from gateway.sql.tree import parse_select

_Item = TypeVar("_Item")
_MOST_COLUMNS_NAMED = 3


@dataclass(frozen=True)
class Answer:
    result: str  # passes, rewritten, refused or invalid
    why: str | None = None
    grade: str | None = None  # this and the rest are of the best confident candidate, accepted or not
    confidence: float | None = None
    substitute: str | None = None
    rewrite: str | None = None
    searched: bool = True  # False under `fallback: reject`


async def try_columns(
    settings: Settings, role: str, search_path: str | None, tables: Pattern
) -> list[tuple[str, str, Answer]]:
    """No language model is asked: there may be thousands."""
    async with _trials(settings, role, search_path, ask_model=False) as (access, ask):
        stored = [each for each in access.catalog.relations.values() if each.is_user_data]
        relations = [each for each in stored if tables.matches(each.schema, each.name)]
        if stored and not relations:
            names = {name for each in stored for name in (each.full_name, f"{each.schema}.*")}
            raise UserError(f"--table {tables} matches no table{did_you_mean(str(tables), names)}")
        denied = [
            (relation, column.name)
            for relation in sorted(relations, key=lambda relation: relation.full_name)
            for column in relation.columns
            if column.name in access.decide(relation).denied_columns
        ]
        if denied and not access.substitutes():
            raise UserError(f"{role} may read no table that could stand in: check its rules and its grants")
        answers = []
        for relation, column in _progress(denied):
            answer = await ask(
                f"SELECT {quote_name(column)} FROM {quote_name(relation.schema, relation.name)}"
            )
            answers.append((relation.full_name, column, _naming_columns(answer, access.catalog)))
        return answers


async def try_queries(
    settings: Settings, role: str, search_path: str | None, text: str
) -> list[tuple[int, str, Answer]]:
    """Each statement's line, text and answer."""
    statements = list(_split(text))
    if not statements:
        raise UserError("the file of queries holds no statement")
    async with _trials(settings, role, search_path, ask_model=True) as (_, ask):
        return [(line, sql, await ask(sql)) for line, sql in _progress(statements)]


@asynccontextmanager
async def _trials(
    settings: Settings, role: str, search_path: str | None, ask_model: bool
) -> AsyncIterator[tuple[Access, Callable[[str], Awaitable[Answer]]]]:
    policies = load_policies(settings.policies)
    async with AsyncExitStack() as stack:
        watch = await stack.enter_async_context(common.watching(settings))
        access = common.access_of(role, policies, watch.catalog)
        schemas = await common.search_path_of(access, watch, search_path)
        try:
            prober = await stack.enter_async_context(DirectProber.open(settings.upstream, role, schemas))
        except UserError:
            prober = None
            click.echo(
                f"pgintent: the --upstream role cannot act as {role}, so no values or costs are read, "
                "and the gateway may decide otherwise",
                err=True,
            )
        rewriter = Rewriter(settings)
        stack.push_async_callback(rewriter.close)
        await rewriter.start()

        async def ask(sql: str) -> Answer:
            try:
                trial = await try_statement(
                    rewriter, watch, access, sql, prober, schemas, ask_model=ask_model
                )
            except ParseError as error:
                return Answer("invalid", error.message)
            return _answer(trial)

        yield access, ask


def _answer(trial: Trial) -> Answer:
    rewrite, refusal = trial.outcome.rewrite, trial.outcome.refusal
    why = None
    if rewrite:
        why = rewrite.notice.removeprefix("pgintent: ")
    elif refusal:
        why = " ".join(f"{refusal.message}. {refusal.detail or ''}".split())
    best = next((entry for entry in trial.trace.candidates if entry.rank), None)
    obstacles = trial.verdict.obstacles if isinstance(trial.verdict, Blocked) else ()
    if any(obstacle.fallback is Fallback.REJECT for obstacle in obstacles):
        return Answer(trial.result, why, searched=False)
    if best is None or any(best.confidence < obstacle.min_confidence for obstacle in obstacles):
        return Answer(trial.result, why)
    confidence = rounded_down(best.confidence)
    return Answer(trial.result, why, str(best.grade), confidence, ", ".join(best.sources), best.sql)


def _naming_columns(answer: Answer, catalog: Catalog) -> Answer:
    """With the columns that its rewrite reads as the substitute, in place of their tables."""
    if answer.rewrite is None:
        return answer
    binding = bind(parse_select(answer.rewrite), lambda name: catalog.find(name.schema or "", name.name))
    read = dict.fromkeys(
        f"{source.relation.full_name}.{column}"
        for use in binding.uses
        for source, column in use.fields
        if source.relation and column
    )
    return replace(answer, substitute=", ".join(read)) if 0 < len(read) <= _MOST_COLUMNS_NAMED else answer


def _split(text: str) -> Iterator[tuple[int, str]]:
    """By tokens, so that one statement's syntax error does not hide the others. Skips psql's commands."""
    start, counted_to, line = 0, 0, 1
    while first := next(significant_tokens(text, start), None):
        if first.text == "\\":
            start = text.find("\n", first.end) + 1 or len(text)
            continue
        ends = (token.start for token in significant_tokens(text, first.start) if token.text == ";")
        end = next(ends, len(text))
        if end > first.start:
            line += text.count("\n", counted_to, first.start)
            counted_to = first.start
            yield line, text[first.start : end].rstrip()
        start = end + 1


def _progress(items: Sequence[_Item]) -> Iterator[_Item]:
    if not sys.stderr.isatty():
        yield from items
        return
    with click.progressbar(items, show_pos=True, file=sys.stderr) as bar:
        yield from bar
