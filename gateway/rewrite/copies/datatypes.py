"""What a column's type can hold."""

import re
from fractions import Fraction

from gateway.catalog.objects import Column

_INTEGERS = ("smallint", "integer", "bigint")
_MODIFIER = re.compile(r"\((\d+)(?:,(-?\d+))?\)")


def base_type(column: Column) -> str:
    return _MODIFIER.sub("", column.type_name)


def family(column: Column) -> str:
    """Values move between the types of one family. Enums are often copied as text."""
    if column.category in ("S", "E"):
        return "text"
    name = base_type(column)
    if name in (*_INTEGERS, "numeric", "real", "double precision"):
        return "number"
    return "time" if name == "date" or name.startswith("timestamp") else name


def is_integer(column: Column) -> bool:
    return column.type_name in _INTEGERS


def is_float(column: Column) -> bool:
    return column.type_name in ("real", "double precision")


def step(column: Column) -> Fraction | None:
    """The smallest difference between two numbers, if the type fixes it."""
    if is_integer(column):
        return Fraction(1)
    modifier = _MODIFIER.search(column.type_name)
    return Fraction(10) ** -int(modifier[2] or 0) if modifier else None


def size(column: Column) -> int | None:
    """The declared length of a string, or the digits of a number."""
    modifier = _MODIFIER.search(column.type_name)
    return int(modifier[1]) if modifier else None


def is_widened(source: Column, copy: Column) -> bool:
    """As a sum's type is."""
    if is_integer(source):
        return copy.type_name != source.type_name and copy.type_name in ("bigint", "numeric")
    digits = size(source)
    return digits is not None and base_type(copy) == "numeric" and (size(copy) or digits + 1) > digits
