"""A real server with a tiny model. It shows the protocol and safe failure, and says nothing of quality.

It needs `transformers` on PATH: pip install torch "transformers[serving]" pillow requests
"""

import shutil
import socket
import subprocess

import psycopg
import pytest

from gateway.models.chat import ChatClient
from gateway.rewrite.llm import prompts
from tests.fixtures.waiting import eventually

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUERY = "SELECT years FROM closed.owners WHERE species = 'Cat'"

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    program = shutil.which("transformers") or pytest.skip("`transformers serve` is not on PATH")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = tmp_path_factory.mktemp("model") / "server.log"
    command = [program, "serve", MODEL, "--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]

    def is_listening():
        assert server.poll() is None, log.read_text()
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            eventually(is_listening, 600)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


async def test_the_protocol(endpoint):
    client = ChatClient(endpoint, MODEL, None, 16, timeout=300)
    completion = await client.complete(prompts.state_intent("SELECT count(*) FROM cats"))
    await client.close()
    assert completion.text or "cut off" in completion.problem
    assert 50 < completion.tokens < 200


def test_a_weak_model_ends_in_a_refusal_that_says_so(endpoint, start_gateway, campus, policy):
    flags = ["--llm-url", endpoint, "--llm-model", MODEL, "--llm-timeout", 400, "--llm-max-tokens", 100]
    gateway = start_gateway(campus, "version: 1\nroles: [analyst]" + policy, *flags)
    with psycopg.connect(gateway.url(), autocommit=True) as connection:
        with pytest.raises(psycopg.errors.InsufficientPrivilege) as refusal:
            connection.execute(QUERY)
        [[report]] = connection.execute(f"EXPLAIN (INTENT, FORMAT JSON) {QUERY}").fetchall()
    detail = refusal.value.diag.message_detail
    print(detail)
    assert any(
        phrase in detail for phrase in ("the model's reply", "the model found no", "no candidate passed")
    )
    assert "pets.pets" in report["tables"]
    assert report["calls"] == 0
