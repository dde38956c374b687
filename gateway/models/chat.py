"""A client for any OpenAI-compatible endpoint. It learns which parameters the server takes."""

import asyncio
import logging
import os
from typing import Any

import openai
from pydantic import BaseModel, Field, ValidationError

from gateway.models.completion import Completion, ModelFailure, Prompt, estimate_tokens

log = logging.getLogger(__name__)

_PAUSES = (0.5, 1.5)  # before each retry, unless the server says how long
_MAX_REPLY_CHARACTERS = 100_000
_MAX_COUNT = 10_000_000
_NONSENSE = "the model's endpoint sent something that is not a chat completion"


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = Field(default=None, ge=0, le=_MAX_COUNT)
    completion_tokens: int | None = Field(default=None, ge=0, le=_MAX_COUNT)


class _Response(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class ChatClient:
    def __init__(self, url: str, model: str, key: str | None, max_tokens: int, timeout: float) -> None:
        self._model = model
        self._max_tokens = max_tokens
        self._timeout = timeout
        self._unsupported: frozenset[str] = frozenset()
        key = key or os.environ.get("OPENAI_API_KEY") or "none"
        client = openai.AsyncOpenAI(base_url=url, api_key=key, max_retries=0, timeout=None)
        self._close = client.close
        self._create = client.chat.completions.with_raw_response.create  # imports much, so do it now

    async def close(self) -> None:
        await self._close()

    async def complete(self, prompt: Prompt) -> Completion:
        """Raises ModelFailure. The caller sets the deadline."""
        unsupported = self._unsupported
        pauses = list(_PAUSES)
        while True:
            try:
                response = await self._create(**self._request(prompt, unsupported))
            except openai.APIStatusError as error:
                if error.status_code in (400, 422) and (blamed := _blamed(error, unsupported)):
                    unsupported |= {blamed}
                    continue
                pause = _pause(error, pauses.pop(0)) if pauses else None
                if pause is None or pause >= self._timeout:
                    raise _failure(error) from None
                await asyncio.sleep(pause)
            except openai.OpenAIError as error:
                log.warning("cannot reach the model: %s", error.__cause__ or error)
                raise ModelFailure("the model could not be reached") from None
            else:
                self._unsupported = unsupported
                return _read(response.text, prompt)

    def _request(self, prompt: Prompt, unsupported: frozenset[str]) -> dict[str, Any]:
        # Ollama ignores max_completion_tokens in silence, while OpenAI says when it wants that name.
        limit = "max_completion_tokens" if "max_tokens" in unsupported else "max_tokens"
        schema = {"name": prompt.name, "strict": True, "schema": prompt.schema}
        request = {
            "model": self._model,
            "messages": [
                {"role": "system", "content": prompt.instructions},
                {"role": "user", "content": prompt.material},
            ],
            limit: self._max_tokens,
            "temperature": 0,
            "response_format": {"type": "json_schema", "json_schema": schema},
        }
        return {name: value for name, value in request.items() if name not in unsupported}


def _blamed(error: openai.APIStatusError, unsupported: frozenset[str]) -> str | None:
    """The parameter to go without. Servers word their objections to structured output in many ways."""
    named = [name for name in ("max_tokens", "temperature") if name in error.response.text]
    return next((name for name in (*named, "response_format") if name not in unsupported), None)


def _is_out_of_quota(error: openai.APIStatusError) -> bool:
    return "insufficient_quota" in (error.code, error.type)


def _pause(error: openai.APIStatusError, default: float) -> float | None:
    """None if asking again will not help."""
    if _is_out_of_quota(error) or (error.status_code != 429 and error.status_code < 500):
        return None
    asked = error.response.headers.get("retry-after", "")
    return float(asked) if asked.replace(".", "", 1).isdecimal() else default


def _failure(error: openai.APIStatusError) -> ModelFailure:
    # The body may echo the prompt or part of the key.
    log.warning("the model's endpoint answered %d (%.80r)", error.status_code, error.code or error.type)
    if _is_out_of_quota(error):
        return ModelFailure("the model's account is out of quota")
    phrases = {
        401: "the model's endpoint does not accept the API key",
        404: "the model's endpoint has no such model or path",
        429: "the model is rate limited",
    }
    return ModelFailure(phrases.get(error.status_code, f"the model's endpoint answered {error.status_code}"))


def _read(body: str, prompt: Prompt) -> Completion:
    try:
        response = _Response.model_validate_json(body)
    except ValidationError:
        raise ModelFailure(_NONSENSE) from None
    choice, usage = response.choices[0], response.usage or _Usage()
    text = choice.message.content or ""
    tokens = usage.prompt_tokens or estimate_tokens(prompt.instructions, prompt.material)
    tokens += usage.completion_tokens or estimate_tokens(text)
    if choice.message.refusal or choice.finish_reason == "content_filter":
        return Completion("", tokens, "the model declined to answer")
    if choice.finish_reason == "length" or len(text) > _MAX_REPLY_CHARACTERS:
        return Completion("", tokens, "the model's reply was cut off at the token limit")
    return Completion(text, tokens)
