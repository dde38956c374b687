"""The correct stage: has Postgres analyse a candidate, and gives it the original's columns and parameters."""

from dataclasses import replace
from typing import Any

from pglast import ast

from gateway.policy.rules import Grade
from gateway.policy.verdict import Blocked, Cause, Refusal
from gateway.rewrite.attempt import Attempt
from gateway.rewrite.describe import Service, describe
from gateway.rewrite.probing import only_costly
from gateway.rewrite.request import Description, Output
from gateway.rewrite.reshape import cast_to, output_names, reshape
from gateway.rewrite.stubs import FIRST_USER_OID, Unchecked
from gateway.rewrite.syntax import Unprintable, print_faithfully
from gateway.rewrite.task import Task
from gateway.sql.tree import parse_statement, to_sql, transform


class Invalid(Exception):
    def __init__(self, error: Refusal) -> None:
        self.error = error


class Fitter:
    def __init__(self, task: Task, service: Service) -> None:
        self._task = task
        self._service = service
        self.declared = task.request.parameter_types
        self.original: Description | None = None  # a query on a missing table has none

    async def read_parameter_types(self) -> None:
        """PREPARE declares them in its text."""
        task = self._task
        wrapper = parse_statement(task.request.sql) if task.query_span[0] else None
        if isinstance(wrapper, ast.PrepareStmt):
            nulls = ", ".join(f"NULL::{to_sql(each)}" for each in wrapper.argtypes or ())
            typed = await self._describe(f"SELECT {nulls}")
            self.declared = tuple(output.type_oid for output in typed.outputs)

    async def parameter_type_names(self) -> list[str]:
        """Text stands in for a type that the client may be unable to name."""
        oids = self.original.parameter_types if self.original else ()
        return [(await self._service.type(oid)).name if oid < FIRST_USER_OID else "text" for oid in oids]

    async def describe_original(self) -> None:
        """Raises Invalid with the error that Postgres would give, or Unchecked."""
        task = self._task
        await self.read_parameter_types()
        if all(each.cause is not Cause.MISSING for each in task.obstacles):
            try:
                self.original = await self._describe(task.query_text)
            except Invalid as invalid:
                position = invalid.error.position
                raise Invalid(
                    replace(invalid.error, position=position and position + task.query_span[0])
                ) from None

    async def fit(self, attempt: Attempt) -> None:
        """Sets `description`, or else `error` or `pruned`."""
        try:
            described = await self._with_parameters(attempt)
            attempt.description = await self._with_outputs(attempt, described)
        except Invalid as invalid:
            attempt.error = invalid.error
        except Unchecked as doubt:
            attempt.pruned, attempt.unchecked = f"it cannot be checked: {doubt}", True
        except Unprintable:
            attempt.pruned = "its SQL cannot be printed faithfully"

    async def _with_parameters(self, attempt: Attempt) -> Description:
        wanted = self.original.parameter_types if self.original else ()
        # Whatever a model's rewrite resolves to without the client's search path is built in.
        strict = attempt.draft is not None and not self._task.user_functions
        try:
            described = await self._describe(attempt.sql, built_ins_only=strict)
        except Invalid:
            if not wanted:
                raise
            found = (0,) * len(wanted)
        else:
            found = described.parameter_types
            if not wanted or found == wanted:
                return described
        types: dict[int | None, list[str]] = {}
        for number, (oid, inferred) in enumerate(zip(wanted, found, strict=True), start=1):
            if oid != inferred:
                original = await self._service.type(oid)
                as_text = inferred and original.category == "E"  # a copy often holds an enum as text
                types[number] = (
                    [original.name, (await self._service.type(inferred)).name] if as_text else [original.name]
                )

        def pin(node: ast.Node) -> ast.Node | None:
            if isinstance(node, ast.ParamRef):
                for name in types.get(node.number, ()):
                    node = cast_to(node, name)
            return node

        assert attempt.query
        self._adopt(attempt, transform(attempt.query, pin))
        return await self._describe(attempt.sql, built_ins_only=strict and max(wanted) < FIRST_USER_OID)

    async def _with_outputs(self, attempt: Attempt, described: Description) -> Description:
        outputs = described.outputs
        old = [output.name for output in outputs]
        wanted = self.original.outputs if self.original else None
        names = output_names(self._task.query()) if wanted is None else [output.name for output in wanted]
        names = old if names is None else names
        if len(names) != len(old):
            raise Invalid(Refusal("42601", f"the query must return {len(names)} columns, not {len(old)}"))
        if attempt.draft and names != old and output_names(self._task.query()) is None:
            # Neither the judge nor the structure shows that a star's columns come in the same order.
            attempt.grade, attempt.caveat = Grade.RELATED, "its columns are matched by position alone"
        pairs = zip(outputs, wanted or outputs, strict=True)
        types = [await self._conversion(have, want, attempt.grade) for have, want in pairs]
        assert attempt.query
        if names != old or any(types):
            self._adopt(attempt, reshape(attempt.query, old, names, types))
        if not any(types):
            return described
        verdict = self._task.check(self._task.literals.reveal(attempt.sql or ""))
        if isinstance(verdict, Blocked) and not only_costly(verdict.obstacles):
            raise Unchecked("the policy does not allow the cast to the original's types")
        try:
            return await self._describe(attempt.sql)
        except Unchecked:
            if self._task.prober.connected:
                raise
            return described  # nothing runs without a client, and only the cast is in doubt

    async def _conversion(self, have: Output, want: Output, grade: Grade) -> str | None:
        """The type to cast an output to, if any."""
        # Another quantity need not fit the original's length or precision, and a cast would cut it.
        modifier = -1 if grade is Grade.RELATED and have.modifier != want.modifier else want.modifier
        if have.type_oid == want.type_oid and have.modifier == modifier:
            return None
        source, target = (
            await self._service.type(have.type_oid),
            await self._service.type(want.type_oid, modifier),
        )
        if grade is Grade.RELATED and target.category not in (source.category, "S"):
            raise Invalid(Refusal("42804", f'column "{want.name}" must be {target.name}, not {source.name}'))
        return target.name

    def _adopt(self, attempt: Attempt, query: Any) -> None:
        attempt.sql, attempt.query = print_faithfully(query)

    async def _describe(self, sql: str | None, built_ins_only: bool = False) -> Description:
        assert sql
        task = self._task
        answer = await describe(
            task.literals.reveal(sql), self.declared, task, self._service, built_ins_only=built_ins_only
        )
        if isinstance(answer, Refusal):
            raise Invalid(answer)
        return answer
