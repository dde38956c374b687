"""Turns texts into vectors, and computes each only once."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from gateway.errors import UserError
from gateway.models.download import ONNX_WEIGHTS, fetch_model
from gateway.models.encoders import Encoder, OnnxEncoder, SentenceTransformerEncoder, Vectors
from gateway.models.vector_cache import VectorCache, cache_folder

_RECENT_TEXTS = 4096
_TEXTS_PER_WRITE = 512
_MAX_CHARACTERS = 2000  # more than the model reads
_WORD_START_MARKS = "▁Ġ"  # of SentencePiece and byte-level tokenizers


class Embedder:
    """Safe to share between threads."""

    def __init__(self, encoder: Encoder, disk: VectorCache) -> None:
        self.dimensions = encoder.dimensions
        self._encoder = encoder
        self._disk = disk
        self._recent: OrderedDict[str, Vectors] = OrderedDict()
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Unit vectors, one a row. For texts from queries: they are remembered in memory only."""
        with self._lock:
            found = {text: self._recent[text] for text in texts if text in self._recent}
        new = [text for text in dict.fromkeys(texts) if text not in found]
        found.update((text, vector.copy()) for text, vector in zip(new, self._encode(new), strict=True))
        with self._lock:
            for text, vector in found.items():
                self._recent[text] = vector
                self._recent.move_to_end(text)
            while len(self._recent) > _RECENT_TEXTS:
                self._recent.popitem(last=False)
        return np.array([found[text] for text in texts], np.float32).reshape(len(texts), self.dimensions)

    def embed_lasting(self, texts: Sequence[str]) -> Vectors:
        """Like `embed`, for distinct texts that the next start needs again: they are kept on disk."""
        vectors = np.empty((len(texts), self.dimensions), np.float32)
        rows = {text: row for row, text in enumerate(texts)}
        for text, vector in self._disk.read(texts):
            vectors[rows.pop(text)] = vector
        new = sorted(rows, key=len)
        for start in range(0, len(new), _TEXTS_PER_WRITE):
            batch = new[start : start + _TEXTS_PER_WRITE]
            vectors[[rows[text] for text in batch]] = encoded = self._encode(batch)
            self._disk.write(batch, encoded)
        return vectors

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        """The model's words, and its word endings as `##ing`, each with its rank: commoner ones first."""
        tokens = self._encoder.tokens()
        ordered = sorted(tokens, key=tokens.__getitem__)
        if "##s" not in tokens:
            ordered = [token[1:] if token[0] in _WORD_START_MARKS else f"##{token}" for token in ordered]
        words = dict.fromkeys(token.lower() for token in ordered if token.removeprefix("##").isalpha())
        return {word: rank for rank, word in enumerate(word for word in words if word.isascii())}

    def _encode(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.empty((0, self.dimensions), np.float32)
        return self._encoder.encode([text[:_MAX_CHARACTERS] for text in texts])


@cache
def load_embedder(model: str) -> Embedder:
    """Blocks while it downloads and loads `model`, a Hugging Face name or a folder."""
    folder = fetch_model(model)
    # A sentence-transformers folder may hold an ONNX export too, but only that library knows its pooling.
    is_onnx = (folder / ONNX_WEIGHTS).is_file() and not (folder / "modules.json").is_file()
    try:
        encoder = OnnxEncoder(folder) if is_onnx else SentenceTransformerEncoder(folder)
    except UserError:
        raise
    except Exception as error:  # each runtime has error types of its own
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"cannot load the embedding model in {folder} ({cause}); delete the folder to download it again, "
            "or set --embedding-model to another"
        ) from error
    return Embedder(encoder, VectorCache(cache_folder() / f"embeddings-{_fingerprint(folder)}.sqlite"))


def _fingerprint(folder: Path) -> str:
    """Changes when the model's files do."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    listing = [(str(path.relative_to(folder)), path.stat().st_size, path.stat().st_mtime) for path in files]
    return hashlib.blake2b(repr(listing).encode(), digest_size=8).hexdigest()
