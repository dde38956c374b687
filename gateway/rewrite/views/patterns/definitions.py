"""Turns a definition into patterns, leaving out all that it does not hold for certain."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from gateway.catalog.objects import Relation
from gateway.policy.rules import Grade
from gateway.rewrite.views.algebra.expressions import (
    UNRULY,
    WHOLE_ROW,
    Cast,
    Column,
    Constant,
    Expr,
    Trait,
    operator,
    traits_of,
)
from gateway.rewrite.views.algebra.inference import type_of
from gateway.rewrite.views.algebra.queries import (
    Block,
    Output,
    Query,
    SetOperation,
    Source,
    new_id,
    output_names,
)
from gateway.rewrite.views.algebra.shapes import columns_of, named
from gateway.rewrite.views.algebra.types import TEXT, Type
from gateway.rewrite.views.patterns.pattern import MismatchError, Pattern
from gateway.rewrite.views.proofs.canonical import canonical
from gateway.rewrite.views.proofs.drift import follows_time_zone
from gateway.rewrite.views.proofs.keys import reference_to
from gateway.rewrite.views.simplify.lookups import as_joins
from gateway.rewrite.views.simplify.normal import simplify
from gateway.rewrite.views.simplify.rollups import outer_joined_rollups, unnest_rollup

# Nothing records the time zone in which rows were stored. The database's default is likely.
SAME_ZONE_CONFIDENCE = 0.9
_SAME_ZONE = (
    "its rows are taken to have been stored in the database's default time zone, which is the session's"
)
_OTHER_ZONE = "depends on the time zone, and the session's is not the database's default"
_MOVING = "depends on the time or the session in which its rows were stored"


def patterns_of(blank: Pattern, query: Query, same_zone: bool) -> Iterator[Pattern]:
    """`blank` has all but the block. A union gives a pattern for each arm that a column tells apart."""
    query = simplify(query, droppable=lambda _: True)
    if isinstance(query, Block):
        joined = simplify(as_joins(query, lambda _: True), droppable=lambda _: True)
        for form in dict.fromkeys([query, joined, *outer_joined_rollups(query)]):
            assert isinstance(form, Block)
            yield _pattern(blank, form, same_zone)
        return
    names = output_names(query)
    arms = [named(arm, names) for arm in _arms(query)]
    blocks = [arm for arm in arms if isinstance(arm, Block)]
    for name in names if len(blocks) == len(arms) > 1 else ():
        tags = [canonical(dict(arm.outputs)[name]) for arm in blocks]
        if name in blank.types and all(map(_is_label, tags)) and len(set(tags)) == len(tags):
            for arm, tag in zip(blocks, tags, strict=True):
                yield _pattern(replace(blank, read=_tagged(blank.relations[0], name, tag)), arm, same_zone)
            return
    raise MismatchError("it combines several queries, and no column tells their rows apart")


def _arms(query: Query) -> list[Query]:
    if isinstance(query, SetOperation) and query.name == "UNION ALL":
        return [each for arm in query.arms for each in _arms(arm)]
    return [query]


def _is_label(tag: Expr) -> bool:
    return isinstance(tag, Cast) and tag.type == TEXT and isinstance(tag.arg, Constant) and tag.arg.quoted


def _tagged(view: Relation, name: str, tag: Expr) -> Callable[[], Query]:
    def read() -> Query:
        source = Source(new_id(), view.name, view)
        columns = {column.name: column for column in columns_of(source)}
        return Block(
            (source,), (operator("=", columns[name], tag),), tuple(map(Output._make, columns.items()))
        )

    return read


def _pattern(blank: Pattern, block: Block, same_zone: bool) -> Pattern:
    block = _one_block(block)
    pattern = replace(blank, block=block)
    outputs = [output for output in block.outputs if output.name in blank.types]
    outputs = [each for each in outputs if not each.value.traits & (Trait.VOLATILE | Trait.WINDOW)]
    pattern = replace(
        pattern, block=replace(block, outputs=tuple(_as_stored(each, blank) for each in outputs))
    )
    if not blank.live:
        pattern = _settled(pattern, same_zone)
    return replace(pattern, block=_with_referenced_keys(pattern.block))


def _one_block(block: Block) -> Block:
    while not block.limit and (flat := unnest_rollup(block)):
        simpler = simplify(flat)
        block = simpler if isinstance(simpler, Block) else flat
    if block.limit or block.distinct:
        raise MismatchError("it keeps only some rows, by LIMIT or DISTINCT ON")
    if block.has_full_join or block.has_grouping_sets or block.traits & Trait.SET:
        raise MismatchError("its full join, grouping sets or set-returning function cannot be undone")
    if traits_of([*block.conditions, *block.having, *block.keys]) & UNRULY:
        raise MismatchError("its rows are chosen by a volatile function")
    values = [value for _, value in block.outputs]
    if block.distinct is not None and block.group is None and not block.traits & (Trait.WINDOW | UNRULY):
        block = replace(block, group=tuple(values))
    elif block.distinct is not None and (block.group is None or not set(block.group) <= set(values)):
        raise MismatchError("its DISTINCT hides how many rows there are")
    return replace(block, distinct=None, order=())


def _as_stored(output: Output, pattern: Pattern) -> Output:
    """A table's column may keep less than the expression that filled it gave."""
    found, stored = type_of(output.value), pattern.types[output.name]
    if found is None or stored is None:
        return output
    narrower = pattern.grade < Grade.EXACT and _keeps_fewer_digits(stored, found)
    return (
        Output(output.name, Cast(output.value, stored)) if narrower or not found.acts_as(stored) else output
    )


