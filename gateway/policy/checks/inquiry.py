"""What the parts of one statement's check share."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pglast import ast

from gateway.catalog.objects import Relation
from gateway.policy.access import Access
from gateway.policy.verdict import Refusal
from gateway.sql.binding import Binding, bind
from gateway.sql.statement import Edit, Name, Resolution, Statement
from gateway.sql.tree import parse_statement


class RefusedError(Exception):
    """The statement may not run, and no rewrite can help."""

    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


class UndecidedError(Exception):
    """Only the client's connection can say, or with `refresh`, a newer snapshot."""

    def __init__(self, refresh: bool = False) -> None:
        self.refresh = refresh


@dataclass(slots=True)
class Inquiry:
    statement: Statement
    access: Access
    names: Resolution  # without a lookup, only what is safe to presume
    looked_up: bool
    search_path: Sequence[str] | None = None
    edits: set[Edit] = field(default_factory=set)
    bound: tuple[ast.Node, Binding] | None = None

    def require_lookup(self, refresh: bool = False) -> None:
        if not self.looked_up:
            raise UndecidedError(refresh)

    def bind(self) -> tuple[ast.Node, Binding]:
        if self.bound is None:
            tree = parse_statement(self.statement.text, skim=True)
            self.bound = tree, bind(tree, self._dependable)
        return self.bound

    def _dependable(self, name: Name) -> Relation | None:
        """A table that the client can alter counts as one of unknown columns.

        Were its column dropped after the check, the name would come to mean a denied one further out.
        """
        access, relation = self.access, self.names.get(name)
        if relation is None and name.schema and not self.looked_up:
            relation = access.catalog.find(name.schema, name.name)
        if relation is None or not access.guarded or access.decide(relation, grants=False).denied_columns:
            return relation
        return None if access.can_alter(relation) else relation
