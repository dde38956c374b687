"""The real SDK against a scripted endpoint."""

import socket

import pytest

from gateway.models.chat import ChatClient
from gateway.models.completion import ModelFailure
from gateway.rewrite.llm import prompts
from tests.fixtures.llm import Reply, error

PROMPT = prompts.state_intent("SELECT 1")


@pytest.fixture
async def client(llm, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr("gateway.models.chat._PAUSES", (0, 0))
    client = ChatClient(llm.url, "scripted", None, 500, timeout=10)
    yield client
    await client.close()


async def test_it_needs_no_key_and_asks_for_structured_output(client, llm):
    completion = await client.complete(PROMPT)
    assert (completion.text, completion.tokens) == ('{"intent": "What the query asks."}', 110)
    body = llm.requests[0].body
    assert (body["model"], body["max_tokens"], body["temperature"]) == ("scripted", 500, 0)
    assert body["response_format"]["json_schema"]["schema"]["required"] == ["intent"]


async def test_it_learns_what_a_reasoning_model_takes(client, llm):
    def object_to(request):
        for name in ("max_tokens", "temperature"):
            if name in request.body:
                return error(400, f"Unsupported parameter: '{name}' is not supported with this model.")
        return None

    llm.intercept = object_to
    await client.complete(PROMPT)
    await client.complete(PROMPT)
    assert len(llm.requests) == 4
    assert set(llm.requests[-1].body) == {"model", "messages", "max_completion_tokens", "response_format"}


async def test_it_does_without_structured_output(client, llm):
    llm.intercept = lambda request: (
        error(422, "unexpected field") if "response_format" in request.body else None
    )
    assert (await client.complete(PROMPT)).problem is None
    await client.complete(PROMPT)
    assert ["response_format" in request.body for request in llm.requests] == [True, False, False]


async def test_a_request_that_fails_anyway_teaches_nothing(client, llm):
    llm.script["intent"] = [error(400, "context too long")] * 2
    with pytest.raises(ModelFailure, match="answered 400"):
        await client.complete(PROMPT)
    await client.complete(PROMPT)
    assert "response_format" in llm.requests[-1].body


async def test_it_waits_out_a_rate_limit(client, llm):
    llm.script["intent"] = [error(429, retry_after="0.05"), error(503)]
    assert (await client.complete(PROMPT)).tokens == 110


@pytest.mark.parametrize(
    ("reply", "phrase", "calls"),
    [
        (error(429), "rate limited", 3),
        (error(429, retry_after="3600"), "rate limited", 1),
        (error(429, code="insufficient_quota"), "out of quota", 1),
        (error(401, "Incorrect API key provided: sk-secret"), "does not accept the API key", 1),
        (error(404), "no such model", 1),
        (Reply(status=502, body="<html>"), "answered 502", 3),
        (Reply(body="<html>"), "not a chat completion", 1),
        (Reply(body={"choices": []}), "not a chat completion", 1),
    ],
)
async def test_failures_are_named(client, llm, caplog, reply, phrase, calls):
    llm.intercept = lambda request: reply
    with pytest.raises(ModelFailure, match=phrase) as failure:
        await client.complete(PROMPT)
    assert len(llm.requests) == calls
    assert "sk-secret" not in caplog.text + str(failure.value)


@pytest.mark.parametrize(
    ("reply", "phrase"),
    [
        (Reply(refusal="I cannot"), "declined"),
        (Reply("", finish_reason="content_filter"), "declined"),
        (Reply('{"intent": "half a', finish_reason="length"), "cut off"),
    ],
)
async def test_useless_replies_still_cost_tokens(client, llm, reply, phrase):
    llm.script["intent"] = [reply]
    completion = await client.complete(PROMPT)
    assert phrase in completion.problem
    assert (completion.text, completion.tokens) == ("", 110)


async def test_missing_usage_is_estimated(client, llm):
    llm.script["intent"] = [Reply("x" * 350, usage=False)]
    assert 150 < (await client.complete(PROMPT)).tokens < 200


async def test_a_dead_endpoint():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client = ChatClient(f"http://127.0.0.1:{unused.getsockname()[1]}/v1", "any", "key", 500, timeout=10)
        with pytest.raises(ModelFailure, match="could not be reached"):
            await client.complete(PROMPT)
    await client.close()
