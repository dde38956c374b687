"""How a source column's values become a copy's, and whether they survive that."""

import re
from dataclasses import dataclass, replace

from gateway.catalog.objects import Column
from gateway.rewrite.copies import comments
from gateway.rewrite.copies.datatypes import family, size
from gateway.rewrite.copies.origins import Input
from gateway.rewrite.copies.values import Sample
from gateway.rewrite.copies.vocabulary import DIGESTS, PERSONAL
from gateway.rewrite.copies.wording import Terms, kinds, subjects
from gateway.sql.text import quote_literal

DOUBTFUL = 0.6  # a confidence that is offered, but not run by default
UNLIKELY = -4.0  # log odds
FILLED_IN = "it holds a placeholder in place of NULL"

_CHECKED_LIST = re.compile(
    r"\(*(?P<column>\w+|\"[^\"]+\")\)?(?:::[\w ]+)? = ANY \(+ARRAY\[(?P<values>[^]]*)\]"
)
_CODES = {"id", "code", "number"}
_SHORTEST = {
    "zip": 4,
    "postal": 4,
    "postcode": 5,
    "phone": 6,
    "telephone": 6,
    "ssn": 9,
    "iban": 15,
    "vin": 11,
}
_DIGITS = re.compile(r"\d")
_ENOUGH_PEOPLE = 10
_YES = {"1", "y", "yes", "t", "true"}
_NO = {"0", "n", "no", "f", "false"}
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
    is_personal: bool  # such columns are the ones that get masked

    @property
    def lacks_nulls(self) -> bool:
        """Whether the copy shows none, although the source may have some."""
        return self.source.nullable and self.sample.known and not self.sample.has_nulls

    @property
    def lacks_expected_nulls(self) -> bool:
        """Where a table rules NULL out of its other columns, it allows it because it occurs."""
        columns = self.source.origin.table.columns
        return self.lacks_nulls and 2 * sum(column.not_null for column in columns) > len(columns)

    def comment_says(self, pattern: re.Pattern[str]) -> bool:
        return comments.says(pattern, self.copy.comment, self.source.column.comment)


def convert_text(ends: Ends) -> Conversion:
    source, sample = ends.source.column, ends.sample
    conversion = Conversion(ends.source.sql)
    if source.category == "E" and source.type_oid == ends.copy.type_oid:
        return replace(conversion, weight=2.0, is_verified=True)
    if (listed := _checked_values(ends.source)) and sample.distinct:
        if not sample.distinct <= listed:
            return replace(conversion, flaw="it holds values that the source's CHECK rules out")
        return replace(conversion, weight=3.0, is_verified=True)
    return replace(conversion, flaw=_text_flaw(ends) if sample.distinct else None)


def convert_flag(ends: Ends) -> Conversion | None:
    """Kept as a boolean, or spelled as 1 and 0, Y and N or the like."""
    sql, sample = ends.source.sql, ends.sample
    if family(ends.copy) == "boolean":
        conversion = Conversion(sql)
    else:
        yes, no = ([each for each in sample.distinct if each.lower() in words] for words in (_YES, _NO))
        if not len(yes) == len(no) == len(sample.distinct) - 1 == 1:
            return None
        true, false = map(quote_literal, (*yes, *no)) if family(ends.copy) == "text" else ("1", "0")
        rest = f"WHEN NOT {sql} THEN {false}" if ends.source.nullable else f"ELSE {false}"
        conversion = Conversion(f"CASE WHEN {sql} THEN {true} {rest} END")
    return replace(conversion, flaw=FILLED_IN) if ends.lacks_expected_nulls else conversion


def _text_flaw(ends: Ends) -> str | None:
    sample, terms = ends.sample, ends.source_terms
    width, copy_width = size(ends.source.column), size(ends.copy)
    subject = (subjects(terms) or terms)[-1]
    could_be_digest = not DIGESTS.isdisjoint(terms) or width == sample.longest
    if sample.looks_hashed and not could_be_digest:
        return "its values are hashes"
    if sample.looks_like_tokens and (ends.is_personal or "name" in terms) and not could_be_digest:
        return "its values are hashes"
    is_no_email = subject == "email" == terms[-1] and not any("@" in value for value in sample.distinct)
    if sample.looks_masked or is_no_email or _is_stand_in(ends):
        return "its values are masked"
    shortest = _SHORTEST.get(subject, 3 if terms[-1] == "name" else 0)
    is_narrower = copy_width is not None and copy_width < (width or 0)
    if (sample.longest < shortest and width != sample.longest) or (
        is_narrower and sample.longest == copy_width
    ):
        return "its values are cut short"
    if width is not None and sample.longest > width:
        return "it is longer than the source can be"
    if kinds(terms) & _CODES and not kinds(ends.copy_terms) & _CODES and sample.looks_like_words:
        return "it holds labels in place of codes"
    return FILLED_IN if ends.lacks_nulls and sample.has_placeholder else None


def _is_stand_in(ends: Ends) -> bool:
    """One value for every person, a code whose end is blanked, or `Driver 17` as someone's name."""
    sample, terms = ends.sample, ends.source_terms
    if not ends.is_personal or len(sample.present) < _ENOUGH_PEOPLE:
        return False
    if "name" in terms:
        return len({_DIGITS.sub("", value) for value in sample.distinct}) == 1
    is_padded = all(value.upper().endswith(("00", "XX")) for value in sample.distinct)
    return (len(sample.distinct) == 1 or is_padded) and (subjects(terms) or terms)[-1] in PERSONAL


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
