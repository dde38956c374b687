"""Says a pattern in terms of only those of its tables that a query has."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from gateway.rewrite.views.algebra.expressions import Aggregate, Column, Constant, Expr, Operator, Trait
from gateway.rewrite.views.algebra.queries import Block, Output, Source
from gateway.rewrite.views.patterns.pattern import MismatchError, Pattern
from gateway.rewrite.views.proofs.keys import Closure, reference_to
from gateway.rewrite.views.simplify.joins import made_inner, tighten, without


class Reduced(NamedTuple):
    block: Block
    # For a source whose outer join was made inner, the outputs that may show whether it has a row.
    witnesses: dict[int, list[Output]]
    repeats: bool  # a join that was taken out repeats rows
    grain: tuple[Expr, ...] | None  # what decides the grouping keys that were taken out; None: nothing does


@lru_cache(maxsize=1024)
def reduce(pattern: Pattern, kept: frozenset[int], required: frozenset[int]) -> Reduced | str:
    """With the sources in `kept`, of which those in `required` have a row. Or else why that cannot be."""
    block = pattern.block
    promoted = [source for source in block.sources if source.optional and source.id in required]
    witnesses = {source.id: _witnesses(block, source) for source in promoted}
    for source in promoted:
        block = made_inner(block, source)
    reduced = Reduced(tighten(block), witnesses, False, () if pattern.whole_grain else None)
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
                case (Aggregate("count") as count) | Operator(
                    "NULLIF", (Aggregate("count") as count, Constant("0"))
                ):
                    if (
                        not count.conditions
                        and [type(arg) for arg in count.args] == [Column]
                        and count.sources == {source.id}
                    ):
                        found.append(Output(output.name, count))
    return found


def _with_one_less(reduced: Reduced, kept: frozenset[int]) -> Reduced:
    block = reduced.block
    extra = [source for source in reversed(block.sources) if source.id not in kept]
    for may_repeat in (False, True):
        for source in extra:
            if rest := without(block, source, may_repeat):
                keys = tuple(key for key in rest.keys if source.id not in key.sources)
                grain = reduced.grain
                if grain is not None and any(source.id in key.sources for key in (*rest.keys, *grain)):
                    others = (key for key in grain if source.id not in key.sources)
                    mixed = (
                        c
                        for key in rest.keys
                        if key not in keys
                        for c in key.columns
                        if c.source != source.id
                    )
                    grain = None if may_repeat else (*others, *mixed, *_joined_by(block, source))
                rest = rest if rest.group is None else replace(rest, group=keys)
                return Reduced(rest, reduced.witnesses, reduced.repeats or may_repeat, grain)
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
