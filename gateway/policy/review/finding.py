"""Something in files that load, which may not be as the admin meant it."""

from dataclasses import dataclass
from enum import StrEnum


class Topic(StrEnum):
    UNMATCHED = "unmatched"
    CONFLICT = "conflict"
    INSTEAD = "instead"
    WIDER = "wider"
    PUBLISHED = "published"
    UNGRANTED = "ungranted"
    UNNAMED = "unnamed"

    @property
    def is_warning(self) -> bool:
        """The others are notes: things to know, which a sound policy has too."""
        return self in (Topic.UNMATCHED, Topic.CONFLICT, Topic.INSTEAD, Topic.WIDER)


@dataclass(frozen=True, slots=True)
class Finding:
    topic: Topic
    message: str
    origin: str | None = None  # file:line
    roles: tuple[str, ...] = ()  # empty: it does not depend on the role
