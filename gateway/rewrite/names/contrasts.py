"""Words that exclude each other, though an embedding finds them close."""

from collections import defaultdict
from collections.abc import Collection

# Each line holds alternatives, and each alternative the words for it.
_ALTERNATIVES = """
    gross | net
    billing bill | shipping ship delivery | mailing
    created creation inserted | updated modified changed edited | deleted removed
    start started begin began open opened opening from | end ended finish finished close closed closing to
    first given | last family surname | middle | full
    minimum lowest low | maximum highest high | average mean | median
    origin source pickup departure departed depart | destination dest dst dropoff arrival arrived arrive
    home personal | work office | mobile cell | away
    planned scheduled estimated expected promised due budget budgeted forecast target | actual
    ordered | shipped dispatched | delivered received | returned | cancelled canceled | paid | refunded
    admitted admission admit | discharged discharge
    price | cost | margin profit
    tax vat | fee | discount | tip | commission | bonus
    debit | credit
    buyer | seller
    sender | recipient receiver
    inbound incoming upload import imported | outbound outgoing download export exported
    old previous prior original | new current | next
    primary | secondary
    street | city town | county | state province | region | country | zip postal postcode
    email | phone telephone | fax
    weight | height | width | length | depth
    latitude lat | longitude lon lng
    hourly | daily | weekly | monthly | annual yearly
    birth born | death died
    win winner won | lose loser lost
    male | female
"""
_NUMBERS = -1
_SIDES: dict[str, set[tuple[int, int]]] = defaultdict(set)
for _line, _text in enumerate(_ALTERNATIVES.splitlines()):
    for _side, _words in enumerate(_text.split("|")):
        for _word in _words.split():
            _SIDES[_word].add((_line, _side))
ONE_SIDED = frozenset(_SIDES)  # each picks one of several like things


def contrast(left: Collection[str], right: Collection[str]) -> bool:
    """Whether the two take different sides, as `gross` and `net` do, or `line 1` and `line 2`."""
    one, other = _sides(left), _sides(right)
    return bool(one and other and {line for line, _ in one - other} & {line for line, _ in other - one})


def agree(left: Collection[str], right: Collection[str]) -> bool:
    """Whether the two take the same side, as `origin` and `departure` do."""
    return not _sides(left).isdisjoint(_sides(right))


def same_side(word: str) -> list[str]:
    """The other words for its alternative."""
    sides = _SIDES.get(word, set())
    return [other for other, own in _SIDES.items() if other != word and sides & own]


def _sides(terms: Collection[str]) -> set[tuple[int, int]]:
    numbers = {(_NUMBERS, int(term)) for term in terms if term.isdecimal() and len(term) < 10}
    return numbers.union(*(_SIDES[term] for term in terms if term in _SIDES))
