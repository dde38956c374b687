"""Units of measure, as names and comments give them."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple


class Unit(NamedTuple):
    word: str
    dimension: str
    size: Fraction
    currency: str | None = None
    certain: bool = True  # `min` and `m` often mean something else


_TABLE = {
    "time": """
        1/1000000 us microsecond; 1/1000 ms msec milli millis millisecond; 1 s sec secs second;
        60 minimum mins minute; 3600 h hr hrs hour; 86400 day; 604800 week""",
    "money": "1/1000000 micro; 1/100 cent ct pence penny minor; 1 major; 1000 k thousand; 1000000 million",
    "calendar": "1 month; 12 year yr yrs",
    "mass": """
        0.001 mg milligram; 1 g gram; 1000 kg kgs kilo kilogram; 1000000 t ton tonne;
        28.349523125 oz ounce; 453.59237 lb lbs""",
    "length": """
        0.001 mm millimetre millimeter; 0.01 cm centimetre centimeter; 1 m metre meter;
        1000 km kms kilometre kilometer; 0.0254 inch inches; 0.3048 ft foot feet; 1609.344 mi mile""",
    "volume": "1/1000 ml millilitre milliliter; 1 l litre liter",
    "energy": "1 wh; 1000 kwh; 1000000 mwh; 1000000000 gwh",
    "power": "1 w watt; 1000 kw kilowatt; 1000000 mw megawatt",
    "share": "1/10000 bp bps basis; 1/100 percent percentage; 1 fraction frac ratio",
    "data": """
        1 byte; 1000 kb kilobyte; 1000000 mb megabyte; 1000000000 gb gigabyte;
        1024 kib; 1048576 mib; 1073741824 gib""",
    "celsius": "1 c celsius",
    "fahrenheit": "1 f fahrenheit",
}
_CURRENCIES = (
    "usd dollar; eur euro; gbp pound sterling; chf franc; cad; aud; nzd; sek; nok; dkk; inr rupee; jpy yen"
)
_UNCERTAIN = {"minimum", "us", "ct", "minor", "major", "basis", "ratio", "micro", "pound"}
# In the singular these are more often a point in time, an ordinal or a device.
_CERTAIN_IN_PLURAL = {"second", "minute", "hour", "hr", "day", "week", "month", "year", "yr", "meter"}

_UNITS = {
    word: Unit(word, dimension, Fraction(size))
    for dimension, rows in _TABLE.items()
    for size, *words in map(str.split, rows.split(";"))
    for word in words
} | {
    word: Unit(word, "money", Fraction(1), words[0])
    for words in map(str.split, _CURRENCIES.split(";"))
    for word in words
}
UNIT_WORDS = frozenset(_UNITS)


def unit_in(words: Sequence[str]) -> Unit | None:
    """Of a name's or comment's words, the last that is surely a unit, or else a last word that may be."""
    found = []
    for position, word in enumerate(words):
        unit = _UNITS.get(word) or (_UNITS.get(word[:-1]) if len(word) > 3 and word[-1] == "s" else None)
        if unit is None or words[position - 1 : position] in (["per"], ("per",)):
            continue
        certain = len(word) > 1 and word not in _UNCERTAIN and word not in _CERTAIN_IN_PLURAL
        if certain or position == len(words) - 1:
            found.append(unit._replace(certain=certain))
    sure = [unit for unit in found if unit.certain]
    if not sure:
        return found[-1] if found else None
    # `usd_cents` is in cents.
    currency = next((unit.currency for unit in sure if unit.currency), None)
    return next((unit for unit in reversed(sure) if not unit.currency), sure[-1])._replace(currency=currency)


def in_binary(unit: Unit) -> Unit:
    """With 1024 bytes to the kilobyte."""
    return unit._replace(size=Fraction(1024) ** round(math.log(unit.size, 1000)))


def is_unit_word(term: str, unit: Unit | None) -> bool:
    known = _UNITS.get(term)
    return unit is not None and known is not None and known.dimension == unit.dimension


def scaled(sql: str, factor: Fraction) -> str:
    """The expression times a factor, without integer division."""
    if factor.numerator != 1:
        sql = f"{sql} * {factor.numerator}"
    return sql if factor.denominator == 1 else f"{sql} / {factor.denominator}.0"
