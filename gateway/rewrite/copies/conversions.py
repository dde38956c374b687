"""How a source column's values become a copy's, and whether they survive that."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction

from gateway.catalog.objects import Column
from gateway.rewrite.copies import comments
from gateway.rewrite.copies.datatypes import base_type, family, is_float, is_integer, is_widened, size, step
from gateway.rewrite.copies.origins import Input
from gateway.rewrite.copies.units import Unit, scaled
from gateway.rewrite.copies.values import Sample
from gateway.rewrite.copies.vocabulary import DIGESTS, PERSONAL
from gateway.rewrite.copies.wording import Terms, kinds

DOUBTFUL = 0.6  # a confidence that is offered, but not run by default

_CHECKED_LIST = re.compile(
    r"\(*(?P<column>\w+|\"[^\"]+\")\)?(?:::[\w ]+)? = ANY \(+ARRAY\[(?P<values>[^]]*)\]"
)
_QUOTED = re.compile(r"'((?:[^']|'')*)'")


@dataclass(frozen=True, slots=True)
class Conversion:
    sql: str
    weight: float = 0.0
    flaw: str | None = None
    cap: float = 1.0
    is_verified: bool = False


@dataclass(frozen=True, slots=True)
class Ends:
    """A column of the source and one of a copy."""

    source: Input
    source_terms: Terms
    copy: Column
    copy_terms: Terms
    sample: Sample

    def comment_says(self, pattern: re.Pattern[str]) -> bool:
        return comments.says(pattern, self.copy.comment, self.source.column.comment)

    @property
    def is_personal(self) -> bool:
        """Such columns are the ones that get masked."""
        return not PERSONAL.isdisjoint(self.source_terms) and family(self.source.column) != "boolean"


def convert_text(ends: Ends) -> Conversion:
    source, sample = ends.source.column, ends.sample
    conversion = Conversion(ends.source.sql)
    if source.category == "E" and source.type_oid == ends.copy.type_oid:
        return replace(conversion, weight=2.0, is_verified=True)
    if (listed := _checked_values(ends.source)) and sample.distinct:
        if not sample.distinct <= listed:
            return replace(conversion, flaw="it holds values that the source's CHECK rules out")
        return replace(conversion, weight=3.0, is_verified=True)
    is_code = not kinds(ends.source_terms).isdisjoint({"id", "code", "number"})
    is_digest = not DIGESTS.isdisjoint(ends.source_terms) or (size(source) or 0) == sample.longest
    width = size(ends.copy)
    flaws = {
        "its values are hashes": not is_digest
        and (
            sample.looks_hashed
            or (sample.looks_like_tokens and (ends.is_personal or "name" in ends.source_terms))
        ),
        "its values are masked": sample.looks_masked,
        "its values are cut short": (ends.is_personal and not is_code and 0 < sample.longest <= 2)
        or (width is not None and width < (size(source) or 0) and sample.longest >= width),
        "its values are not addresses": ends.source_terms[-1:] == ("email",)
        and bool(sample.distinct)
        and not any("@" in value for value in sample.distinct),
        "it holds labels in place of codes": is_code
        and not kinds(ends.copy_terms) & {"id", "code", "number"}
        and sample.looks_like_words,
        "it holds a placeholder in place of NULL": ends.source.nullable and sample.has_placeholder,
        "it is longer than the source can be": sample.longest > (size(source) or sample.longest),
    }
    return replace(conversion, flaw=next((flaw for flaw, found in flaws.items() if found), None))


def convert_number(
    ends: Ends, units: tuple[Unit | None, Unit | None], aggregate: str | None = None
) -> Conversion | None:
    """None if they measure different things."""
    source, copy = ends.source.column, ends.copy
    sql = f"{aggregate}({ends.source.sql})" if aggregate else ends.source.sql
    old, new = units
    if old and new and old.dimension != new.dimension:
        return Conversion(sql, -1.0, "it is in another system of units")
    if old and new and old.currency and new.currency and old.currency != new.currency:
        return Conversion(sql, -1.0, "it is in another currency")
    copy_step = step(copy) or (None if is_float(copy) else ends.sample.step)
    gained_decimals = is_integer(source) and aggregate != "avg" and (is_float(copy) or (copy_step or 1) < 1)
    if old and not new and old.dimension == "money" and old.size < 1 and gained_decimals:
        new = old._replace(size=Fraction(1))
    factor = old.size / new.size if old and new else Fraction(1)
    conversion = Conversion(scaled(sql, factor), 0.7 * bool(old and new))

    if (old is None) != (new is None):
        unit = old or new
        assert unit
        keeps_type = copy.type_name == source.type_name or (aggregate and is_widened(source, copy))
        is_main_unit = (
            unit.dimension == "money" and unit.size == 1 and not is_integer(source) and not is_integer(copy)
        )
        if not is_main_unit and (not keeps_type or gained_decimals):
            conversion = replace(conversion, cap=DOUBTFUL)
    if new and new.currency and not (old and old.currency) and _has_currency_column(ends.source):
        return replace(conversion, flaw="it may be converted from other currencies")
    if aggregate == "avg":
        return conversion
    if not _keeps_precision(ends, factor, copy_step, aggregate):
        return replace(conversion, flaw="it is rounded")
    if factor == 1 and gained_decimals and any(number % 1 for number in ends.sample.numbers):
        return replace(conversion, weight=-2.0, flaw="it holds fractions, and the source whole numbers")
    return conversion


def _keeps_precision(ends: Ends, factor: Fraction, copy_step: Fraction | None, aggregate: str | None) -> bool:
    source, copy = ends.source.column, ends.copy
    if ends.comment_says(comments.ROUNDED) and not (factor != 1 and ends.comment_says(comments.DECIMALS)):
        return False
    source_step = step(source)
    if source_step is None:
        return (
            factor == 1
            and (copy.type_name == source.type_name or base_type(copy) == base_type(source) == "numeric")
            and (step(copy) is None)
        )
    if copy.type_name == "real":
        return False
    if copy_step is None or (factor == 1 and step(copy) is None):
        return True
    # A single value comes back by rounding. A sum of rounded values would not.
    needed = source_step * factor
    return copy_step <= needed and (aggregate != "sum" or (needed / copy_step).denominator == 1)


def _has_currency_column(source: Input) -> bool:
    return any(re.search(r"currency|ccy|curr(?:_|$)", c.name.lower()) for c in source.origin.table.columns)


def _checked_values(source: Input) -> frozenset[str]:
    for check in source.origin.table.checks:
        match = _CHECKED_LIST.match(check)
        if (
            match
            and match["column"].strip('"') == source.column.name
            and not re.search(r" (?:OR|AND) ", check)
        ):
            return frozenset(value.replace("''", "'") for value in _QUOTED.findall(match["values"]))
    return frozenset()
