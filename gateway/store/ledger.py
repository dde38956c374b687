"""The model's replies and what each role has spent on them."""

from collections import Counter, OrderedDict
from datetime import UTC, date, datetime
from typing import Protocol

MAX_REPLIES = 10_000
MAX_CHARACTERS = 32 * 2**20


class Ledger(Protocol):
    """No method fails or takes long."""

    async def recall(self, key: str) -> str | None: ...

    async def keep(self, key: str, reply: str) -> str:
        """Returns the reply that holds: the first one kept under this key."""

    async def spent_today(self, role: str) -> int: ...

    async def spend(self, role: str, tokens: int) -> None: ...

    async def close(self) -> None: ...


def today() -> date:
    return datetime.now(UTC).date()


class MemoryLedger:
    def __init__(self) -> None:
        self._replies: OrderedDict[str, str] = OrderedDict()
        self._characters = 0
        self._day = today()
        self._spent: Counter[str] = Counter()

    async def recall(self, key: str) -> str | None:
        if key in self._replies:
            self._replies.move_to_end(key)
        return self._replies.get(key)

    async def keep(self, key: str, reply: str) -> str:
        if key in self._replies:
            return self._replies[key]
        self._replies[key] = reply
        self._characters += len(reply)
        while len(self._replies) > MAX_REPLIES or self._characters > MAX_CHARACTERS:
            self._characters -= len(self._replies.popitem(last=False)[1])
        return reply

    async def spent_today(self, role: str) -> int:
        return self._counts()[role]

    async def spend(self, role: str, tokens: int) -> None:
        self._counts()[role] += tokens

    async def close(self) -> None:
        pass

    def _counts(self) -> Counter[str]:
        if self._day != today():
            self._day, self._spent = today(), Counter()
        return self._spent
