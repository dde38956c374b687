"""Finds the patterns that may stand in for a table. Each definition is read once."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from gateway.catalog.objects import Kind, Relation
from gateway.policy.rules import Action, Grade
from gateway.rewrite.candidate import Derivation
from gateway.rewrite.task import Task
from gateway.rewrite.views.algebra.expressions import Expr, Trait, UnsupportedError, renumbering
from gateway.rewrite.views.algebra.queries import Block, Output, Query, Source, With, all_sources, new_id
from gateway.rewrite.views.algebra.reader import Reader
from gateway.rewrite.views.algebra.shapes import columns_of, named
from gateway.rewrite.views.patterns.definitions import patterns_of
from gateway.rewrite.views.patterns.pattern import MismatchError, Pattern
from gateway.rewrite.views.proofs.drift import follows_time_zone
from gateway.rewrite.views.proofs.keys import constrained
from gateway.sql.grammar import ParseError
from gateway.sql.statement import Name
from gateway.sql.text import quote_name
from gateway.sql.tree import parse_select

_Found = Sequence[Pattern] | str  # or why there are none


class Library:
    def __init__(self, task: Task, inferred: Sequence[Derivation]) -> None:
        self.task = task
        self.inferred = inferred
        self.same_zone = task.request.session.time_zone == task.catalog.time_zone

    def patterns(
        self, relation: Relation, named_views: frozenset[int]
    ) -> tuple[list[Pattern], dict[str, str]]:
        """Also why other substitutes have none. The views that the query names are not unfolded."""
        found: list[tuple[str, _Found]] = []
        rules = [
            each.rule for each in self.task.obstacles if each.relation and each.relation.oid == relation.oid
        ]
        for sql in {rule.instead for rule in (*rules, self.task.access.decide(relation).rule) if rule}:
            if sql:
                found.append(
                    ("the instead rule", self._memo((relation.oid, sql), self._instead, relation, sql))
                )
        for view in self.task.memo(("views over", relation.oid), lambda: self._views_over(relation)):
            found.append((view.full_name, self._memo((view.oid, named_views), self._view, view, named_views)))
        for each in self.inferred:
            rating = each.grade, each.confidence, *each.column_confidence.items()
            key = each.relation.oid, each.sql, each.evidence, each.key, rating
            found.append((each.relation.full_name, self._memo(key, self._derived, each)))
        patterns = [pattern for _, some in found if not isinstance(some, str) for pattern in some]
        over_it = [each for each in patterns if any(s.relation is relation for s in each.block.sources)]
        return over_it, {label: why for label, why in found if isinstance(why, str)}

    def checks(self, source: Source) -> Sequence[Expr]:
        relation = constrained(source)
        if relation is None or not relation.checks:
            return ()
        checks = self.task.memo(("checks", relation.oid), lambda: self._checks(relation))
        return [renumbering(dict.fromkeys(check.sources, source.id))(check) for check in checks]

    def _memo(self, key: object, build: Callable[..., Iterable[Pattern]], *args: object) -> _Found:
        def built() -> _Found:
            try:
                return list(build(*args))
            except MismatchError as error:
                return str(error)
            except (UnsupportedError, ParseError, RecursionError):
                return "its definition is beyond what can be proved"

        return self.task.memo(("patterns", key, self.same_zone), built)

    def _views_over(self, relation: Relation) -> list[Relation]:
        """By their text, which spares parsing them all."""
        texts = self.task.memo("view texts", self._view_texts)
        found: dict[int, Relation] = {}
        waiting = [relation]
        while waiting:
            name = waiting.pop().full_name.replace('"', "")
            whole = re.compile(re.escape(name) + r"(?!\w)")
            fresh = [
                view for view, text in texts if name in text and whole.search(text) and view.oid not in found
            ]
            found.update((view.oid, view) for view in fresh)
            waiting += fresh
        return [view for view in found.values() if self.task.access.decide(view).action is Action.ALLOW]

    def _view_texts(self) -> list[tuple[Relation, str]]:
        views = (each for each in self.task.catalog.relations.values() if each.is_user_data)
        return [(view, view.definition.replace('"', "")) for view in views if view.definition]

    def _blank(self, relation: Relation, evidence: tuple[str, ...]) -> Pattern:
        denied = self.task.access.decide(relation).denied_columns
        types = {c.name: c.type for c in columns_of(Source(0, "", relation)) if c.name not in denied}
        return Pattern(relation.full_name, lambda: relation, Block(), types, (relation,), evidence)

    def _view(self, view: Relation, named_views: frozenset[int]) -> Iterable[Pattern]:
        unfolded = [view]

        def unfold(relation: Relation) -> bool:
            if relation.definition is None or relation.oid in named_views:
                return False
            if relation is view:
                raise MismatchError("it reads itself")
            unfolded.append(relation)
            return True

        query = Reader(self.task.catalog, self.task.resolve, unfold).definition(view)
        stored = [each for each in unfolded if each.kind is Kind.MATERIALIZED_VIEW]
        if not all(each.populated for each in stored):
            raise MismatchError("it has no rows yet: refresh the materialized view")
        evidence = [f"the definition of {view.full_name} gives the same rows"]
        evidence += [
            f"it reads the materialized view {each.full_name}" for each in stored if each is not view
        ]
        blank = replace(self._blank(view, tuple(evidence)), live=not stored)
        return patterns_of(blank, query, self.same_zone)

    def _derived(self, derivation: Derivation) -> Iterable[Pattern]:
        if self.task.access.decide(derivation.relation).action is not Action.ALLOW:
            return ()
        query = self._read(derivation.sql)
        shown = {value for _, value in query.outputs} if isinstance(query, Block) else set()
        blank = replace(
            self._blank(derivation.relation, derivation.evidence),
            grade=derivation.grade,
            confidence=derivation.confidence,
            column_confidence=derivation.column_confidence,
            key=derivation.key,
            whole_grain=isinstance(query, Block) and shown.issuperset(query.keys),
        )
        return patterns_of(blank, query, self.same_zone)

    def _instead(self, relation: Relation, sql: str) -> Iterable[Pattern]:
        catalog = self.task.catalog

        def resolve(name: Name) -> Relation:
            found = [each for each in catalog.named(name.name) if name.schema in (None, each.schema)]
            if len(found) != 1:
                raise MismatchError(
                    f"it reads {name.name}, which {'needs a schema' if found else 'does not exist'}"
                )
            return found[0]

        tree = parse_select(sql)

        def read() -> Query:
            return named(Reader(catalog, resolve, inline=True).read(tree), ())

        query, source = read(), Source(new_id(), relation.name, relation)
        if isinstance(query, With):
            raise MismatchError("it has a recursive WITH query")
        types = {column.name: column.type for column in columns_of(Source(0, "", query))}
        block = Block((source,), (), tuple(Output(c.name, c) for c in columns_of(source) if c.name in types))
        reads = tuple(dict.fromkeys(each.relation for each in all_sources(query) if each.relation))
        evidence = (f"the policy's instead rule defines {relation.full_name}",)
        grade = Grade.MATCHED if relation.row_security else Grade.EXACT
        return [Pattern("the instead rule", read, block, types, reads, evidence, grade, declared=True)]

    def _read(self, sql: str) -> Query:
        catalog = self.task.catalog
        return Reader(catalog, lambda name: catalog.find(name.schema or "", name.name)).read(
            parse_select(sql)
        )

    def _checks(self, relation: Relation) -> list[Expr]:
        found: list[Expr] = []
        for check in relation.checks:
            try:
                query = self._read(f"SELECT {check} FROM {quote_name(relation.schema, relation.name)}")
            except (UnsupportedError, ParseError, RecursionError):
                continue
            found += [each for each in query.own_parts() if each.traits is Trait.NONE]
        return [check for check in found if not follows_time_zone(check)]
