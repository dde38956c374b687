"""What the server holds under each name, as far as its replies have confirmed."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from gateway.wire.replies import Result, Watch
from gateway.wire.startup import MAX_NAME_BYTES

Entry = TypeVar("Entry")


class InDoubtError(Exception):
    """The answer depends on replies that have not arrived."""


@dataclass(slots=True)
class _Change(Generic[Entry]):
    ledger: "Ledger[Entry]"
    name: bytes
    entry: Entry | None
    cycle: int

    def settle(self, result: Result) -> None:
        held, pending = self.ledger.held, self.ledger.pending
        if pending.get(self.name) is self:
            del pending[self.name]
        if result is Result.SUCCEEDED and self.entry is not None:
            held[self.name] = self.entry
        # The server drops the unnamed one before it tries to make the next.
        elif result is Result.SUCCEEDED or (result is Result.FAILED and not self.name):
            held.pop(self.name, None)


class Ledger(Generic[Entry]):
    def __init__(self) -> None:
        self.held: dict[bytes, Entry] = {}
        self.pending: dict[bytes, _Change[Entry]] = {}

    def get(self, name: bytes, cycle: int) -> Entry | None:
        """A change in the same cycle counts as made: if it fails, the message that asks is skipped too."""
        name = name[:MAX_NAME_BYTES]
        if self.pending and (change := self.pending.get(name)):
            if change.cycle != cycle:
                raise InDoubtError
            return change.entry
        return self.held.get(name)

    def change(self, name: bytes, entry: Entry | None, cycle: int) -> Watch:
        """The watch goes with the message that makes the change."""
        name = name[:MAX_NAME_BYTES]
        self.pending[name] = change = _Change(self, name, entry, cycle)
        return Watch(done=change.settle)