def _keeps_fewer_digits(stored: Type, found: Type) -> bool:
    if stored.name == "numeric":
        return bool(stored.modifiers) and stored.modifiers[1:] != (found.modifiers[1:] or None)
    return stored.name.startswith("time") and (stored.modifiers or ("6",)) < (found.modifiers or ("6",))


def _settled(pattern: Pattern, same_zone: bool) -> Pattern:
    """For rows that were computed earlier, in another session."""

    def doubt(expression: Expr) -> str | None:
        if expression.traits & Trait.MOVING or any(column.name == WHOLE_ROW for column in expression.columns):
            return _MOVING
        return _OTHER_ZONE if not same_zone and follows_time_zone(expression) else None

    block = pattern.block
    filters = [*block.conditions, *block.having]
    if why := next(filter(None, map(doubt, filters)), None):
        raise MismatchError(f"its filter {why}")
    withheld = {name: why for name, value in block.outputs if (why := doubt(value))}
    outputs = tuple(output for output in block.outputs if output.name not in withheld)
    all_zoned = any(map(follows_time_zone, filters))
    zoned = [name for name, value in outputs if all_zoned or follows_time_zone(value)]
    confidences = {name: min(pattern.confidence_in([name]), SAME_ZONE_CONFIDENCE) for name in zoned}
    return replace(
        pattern,
        block=replace(block, outputs=outputs),
        confidence=min(pattern.confidence, SAME_ZONE_CONFIDENCE if all_zoned else 1.0),
        column_confidence={**pattern.column_confidence, **confidences},
        column_evidence=dict.fromkeys(zoned, _SAME_ZONE),
        withheld=withheld,
        whole_grain=pattern.whole_grain and not any(map(doubt, block.keys)),
    )


def _with_referenced_keys(block: Block) -> Block:
    """After a left join along a foreign key, either side's column holds the other's value too."""
    outputs = list(block.outputs)
    for source in block.sources:
        reference = reference_to(block, source) if source.optional else None
        if reference and len(reference.pairs) == 1 and reference.values:
            ((own, theirs),) = reference.pairs
            twins: dict[Expr, Column] = {own: theirs, theirs: own}
            outputs += [Output(name, twins[value]) for name, value in block.outputs if value in twins]
    return replace(block, outputs=tuple(outputs))
