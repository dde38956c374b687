"""The tables that a role may read, arranged so that the few worth a close look are found at once."""

from bisect import bisect_left, bisect_right
from functools import cache
from itertools import islice

import numpy as np

from gateway.catalog.objects import Kind, Relation
from gateway.policy.access import Access
from gateway.policy.rules import Action
from gateway.rewrite.copies.origins import ESTIMATE_ERROR, are_equal, row_count
from gateway.rewrite.copies.subjects import table_terms
from gateway.rewrite.copies.wording import Wording
from gateway.rewrite.index import Index
from gateway.sql.parse import parse
from gateway.sql.text import quote_name

_OF_EQUAL_SIZE = 8
_OF_OTHER_SIZE = 8
_FEW_ROWS = 100
_MAX_OF_ONE_FAMILY = 8
_VIEWS = (Kind.VIEW, Kind.MATERIALIZED_VIEW)


class Shelf:
    def __init__(self, access: Access, index: Index) -> None:
        self.access = access
        self.catalog = access.catalog
        self.wording = Wording(index)
        self.key_names: dict[int, list[str]] = {}
        self.feeds = cache(self._find_feeds)
        self._index = index
        substitutes = access.substitutes()
        self.views = [table for table in substitutes if table.definition]
        self._usable = np.zeros(len(index.tables), bool)
        # Row security hides rows that the row count includes.
        self._usable[
            [
                index.positions[t.oid]
                for t in substitutes
                if t.oid in index.positions and t.populated and not t.row_security
            ]
        ] = True
        counts = [(row_count(table, self.catalog), at) for at, table in enumerate(index.tables)]
        self._by_rows = sorted((rows, at) for rows, at in counts if rows)
        self._rows = np.array([rows or 0.0 for rows, _ in counts])

    def with_rows(self, rows: float | None) -> list[Relation]:
        """The usable tables of that size."""
        return [self._table(at) for at in self._positions_with(rows) if self._usable[at]]

    def is_telling(self, rows: float | None) -> bool:
        """Whether two tables would hardly have this many rows by chance."""
        return (
            rows is not None and rows >= _FEW_ROWS and len(self._positions_with(rows)) <= _MAX_OF_ONE_FAMILY
        )

    def _find_feeds(self, source: str, target: str) -> bool:
        """Whether one schema is known to supply the other, through a view or a table of a telling size."""
        if source == target or any(
            view.schema == target and f"{quote_name(source)}." in (view.definition or "")
            for view in self.views
        ):
            return True
        sizes = {rows for rows, at in self._by_rows if self._index.tables[at].schema == source}
        return any(
            table.schema == target
            for rows in filter(self.is_telling, sizes)
            for table in self.with_rows(rows)
        )

    def shortlist(self, source: Relation, rows: float | None) -> list[Relation]:
        """The closest in topic among the tables of the source's size, and among the smaller ones."""
        equal = [at for at in self._positions_with(rows) if self._usable[at]]
        others = self._usable & (self._rows <= (rows or np.inf) * 1.1)
        others[equal] = False
        smaller = np.flatnonzero(others).tolist()
        wording, head = self.wording, table_terms(source, self.wording)[-1]
        tables: list[Relation] = []
        for positions, limit in ((equal, _OF_EQUAL_SIZE), (smaller, _OF_OTHER_SIZE)):
            closest = map(self._table, self._closest(source, positions)[: 8 * limit])
            # An embedding knows little of an abbreviated name.
            ranked = sorted(closest, key=lambda table: not wording.among(head, wording.terms(table.name)))
            found = (table for table in ranked if not self._is_tied(table, source))
            tables += islice(found, limit)
        return tables

    def rivals(self, source: Relation, rows: float | None, copy: Relation) -> list[Relation]:
        """Other tables of the source's size that the copy may have been made from."""
        positions = [at for at in self._positions_with(rows) if not self._usable[at]]
        tables = map(self._table, self._closest(copy, positions)[: _OF_EQUAL_SIZE + 1])
        return [table for table in tables if table.oid != source.oid]

    def _table(self, position: int) -> Relation:
        return self.catalog.relations[self._index.tables[position].oid]

    def _closest(self, table: Relation, positions: list[int]) -> list[int]:
        topics, among = self._index.topics, np.array(positions, np.intp)
        # einsum stays on one thread, which is faster at this size than waking those of BLAS.
        topic = topics[self._index.positions[table.oid]]
        is_most = 4 * len(among) > len(topics)
        cosines = (
            np.einsum("ij,j", topics, topic)[among] if is_most else np.einsum("ij,j", topics[among], topic)
        )
        ranked: list[int] = among[np.argsort(-cosines)].tolist()
        return ranked

    def _positions_with(self, rows: float | None) -> list[int]:
        if not rows:
            return []
        start = bisect_left(self._by_rows, (rows * (1 - ESTIMATE_ERROR), 0))
        end = bisect_right(self._by_rows, (rows * (1 + ESTIMATE_ERROR), len(self._rows)))
        return [at for count, at in self._by_rows[start:end] if are_equal(rows, count)]

    def _is_tied(self, table: Relation, source: Relation) -> bool:
        """Whether the catalog says how the two are related, so that there is nothing to infer."""
        if table.kind in _VIEWS:
            return self._is_defined_over_sources(table, source)
        return (
            table.oid in (source.oid, *source.parents, *source.children)
            or bool(set(table.parents) & set(source.parents))
            or any(key.target == source.oid for key in table.foreign_keys)
            or any(key.target == table.oid for key in source.foreign_keys)
        )

    def _is_defined_over_sources(self, view: Relation, source: Relation) -> bool:
        """A view over ETL tables counts as one of them, even if the role cannot read those itself."""
        pending, seen = [view], {view.oid}
        for relation in pending:
            if relation.kind in _VIEWS:
                if relation.definition is None:
                    return True
                for name in parse(relation.definition)[0].names:
                    read = self.catalog.find(name.schema or "pg_catalog", name.name)
                    if read and read.oid not in seen:
                        seen.add(read.oid)
                        pending.append(read)
            elif relation.oid == source.oid or (
                (decision := self.access.decide(relation)).action is Action.DENY
                and (decision.rule or relation.schema == source.schema)
            ):
                return True
        return False
