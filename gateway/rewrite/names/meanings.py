"""Kinds of words that schemas use, as singular terms. Embeddings blur exactly these differences."""

import re
from collections.abc import Collection
from fractions import Fraction


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


IDENTIFIERS = _words("id key code number uuid guid pk fk ref reference")
LABELS = _words("name title label")
TIMES = _words("date time timestamp datetime year month week day quarter hour")
COUNTS = _words("count number n")
MONEY = _words(
    "value price cost amount revenue sale income salary wage pay rent fee cent usd eur dollar euro"
)
RATIOS = _words("percent percentage rate ratio share fraction proportion")
# They say what sort of column it is, and little of what it is about.
GENERIC = IDENTIFIERS | LABELS | _words("date type description detail value status total count amount other")
# They decorate a table's name without changing what its rows are.
DECORATIONS = _words(
    "tbl table t v vw view mv dim fact fct data info information detail list record master all wide flat "
    "ref reference"
)

AGGREGATES = {
    "average": "avg",
    "mean": "avg",
    "sum": "sum",
    "total": "sum",
    "minimum": "min",
    "lowest": "min",
    "maximum": "max",
    "highest": "max",
}
PERIODS = _words("hourly daily weekly monthly quarterly yearly annual")
SUMMARIES = PERIODS | _words("summary rollup agg aggregate aggregated total stat statistic")

REGIONS = _words(
    "north south east west northern southern eastern western eu us usa uk emea apac amer latam europe asia "
    "africa america domestic international"
)
# A table with one of these in its name holds some of the rows, or another version of them.
RESTRICTIONS = _words(
    "active inactive current former old new recent latest archive archived deleted open closed pending "
    "cancelled canceled failed top sample test tmp temp backup bak copy staging draft snapshot history legacy"
)

_CONTRASTS = [
    [_words(side) for side in line.split("|")]
    for line in (
        "first given|last family|middle|full",
        "start begin from opening|end finish to closing",
        "minimum lowest low|maximum highest high|average mean|median",
        "source src origin sender|destination dest dst target recipient",
        "departure|arrival",
        "created|updated modified|deleted",
        "birth born|death died",
        "billing|shipping",
        "home|away",
        "win winner won|loss loser lost",
        "buyer|seller",
        "debit|credit",
        "net|gross",
        "cost|price|profit margin|tax|discount|refund",
        "salary|bonus",
        "ordered|shipped ship|delivered delivery|due|paid",
        "email|phone telephone|fax",
        "import|export",
        "planned expected|actual",
        "previous|next",
        "male|female",
        "latitude lat|longitude lon lng",
        "width|height|depth|weight",
        "year|quarter|month|week|day|hour",
        "usd dollar|eur euro|gbp|chf|jpy",
    )
]
_SIDES = {
    word: (group, side)
    for group, sides in enumerate(_CONTRASTS)
    for side, words in enumerate(sides)
    for word in words
}

_ROLES = {
    _SIDES[word][0] for word in ("start", "source", "departure", "billing", "home", "win", "buyer", "debit")
}

_UNITS = {
    word: (dimension, Fraction(size))
    for dimension, sizes in {
        "money": {"cent": "0.01", "usd dollar eur euro": "1"},
        "mass": {"mg": "0.001", "g gram": "1", "kg kilogram": "1000", "lb lbs": "453.59237"},
        "length": {"mm": "0.001", "cm": "0.01", "meter metre": "1", "km": "1000", "mile": "1609.344"},
        "time": {"ms millisecond": "0.001", "sec second": "1", "minute": "60", "hour": "3600"},
        "size": {"byte": "1", "kib": "1024", "mib": "1048576"},
        "scale": {"thousand": "1e3", "million": "1e6", "billion": "1e9"},
    }.items()
    for words, size in sizes.items()
    for word in words.split()
}


UNIT_WORDS = frozenset({*_UNITS, "square"})


def is_year(term: str) -> bool:
    return re.fullmatch(r"(19|20)[0-9][0-9]", term) is not None


def restricts(term: str) -> bool:
    return is_year(term) or term in REGIONS or term in RESTRICTIONS


def contradict(left: Collection[str], right: Collection[str]) -> bool:
    """As `start_date` and `end_date` do, or `line_1` and `line_2`."""
    ours, theirs = _stances(left), _stances(right)
    return any(group in theirs and not sides & theirs[group] for group, sides in ours.items())


def drops_side(asked: Collection[str], found: Collection[str]) -> bool:
    """As `city` does for `billing_city`."""
    return any(_SIDES[term][0] in _ROLES for term in asked if term in _SIDES) and not (
        _stances(asked).keys() & _stances(found).keys()
    )


def _stances(terms: Collection[str]) -> dict[int, set[int | str]]:
    stances: dict[int, set[int | str]] = {}
    for term in terms:
        if term.isdigit():
            stances.setdefault(-1, set()).add(term.lstrip("0"))
        elif term in _SIDES:
            group, side = _SIDES[term]
            stances.setdefault(group, set()).add(side)
    return stances


def without_unit(terms: tuple[str, ...]) -> tuple[str, ...]:
    return terms[:-1] if len(terms) > 1 and terms[-1] in _UNITS else terms


def conversion(source: tuple[str, ...], target: tuple[str, ...]) -> Fraction | None:
    """The factor between the units that two names end in. None if one cannot be had from the other."""
    have, want = (_UNITS[terms[-1]] if without_unit(terms) != terms else None for terms in (source, target))
    if have and want:
        return have[1] / want[1] if have[0] == want[0] else None
    # Money without a unit is hardly ever in cents, but nothing says so for certain.
    return None if _UNITS["cent"] in (have, want) else Fraction(1)
