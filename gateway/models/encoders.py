"""The two ways to run an embedding model."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from gateway.errors import UserError
from gateway.models.download import ONNX_WEIGHTS, TOKENIZER

Vectors = NDArray[np.float32]

MAX_TOKENS = 128
_BATCH_TOKENS = 256  # larger batches are no faster on one thread, and their buffers stay resident


class Encoder(Protocol):
    dimensions: int

    def encode(self, texts: Sequence[str]) -> Vectors:
        """One unit vector a text."""

    def tokens(self) -> dict[str, int]:
        """The tokenizer's vocabulary."""


class OnnxEncoder:
    """A BERT-like model with mean pooling, on one thread."""

    def __init__(self, folder: Path) -> None:
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            str(folder / ONNX_WEIGHTS), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self.dimensions: int = self._run([self._tokenizer.encode("").ids]).shape[1]

    def encode(self, texts: Sequence[str]) -> Vectors:
        encoded = [self._tokenizer.encode(text).ids for text in texts]
        batches: list[list[int]] = []
        for row in sorted(range(len(texts)), key=lambda row: -len(encoded[row])):
            if not batches or (len(batches[-1]) + 1) * len(encoded[batches[-1][0]]) > _BATCH_TOKENS:
                batches.append([])
            batches[-1].append(row)
        vectors = np.empty((len(texts), self.dimensions), np.float32)
        for batch in batches:
            vectors[batch] = self._run([encoded[row] for row in batch])
        return vectors

    def tokens(self) -> dict[str, int]:
        return dict(self._tokenizer.get_vocab())

    def _run(self, batch: list[list[int]]) -> Vectors:
        ids = np.zeros((len(batch), max(map(len, batch))), np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)] = tokens
            mask[row, : len(tokens)] = 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        return unit(np.einsum("btd,bt->bd", states, mask.astype(np.float32)))


class SentenceTransformerEncoder:
    def __init__(self, folder: Path) -> None:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise UserError(
                "only the default embedding model runs without the sentence-transformers extra; "
                'install it with pip install ".[sentence-transformers]"'
            ) from error
        self._model = SentenceTransformer(str(folder), device="cpu", local_files_only=True)
        self.dimensions: int = self.encode([""]).shape[1]

    def encode(self, texts: Sequence[str]) -> Vectors:
        return unit(np.asarray(self._model.encode(list(texts), show_progress_bar=False), np.float32))

    def tokens(self) -> dict[str, int]:
        return dict(self._model.tokenizer.get_vocab())


def unit(vectors: Vectors) -> Vectors:
    """Scales each vector to length 1. Zero vectors stay."""
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-9))
    return scaled
