"""A second opinion on what names mean, from WordLlama's table of token vectors.

It errs on other words than a sentence model does, and costs only a look-up.
"""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from gateway.models.encoders import Vectors, unit

_DIMENSIONS = 256
_MAX_CHARACTERS = 400


def word_vectors(texts: Sequence[str]) -> Vectors:
    """One unit vector a text, or zeros for an empty one."""
    tokenizer, table = _model()
    vectors = np.zeros((len(texts), _DIMENSIONS), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        tokens = tokenizer.encode(text[:_MAX_CHARACTERS], add_special_tokens=False).ids
        table[tokens].sum(axis=0, dtype=np.float32, out=vector)
    return unit(vectors)


@cache
def _model() -> tuple[Tokenizer, NDArray[np.float16]]:
    """Reads the package's files, since importing it would set up logging and its loader may go online."""
    locate = distribution("wordllama").locate_file
    tokenizer = Tokenizer.from_file(str(locate("wordllama/tokenizers/l2_supercat_tokenizer_config.json")))
    weights = np.memmap(str(locate(f"wordllama/weights/l2_supercat_{_DIMENSIONS}.safetensors")), mode="r")
    header = 8 + int.from_bytes(weights[:8].tobytes(), "little")
    return tokenizer, np.asarray(weights[header:]).view(np.float16).reshape(-1, _DIMENSIONS)
