"""Says a pattern in terms of only those of its tables that a query has."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from gateway.rewrite.views.algebra.expressions import Aggregate, Column, Expr, Trait
from gateway.rewrite.views.algebra.queries import Block, Output, Source
from gateway.rewrite.views.patterns.pattern import MismatchError, Pattern
from gateway.rewrite.views.proofs.keys import Closure, reference_to
from gateway.rewrite.views.simplify.joins import made_inner, tighten, without


class Reduced(NamedTuple):
    block: Block
    # For a source whose outer join was made inner, the outputs that may show whether it has a row.
    witnesses: dict[int, list[Output]]
    repeats: bool  # a join that was taken out repeats rows
    whole_grain: bool


@lru_cache(maxsize=1024)
def reduce(pattern: Pattern, kept: frozenset[int], required: frozenset[int]) -> Reduced | str:
    """With the sources in `kept`, of which those in `required` have a row. Or else why that cannot be."""
    block = pattern.block
    promoted = [source for source in block.sources if source.optional and source.id in required]
    witnesses = {source.id: _witnesses(block, source) for source in promoted}
    for source in promoted:
        block = made_inner(block, source)
    reduced = Reduced(tighten(block), witnesses, False, pattern.whole_grain)
    try:
        while not reduced.block.ids <= kept:
            reduced = _with_one_less(reduced, kept)
    except MismatchError as error:
        return str(error)
    block = reduced.block
    if any(not each.sources <= kept for each in block.having) or (block.having and reduced.repeats):
        return "its HAVING clause keeps only some groups"
    outputs = [output for output in block.outputs if output.value.sources <= kept]
    outputs = [each for each in outputs if not (reduced.repeats and each.value.traits & Trait.AGGREGATE)]
    return reduced._replace(block=replace(block, outputs=tuple(outputs)))


def _witnesses(block: Block, source: Source) -> list[Output]:
    found = [
        each for each in block.outputs if isinstance(each.value, Column) and each.value.source == source.id
    ]
    # A count shows it only if all rows of a group have one, or none does.
    if block.group and source.needs <= Closure(block, block.group).rows:
        for output in block.outputs:
            match output.value:
                case Aggregate("count", (Column() as counted,), conditions=()) if counted.source == source.id:
                    found.append(output)
    return found


def _with_one_less(reduced: Reduced, kept: frozenset[int]) -> Reduced:
    block = reduced.block
    extra = [source for source in reversed(block.sources) if source.id not in kept]
    for may_repeat in (False, True):
        for source in extra:
            if rest := without(block, source, may_repeat):
                keys = [key for key in rest.keys if source.id not in key.sources]
                lost = len(keys) < len(rest.keys)
                if lost and not may_repeat:
                    keys += _joined_by(block, source)
                rest = rest if rest.group is None else replace(rest, group=tuple(keys))
                whole_grain = reduced.whole_grain and not (lost and may_repeat)
                return Reduced(rest, reduced.witnesses, reduced.repeats or may_repeat, whole_grain)
    names = ", ".join(
        source.relation.full_name if source.relation else "a subquery" for source in extra[::-1]
    )
    raise MismatchError(
        f"it also joins {names}, and no key shows that this neither loses nor repeats rows:"
        " publish the columns without that join, or with a left join on a key"
    )


def _joined_by(block: Block, source: Source) -> list[Expr]:
    """The columns of other sources that decide which of its rows is joined."""
    reference = reference_to(block, source)
    conditions = reference.conditions if reference else source.on
    return [column for each in conditions for column in each.columns if column.source != source.id]
