"""What a chat model is asked, and what comes of it. Importing this does not import the SDK."""

from dataclasses import dataclass
from typing import Any

CHARACTERS_PER_TOKEN = 3.5


class ModelFailure(Exception):
    """The message is a phrase that a client may read, such as "the model did not answer in time"."""

    def __init__(self, message: str, *, lasting: bool = False) -> None:
        super().__init__(message)
        self.lasting = lasting  # asking the same again would fail the same way


@dataclass(frozen=True, slots=True)
class Prompt:
    name: str  # of its kind
    instructions: str
    material: str
    schema: dict[str, Any]  # JSON Schema of the reply


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    tokens: int
    problem: str | None = None  # a phrase; the tokens were spent all the same


def estimate_tokens(*texts: str) -> int:
    return round(sum(map(len, texts)) / CHARACTERS_PER_TOKEN)
