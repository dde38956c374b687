"""Replaces the tables that may not be read, in every SELECT of a query."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from gateway.policy.access import Access
from gateway.policy.rules import Action
from gateway.policy.verdict import Cause
from gateway.rewrite.views.algebra.expressions import WHOLE_ROW, Column, Expr, Subquery
from gateway.rewrite.views.algebra.queries import Block, Join, Query, SetOperation, Source, all_sources
from gateway.rewrite.views.algebra.shapes import columns_of
from gateway.rewrite.views.matching.match import Match
from gateway.rewrite.views.matching.offer import Offer
from gateway.rewrite.views.patterns.library import Library
from gateway.rewrite.views.proofs.prover import Prover
from gateway.rewrite.views.search import ALTERNATIVES, Plan, Search
from gateway.rewrite.views.simplify.enclose import enclosed
from gateway.rewrite.views.simplify.lookups import as_joins
from gateway.rewrite.views.simplify.normal import simplify


class NoRewriteError(Exception):
    def __init__(self, reasons: list[tuple[str, str]]) -> None:
        self.reasons = reasons


class Rewriting:
    def __init__(self, library: Library, prover: Prover, access: Access, causes: Mapping[int, Cause]) -> None:
        """`causes` has the relations to replace, by oid."""
        self.library = library
        self.prover = prover
        self.access = access
        self.causes = causes
        self.plans: dict[tuple[Block, bool], list[Plan]] = {}
        self.named_views: frozenset[int] = frozenset()

    def alternatives(self, query: Query) -> list[tuple[Query, list[Plan]]]:
        """The first has the best plan for each SELECT, the second the next best, and so on."""
        query = simplify(query, self._is_replaced)
        try:
            return self._alternatives(query)
        except NoRewriteError as first:
            joined = as_joins(query, self._is_replaced)
            with suppress(NoRewriteError):
                if joined != query:
                    return self._alternatives(simplify(joined, self._is_replaced))
            apart = enclosed(query, self._is_replaced)
            with suppress(NoRewriteError):
                if apart != query:
                    return self._alternatives(apart)
            raise first from None

    def _is_replaced(self, source: Source) -> bool:
        return source.relation is not None and source.relation.oid in self.causes

    def _alternatives(self, query: Query) -> list[tuple[Query, list[Plan]]]:
        relations = (source.relation for source in all_sources(query))
        self.named_views = frozenset(each.oid for each in relations if each and each.definition)
        found = []
        for rank in range(ALTERNATIVES):
            if rank == 0 or any(len(plans) > rank for plans in self.plans.values()):
                used: list[Plan] = []
                try:
                    found.append((simplify(self._visit(query, False, rank, used)), used))
                except NoRewriteError:
                    if not found:
                        raise
        return found

    def _visit(self, query: Query, as_set: bool, rank: int, used: list[Plan]) -> Query:
        substitutes: list[Query] = []
        if isinstance(query, Block) and any(self._is_needy(query, source) for source in query.sources):
            if (query, as_set) not in self.plans:
                self.plans[query, as_set] = self._plans(query, as_set)
            plans = self.plans[query, as_set]
            used.append(plans[min(rank, len(plans) - 1)])
            query = used[-1].block
            substitutes = [m.source.body for m in used[-1].matches if isinstance(m.source.body, Query)]
        arms_as_sets = isinstance(query, SetOperation) and (
            "ALL" not in query.name or (as_set and "UNION" in query.name)
        )

        def inside(inner: Query, holder: Subquery | None) -> Query:
            tested = holder is not None and holder.name not in ("", "ARRAY")
            return inner if inner in substitutes else self._visit(inner, tested or arms_as_sets, rank, used)

        return query.map_queries(inside)

    def _is_needy(self, block: Block, source: Source) -> bool:
        if not source.relation or source.relation.oid not in self.causes:
            return False
        decision = self.access.decide(source.relation, only=source.only)
        if self.causes[source.relation.oid] is Cause.COSTLY or decision.action is Action.DENY:
            return True
        denied = {*decision.denied_columns, WHOLE_ROW}
        return not decision.denied_columns or any(column.name in denied for column in block.used(source))

    def _plans(self, block: Block, as_set: bool) -> list[Plan]:
        needy = [source for source in block.sources if self._is_needy(block, source)]
        search = Search(block, frozenset(source.id for source in needy), self.prover, as_set)
        patterns, unusable = [], {}
        for relation in dict.fromkeys(source.relation for source in needy if source.relation):
            found, reasons = self.library.patterns(relation, self.named_views)
            # Reading a plain view of a costly table costs as much.
            patterns += [
                each for each in found if not each.live or self.causes[relation.oid] is not Cause.COSTLY
            ]
            unusable.update(reasons)
        originals = [match for source in block.sources if (match := self._original(source, source in needy))]
        plans = search.plans(list(dict.fromkeys(patterns)), originals)
        if not plans:
            raise NoRewriteError([*search.misses.reasons(), *unusable.items()])
        return plans

    def _original(self, source: Source, needy: bool) -> Match | None:
        """A table that may be read, in whole or in part, is a substitute for itself."""
        relation = source.relation
        if relation is None:
            return None
        decision = self.access.decide(relation, only=source.only)
        if needy and (
            decision.action is Action.DENY
            or not decision.denied_columns
            or self.causes[relation.oid] is Cause.COSTLY
        ):
            return None
        columns = [column for column in columns_of(source) if column.name not in decision.denied_columns]
        columns += [] if decision.denied_columns else [Column(source.id, WHOLE_ROW)]
        values: dict[Expr, Expr] = {column: column for column in columns}
        return Match(
            relation.full_name,
            replace(source, join=Join.INNER, on=()),
            frozenset([source.id]),
            Offer(values),
            anchor=source.id if source.optional else None,
            present=(source,),
        )
