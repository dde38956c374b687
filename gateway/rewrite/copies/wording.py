"""How alike two names are, when one may be the other after an ETL job renamed it."""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

import numpy as np

from gateway.catalog.objects import Column
from gateway.rewrite.copies.splitting import split_name
from gateway.rewrite.copies.vocabulary import KINDS
from gateway.rewrite.index import Index
from gateway.rewrite.names.contrasts import ONE_SIDED, contrast
from gateway.rewrite.names.spelling import abbreviates, singular, spelling_likeness

Terms = tuple[str, ...]

_FILLERS = frozenset({"a", "an", "the", "of", "and", "is", "has", "in", "on", "at", "for", "as", "by", "per"})
_SAME_SPELLING = 0.55
_UNRELATED_COSINE = 0.3
_SHORTEST_START = 3
_ENDINGS = ("ation", "ment", "ing", "ion", "ed", "al", "ee", "er", "e", "y")


class Wording:
    def __init__(self, index: Index) -> None:
        self._index = index
        self.is_word = index.lexicon.splitter.is_word
        self.words = lru_cache(maxsize=8192)(self._words)
        self.terms = lru_cache(maxsize=8192)(self._terms)
        self.same = lru_cache(maxsize=32768)(self._same)
        self._long_forms = lru_cache(maxsize=4096)(self._find_long_forms)
        self.meaning = lru_cache(maxsize=16384)(self._meaning)

    def among(self, term: str, others: Collection[str]) -> bool:
        """Whether it is one of the others, perhaps shortened or inflected."""
        return term in others or any(self.same(term, other) for other in others if other[0] == term[0])

    def without(self, terms: Sequence[str], others: Sequence[str]) -> Terms:
        """The terms that the others do not spell, also as initials or run together."""
        left = [term for term in terms if not self.among(term, others)]
        if not left:
            return ()
        spare = [other for other in others if not self.among(other, terms)]
        for short, long in ((left, spare), (spare, left)):
            for term in list(short) if len(long) > 1 else ():
                if run := self._run_spelled(term, long):
                    short.remove(term)
                    long[:] = [word for word in long if word not in run]
        return tuple(left)

    def are_same(self, left: Sequence[str], right: Sequence[str]) -> bool:
        return not self.without(left, right) and not self.without(right, left)

    def is_acronym(self, short: str, name: str) -> bool:
        """As `uom_code` is of `unit_of_measure`, small words and all."""
        initials = "".join(word[:1] for word in self.words(name))
        return len(initials) > 2 and "".join(subjects(self.terms(short))) == initials

    def spelled_out(self, terms: Terms) -> Terms:
        """With the one-sided words that their abbreviations may stand for: `upd` for `updated`."""
        return (*terms, *(word for term in terms for word in self._long_forms(term)))

    def count_sharing(self, columns: Iterable[Column], terms: Collection[str]) -> int:
        """How many of the columns are named after one of the terms."""
        return sum(any(self.among(term, terms) for term in subjects(self.terms(c.name))) for c in columns)

    def _find_long_forms(self, term: str) -> Terms:
        if len(term) < 3 or self.is_word(term):
            return ()
        return tuple(
            word
            for word in ONE_SIDED
            if word[0] == term[0] and len(word) > len(term) and self.same(term, word)
        )

    def _words(self, text: str) -> Terms:
        dictionary = self._index.embedder.vocabulary
        words = split_name(text, self._index.words, dictionary)
        # The plural of a short form, as in `txns`.
        stems = (self._index.words(singular(word)) if word not in dictionary else () for word in words)
        return tuple(
            f"{stem[0]}s" if len(stem) == 1 and len(stem[0]) > len(word) else word
            for word, stem in zip(words, stems, strict=True)
        )

    def _terms(self, text: str) -> Terms:
        words = [word for word in self.words(text) if word] or ["?"]
        return tuple(singular(word) for word in [word for word in words if word not in _FILLERS] or words)

    def _same(self, one: str, other: str) -> bool:
        if one == other:
            return True
        if one[0] != other[0] or contrast((one,), (other,)):
            return False
        short, long = sorted((one, other), key=len)
        if len(short) > 2 and _stem(long) in (short, _stem(short)):
            return True
        if len(short) == 2 and not long.startswith(short) and (short[1] != long[-1] or len(long) > 5):
            return False  # two letters are found in too many words
        if short in KINDS and long not in KINDS:
            return False  # `count` is no `country`
        return spelling_likeness(short, long, self.is_word(short)) >= _SAME_SPELLING

    def _meaning(self, left: Terms, right: Terms) -> float:
        if not left or not right:
            return 0.0
        vectors = self._index.lexicon.vectors_of([*left, *right])
        one, other = vectors[: len(left)].sum(axis=0), vectors[len(left) :].sum(axis=0)
        return _scaled(float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9)))

    def _run_spelled(self, term: str, words: Sequence[str]) -> Sequence[str]:
        for start in (at for at, word in enumerate(words) if word[0] == term[0]):
            for end in range(min(len(words), start + 4), start + 1, -1):
                run = words[start:end]
                is_short_form = not self.is_word(term) or _is_clipped(term, run)
                if term == "".join(run) or (is_short_form and abbreviates(term, run)):
                    return run
        return ()


def subjects(terms: Sequence[str]) -> Terms:
    """The terms that say what a value is about, rather than what kind of value it is."""
    return tuple(term for term in terms if term not in KINDS)


def kinds(terms: Sequence[str]) -> frozenset[str]:
    return frozenset(KINDS[term] for term in terms if term in KINDS)


def _is_clipped(term: str, words: Sequence[str]) -> bool:
    """Whether it runs the starts of the words together, as `maxenrol` does."""
    if not words:
        return not term
    lengths = range(_SHORTEST_START, min(len(term), len(words[0])) + 1)
    return any(term[:end] == words[0][:end] and _is_clipped(term[end:], words[1:]) for end in lengths)


def _scaled(cosine: float) -> float:
    return max(0.0, (cosine - _UNRELATED_COSINE) / (1 - _UNRELATED_COSINE))


def _stem(word: str) -> str:
    for ending in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            word = word.removesuffix(ending)
            break
    return (word[:-1] if word[-1] == word[-2:-1] else word).removesuffix("i")
