"""What keys and equalities say about which rows meet."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gateway.catalog.objects import Kind, Relation
from gateway.rewrite.views.algebra.expressions import (
    FALSE,
    NULL,
    TRUE,
    Column,
    Expr,
    Operator,
    Trait,
    conjuncts,
    operator,
)
from gateway.rewrite.views.algebra.inference import coerced, type_of
from gateway.rewrite.views.algebra.queries import Block, Source
from gateway.rewrite.views.algebra.shapes import columns_of
from gateway.rewrite.views.algebra.types import BOOLEAN, Type, column_type
from gateway.rewrite.views.proofs.canonical import canonical
from gateway.rewrite.views.proofs.nulls import rejects


def constrained(source: Source) -> Relation | None:
    """Its table, if the constraints hold for all rows read: not so for inheritance or a foreign table."""
    relation = source.relation
    if relation is None or relation.kind is Kind.FOREIGN_TABLE:
        return None
    return (
        relation
        if not relation.children or source.only != (relation.kind is Kind.PARTITIONED_TABLE)
        else None
    )


def never_null(source: Source) -> set[str]:
    relation = constrained(source)
    return {column.name for column in relation.columns if column.not_null} if relation else set()


def unique_keys(source: Source) -> list[tuple[Column, ...]]:
    """Rows with a NULL in a key may share it."""
    if relation := constrained(source):
        return [named_columns(source.id, relation, key.columns) for key in relation.keys]
    body = source.body
    if not isinstance(body, Block) or body.has_grouping_sets or body.traits & Trait.SET:
        return []
    columns = {value: column for (_, value), column in zip(body.outputs, columns_of(source), strict=True)}
    keys = [key for key in (body.group, body.distinct or None) if key is not None]
    keys += [tuple(columns)] if body.distinct == () else []
    return [tuple(columns[value] for value in key) for key in keys if all(value in columns for value in key)]


def filled_keys(source: Source) -> list[tuple[Column, ...]]:
    """Those that hold no NULL."""
    required = never_null(source)
    return [key for key in unique_keys(source) if key and all(column.name in required for column in key)]


def named_columns(source: int, relation: Relation, names: Iterable[str]) -> tuple[Column, ...]:
    columns = {column.name: column for column in relation.columns}
    return tuple(Column(source, name, column_type(columns[name])) for name in names)


def equalities(conditions: Iterable[Expr]) -> Iterator[tuple[Expr, Expr]]:
    """Canonical pairs, both ways round, that the conditions make equal as keys and groups see it."""
    for condition in conditions:
        for each in conjuncts(canonical(condition)):
            if isinstance(each, Operator) and each.name == "=" and not each.traits & Trait.VOLATILE:
                left, right = each.args
                types = [found for side in each.args if (found := type_of(side))]
                collations = {
                    kind.collation for side in each.args if side.columns and (kind := type_of(side))
                }
                if len({found.family for found in types}) == 1 and len(collations) <= 1:
                    yield left, right
                    yield right, left


def equal_columns(conditions: Iterable[Expr]) -> list[list[Column]]:
    """Groups of columns that hold the very same value."""
    groups: list[list[Column]] = []
    for left, right in equalities(conditions):
        if isinstance(left, Column) and isinstance(right, Column) and _hold_alike(left.type, right.type):
            joined = [group for group in groups if left in group or right in group]
            groups = [group for group in groups if group not in joined]
            groups.append(list(dict.fromkeys([*(each for group in joined for each in group), left, right])))
    return groups


def _hold_alike(one: Type | None, other: Type | None) -> bool:
    if not (one and other and one.equal_means_same and other.equal_means_same):
        return False
    return one == other or one.name not in ("numeric", "bpchar")


def fixed_values(conditions: Iterable[Expr]) -> Iterator[tuple[Expr, Expr]]:
    """Canonical expressions that the conditions hold to NULL, true or false."""
    for condition in conditions:
        for each in conjuncts(canonical(condition)):
            match each:
                case Operator("IS NULL", (subject,)):
                    yield subject, NULL
                case Operator("NOT" | "IS FALSE", (subject,)):
                    yield subject, FALSE
                case Operator("IS TRUE", (subject,)):
                    yield subject, TRUE
                case Column(type=result) if result == BOOLEAN:
                    yield each, TRUE


def is_to_one(source: Source, conditions: Iterable[Expr]) -> bool:
    """Whether the conditions let at most one of its rows join any row of the other sources."""
    held = {own for own, other in equalities(conditions) if source.id not in other.sources}
    return any(held.issuperset(key) for key in unique_keys(source))


class Reference(NamedTuple):
    """A join along a foreign key, which finds exactly one row unless the key holds a NULL."""

    holder: Source
    pairs: tuple[tuple[Column, Column], ...]  # the holder's column and the one that it refers to
    conditions: tuple[Expr, ...]

    @property
    def nullable(self) -> list[Column]:
        required = never_null(self.holder)
        return [own for own, _ in self.pairs if own.name not in required]

    @property
    def values(self) -> dict[Column, Expr]:
        """The referenced columns, in terms of the holder's."""
        same = equal_columns(self.conditions)
        return {
            theirs: coerced(own, theirs.type)
            for own, theirs in self.pairs
            if any(own in group and theirs in group for group in same)
        }


