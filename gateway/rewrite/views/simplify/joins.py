"""Turns outer joins into inner ones, and removes joins, wherever no row is lost or doubled."""

from collections.abc import Callable
from dataclasses import replace

from gateway.rewrite.views.algebra.expressions import Column, not_null, operator, substitution
from gateway.rewrite.views.algebra.queries import Block, Join, Source
from gateway.rewrite.views.proofs.canonical import canonical
from gateway.rewrite.views.proofs.keys import filled_keys, is_to_one, reference_to
from gateway.rewrite.views.proofs.nulls import of, rejects


def made_inner(block: Block, source: Source) -> Block:
    inner = replace(source, join=Join.INNER, on=())
    return replace(block.with_source(source, inner), where=(*block.where, *source.on))


def tighten(block: Block) -> Block:
    while source := next((s for s in block.sources if s.join is Join.LEFT and _always_joins(block, s)), None):
        block = made_inner(block, source)
    return block


def _always_joins(block: Block, source: Source) -> bool:
    if rejects(block.where, of(source.id)):
        return True
    reference = reference_to(block, source)
    if reference is None or reference.holder.optional:
        return False
    return all(rejects(block.where, {column}.__contains__) for column in reference.nullable)


def without(block: Block, source: Source, may_repeat: bool = False) -> Block | None:
    """The same rows from the other sources, unless their conditions need this one. Outputs may still read it.

    With `may_repeat`, an outer join goes even if it repeats rows.
    """
    reference = reference_to(block, source)
    if block.has_full_join or not (
        reference or (source.optional and (may_repeat or is_to_one(source, source.on)))
    ):
        return None
    rest = block.with_source(source)
    if reference and not source.optional:
        where = [each for each in block.where if each not in reference.conditions]
        rest = replace(rest, where=(*where, *map(not_null, reference.nullable)))
    if reference and (not source.optional or len(reference.pairs) == 1):
        rest = rest.map(substitution(reference.values))
    needed = any(source.id in each.sources for each in rest.where) or any(
        source.id in s.needs for s in rest.sources
    )
    return None if needed else rest


def drop_idle_joins(block: Block, droppable: Callable[[Source], bool]) -> Block:
    for identity in [source.id for source in reversed(block.sources)] * 2:
        if identity in block.ids and len(block.sources) > 1 and droppable(source := block.source(identity)):
            rest = _merged_with_twin(block, source) or (_is_idle(block, source) and without(block, source))
            if rest and not rest.used(source):
                block = _starting_right(rest)
    return block


def _is_idle(block: Block, source: Source) -> bool:
    """A quick test before the full one. Grouping sets tell apart keys that are equal."""
    used = block.used(source)
    if block.has_grouping_sets and any(source.id in key.sources for key in block.keys):
        return False
    joined = {column for each in block.conditions for column in each.columns}
    return used <= joined and source.relation is not None


def _merged_with_twin(block: Block, source: Source) -> Block | None:
    """A table joined to itself on a key is one table."""
    if block.has_grouping_sets:
        return None
    conditions = {canonical(each): each for each in (source.on if source.optional else block.where)}
    for twin in block.required:
        if twin.id == source.id or twin.body is not source.body or twin.only != source.only:
            continue
        same = {column: Column(twin.id, column.name, column.type) for column in block.used(source)}
        for key in filled_keys(source):
            joins = {canonical(operator("=", each, Column(twin.id, each.name, each.type))) for each in key}
            if joins == conditions.keys() if source.optional else joins <= conditions.keys():
                where = tuple(each for each in block.where if source.optional or canonical(each) not in joins)
                return replace(block.with_source(source), where=where).map(substitution(same))
    return None


def _starting_right(block: Block) -> Block:
    return replace(block, sources=in_dependency_order(block.sources) or block.sources)


def in_dependency_order(sources: tuple[Source, ...]) -> tuple[Source, ...] | None:
    """As near to the given order as lets each follow those that it reads. None if some read each other."""
    waiting, ordered = list(sources), list[Source]()
    while waiting:
        unplaced = {source.id for source in waiting}
        ready = (
            each for each in waiting if each.needs.isdisjoint(unplaced) and (ordered or not each.optional)
        )
        source = next(ready, None)
        if source is None:
            return None
        ordered.append(source)
        waiting = [each for each in waiting if each is not source]
    return tuple(ordered)
