"""Reads the model's replies: the JSON asked for or, from a server that cannot enforce that, plain text."""

import json
import re
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from gateway.models.completion import ModelFailure
from gateway.sql.text import tokens

T = TypeVar("T")
Score = Annotated[float, Field(ge=0, le=1)]

_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_FENCED = re.compile(r"```[a-z]*\s(.*?)```", re.DOTALL | re.IGNORECASE)
_QUERY_START = re.compile(r"\b(?:SELECT|WITH|VALUES|TABLE)\b|^\W*(?:select|with)\b", re.MULTILINE)
_LIST_NUMBER = re.compile(r"\A\s*\d+[.)]\s")
_MAX_INTENT = 2000


class Verdict(BaseModel):
    same: bool
    score: Score


_TEXTS = TypeAdapter(list[str])
_TEXT = TypeAdapter(str)
_SCORES = TypeAdapter(list[Score])
_VERDICTS = TypeAdapter(list[Verdict])


def read_queries(reply: str) -> list[str]:
    found = _field(reply, "queries")
    return _valid(_TEXTS, _statements(reply) if found is None else found)


def read_query(reply: str) -> str:
    found = _field(reply, "sql")
    return _valid(_TEXT, "; ".join(_statements(reply)) if found is None else found)


def read_tables(reply: str) -> list[str]:
    found = _field(reply, "tables")
    names = _valid(_TEXTS, re.split(r"[;,\n]", _body(reply)) if found is None else found)
    return [name.strip() for name in names if name.strip()]


def read_intent(reply: str) -> str:
    found = _field(reply, "intent")
    return _valid(_TEXT, (_body(reply) if found is None else found) or None)[:_MAX_INTENT]


def read_scores(reply: str) -> list[float]:
    found = _field(reply, "scores")
    return _valid(_SCORES, re.split(r"[;,\s]+", _body(reply).strip("[]; ")) if found is None else found)


def read_verdicts(reply: str) -> list[Verdict]:
    return _valid(_VERDICTS, _field(reply, "verdicts"))


def unreadable() -> ModelFailure:
    return ModelFailure("the model's reply was not in the form asked for", lasting=True)


def _valid(form: TypeAdapter[T], value: object) -> T:
    try:
        return form.validate_python(value)
    except ValidationError:
        raise unreadable() from None


def _body(reply: str) -> str:
    text = _THINKING.sub("", reply)
    return (";\n".join(_FENCED.findall(text)) or text).strip()


def _field(reply: str, name: str) -> Any:
    text = _THINKING.sub("", reply)
    try:
        document, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
    except (ValueError, RecursionError):
        return None
    return document.get(name)


def _statements(reply: str) -> list[str]:
    text = _body(reply)
    if not _QUERY_START.search(text):
        raise unreadable()
    ends = [token.start for token in tokens(text) if token.text == ";"]
    parts = (text[start + 1 : end] for start, end in zip([-1, *ends], [*ends, len(text)], strict=True))
    return [_LIST_NUMBER.sub("", part).strip() for part in parts if part.strip()]
