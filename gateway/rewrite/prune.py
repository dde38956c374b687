"""The prune stage: drops what may not run, whoever made it, before anything is spent on it."""

from typing import Any

from pglast import ast

from gateway.catalog.objects import Relation
from gateway.policy.rules import Action, Grade
from gateway.policy.verdict import Blocked, Cause, Refusal
from gateway.rewrite.attempt import Attempt
from gateway.rewrite.literals import FIRST_MARKER, parameter_numbers
from gateway.rewrite.llm.additions import forbidden_addition
from gateway.rewrite.llm.joins import unsupported_join
from gateway.rewrite.probing import only_costly
from gateway.rewrite.syntax import Unprintable, print_faithfully
from gateway.rewrite.task import Task
from gateway.rewrite.terms import cost_limit
from gateway.sql.binding import Usage, bind
from gateway.sql.parse import parse
from gateway.sql.tree import copy, to_sql

DUPLICATE = "it repeats another candidate"
NOT_A_READ = "it is not one read-only statement"


class Pruner:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._seen: dict[tuple[bool, str], Attempt] = {}

    def prune(self, attempt: Attempt) -> None:
        """Sets `pruned` or `error`, or else readies the attempt: qualifies its names and prints it."""
        if attempt.query and not attempt.pruned:
            attempt.pruned = self._objection(attempt, copy(attempt.query))

    def _objection(self, attempt: Attempt, query: ast.SelectStmt) -> str | None:
        task = self._task
        relations, mistake = _qualify(query, task)
        try:
            sql, attempt.query = print_faithfully(query)
        except Unprintable:
            return "its SQL cannot be printed faithfully"
        runnable = task.literals.reveal(sql)
        if parse(runnable)[0].query_span is None:
            return NOT_A_READ
        if mistake and all(task.access.decide(each).action is not Action.DENY for each in relations):
            attempt.error = mistake
            return None
        verdict = task.check(runnable)
        if isinstance(verdict, Blocked) and not only_costly(verdict.obstacles):
            return "the policy does not allow it"
        if isinstance(verdict, Blocked) and verdict.refusal:
            attempt.cost_limit = cost_limit(verdict.obstacles)
            if attempt.cost_limit is None:
                return "it reads a costly table"

        attempt.sql = sql
        self._note_sources(attempt, relations)
        if not attempt.removes:
            return "it reads the same tables as the original"
        if self._seen.setdefault((attempt.draft is None, sql), attempt) is not attempt:
            return DUPLICATE
        own = {number for number in parameter_numbers(sql) if number < FIRST_MARKER}
        if own != parameter_numbers(task.query_text):
            return "it does not take the original's parameters"
        if attempt.draft is None:
            return None
        return forbidden_addition(attempt.query, relations, task) or unsupported_join(attempt.query, task)

    def _note_sources(self, attempt: Attempt, relations: list[Relation]) -> None:
        task = self._task
        read = {relation.oid: relation for relation in relations}
        attempt.removes = tuple(
            each
            for each in task.obstacles
            if not (each.cause is Cause.COSTLY and each.relation and each.relation.oid in read)
        )
        named = {relation.oid for relation in task.request.names.values() if relation}
        claimed = [oid for oid in dict.fromkeys(source.oid for source in attempt.sources) if oid in read]
        attempt.sources = tuple(
            read[oid] for oid in claimed or [oid for oid in read if oid not in named] or read
        )
        secured = [each.relation for each in attempt.removes if each.relation and each.relation.row_security]
        if secured and attempt.grade is Grade.EXACT:
            attempt.grade = Grade.MATCHED
            attempt.evidence += (f"{secured[0].full_name} has row security, which rules out exact",)


def _qualify(query: ast.SelectStmt, task: Task) -> tuple[list[Relation], Refusal | None]:
    """Pins each name to its relation. Returns those, and the error of a name that means nothing."""
    binding = bind(query, task.resolve)
    relations, mistakes = [], []
    for source in binding.sources:
        node: Any = source.node
        if source.relation:
            node.schemaname = "pg_temp" if source.relation.temporary else source.relation.schema
            relations.append(source.relation)
        elif source.name:
            name = ".".join(filter(None, source.name))
            mistakes.append(Refusal("42P01", f'relation "{name}" does not exist'))
    for use in binding.uses:
        node = use.node
        # The policy would take it for a function of the whole row.
        if use.usage is Usage.ATTRIBUTE and not task.catalog.functions_named(node.fields[-1].sval):
            mistakes.append(Refusal("42703", f"column {to_sql(node)} does not exist"))
    return relations, next(iter(mistakes), None)
