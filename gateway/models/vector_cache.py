"""Embeddings on disk, shared by processes. A cache that cannot be used costs time and nothing else."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from gateway.models.encoders import Vectors

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "pgintent"  # noqa: PTH111


class VectorCache:
    """Keyed by a digest of the text, so the file lists no name or comment."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._warned = False

    def read(self, texts: Sequence[str]) -> Iterator[tuple[str, Vectors]]:
        try:
            with closing(sqlite3.connect(f"{self._path.absolute().as_uri()}?mode=ro", uri=True)) as database:
                database.execute("BEGIN")
                for text in texts:
                    for (vector,) in database.execute(
                        "SELECT vector FROM vectors WHERE key = ?", [_key(text)]
                    ):
                        yield text, np.frombuffer(vector, np.float32)
        except sqlite3.Error as error:
            log.debug("no embeddings read from %s: %s", self._path, error)

    def write(self, texts: Sequence[str], vectors: Vectors) -> None:
        rows = [(_key(text), vector.tobytes()) for text, vector in zip(texts, vectors, strict=True)]
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with closing(sqlite3.connect(self._path)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
                database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
        except (OSError, sqlite3.Error) as error:
            if not self._warned:
                self._warned = True
                log.warning(
                    "cannot keep embeddings in %s (%s), so each start computes them again; "
                    "delete the file if it is damaged, or set XDG_CACHE_HOME to a writable folder",
                    self._path,
                    error,
                )


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
