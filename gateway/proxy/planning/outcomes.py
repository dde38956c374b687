"""Remembers the rewriter's outcomes by the shape of their statements."""

import time
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, replace

from gateway.rewrite.request import Outcome, Request
from gateway.sql.shape import template_of

_MAX_CHARACTERS = 8 * 2**20
_ENTRY_CHARACTERS = 1000
_LONGEST_SQL = 2**18  # a longer one would stall the relay for its key, and push out all the others
_MAX_VARIANTS = 32  # of one shape, that differ in literals on which their outcomes depend


@dataclass(frozen=True, slots=True)
class _Entry:
    outcome: Outcome
    sql: str
    literals: tuple[str, ...]
    # Which literal fills each marker. None: one in the end of the text that counts letter for letter.
    fillers: tuple[int | None, ...]
    expires: float

    def serves(self, literals: tuple[str, ...]) -> bool:
        differing = {place for place, literal in enumerate(literals) if literal != self.literals[place]}
        return differing.issubset(self.fillers) and time.monotonic() < self.expires


class Outcomes:
    def __init__(self) -> None:
        self._shapes: OrderedDict[Hashable, list[_Entry]] = OrderedDict()
        self._size = 0

    def get(self, request: Request, versions: Hashable) -> Outcome | None:
        """As the rewriter would give it for this request, markers and all."""
        if len(request.sql) > _LONGEST_SQL:
            return None
        key, literals = _key(request, versions)
        offsets, texts = tuple(literals), tuple(literals.values())
        for entry in self._shapes.get(key, ()):
            if entry.serves(texts):
                self._shapes.move_to_end(key)
                return _moved(entry, request.sql, offsets)
        return None

    def put(self, request: Request, versions: Hashable, outcome: Outcome) -> None:
        if outcome.keep_seconds <= 0 or len(request.sql) > _LONGEST_SQL:
            return
        key, literals = _key(request, versions)
        places = {offset: place for place, offset in enumerate(literals)}
        fillers = tuple(places.get(offset) for offset in outcome.free_literals)
        expires = time.monotonic() + outcome.keep_seconds
        entries = self._shapes.setdefault(key, [])
        entries.insert(
            0, _Entry(replace(outcome, tokens=0), request.sql, tuple(literals.values()), fillers, expires)
        )
        self._size += _weight(entries[0])
        if len(entries) > _MAX_VARIANTS:
            self._size -= _weight(entries.pop())
        while self._size > _MAX_CHARACTERS:
            self._size -= sum(map(_weight, self._shapes.popitem(last=False)[1]))


def _key(request: Request, versions: Hashable) -> tuple[Hashable, dict[int, str]]:
    shape, literals = template_of(request.sql)
    # A temporary or uncommitted relation, which has no owner here, changes without the catalog's version.
    relations = tuple(
        relation and (relation.oid, relation.name, None if relation.owner else relation.columns)
        for relation in request.names.values()
    )
    return (shape, request.session, request.parameter_types, relations, versions), literals


def _moved(entry: _Entry, sql: str, offsets: tuple[int, ...]) -> Outcome:
    outcome = entry.outcome
    if sql == entry.sql:
        return outcome
    from_end = len(sql) - len(entry.sql)
    free = tuple(
        offset + from_end if filler is None else offsets[filler]
        for filler, offset in zip(entry.fillers, outcome.free_literals, strict=True)
    )
    return replace(
        outcome, free_literals=free, refusal=outcome.refusal and replace(outcome.refusal, position=None)
    )


def _weight(entry: _Entry) -> int:
    rewrite = entry.outcome.rewrite
    return _ENTRY_CHARACTERS + 2 * len(entry.sql) + (2 * len(rewrite.sql) if rewrite else 0)