def reference_to(block: Block, source: Source) -> Reference | None:
    """For an outer join, the reference must be its whole condition."""
    target = constrained(source)
    if target is None or target.row_security:
        return None
    conditions = {canonical(each): each for each in (source.on if source.optional else block.where)}
    for holder in block.sources:
        table = constrained(holder)
        if table is None or holder.id == source.id or (holder.optional and not source.optional):
            continue
        for key in table.foreign_keys:
            if key.validated and key.target == target.oid:
                own = named_columns(holder.id, table, key.columns)
                pairs = tuple(zip(own, named_columns(source.id, target, key.target_columns), strict=True))
                joins = {canonical(operator("=", *pair)) for pair in pairs}
                if joins <= conditions.keys() and (not source.optional or len(joins) == len(conditions)):
                    return Reference(holder, pairs, tuple(conditions[each] for each in joins))
    return None


class Closure:
    """All that has one value among those rows of a block which agree on some expressions."""

    def __init__(self, block: Block, agreed: Iterable[Expr]) -> None:
        self.block = block
        self.known = {canonical(each) for each in agreed} | {
            subject for subject, _ in fixed_values(block.where)
        }
        self.rows: set[int] = set()
        size = -1
        while size < len(self.known) + len(self.rows):
            size = len(self.known) + len(self.rows)
            self.known.update([one for one, other in equalities(block.where) if self.has(other)])
            for source in block.sources:
                self._follow(source)

    def has(self, expression: Expr) -> bool:
        expression = canonical(expression)
        if expression in self.known:
            return True
        if isinstance(expression, Column):
            return expression.source in self.rows or expression.source not in self.block.ids
        if expression.traits & (Trait.VOLATILE | Trait.SET):
            return False
        return all(
            map(self.has, expression.columns if expression.traits & Trait.SUBQUERY else expression.parts())
        )

    def _follow(self, source: Source) -> None:
        foreign = {column for each in source.on for column in each.columns if column.source != source.id}
        if all(map(self.has, foreign)):
            own = [
                one for one, other in equalities(source.on) if one.sources == {source.id} and self.has(other)
            ]
            self.known.update(own)
        if source.lateral or self.block.has_full_join:
            return
        required, conditions = never_null(source), [*self.block.where, *source.on]
        for key in unique_keys(source):
            filled = all(each.name in required or rejects(conditions, {each}.__contains__) for each in key)
            if filled and all(map(self.has, key)) and (key or all(map(self.has, foreign))):
                self.rows.add(source.id)
