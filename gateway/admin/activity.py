"""Running summaries of the audit trail, in bounded memory, for the console."""

from collections import Counter, OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

from gateway.admin.entry import Entry, without_literals

MINUTES_KEPT = 24 * 60
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


@dataclass(slots=True)
class Seen:
    """The latest of some entries that differ only in their literals, client and time."""

    entry: Entry
    count: int


@dataclass(frozen=True, slots=True)
class SourceChange:
    entry: Entry
    before: tuple[str, ...]


@dataclass(slots=True)
class RefusedTable:
    database: str
    name: str
    count: int = 0
    roles: set[str] = field(default_factory=set)
    rule: str | None = None


class Activity:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.minutes: OrderedDict[int, Counter[str]] = OrderedDict()  # by minute since the epoch
        self._recent: OrderedDict[int, Seen] = OrderedDict()
        self._changes: OrderedDict[int, SourceChange] = OrderedDict()
        self._sources: OrderedDict[int, tuple[str, ...]] = OrderedDict()
        self._refused: OrderedDict[tuple[str, str], RefusedTable] = OrderedDict()
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        minute = int(datetime.fromisoformat(entry["time"]).timestamp() // 60)
        kind = entry["grade"] if entry["outcome"] == "rewritten" and entry["grade"] else "refused"
        _touch(self.minutes, minute, Counter(), MINUTES_KEPT)[kind] += 1

        shape = hash((entry["database"], entry["role"], *without_literals(entry["statement"]).split()))
        key = hash((shape, kind, entry["observed"], *entry["sources"]))
        seen = _touch(self._recent, key, Seen(entry, 0), 200)
        seen.entry, seen.count = entry, seen.count + 1

        if kind == "refused":
            self._count_refusal(entry)
        else:
            self._note_sources(shape, entry)

    def recent(self) -> list[Seen]:
        return list(reversed(self._recent.values()))

    def changes(self) -> list[SourceChange]:
        return list(reversed(self._changes.values()))

    def most_refused(self, limit: int = 8) -> list[RefusedTable]:
        return sorted(self._refused.values(), key=lambda table: (-table.count, table.name))[:limit]

    def _count_refusal(self, entry: Entry) -> None:
        for name in set(entry["tables"]):
            key = (entry["database"], name)
            table = _touch(self._refused, key, RefusedTable(*key), 2000)
            table.count += 1
            table.roles.add(entry["role"])
            if len(entry["tables"]) == 1:  # an entry names one rule, which may be another table's
                table.rule = entry["rule"]

    def _note_sources(self, shape: int, entry: Entry) -> None:
        sources = tuple(sorted(entry["sources"]))
        before = _touch(self._sources, shape, sources, 20_000)
        if before != sources:
            self._sources[shape] = sources
            self._changes.pop(shape, None)
            _touch(self._changes, shape, SourceChange(entry, before), 20)


def _touch(items: OrderedDict[_Key, _Value], key: _Key, default: _Value, limit: int) -> _Value:
    """The key's value, now the most recently used. Past the limit, the least recently used one goes."""
    value = items.setdefault(key, default)
    items.move_to_end(key)
    if len(items) > limit:
        items.popitem(last=False)
    return value
