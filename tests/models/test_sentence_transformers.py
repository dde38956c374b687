"""Opt-in, with the sentence-transformers extra installed."""

import numpy as np
import pytest

from gateway.models.embedding import load_embedder
from gateway.settings import Settings

TEXTS = ["customer orders", "land value per square metre, by district", "Größe der Fläche", "qty", ""]


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_it_agrees_with_the_onnx_default_on_the_same_model():
    pytest.importorskip("sentence_transformers")
    default = load_embedder(Settings(upstream="").embedding_model)
    other = load_embedder("sentence-transformers/all-MiniLM-L6-v2")
    np.testing.assert_allclose(other.embed(TEXTS), default.embed(TEXTS), atol=1e-4)
    assert other.vocabulary == default.vocabulary
