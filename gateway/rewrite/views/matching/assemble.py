"""Builds the SELECT that reads a choice of matches in the place of the sources that they cover.

Each of its rows joins one row of every match. Matches that share a source agree on that source's key, so
they stand for one row of the original joins. What they do not enforce of its conditions is applied on top.
"""

from collections.abc import Sequence
from dataclasses import replace

from gateway.rewrite.views.algebra.expressions import (
    FALSE,
    NULL,
    UNRULY,
    ZERO,
    Cast,
    Column,
    Expr,
    Operator,
    Template,
    Trait,
    conjuncts,
    not_null,
    operator,
    traits_of,
)
from gateway.rewrite.views.algebra.queries import NO_ROWS, Block, Join, Query, Source
from gateway.rewrite.views.matching.grouping import from_grand_total, translate_upper
from gateway.rewrite.views.matching.match import Match
from gateway.rewrite.views.matching.measures import Measures
from gateway.rewrite.views.matching.offer import Offer
from gateway.rewrite.views.matching.translate import Translator, UnavailableError
from gateway.rewrite.views.patterns.pattern import MismatchError
from gateway.rewrite.views.proofs.keys import is_to_one, unique_keys
from gateway.rewrite.views.proofs.nulls import rejects
from gateway.rewrite.views.proofs.prover import Facts, Prover
from gateway.rewrite.views.simplify.joins import in_dependency_order


def assemble(block: Block, matches: Sequence[Match], prover: Prover, as_set: bool) -> Block:
    """`as_set`: whoever reads the block ignores repeated rows."""
    matches = sorted(matches, key=lambda match: _turn(match, block))
    rollup = _the_rollup(block, matches, as_set)
    inner = [match for match in matches if match.anchor is None]
    facts = Facts(tuple(each for match in inner for each in match.enforced), block.required)
    replaced = frozenset().union(*(match.covers for match in matches))
    offers = [match.offer for match in matches]
    say = Translator([*offers, *_stand_ins(block, replaced, prover)], replaced, prover, facts)

    where, unsaid = _residue(block.where, facts, say)
    joined = {}
    for place, match in enumerate(matches):
        conditions = [*_ties(match, matches[:place], block, prover)]
        if match.anchor is None:
            joined[match] = match.source
            where += (*conditions, *match.guards)
        else:
            on = conditions or _outer_condition(block.source(match.anchor), match, say)
            joined[match] = replace(match.source, join=Join.LEFT, on=(*on, *match.guards))
    if rollup and rollup.rollup and rollup.rollup.scalar:
        alone = block.group == () and rollup.covers == block.ids and not (where or unsaid or matches[1:])
        if alone and not rollup.rollup.having and (total := from_grand_total(block, say, rollup)):
            return total
        # Without its row for no rows at all, it is a rollup like any other.
        count = None if rollup.anchor else Measures(rollup, say).count(())
        if count is None:
            raise MismatchError("it holds one total over all rows, without their count")
        where.append(operator(">", count, ZERO))
    if unsaid:
        exists = Measures(rollup, say).exists(tuple(unsaid)) if rollup and not rollup.anchor else None
        if not exists:
            raise next(iter(unsaid.values()))
        where += exists

    upper = translate_upper(block, say, rollup, tuple(unsaid))
    sources = _sources(block, joined, say)
    return replace(upper, sources=sources, where=(*_without_idle_guards(where), *upper.where))


def _stand_ins(block: Block, replaced: frozenset[int], prover: Prover) -> list[Offer]:
    """Tools learn a query's columns with LIMIT 0 or WHERE 1 = 0. Without rows, NULL will do for any."""
    constant = tuple(each for each in block.where if not each.columns and not each.traits)
    if block.limit != NO_ROWS and not (constant and prover.implies(Facts(constant), FALSE)):
        return []
    columns = (column for column in block.read_columns if column.source in replaced)
    return [Offer({column: Cast(NULL, column.type) for column in columns if column.type})]


def _turn(match: Match, block: Block) -> tuple[int, int]:
    """Inner joins come first. An outer join goes to the match that knows most of its condition."""
    if match.anchor is None:
        return -1, 0
    anchor = block.source(match.anchor)
    unknown = {column for each in anchor.on for column in each.columns} - match.mentions
    return block.sources.index(anchor), len(unknown)


