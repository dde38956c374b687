"""How a source's numbers become a copy's: in which unit, and whether any digit is lost."""

import re
from dataclasses import replace
from fractions import Fraction

from gateway.rewrite.copies import comments
from gateway.rewrite.copies.conversions import DOUBTFUL, FILLED_IN, UNLIKELY, Conversion, Ends
from gateway.rewrite.copies.datatypes import base_type, is_float, is_integer, is_widened, size, step
from gateway.rewrite.names.units import Unit, in_binary, scaled

Units = tuple[Unit | None, Unit | None]  # the source's and the copy's

_NUMBERS_CHECKED = 40
_BAND = 5000  # salaries that are all multiples of it were rounded to hide them
_FINEST_ROUNDING = Fraction(1, 10**7)
_CENT = Fraction(1, 100)
_INCONVERTIBLE = {"time", "money", "data"}  # each has only one system of units
_CURRENCY = re.compile(r"currency|ccy|curr(?:_|$)", re.IGNORECASE)


def convert_number(ends: Ends, units: Units, aggregate: str | None = None) -> Conversion:
    source, copy = ends.source.column, ends.copy
    sql = f"{aggregate}({ends.source.sql})" if aggregate else ends.source.sql
    copy_step = step(copy) or (None if is_float(copy) else ends.sample.step)
    old, new = _with_implied(ends, units, copy_step)
    if old and new and old.dimension != new.dimension:
        is_unrelated = not _INCONVERTIBLE.isdisjoint((old.dimension, new.dimension))
        return Conversion(sql, UNLIKELY / 2 * is_unrelated, flaw="it is in another system of units")
    is_guess = False
    if old and new and old.dimension == "data" and old.size != new.size:
        # A kilobyte is 1000 or 1024 bytes. Exactly three decimal places for each step suggest the first.
        if ends.comment_says(comments.BINARY):
            old, new = in_binary(old), in_binary(new)
        elif not ends.comment_says(comments.DECIMAL) and not (old.word + new.word).count("ib"):
            is_guess = copy_step != old.size / new.size
    factor = old.size / new.size if old and new else Fraction(1)
    conversion = Conversion(scaled(sql, factor), 0.7 * bool(old and new), cap=DOUBTFUL if is_guess else 1.0)
    if new and new.currency and new.currency != (old and old.currency):
        has_many = any(_CURRENCY.search(column.name) for column in ends.source.origin.table.columns)
        if (has_many and not ends.comment_says(comments.EXACT)) or (old and old.currency):
            return replace(conversion, flaw="it may be converted from another currency")
    if aggregate == "avg":
        return _as_rounded(conversion, copy_step) if step(copy) is None else conversion
    if (unit := old or new) and not (old and new):
        # Only one side states a unit. If the type changed, the unit may have too.
        keeps_type = copy.type_name == source.type_name or (aggregate and is_widened(source, copy))
        is_plain_money = unit.dimension == "money" and unit.size == 1
        if not keeps_type and not (is_plain_money and is_integer(source) == is_integer(copy)):
            conversion = replace(conversion, cap=DOUBTFUL)
    if not _keeps_precision(ends, factor, copy_step):
        return replace(conversion, flaw="it is rounded")
    if not _fits_steps(ends, factor, copy_step):
        return replace(conversion, flaw="its values are finer than the source's")
    if not aggregate and _is_filled_in(ends):
        return replace(conversion, flaw=FILLED_IN)
    if ends.is_personal and ends.sample.numbers and not any(each % _BAND for each in ends.sample.numbers):
        return replace(conversion, flaw="it is rounded")
    return conversion


def _as_rounded(average: Conversion, shown_step: Fraction | None) -> Conversion:
    """A type without a scale hides the rounding, but Postgres's own averages show many more digits."""
    if shown_step is None or shown_step < _FINEST_ROUNDING:
        return average
    places = len(str(shown_step.denominator)) - 1
    return replace(average, sql=f"round(CAST({average.sql} AS numeric), {places})")


def _is_filled_in(ends: Ends) -> bool:
    is_forced = ends.copy.not_null and not {0.0, -1.0}.isdisjoint(ends.sample.numbers)
    return ends.lacks_nulls and (is_forced or ends.sample.has_numeric_placeholder)


def _with_implied(ends: Ends, units: Units, copy_step: Fraction | None) -> Units:
    """Plain money is in the main unit, and a plain share a fraction, if the decimal places bear that out."""
    old, new = units
    source_step = step(ends.source.column)
    unit = old or new
    if (old and new) or not unit or not source_step or unit.dimension not in ("money", "share"):
        return units
    plain = Unit("", unit.dimension, Fraction(1))
    if old and old.size < 1 and (copy_step or 0) <= source_step * old.size:
        is_plausible = old.dimension == "money" or max(ends.sample.numbers, default=2) <= 1.5
        return (old, plain) if is_plausible else units
    if (
        new
        and new.currency
        and source_step == 1
        and copy_step == _CENT
        and any(n % 1 for n in ends.sample.numbers)
    ):
        return plain._replace(size=_CENT), new  # whole numbers that became dollars and cents were cents
    if new and new.size != 1 and copy_step == source_step / new.size:
        whole_digits = (size(ends.source.column) or 9) - len(str(source_step.denominator)) + 1
        return (plain, new) if new.dimension == "money" or whole_digits <= 1 else units
    return units


def _keeps_precision(ends: Ends, factor: Fraction, copy_step: Fraction | None) -> bool:
    """Whether rounding brings the source's value back."""
    source, copy = ends.source.column, ends.copy
    if ends.comment_says(comments.ROUNDED) and not (factor != 1 and ends.comment_says(comments.DECIMALS)):
        return False
    source_step = step(source)
    if source_step is None:
        return factor == 1 and base_type(copy) == base_type(source) and step(copy) is None
    if copy.type_name == "real":
        return False
    return copy_step is None or copy_step <= source_step * factor or ends.comment_says(comments.EXACT)


def _fits_steps(ends: Ends, factor: Fraction, copy_step: Fraction | None) -> bool:
    """Whether each value could have come from one that the source's type holds."""
    source_step = step(ends.source.column)
    if source_step is None:
        return True
    gap, slack = float(source_step * factor), float(copy_step or 0) / 2
    return all(
        abs(number - round(number / gap) * gap) <= slack + 1e-9 * max(abs(number), 1)
        for number in ends.sample.numbers[:_NUMBERS_CHECKED]
    )
