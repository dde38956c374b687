"""One query to rewrite, and all that a stage may use for it."""

import copy
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar, cast

from pglast import ast

from gateway.catalog.objects import Function, Relation
from gateway.policy.access import Access
from gateway.policy.check import check
from gateway.policy.verdict import Obstacle, Verdict
from gateway.rewrite.literals import Literals
from gateway.rewrite.probing import Probes
from gateway.rewrite.request import Prober, Request
from gateway.rewrite.syntax import calls
from gateway.sql.parse import parse
from gateway.sql.statement import Name
from gateway.sql.tree import parse_select

if TYPE_CHECKING:
    from gateway.rewrite.index import Index

T = TypeVar("T")

MEMO_ENTRIES = 4096


class Task:
    index: "Index"  # set before any stage runs; a cheap query on a costly table does not wait for it

    def __init__(
        self,
        request: Request,
        query_span: tuple[int, int],
        obstacles: tuple[Obstacle, ...],
        access: Access,
        prober: Prober | None,
    ) -> None:
        self.request = request
        self.query_span = query_span
        self.obstacles = obstacles
        self.access = access
        self.catalog = access.catalog
        self.near_misses: list[tuple[str, str]] = []
        self._prober = prober
        self._marked_query: str | None = None

    @property
    def query_text(self) -> str:
        """The SELECT as the client wrote it."""
        return self.request.sql[slice(*self.query_span)]

    @cached_property
    def literals(self) -> Literals:
        return Literals(self.query_text)

    @cached_property
    def prober(self) -> Probes:
        return Probes(self._prober, self.check, self.literals)

    def query(self) -> ast.SelectStmt:
        """A fresh tree, in which markers stand for the literals that WHERE and ON clauses compare."""
        return parse_select(self._marked_query or self.literals.marked_query)

    def narrowed(self, obstacles: tuple[Obstacle, ...], marked_query: str | None = None) -> "Task":
        """The part of this task that removes some obstacles, perhaps from a query that is half rewritten."""
        part = copy.copy(self)
        part.literals, part.prober = self.literals, self.prober
        part.obstacles = obstacles
        part._marked_query = marked_query or self._marked_query
        return part

    def constant(self, node: object) -> ast.A_Const | None:
        """The value of a constant or a marker. From now on the outcome holds only for that value."""
        return self.literals.constant(node)

    def is_marker(self, node: object) -> bool:
        """Tells a marker from a client's parameter without looking at its value."""
        return self.literals.is_marker(node)

    def resolve(self, name: Name) -> Relation | None:
        """What a name of the query means to the client, or what any qualified name means."""
        names = self.request.names
        if name in names:
            return names[name]
        if name.schema and name.schema.startswith("pg_temp"):
            return next(
                (each for each in names.values() if each and each.temporary and each.name == name.name), None
            )
        return self.catalog.find(name.schema, name.name) if name.schema else None

    def check(self, sql: str) -> Verdict:
        """What the policy says of a read that the rewriter has made."""
        (statement,) = parse(sql)
        names = {name: self.resolve(name) for name in statement.names}
        return check(statement, self.access, names, self.request.session.search_path)

    @cached_property
    def user_functions(self) -> list[Function]:
        """Those that the query's calls can mean."""
        return [
            function
            for *schemas, name in calls(self.query())
            for function in self.catalog.functions_named(name)
            if not function.built_in and function.schema in (schemas[-1:] or self.request.session.search_path)
        ]

    def reject(self, what: str, why: str) -> None:
        """Notes a near miss. The client may read it, so it must not quote a denied view's definition."""
        if (what, why) not in self.near_misses:
            self.near_misses.append((what, why))

    def memo(self, key: Hashable, build: Callable[[], T]) -> T:
        """Caches what depends on the role, policy and catalog alone."""
        # On the Access itself: in a weak dictionary, a value that refers to it would keep it for ever.
        cache: OrderedDict[Hashable, object] = vars(self.access).setdefault("rewriter_memo", OrderedDict())
        if key not in cache:
            cache[key] = build()
        cache.move_to_end(key)
        if len(cache) > MEMO_ENTRIES:
            cache.popitem(last=False)
        return cast(T, cache[key])