def _the_rollup(block: Block, matches: Sequence[Match], as_set: bool) -> Match | None:
    rollups = [match for match in matches if match.rollup]
    if not rollups:
        return None
    if rollups[1:]:
        raise MismatchError("two rollups cannot be joined")
    (match,), ignores_repeats = rollups, block.distinct is not None or (as_set and not block.limit)
    plain = block.group is not None or (ignores_repeats and not block.traits & Trait.WINDOW)
    if not plain or (block.group is None and match.rollup and match.rollup.having):
        raise MismatchError("it is a rollup, and the query reads single rows: publish those too")
    if traits_of(block.parts()) & Trait.VOLATILE or traits_of(block.keys) & UNRULY:
        raise MismatchError("it is a rollup, and the query calls a volatile function for each row")
    return match


def _residue(
    conditions: Sequence[Expr], facts: Facts, say: Translator
) -> tuple[list[Expr], dict[Expr, UnavailableError]]:
    """The conditions that the facts do not imply, translated, and those of them that cannot be."""
    said: list[tuple[Expr, Expr]] = []
    unsaid: dict[Expr, UnavailableError] = {}
    for condition in conditions:
        untouched = condition.sources.isdisjoint(say.replaced)
        if untouched or not say.prover.implies(facts, condition, by_checks=False):
            try:
                said.append((condition, say.condition(condition)))
            except UnavailableError as error:
                unsaid[condition] = error
    facts = facts.given(*(condition for condition, _ in said))
    left = {each: error for each, error in unsaid.items() if not say.prover.implies(facts, each)}
    return [each for _, translated in said for each in conjuncts(translated)], left


def _outer_condition(anchor: Source, match: Match, say: Translator) -> list[Expr]:
    said, unsaid = _residue(anchor.on, Facts(match.enforced, match.present), say)
    if unsaid:
        raise next(iter(unsaid.values()))
    return said


def _ties(match: Match, earlier: Sequence[Match], block: Block, prover: Prover) -> list[Expr]:
    """Conditions that make it agree with earlier matches on the row of each source that they share."""
    found: list[Expr] = []
    for source in block.sources:
        others = (
            [other for other in earlier if source.id in other.covers] if source.id in match.covers else []
        )
        if others and source.optional and source.id != match.anchor:
            # Both find it by the same join, from rows on which they agree.
            if not is_to_one(source, source.on) or not all(source.needs <= other.covers for other in others):
                raise MismatchError("their outer joins cannot be lined up")
        elif others:
            found += _same_row(source, match, others, block, prover)
    return found


def _same_row(
    source: Source, match: Match, others: Sequence[Match], block: Block, prover: Prover
) -> list[Expr]:
    facts = Facts(source.on if source.optional else block.where, (source,))
    keys = [key for key in unique_keys(source) if all(prover.implies(facts, not_null(each)) for each in key)]
    for other in others:
        for key in (*keys, *match.keys, *other.keys):
            pairs = [(other.offer.values.get(column), match.offer.values.get(column)) for column in key]
            if all(column.source == source.id for column in key) and all(one and two for one, two in pairs):
                return [operator("=", one, two) for one, two in pairs if one and two]
    raise MismatchError("they share no key on which to join them: publish the table's key in each")


def _sources(block: Block, joined: dict[Match, Source], say: Translator) -> tuple[Source, ...]:
    sources: list[Source] = []
    for source in block.sources:
        if source.id in say.replaced:
            sources += [joined.pop(match) for match in list(joined) if source.id in match.covers]
        else:
            body = (
                source.body.map(say)
                if isinstance(source.body, Query | Template) and source.lateral
                else source.body
            )
            sources.append(replace(source, body=body, on=tuple(map(say, source.on))))
    ordered = in_dependency_order(tuple(sources))
    if ordered is None:
        raise MismatchError("the condition of an outer join needs columns from both")
    return ordered


def _without_idle_guards(where: list[Expr]) -> list[Expr]:
    kept = list(where)
    for condition in where:
        match condition:
            case Operator("NOT", (Operator("IS NULL", (Column() as column,)),)):
                rest = list(kept)
                rest.remove(condition)
                if rejects(rest, {column}.__contains__):
                    kept = rest
    return kept
