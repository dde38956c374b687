"""Bounded looks at an allowed table's rows, under the client's own role."""

import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.catalog.objects import Column, Kind, Relation
from gateway.rewrite.copies.datatypes import family
from gateway.rewrite.copies.origins import qualified
from gateway.rewrite.request import Row
from gateway.rewrite.task import Task
from gateway.sql.text import quote_literal, quote_name

KEEP_SECONDS = 60
_GRACE_SECONDS = 900  # for a connection that cannot be asked, as in mid-pipeline
_TIMEOUT = 0.5
_MAX_ROWS_ADDED_UP = 2_000_000
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 80
_MAX_ROWS_SCANNED_FOR_SAMPLE = 50_000
_MAX_ANSWERS = 512

Values = tuple[str | None, ...]


@dataclass(frozen=True, slots=True)
class Totals:
    rows: int
    sums: dict[str, float]


class Probes:
    """Each method gives None if the connection did not answer. Answers are kept for a while."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._answers: OrderedDict[str, tuple[float, list[Row] | None]] = task.memo(
            "copies.probes", OrderedDict
        )
        self.unanswered = 0

    async def sample(self, table: Relation, columns: Sequence[Column]) -> dict[str, Values] | None:
        """Each column's values in the same rows, spread over the table where that is cheap."""
        spread = ""
        if (
            table.kind in (Kind.TABLE, Kind.MATERIALIZED_VIEW)
            and (rows := table.row_estimate or 0) > _SAMPLE_ROWS
        ):
            by_row = rows <= _MAX_ROWS_SCANNED_FOR_SAMPLE
            percent = 100 * _SAMPLE_ROWS * (1 if by_row else 20) / rows
            method = "pg_catalog.bernoulli" if by_row else "pg_catalog.system"
            spread = f" TABLESAMPLE {method} ({percent:.8f}) REPEATABLE (0)"
        values = ", ".join(map(_as_text, columns))
        answer = await self._rows(f"SELECT {values} FROM {qualified(table)}{spread} LIMIT {2 * _SAMPLE_ROWS}")
        if answer is None:
            return None
        return {column.name: tuple(row[at] for row in answer) for at, column in enumerate(columns)}

    async def totals(self, table: Relation, columns: Sequence[Column] = ()) -> Totals | None:
        if (table.row_estimate or 0) > _MAX_ROWS_ADDED_UP:
            return None
        sums = "".join(f", pg_catalog.sum({quote_name(column.name)})" for column in columns)
        answer = await self._rows(f"SELECT pg_catalog.count(*){sums} FROM {qualified(table)}")
        if answer is None:
            return None
        rows, *values = (float(value or 0) for value in answer[0])
        return Totals(int(rows), {column.name: value for column, value in zip(columns, values, strict=True)})

    async def span(self, table: Relation, column: Column) -> tuple[str, str] | None:
        """The least and the greatest value. Both are empty if any value is NULL."""
        name = quote_name(column.name)
        value = name if family(column) in ("time", "number") else f"CAST({name} AS pg_catalog.text)"
        ends = ", ".join(_as_text(column, f"pg_catalog.{end}({value})") for end in ("min", "max"))
        answer = await self._rows(
            f"SELECT {ends}, pg_catalog.bool_or({name} IS NULL) FROM {qualified(table)}"
        )
        if answer is None:
            return None
        least, greatest, has_nulls = answer[0]
        return (least or "", greatest or "") if has_nulls == "f" else ("", "")

    async def is_unique(self, table: Relation, columns: Sequence[str]) -> bool | None:
        groups = ", ".join(map(quote_name, columns)) or "()"
        answer = await self._rows(
            f"SELECT 1 FROM {qualified(table)} GROUP BY {groups} "
            "HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 1 LIMIT 1"
        )
        return None if answer is None else not answer

    async def holds(self, table: Relation, column: str, value: str) -> bool | None:
        answer = await self._rows(
            f"SELECT 1 FROM {qualified(table)} WHERE CAST({quote_name(column)} AS pg_catalog.text) "
            f"OPERATOR(pg_catalog.=) {quote_literal(value)} LIMIT 1"
        )
        return None if answer is None else bool(answer)

    async def fingerprint(self, table: Relation, column: str) -> Row | None:
        """Equal for two columns that hold the same values, in any order."""
        value = f"CAST({quote_name(column)} AS pg_catalog.text)"
        answer = await self._rows(
            f"SELECT pg_catalog.sum(pg_catalog.hashtext({value})) FROM {qualified(table)}"
        )
        return None if answer is None else answer[0]

    async def _rows(self, sql: str) -> list[Row] | None:
        expiry, known = self._answers.get(sql, (0.0, None))
        start = time.monotonic()
        if expiry > start:
            return known
        # After one failure no more are tried, so that a query never waits for several timeouts.
        rows = None if self.unanswered else await self._task.prober.rows(sql, _TIMEOUT)
        self.unanswered += rows is None
        has_timed_out = rows is None and time.monotonic() - start >= _TIMEOUT
        if rows is not None or has_timed_out:
            self._answers[sql] = start + KEEP_SECONDS, rows
            if len(self._answers) > _MAX_ANSWERS:
                self._answers.popitem(last=False)
            return rows
        return known if start < expiry + _GRACE_SECONDS else None


def _as_text(column: Column, value: str | None = None) -> str:
    """Times read the same under any DateStyle."""
    value = value or quote_name(column.name)
    if family(column) == "time":
        return f"pg_catalog.to_char({value}, 'YYYY-MM-DD HH24:MI:SS.US')"
    return f"pg_catalog.left(CAST({value} AS pg_catalog.text), {_SAMPLE_CHARACTERS})"
