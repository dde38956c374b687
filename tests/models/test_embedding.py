"""The embedding model, its download and its cache."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gateway.errors import UserError
from gateway.models.download import DEFAULT_MODEL, fetch_model
from gateway.models.embedding import Embedder, load_embedder
from gateway.models.encoders import OnnxEncoder
from gateway.models.vector_cache import VectorCache

TEXTS = ["salary", "monthly pay of an employee", "volcano", "Größe", ""]


class Counting:
    def __init__(self, encoder):
        self.dimensions = encoder.dimensions
        self.seen = []
        self._encoder = encoder

    def encode(self, texts):
        self.seen += texts
        return self._encoder.encode(texts)


@pytest.fixture(scope="module")
def encoder():
    return OnnxEncoder(fetch_model(DEFAULT_MODEL))


def test_vectors_are_unit_and_follow_meaning(encoder):
    vectors = encoder.encode([*TEXTS, "word " * 5000])
    assert vectors.dtype == np.float32
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2


def test_a_text_has_the_same_vector_in_any_batch(encoder):
    assert np.allclose(encoder.encode(TEXTS), [encoder.encode([text])[0] for text in TEXTS], atol=1e-5)


def test_the_next_start_reads_the_disk(encoder, tmp_path):
    cache, counting = VectorCache(tmp_path / "new folder?" / "vectors"), Counting(encoder)
    first = Embedder(encoder, cache).embed_lasting(TEXTS)
    second = Embedder(counting, cache).embed_lasting([*TEXTS, "glacier"])
    assert counting.seen == ["glacier"]
    assert np.array_equal(first, second[:-1])


def test_texts_of_queries_stay_off_the_disk(encoder, tmp_path):
    counting = Counting(encoder)
    embedder = Embedder(counting, VectorCache(tmp_path / "vectors"))
    assert np.array_equal(embedder.embed(["a", "b", "a"])[2], embedder.embed(["a"])[0])
    assert counting.seen == ["a", "b"]
    assert list(tmp_path.iterdir()) == []


def test_writers_share_a_cache(encoder, tmp_path):
    def write(number):
        Embedder(encoder, VectorCache(tmp_path / "vectors")).embed_lasting([*TEXTS, f"own {number}"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert len(list(VectorCache(tmp_path / "vectors").read([*TEXTS, *(f"own {n}" for n in range(4))]))) == 9


@pytest.mark.parametrize("path", ["junk", "junk/vectors"], ids=["damaged", "unwritable"])
def test_an_unusable_cache_costs_only_a_warning(encoder, tmp_path, caplog, path):
    (tmp_path / "junk").write_text("not a database, and not a folder" * 50)
    vectors = Embedder(encoder, VectorCache(tmp_path / path)).embed_lasting(TEXTS)
    assert np.allclose(vectors, encoder.encode(TEXTS), atol=1e-5)
    assert "XDG_CACHE_HOME" in caplog.text


def fetch_offline(**variables):
    code = f"from gateway.models.download import *; print(fetch_model({DEFAULT_MODEL!r}))"
    environment = {**os.environ, "HF_HUB_OFFLINE": "1", **variables}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


def test_a_cached_model_needs_no_network():
    folder = fetch_model(DEFAULT_MODEL)
    assert fetch_offline().stdout.strip() == str(folder)


def test_a_failed_download_says_what_to_do(tmp_path):
    error = fetch_offline(HF_HUB_CACHE=str(tmp_path)).stderr.splitlines()[-1]
    assert error.startswith("gateway.errors.UserError: cannot download")
    assert "--embedding-model" in error


def test_a_damaged_model_says_what_to_do(tmp_path):
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx" / "model.onnx").write_text("cut short")
    with pytest.raises(UserError, match="cannot load the embedding model"):
        load_embedder(str(tmp_path))


@pytest.mark.heavy
def test_sentence_transformers_agrees_with_the_default():
    pytest.importorskip("sentence_transformers")
    default, other = load_embedder(DEFAULT_MODEL), load_embedder("sentence-transformers/all-MiniLM-L6-v2")
    assert np.allclose(default.embed(TEXTS), other.embed(TEXTS), atol=1e-4)
    assert default.vocabulary == other.vocabulary
