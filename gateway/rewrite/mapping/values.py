"""Whether the query's literals occur in a column. Only allowed rows are read, and only so many."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from pglast import ast

from gateway.catalog.objects import Column, Kind, Relation
from gateway.rewrite.mapping.asked import AskedColumn, Demand
from gateway.rewrite.mapping.plan import Cut, Origin, Substitute
from gateway.rewrite.mapping.readable import Readable
from gateway.rewrite.mapping.weights import Clues
from gateway.rewrite.task import Task
from gateway.sql.text import quote_literal, quote_name

SAMPLE_ROWS = 5000
_TESTS_PER_COLUMN = 3
_TESTS_PER_PROBE = 96
_LONGEST_LITERAL = 200
TIMEOUT = 0.15
_KEEP_SECONDS = 60
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class _Test(NamedTuple):
    operator: str
    text: str
    is_quoted: bool


class _Finding(NamedTuple):
    some: bool  # a row passes
    every: bool
    is_whole: bool  # the sample was the whole table
    expires: float


class Values:
    """Making one looks at the literals, so the outcome then holds for these alone."""

    def __init__(self, task: Task, demand: Demand, readable: Readable) -> None:
        self._task = task
        self._readable = readable
        self._findings: dict[tuple[Relation, str], _Finding] = {}
        self._tests: dict[AskedColumn, list[_Test]] = {}
        for column in demand.columns:
            constants = [(c.operator, task.constant(c.value)) for c in column.comparisons[:_TESTS_PER_COLUMN]]
            if tests := [test for operator, value in constants if (test := _test(operator, value))]:
                self._tests[column] = tests

    async def probe(
        self, origins: Iterable[tuple[AskedColumn, Origin]], narrowed: Iterable[Substitute]
    ) -> None:
        """The likeliest origins come first, since only so many are tested."""
        conditions = [
            (each.relation, cut.column, cut.sql())
            for each in narrowed
            for cut in _possible_cuts(each.relation, each.qualifier)
        ] + [
            (origin.relation, origin.column, condition)
            for asked, origin in origins
            if origin.column
            for condition in [_condition(test, origin.column) for test in self._tests.get(asked, ())]
            or [_is_filled(origin.column)]
        ]
        wanted: dict[tuple[Relation, str], Column] = {}
        for relation, column, condition in conditions:
            is_cheap = relation.kind is not Kind.FOREIGN_TABLE and len(wanted) < _TESTS_PER_PROBE
            if condition and is_cheap and self._readable.columns(relation, column.name):
                wanted[relation, condition] = column
        batches: dict[bool, dict[Relation, dict[str, Column]]] = defaultdict(lambda: defaultdict(dict))
        for (relation, condition), column in wanted.items():
            kept = self._kept(relation, condition)
            if kept and kept[0].expires > time.monotonic():
                self._findings[relation, condition] = kept[0]
            else:
                # A slow view must not cost the tables their answer.
                batches[relation.kind is Kind.VIEW][relation][condition] = column
        for batch in batches.values():
            await self._ask(batch)

    def clues(self, asked: AskedColumn, origin: Origin) -> Clues | None:
        """None if Postgres would not even compare the column with the literals."""
        tests, column = self._tests.get(asked), origin.column
        clues: Clues = defaultdict(float)
        if not column:
            return clues
        if not tests:
            filled = self._findings.get((origin.relation, _is_filled(column)))
            return {"column_empty": bool(filled and not filled.some and origin.relation.row_estimate != 0)}
        for test in tests:
            if not _is_comparable(test, column):
                return None
            finding = self._findings.get((origin.relation, _condition(test, column) or ""))
            clues[_clue(test, finding)] += 1 / len(tests)
        return clues

    def cuts(self, relation: Relation, term: str) -> list[Cut]:
        """One for each column in which the term was found as a value."""
        findings = (
            (cut, self._findings.get((relation, cut.sql()))) for cut in _possible_cuts(relation, term)
        )
        return [cut for cut, finding in findings if finding and finding.some]

    async def _ask(self, batch: dict[Relation, dict[str, Column]]) -> None:
        parts = []
        for number, (relation, conditions) in enumerate(batch.items()):
            counts = ", ".join(f"pg_catalog.count(*) FILTER (WHERE {each})" for each in conditions)
            columns = ", ".join(dict.fromkeys(quote_name(column.name) for column in conditions.values()))
            parts.append(
                f"SELECT {number}, pg_catalog.count(*), ARRAY[{counts}] FROM (SELECT {columns} "
                f"FROM {quote_name(relation.schema, relation.name)} LIMIT {SAMPLE_ROWS}) AS sample"
            )
        relations = list(batch)
        for place, size, passed in await self._task.prober.rows(" UNION ALL ".join(parts), TIMEOUT) or ():
            relation, rows = relations[int(place or 0)], int(size or 0)
            for condition, count in zip(batch[relation], (passed or "").strip("{}").split(","), strict=True):
                expires = time.monotonic() + _KEEP_SECONDS
                finding = _Finding(int(count) > 0, int(count) == rows, rows < SAMPLE_ROWS, expires)
                self._findings[relation, condition] = finding
                self._kept(relation, condition)[:] = [finding]

    def _kept(self, relation: Relation, condition: str) -> list[_Finding]:
        # Which rows these show can depend on the connection, so one client's findings are not another's.
        if relation.row_security or relation.kind is Kind.VIEW:
            return []
        return self._task.memo((_Finding, relation.oid, condition), list)


def _possible_cuts(relation: Relation, term: str | None) -> list[Cut]:
    if term is None or not term.isalnum():
        return []
    template = f"pg_catalog.lower(CAST({{}} AS pg_catalog.text)) = {quote_literal(term)}"
    return [Cut(column, template) for column in relation.columns if column.category in "SE"]


def _test(operator: str, constant: ast.A_Const | None) -> _Test | None:
    match constant.val if constant else None:
        case ast.String(sval=str(text)) if len(text) <= _LONGEST_LITERAL:
            return _Test(operator, text, True)
        case ast.Integer(ival=number) | ast.Float(fval=number):
            return _Test(operator, str(number), False)
    return None


def _is_filled(column: Column) -> str:
    return quote_name(column.name) + (" <> ''" if column.category == "S" else " IS NOT NULL")


def _is_comparable(test: _Test, column: Column) -> bool:
    if column.category == "N":
        return _NUMBER.fullmatch(test.text.strip()) is not None
    if column.category == "D":
        return test.is_quoted and not test.text.isalpha() and not _NUMBER.fullmatch(test.text[:7])
    return test.is_quoted


def _condition(test: _Test, column: Column) -> str | None:
    """Written so that no literal can make it fail."""
    name, operator = quote_name(column.name), "=" if test.operator == "<>" else test.operator
    if column.category == "N" and _NUMBER.fullmatch(test.text):
        return None if column.type_name == "money" else f"{name} {operator} {test.text}"
    if not test.is_quoted or (operator.endswith("LIKE") and test.text.endswith("\\")):
        return None
    if column.category in "SE" or (column.category == "D" and operator != "=" and _DATE.match(test.text)):
        subject = name if column.category == "S" else f"{name}::pg_catalog.text"
        return f"{subject} {operator} {quote_literal(test.text)}"
    return None


def _clue(test: _Test, finding: _Finding | None) -> str:
    if test.operator in ("<", "<=", ">", ">="):
        if finding is None or not (finding.some or finding.is_whole):
            return "range_unknown"
        return "range_splits" if finding.some and not finding.every else "range_misses"
    is_telling = test.is_quoted and len(test.text.strip("%")) > 3
    if finding is None or not (finding.some or finding.is_whole):
        return "rare_value_unknown" if is_telling else "value_unknown"
    if not finding.some:
        return "value_missing"
    return "rare_value_found" if is_telling else "value_found"
