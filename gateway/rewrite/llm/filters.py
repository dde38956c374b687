"""The filter stage: which allowed tables the model gets to see."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from gateway.catalog.objects import Relation
from gateway.models.completion import estimate_tokens
from gateway.policy.rules import Action
from gateway.policy.verdict import Obstacle
from gateway.rewrite.llm import prompts
from gateway.rewrite.llm.consultation import Consultation
from gateway.rewrite.llm.replies import read_tables
from gateway.rewrite.task import Task
from gateway.sql.binding import bind
from gateway.sql.scope import Field

MIN_COSINE = 0.4
MIN_SUGGESTED_COSINE = 0.7
_CONSIDERED = 200
_NEAREST_PER_TABLE = 4
_LINKED_PER_TABLE = 2
_MIN_NEARNESS = 0.2
_MAX_SUGGESTIONS = 50
_SHARE_OF_NAMES_RETURNED = 0.2


class IndexFilter:
    """A few tables that are nearest by name, comment and columns, and the nearest that they have keys to."""

    async def tables(self, task: Task) -> list[Relation]:
        fields = [field for use in bind(task.query(), task.resolve).uses for field in use.fields]
        searches = [_nearness(obstacle, fields, task) for obstacle in task.obstacles]
        # Tables that are joined tend to share a schema, so one that has something for each is likelier.
        schemas: dict[str, float] = defaultdict(float)
        for nearness in searches:
            best = {table.schema: nearness[table] for table in _ordered(nearness)[::-1]}
            for schema, value in best.items():
                schemas[schema] += value / len(searches)
        found: list[Relation] = []
        for nearness in searches:
            order = _ordered({table: value + schemas[table.schema] for table, value in nearness.items()})
            nearest = [table for table in order[:_NEAREST_PER_TABLE] if nearness[table] >= _MIN_NEARNESS]
            linked = [table for table in order if table not in nearest and _is_linked(table, nearest[:2])]
            found += nearest + linked[:_LINKED_PER_TABLE]
        return _with_kept(task, found)


class EmbeddingFilter:
    """Tables whose names are near the name of any that the query cannot have."""

    async def tables(self, task: Task) -> list[Relation]:
        return _with_kept(task, _named_like([each.name.name for each in task.obstacles], MIN_COSINE, task))


class SimpleFilter:
    """The model picks from all names, in packages that fit both its context and its reply."""

    def __init__(self, consultation: Consultation) -> None:
        self._consultation = consultation

    async def tables(self, task: Task) -> list[Relation]:
        consultation, settings = self._consultation, self._consultation.settings
        empty = prompts.choose_tables(consultation.query, ())
        room = settings.llm_context_tokens - estimate_tokens(empty.instructions, empty.material)
        room = min(room, round(settings.llm_max_tokens / _SHARE_OF_NAMES_RETURNED))
        allowed = sorted(task.access.substitutes(), key=lambda table: table.full_name)
        packages = _packages([table.full_name for table in allowed], room)
        replies = await asyncio.gather(
            *(consultation.ask(prompts.choose_tables(consultation.query, names)) for names in packages)
        )
        chosen = {name.lower() for reply in replies for name in read_tables(reply)}
        return _with_kept(
            task, [each for each in allowed if {each.full_name.lower(), each.name.lower()} & chosen]
        )


class ComplexFilter:
    """The model guesses names without seeing any, and tables with names near those pass."""

    def __init__(self, consultation: Consultation) -> None:
        self._consultation = consultation

    async def tables(self, task: Task) -> list[Relation]:
        reply = await self._consultation.ask(prompts.suggest_tables(self._consultation.query))
        names = [name.rpartition(".")[2][:100] for name in read_tables(reply)[:_MAX_SUGGESTIONS]]
        return _with_kept(task, _named_like(names, MIN_SUGGESTED_COSINE, task))


def name_cosines(names: Sequence[str], tables: Sequence[Relation], task: Task) -> np.ndarray:
    """A row for each table, a column for each name."""
    lexicon = task.index.lexicon
    theirs = lexicon.vectors_of([lexicon.spoken(table.name) for table in tables])
    cosines: np.ndarray = theirs @ lexicon.vectors_of([lexicon.spoken(name) for name in names]).T
    return cosines


def _named_like(names: Sequence[str], least: float, task: Task) -> list[Relation]:
    allowed = task.access.substitutes()
    if not (names and allowed):
        return []
    best = dict(zip(allowed, name_cosines(names, allowed, task).max(axis=1).tolist(), strict=True))
    return _ordered({table: cosine for table, cosine in best.items() if cosine >= least})


def _nearness(obstacle: Obstacle, fields: Sequence[Field], task: Task) -> dict[Relation, float]:
    columns = dict.fromkeys(each.column or "" for each in fields if each.source.name == obstacle.name)
    meaning = (obstacle.rule and obstacle.rule.means) or (obstacle.relation and obstacle.relation.comment)
    texts = [" ".join([obstacle.name.name, *columns]), meaning or obstacle.name.name]
    nearness: dict[Relation, float] = defaultdict(float)
    for text in texts:
        for table, cosine in task.index.nearest_tables(text, task.access.substitutes(), _CONSIDERED):
            nearness[table] += cosine / len(texts)
    return nearness


def _ordered(scores: Mapping[Relation, float]) -> list[Relation]:
    """Rounded, so that replicas on other processors build the same prompt."""
    return sorted(scores, key=lambda table: (-round(scores[table], 3), table.full_name))


def _with_kept(task: Task, found: Iterable[Relation]) -> list[Relation]:
    """A rewrite may keep what it can read of the query's own tables. Without any other, there is none."""
    own = [table for table in task.request.names.values() if table]
    others = [table for table in found if table not in own]
    kept = [table for table in own if task.access.decide(table).action is Action.ALLOW]
    return list(dict.fromkeys(kept + others)) if others else []


def _is_linked(table: Relation, others: Sequence[Relation]) -> bool:
    pairs = [pair for other in others for pair in ((table, other), (other, table))]
    return any(key.target == target.oid for source, target in pairs for key in source.foreign_keys)


def _packages(names: Sequence[str], max_tokens: int) -> Iterator[list[str]]:
    package: list[str] = []
    size = 0
    for name in names:
        tokens = estimate_tokens(name) + 1
        if package and size + tokens > max_tokens:
            yield package
            package, size = [], 0
        package.append(name)
        size += tokens
    if package:
        yield package
