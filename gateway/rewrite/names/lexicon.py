"""Every name and comment of a catalog, laid out so that one name is compared with all of them at once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gateway.models.embedding import Embedder
from gateway.models.encoders import Vectors
from gateway.rewrite.names.contrasts import same_side
from gateway.rewrite.names.meanings import GENERIC
from gateway.rewrite.names.spelling import is_slip, singular, spelling_likeness
from gateway.rewrite.names.word_vectors import word_vectors
from gateway.rewrite.names.words import FILLERS, Splitter

Rows = NDArray[np.intp]

_RUN = re.compile("[a-z]{5,}")
_MAX_TERMS = 8
_SAMPLED_ROWS = 1024
_USUAL_CROWDING = 0.5
_SECOND_OPINION, _SECOND_OPINION_OFFSET = 0.4, 0.07  # its cosines run lower
_SAME_SIDE = 0.8
_UNRELATED_COSINE = 0.25  # what two words typically reach that have nothing to do with each other


@dataclass(frozen=True, slots=True, eq=False)
class Phrase:
    """One name, ready to be compared with a lexicon."""

    terms: tuple[str, ...]
    vector: Vectors
    cosines: Vectors  # to each row of the lexicon
    likeness: Vectors  # of each of its terms (rows) to each of the lexicon's (columns)


class Lexicon:
    """Row 0 is the empty text and term 0 is no term, for what has no comment or few words."""

    def __init__(self, texts: Iterable[str], embedder: Embedder, previous: "Lexicon | None" = None) -> None:
        self._embedder = embedder
        self.splitter: Splitter = previous.splitter if previous else Splitter(embedder.vocabulary)
        self._terms_in = lru_cache(maxsize=16384)(self._find_terms)
        spoken = {text: self.spoken(text) for text in dict.fromkeys(texts) if text}
        terms = {phrase: _terms(phrase) for phrase in spoken.values()}
        # Terms come first, so that a term's number is also its row.
        self._terms = list(dict.fromkeys(["", *(term for each in terms.values() for term in each)]))
        phrases = list(dict.fromkeys([*self._terms, *terms]))
        self._phrase_rows: dict[str, int] = {phrase: row for row, phrase in enumerate(phrases)}
        self._text_rows = {text: self._phrase_rows[phrase] for text, phrase in spoken.items()}
        self.vectors: Vectors = self._embed(phrases, previous)
        self._word_vectors = word_vectors(phrases)

        self.crowding = _crowding(self.vectors)
        self.terms_of = [terms.get(phrase, (phrase,)) for phrase in phrases]
        self.term_rows = np.zeros((_MAX_TERMS, len(phrases)), np.intp)
        for row, each in enumerate(self.terms_of):
            self.term_rows[: len(each), row] = [self._phrase_rows[term] for term in each]
        self.term_weights = np.array([0, *map(term_weight, self._terms[1:])], np.float32)
        self._terms_by_initial = defaultdict(list)
        for row, term in enumerate(self._terms):
            self._terms_by_initial[term[:1]].append((row, term, self.splitter.is_word(term)))
        self._words = set(_RUN.findall(" ".join([*spoken, *spoken.values()])))
        self._spelled_like = lru_cache(maxsize=4096)(self._find_spelled_like)

    def row(self, text: str | None) -> int:
        return self._text_rows[text] if text else 0

    def spoken(self, text: str) -> str:
        return " ".join(self.splitter.words(text))

    def terms(self, text: str) -> tuple[str, ...]:
        """The words that carry meaning, in the singular."""
        return self._terms_in(text)

    def _find_terms(self, text: str) -> tuple[str, ...]:
        return _terms(self.spoken(text))

    def respelled(self, name: str) -> str:
        """With each unknown word replaced by the catalog's word that it is a slip for, if there is one."""

        def correct(run: re.Match[str]) -> str:
            typed = run[0]
            if typed in self._words or singular(typed) in self._phrase_rows or self.splitter.knows(typed):
                return typed
            meant = [word for word in self._words if is_slip(typed, word)]
            return min(meant) if len(set(map(singular, meant))) == 1 else typed

        return _RUN.sub(correct, name)

    def vectors_of(self, phrases: Sequence[str]) -> Vectors:
        rows = [self._phrase_rows.get(phrase, -1) for phrase in phrases]
        vectors = self.vectors[rows]
        new = [at for at, row in enumerate(rows) if row < 0]
        if new:
            vectors[new] = self._embedder.embed([phrases[at] for at in new])
        return vectors

    def phrases(self, texts: Sequence[str]) -> list[Phrase]:
        spoken = [self.spoken(text) for text in texts]
        terms = list(dict.fromkeys(term for phrase in spoken for term in _terms(phrase)))
        vectors, seconds = self.vectors_of([*terms, *spoken]), word_vectors([*terms, *spoken])
        cut = len(terms)
        likeness = _meaning(self._cosines(vectors[:cut], seconds[:cut], len(self._terms)))
        for term, alike in zip(terms, likeness, strict=True):
            rows, scores = self._spelled_like(term)
            alike[rows] = np.maximum(alike[rows], scores)
        cosines = self._cosines(vectors[cut:], seconds[cut:], len(self.vectors))
        return [
            Phrase(_terms(phrase), vector, own, likeness[[terms.index(term) for term in _terms(phrase)]])
            for phrase, vector, own in zip(spoken, vectors[cut:], cosines, strict=True)
        ]

    def _cosines(self, vectors: Vectors, seconds: Vectors, rows: int) -> Vectors:
        first, second = (self.vectors[:rows] @ vectors.T).T, (self._word_vectors[:rows] @ seconds.T).T
        blend = first + _SECOND_OPINION * (second - first) + _SECOND_OPINION_OFFSET * (1 - second)
        blend[:, 0] = 0
        return np.ascontiguousarray(blend, np.float32)

    def term_likeness(self, left: Sequence[str], right: Sequence[str]) -> Vectors:
        """From 0 to 1 for each pair, by spelling or meaning. The terms need not be the lexicon's."""
        vectors = self.vectors_of([*left, *right])
        spelling = [[self._spelling(one, other) for other in right] for one in left]
        meaning = _meaning(vectors[: len(left)] @ vectors[len(left) :].T)
        return np.maximum(meaning, np.array(spelling, np.float32))

    def _spelling(self, one: str, other: str) -> float:
        short, long = sorted((one, other), key=lambda term: (len(term), self.splitter.is_word(term)))
        return spelling_likeness(short, long, self.splitter.is_word(short))

    def _find_spelled_like(self, term: str) -> tuple[list[int], list[float]]:
        rows = [self._phrase_rows.get(word, 0) for word in same_side(term)]
        rows = [row for row in rows if 0 < row < len(self._terms)]
        scores = [_SAME_SIDE] * len(rows)
        own = (len(term), self.splitter.is_word(term))
        for row, other, is_word in self._terms_by_initial.get(term[:1], ()):
            if own <= (len(other), is_word):
                score = spelling_likeness(term, other, own[1])
            else:
                score = spelling_likeness(other, term, is_word)
            if score > (_SAME_SIDE if row in rows else 0):
                rows.append(row)
                scores.append(score)
        return rows, scores

    def _embed(self, phrases: list[str], previous: "Lexicon | None") -> Vectors:
        if previous is None:
            vectors = self._embedder.embed_lasting(phrases)
        else:
            rows = [previous._phrase_rows.get(phrase, -1) for phrase in phrases]
            new = [at for at, row in enumerate(rows) if row < 0]
            vectors = previous.vectors[rows]
            vectors[new] = self._embedder.embed_lasting([phrases[at] for at in new])
        vectors[0] = 0
        return vectors


def _crowding(vectors: Vectors) -> Vectors:
    """How much nearer than usual each row is to its neighbours. A vague name is near to everything."""
    crowding = np.zeros(len(vectors), np.float32)
    if len(vectors) >= _SAMPLED_ROWS:
        sample = vectors[np.linspace(1, len(vectors) - 1, _SAMPLED_ROWS, dtype=np.intp)]
        for start in range(0, len(vectors), 512):
            cosines = np.partition(vectors[start : start + 512] @ sample.T, (-16, -1))
            crowding[start : start + 512] = cosines[:, -16:-1].mean(axis=1) - _USUAL_CROWDING
    return crowding


def term_weight(term: str) -> float:
    return 0.6 if term in GENERIC else 1.0


def _terms(phrase: str) -> tuple[str, ...]:
    words = phrase.split()
    meaningful = [word for word in words if word not in FILLERS] or words or [phrase]
    return tuple(dict.fromkeys(singular(word) for word in meaningful))[:_MAX_TERMS]


def _meaning(cosines: Vectors) -> Vectors:
    return ((cosines - _UNRELATED_COSINE) / (1 - _UNRELATED_COSINE)).clip(0, 1).astype(np.float32)
