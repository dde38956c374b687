"""What the query's literals say for a column: whether they suit its type, and occur among its values."""

import re
from collections import defaultdict
from typing import NamedTuple

from pglast import ast

from gateway.catalog.objects import Column
from gateway.rewrite.mapping.asked import AskedColumn, Demand
from gateway.rewrite.mapping.plan import Origin
from gateway.rewrite.mapping.samples import Finding, Question, Samples
from gateway.rewrite.mapping.weights import Clues
from gateway.rewrite.task import Task
from gateway.sql.text import quote_literal, quote_name

_TESTS_PER_COLUMN = 3
_LONGEST_LITERAL = 200
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_TRUTHS = frozenset({"t", "true", "y", "yes", "on", "1", "f", "false", "n", "no", "off", "0"})


class _Test(NamedTuple):
    operator: str
    text: str
    is_quoted: bool


class Values:
    """Making one looks at the literals, so the outcome then holds for these alone."""

    def __init__(self, task: Task, demand: Demand, samples: Samples) -> None:
        self.samples = samples
        self._tests: dict[AskedColumn, list[_Test]] = {}
        for column in demand.columns:
            constants = [(c.operator, task.constant(c.value)) for c in column.comparisons[:_TESTS_PER_COLUMN]]
            self._tests[column] = [test for operator, value in constants if (test := _test(operator, value))]

    def only_equal_to(self, asked: AskedColumn) -> list[str]:
        """The texts that the column is compared with, if these are all its comparisons."""
        texts = [test.text for test in self._tests[asked] if test.is_quoted and test.operator in ("=", "<>")]
        return texts if len(texts) == len(asked.comparisons) else []

    def questions(self, asked: AskedColumn, origin: Origin) -> list[Question]:
        """One for each literal that can be tested. Without literals: whether the column is filled at all."""
        if not (column := origin.column):
            return []
        conditions = [_condition(test, column, any_case=True) for test in self._tests[asked]] or [
            _is_filled(column)
        ]
        return [Question(origin.relation, (column.name,), each) for each in conditions if each]

    def closer_questions(self, asked: AskedColumn, origin: Origin) -> list[Question]:
        """For each text that was found in some letter case: whether it occurs as written."""
        if not (column := origin.column):
            return []
        return [
            Question(origin.relation, (column.name,), condition)
            for test in self._tests[asked]
            if (found := self._finding(origin, _condition(test, column, any_case=True))) and found.some
            if (condition := _condition(test, column))
        ]

    def clues(self, asked: AskedColumn, origin: Origin) -> Clues | None:
        """None if Postgres would not even compare the column with the literals."""
        tests, column = self._tests[asked], origin.column
        if not column:
            return {}
        if not tests:
            return {"column_empty": 1} if self.is_empty(origin) else {}
        clues: Clues = defaultdict(float)
        for test in tests:
            if not _is_comparable(test, column):
                return None
            finding = self._finding(origin, _condition(test, column, any_case=True))
            clues[_clue(test, finding)] += 1 / len(tests)
            as_written = self._finding(origin, _condition(test, column))
            if finding and finding.some and as_written and not as_written.some:
                clues["other_case"] = 1
        return clues

    def is_empty(self, origin: Origin) -> bool:
        filled = self._finding(origin, _is_filled(origin.column)) if origin.column else None
        return bool(filled and not filled.some and not filled.every)

    def _finding(self, origin: Origin, condition: str | None) -> Finding | None:
        return self.samples.finding(Question(origin.relation, (origin.columns[0].name,), condition or ""))


def _test(operator: str, constant: ast.A_Const | None) -> _Test | None:
    match constant.val if constant else None:
        case ast.String(sval=str(text)) if len(text) <= _LONGEST_LITERAL:
            return _Test(operator, text, True)
        case ast.Integer(ival=number) | ast.Float(fval=number):
            return _Test(operator, str(number), False)
    return None


def _is_filled(column: Column) -> str:
    name = quote_name(column.name)
    return f"{name} <> ''" if column.category == "S" else f"{name} IS NOT NULL"


def _is_comparable(test: _Test, column: Column) -> bool:
    if column.category == "N":
        return _NUMBER.fullmatch(test.text.strip()) is not None
    if column.category == "D":
        is_named = test.text.lower() in ("now", "today", "yesterday", "tomorrow")
        return test.is_quoted and (is_named or (len(test.text) > 4 and not test.text.isalpha()))
    return test.is_quoted and (column.category != "B" or test.text.lower() in _TRUTHS)


def _condition(test: _Test, column: Column, any_case: bool = False) -> str | None:
    """Written so that no literal can make it fail."""
    name, operator = quote_name(column.name), "=" if test.operator == "<>" else test.operator
    if column.category == "N" and _NUMBER.fullmatch(test.text):
        return None if column.type_name == "money" else f"{name} {operator} {test.text}"
    if not test.is_quoted or (operator.endswith("LIKE") and test.text.endswith("\\")):
        return None
    if column.category in "SE" or (column.category == "D" and operator != "=" and _DATE.match(test.text)):
        subject = name if column.category == "S" else f"{name}::pg_catalog.text"
        if any_case and operator == "=" and column.category == "S":
            return f"pg_catalog.lower({subject}) = pg_catalog.lower({quote_literal(test.text)})"
        return f"{subject} {operator} {quote_literal(test.text)}"
    return None


def _clue(test: _Test, finding: Finding | None) -> str:
    if finding and not finding.some and not finding.is_whole:
        finding = None  # the rows beyond the sample may hold it
    if test.operator in ("<", "<=", ">", ">="):
        if finding is None or (finding.every and test.text == "0"):
            return "range_unknown"
        return "range_splits" if finding.some and not finding.every else "range_misses"
    # `LIKE 'M%'` passes or fails by chance.
    if test.operator.endswith("LIKE") and len(test.text.strip("%")) < 3:
        return "value_unknown" if finding is None or finding.some else "range_misses"
    is_telling = test.is_quoted and len(test.text.strip("%")) > 3
    if finding is None:
        return "rare_value_unknown" if is_telling else "value_unknown"
    if not finding.some:
        return "value_missing"
    return "rare_value_found" if is_telling else "value_found"
