"""What a query returned, and how that differs from the truth."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import psycopg
from psycopg.postgres import types

_NUMBERS = {types[name].oid for name in ("int2", "int4", "int8", "numeric", "float4", "float8")}
# Sums and quotients depend on the order of their terms in the last digits.
_TOLERANCE = {types["float4"].oid: 1e-5, types["float8"].oid: 1e-9}
_QUOTIENT_DIGITS = 15

Value = Decimal | str | None
Row = tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Answer:
    names: tuple[str, ...]
    types: tuple[int, ...]
    rows: list[Row]

    @classmethod
    def of(cls, cursor: psycopg.Cursor[Any]) -> "Answer":
        """Reads the server's own text, since Python's types cannot hold every value."""
        result, columns = cursor.pgresult, cursor.description or []
        assert result is not None
        oids = tuple(column.type_code for column in columns)
        rows = [
            tuple(_value(result.get_value(row, number), oid) for number, oid in enumerate(oids))
            for row in range(result.ntuples)
        ]
        return cls(tuple(column.name for column in columns), oids, rows)


def difference(answer: Answer, truth: Answer, *, ordered: bool, same_columns: bool) -> str | None:
    """The first way in which the answer is not the truth, or None."""
    if len(answer.names) != len(truth.names):
        return f"{len(answer.names)} columns, not {len(truth.names)}"
    if same_columns and answer.names != truth.names:
        return f"columns named {', '.join(answer.names)}, not {', '.join(truth.names)}"
    if same_columns and answer.types != truth.types:
        return f"columns of type {_type_names(answer)}, not {_type_names(truth)}"
    if len(answer.rows) != len(truth.rows):
        return f"{len(answer.rows)} rows, not {len(truth.rows)}"
    tolerances = [
        max(_TOLERANCE.get(oid, 0.0) for oid in pair) for pair in zip(answer.types, truth.types, strict=True)
    ]

    def unequal(rows: list[Row], true_rows: list[Row]) -> int:
        pairs = zip(rows, true_rows, strict=True)
        return sum(not all(map(_same, row, true_row, tolerances)) for row, true_row in pairs)

    # No value is quoted: the truth is denied data, and reports are passed around.
    if not unequal(answer.rows, truth.rows):
        return None
    if unequal(sorted(answer.rows, key=_sort_key), sorted(truth.rows, key=_sort_key)):
        return "other values"
    return "the right rows in another order" if ordered else None


def _value(text: bytes | None, oid: int) -> Value:
    if text is None:
        return None
    value = text.decode()
    return Decimal(value) if oid in _NUMBERS and value[-1].isdigit() else value


def _same(value: Value, true_value: Value, tolerance: float) -> bool:
    if value == true_value:
        return True
    if not isinstance(value, Decimal) or not isinstance(true_value, Decimal):
        return False
    if tolerance:
        return math.isclose(value, true_value, rel_tol=tolerance, abs_tol=tolerance**2)
    # The length of a numeric quotient depends on its operands.
    is_quotient = all(_is_long_fraction(number) for number in (value, true_value))
    return is_quotient and math.isclose(value, true_value, rel_tol=1e-14)


def _is_long_fraction(number: Decimal) -> bool:
    _, digits, exponent = number.as_tuple()
    return len(digits) > _QUOTIENT_DIGITS and int(exponent) <= -8


def _sort_key(row: Row) -> tuple[object, ...]:
    """Numbers sort coarsely first, so that noise in their last digits cannot part equal rows."""
    coarse = [
        (0, float(f"{value:.5g}"), "")
        if isinstance(value, Decimal)
        else (1 + (value is None), 0.0, value or "")
        for value in row
    ]
    return (*coarse, [value for value in row if isinstance(value, Decimal)])


def _type_names(answer: Answer) -> str:
    return ", ".join(info.name if (info := types.get(oid)) else str(oid) for oid in answer.types)
