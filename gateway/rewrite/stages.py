"""Puts the stages together as the settings say."""

from typing import NamedTuple

from gateway.policy.rules import Grade
from gateway.rewrite import rank
from gateway.rewrite.attempt import Filter, Round, Scorer
from gateway.rewrite.embedded import InferringGenerator, ViewGenerator
from gateway.rewrite.llm.consultation import Consultation
from gateway.rewrite.llm.filters import ComplexFilter, EmbeddingFilter, IndexFilter, SimpleFilter
from gateway.rewrite.llm.scoring import EmbeddingScorer, Judge, ModelScorer
from gateway.rewrite.llm.writing import IntentWriter, ModelCorrector, SimpleWriter
from gateway.settings import Settings


class Choice(NamedTuple):
    """Its fields are settings of the same names."""

    embedded: str
    table_filter: str
    rewriter: str
    similarity: str
    ranking: str


PRESETS = {
    "auto": Choice("first", "index", "simple", "judge", "plain"),
    "paper": Choice("off", "complex-llm", "nl", "llm", "mmr"),
}
RANKINGS: dict[str, rank.Ranking] = {"plain": rank.plain, "mmr": rank.mmr}


def choose(settings: Settings) -> Choice:
    preset = PRESETS[settings.preset]
    return Choice(*(getattr(settings, name) or default for name, default in preset._asdict().items()))


def rounds(choice: Choice, consultation: Consultation | None) -> list[Round]:
    found = []
    if choice.embedded == "first":
        found += [
            Round(ViewGenerator(), enough=Grade.EXACT),
            Round(InferringGenerator(), best_grade=Grade.MATCHED),
        ]
    if consultation:
        filters: dict[str, Filter] = {
            "index": IndexFilter(),
            "embedding": EmbeddingFilter(),
            "simple-llm": SimpleFilter(consultation),
            "complex-llm": ComplexFilter(consultation),
        }
        scorers: dict[str, Scorer] = {
            "judge": Judge(consultation),
            "llm": ModelScorer(consultation),
            "embedding": EmbeddingScorer(consultation),
        }
        found.append(
            Round(
                {"simple": SimpleWriter, "nl": IntentWriter}[choice.rewriter](consultation),
                best_grade=Grade.MATCHED,
                is_paid=True,
                filter=filters[choice.table_filter],
                scorer=scorers[choice.similarity],
                corrector=ModelCorrector(consultation),
            )
        )
    return found
