"""Keeps a query's literals from the model: it sees and writes $1, $2 and so on."""

import re
from typing import Any

from pglast import ast

from gateway.policy.verdict import Refusal
from gateway.rewrite.literals import parameter_numbers, replace_parameters
from gateway.rewrite.task import Task
from gateway.sql.statement import Edit
from gateway.sql.text import apply_edits, tokens
from gateway.sql.tree import parse_select, to_sql, transform, walk

# They say what a query does, and nothing about the data.
_TIME_FUNCTIONS = {"date_trunc", "date_part", "extract"}
_TIME_UNITS = {"second", "minute", "hour", "day", "week", "month", "quarter", "year", "decade", "century"}
_TIME_UNITS |= {"millennium", "milliseconds", "microseconds", "dow", "isodow", "doy", "isoyear", "epoch"}
_WORD = re.compile(r"\w+")


class Placeholders:
    def __init__(self, task: Task, show_literals: bool) -> None:
        self._task = task
        self._own = parameter_numbers(task.query_text)
        self._numbers: dict[str, int] = {}  # by the SQL that each stands for
        if show_literals:
            task.literals.pin_all()
            self.query = parse_select(task.query_text)
        else:
            self.query = self._hide(task.query())
        self.sql = to_sql(self.query)
        self.legend = ", ".join(
            f"${number} {'string' if self._value(text).endswith(chr(39)) else 'number'}"
            for text, number in self._numbers.items()
        )

    def unknown(self, draft: str) -> set[int]:
        return parameter_numbers(draft) - self._own - set(self._numbers.values())

    def unquote(self, draft: str) -> str:
        """Models often write '$1' for a string."""
        quoted = {f"'${number}'" for number in self._numbers.values()}
        edits = [Edit(each.start, each.end, each.text[1:-1]) for each in tokens(draft) if each.text in quoted]
        return apply_edits(draft, edits)

    def restore(self, draft: str) -> str:
        """With the query's literals, or the task's markers for them."""
        texts = {
            number: f" ({text}) " if text[0] == "-" else f" {text} " for text, number in self._numbers.items()
        }
        return replace_parameters(draft, texts.get)

    def scrub(self, error: Refusal, draft: str) -> str:
        """Postgres's message without anything that it quotes from a hidden literal."""
        if not self._numbers:
            return error.message
        message = error.message
        if not error.sqlstate.startswith("42"):  # these quote a value, after a colon or in quotes
            message = re.split(r'[:"]', message)[0].strip()
        secret = {word for text in self._numbers for word in _WORD.findall(self._value(text).lower())}
        secret -= set(_WORD.findall(draft.lower()))
        return _WORD.sub(lambda word: "?" if word[0].lower() in secret else word[0], message)

    def _value(self, text: str) -> str:
        return self._task.literals.reveal(text)

    def _hide(self, query: ast.SelectStmt) -> ast.SelectStmt:
        structural = {id(constant) for node in walk(query) for constant in _structural(node)}
        first = max(self._own, default=0) + 1

        def hide(node: ast.Node) -> ast.Node | None:
            is_value = (
                isinstance(node, ast.A_Const) and not node.isnull and not isinstance(node.val, ast.Boolean)
            )
            if self._task.is_marker(node) or (is_value and id(node) not in structural):
                return ast.ParamRef(number=self._numbers.setdefault(to_sql(node), first + len(self._numbers)))
            return None

        return transform(query, hide)


def _structural(node: Any) -> list[Any]:
    """The constants right below a node that are positions, type modifiers or units."""
    match node:
        case ast.SelectStmt():
            sorts = [sort.node for sort in node.sortClause or ()]
            keys = [*(node.groupClause or ()), *(node.distinctClause or ()), *sorts]
        case ast.GroupingSet():
            keys = list(node.content or ())
        case ast.TypeName():
            keys = list(node.typmods or ())
        case ast.FuncCall(
            funcname=(*_, name), args=(ast.A_Const(val=ast.String(sval=str(unit))) as first, *_)
        ):
            return [first] if name.sval in _TIME_FUNCTIONS and unit.lower() in _TIME_UNITS else []
        case _:
            return []
    return [key for key in keys if isinstance(key, ast.A_Const) and isinstance(key.val, ast.Integer)]
