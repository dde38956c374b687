"""Writes a Query as SQL. Every source gets a name of its own, so none can hide another."""

from collections import Counter
from collections.abc import Iterable, Sequence

from gateway.catalog.objects import Relation
from gateway.rewrite.views.algebra.expressions import (
    NULL,
    WHOLE_ROW,
    Aggregate,
    Cast,
    Column,
    Constant,
    Expr,
    Function,
    GroupingSet,
    Operator,
    Parameter,
    Subquery,
    Template,
    UnsupportedError,
    conjunction,
)
from gateway.rewrite.views.algebra.inference import type_of
from gateway.rewrite.views.algebra.queries import (
    Block,
    Output,
    Query,
    SetOperation,
    Shared,
    Source,
    Values,
    With,
    all_sources,
)
from gateway.rewrite.views.algebra.shapes import free_name, unique_names
from gateway.rewrite.views.algebra.types import TEXT
from gateway.sql.markers import fill
from gateway.sql.text import quote_literal, quote_name

_LIKES = {"~~": "LIKE", "!~~": "NOT LIKE", "~~*": "ILIKE", "!~~*": "NOT ILIKE"}


def write(query: Query) -> str:
    return _Writer(query).query(query)


class _Writer:
    def __init__(self, top: Query) -> None:
        self.names: dict[int, str] = {}
        self.tables: dict[int, str] = {}
        self.read_names = {column.name for query in top.descend() for column in query.read_columns}
        self.block = Block()
        sources = {source.id: source for source in all_sources(top)}.values()
        # The text of a function in FROM has its alias in it, which may also name its column.
        for source in sorted(sources, key=lambda each: not isinstance(each.body, Template)):
            fixed = isinstance(source.body, Template)
            self.names[source.id] = source.alias if fixed else free_name(source.alias, self.names.values())
        self.correlated = {column.source for query in top.descend() for column in query.columns}
        counts = Counter(self.names.values())
        if any(counts[self.names[each]] > 1 for each in self.correlated):
            raise UnsupportedError("two functions in FROM under one name")
        self.qualifiers = {self.names[each] for each in self.correlated}

    def query(self, query: Query) -> str:
        outer = self.block
        self.block = query if isinstance(query, Block) else Block()
        text = self._query(query)
        self.block = outer
        return text

    def _query(self, query: Query) -> str:
        match query:
            case With(tables, inner):
                self.tables = dict(
                    zip((t.id for t in tables), unique_names(t.name for t in tables), strict=True)
                )
                recursive = any(s.body == Shared(t.id) for t in tables for s in all_sources(t.query))
                texts = (f"{quote_name(self.tables[t.id])} AS ({self.query(t.query)})" for t in tables)
                return f"WITH {'RECURSIVE ' * recursive}{', '.join(texts)} {self.query(inner)}"
            case SetOperation(name, arms):
                return f" {name} ".join(f"({self.query(arm)})" for arm in arms)
            case Values(rows):
                return "VALUES " + ", ".join(f"({self.values(row)})" for row in rows)
        return self._select(self.block)

    def _select(self, block: Block) -> str:
        block.require_own_aggregates()
        words = ["SELECT"]
        if block.distinct is not None:
            words.append(f"DISTINCT ON ({self._keys(block.distinct)})" if block.distinct else "DISTINCT")
        words.append(", ".join(map(self._output, block.outputs)) or ("1" if block.distinct else ""))
        where = list(block.where)
        for place, source in enumerate(block.sources):
            words.append(self._joined(source, block.sources[:place], where))
        if where:
            words.append("WHERE " + self.value(conjunction(where)))
        if block.group or (block.group is not None and not block.aggregates()):
            words.append("GROUP BY " + (self._keys(block.group) or "()"))
        if block.having:
            words.append("HAVING " + self.value(conjunction(block.having)))
        if block.order:
            words.append("ORDER BY " + ", ".join(self._key(value) + rest for value, rest in block.order))
        if block.limit:
            words.append(self.value(block.limit)[1:-1])
        return " ".join(words)

    def _output(self, output: Output) -> str:
        name, value = output
        own = value.name if isinstance(value, Column | Function | Aggregate) else None
        nameless = isinstance(value, Constant) or (
            isinstance(value, Operator) and not value.name[0].isalpha()
        )
        unread = self.read_names.isdisjoint([name, WHOLE_ROW])
        implied = name == own or (name == "?column?" and nameless and unread)
        return self.value(value) + ("" if implied else f" AS {quote_name(name)}")

    def _joined(self, source: Source, earlier: Sequence[Source], where: list[Expr]) -> str:
        """Takes from `where` the conditions that join the source to those before it."""
        item = self._item(source)
        if not earlier:
            return f"FROM {item}"
        on = list(source.on)
        if not source.optional:
            before = {each.id for each in earlier}
            later = self.block.ids - before - {source.id}
            on = [c for c in where if source.id in c.sources and c.sources & before and not c.sources & later]
            where[:] = [condition for condition in where if condition not in on]
            if not on:
                return f"CROSS JOIN {item}"
        return f"{source.join.value} {item} ON {self.value(conjunction(on))}"

    def _item(self, source: Source) -> str:
        name, body = self.names[source.id], source.body
        if isinstance(body, Template):
            # A function in FROM may not stand in parentheses.
            texts = (
                self.value(arg)[1:-1] if isinstance(arg, Template) else self.value(arg) for arg in body.args
            )
            return fill(body.name, list(texts))
        if isinstance(body, Query):
            lateral = "LATERAL " if source.lateral & self.block.ids else ""
            return f"{lateral}({self.query(body)}) AS {quote_name(name)}"
        own = body.name if isinstance(body, Relation) else self.tables[body.id]
        text = "ONLY " * source.only + quote_name(*([body.schema] if isinstance(body, Relation) else []), own)
        nameless = self._is_implied(source.id) and own not in self.qualifiers
        return text if name == own or nameless else f"{text} AS {quote_name(name)}"

    def _is_implied(self, identity: int) -> bool:
        """Whether the source's columns need no qualifier."""
        block = self.block
        if (
            block.ids != {identity}
            or identity in self.correlated
            or isinstance(block.sources[0].body, Template)
        ):
            return False
        # In ORDER BY and DISTINCT ON, a bare name means an output first.
        keys = {*(block.distinct or ()), *(sort.value for sort in block.order)} - {
            v for _, v in block.outputs
        }
        names = {key.name for key in keys if isinstance(key, Column)}
        shadowed = any(output.name in names for output in block.outputs)
        return not shadowed and all(column.name != WHOLE_ROW for column in block.read_columns)

    def _keys(self, keys: Iterable[Expr]) -> str:
        return ", ".join(map(self._key, keys))

    def _key(self, key: Expr) -> str:
        if isinstance(key, GroupingSet):
            return f"{key.name} ({self._keys(key.args)})"
        for place, (_, value) in enumerate(self.block.outputs, 1):
            if value == key:
                return str(place)
        return self.value(Cast(key, type_of(key) or TEXT) if isinstance(key, Constant) else key)

    def values(self, values: Iterable[Expr]) -> str:
        return ", ".join(map(self.value, values))

    def _filled(self, template: str, args: Iterable[Expr]) -> str:
        return fill(template, [f"({self.value(arg)})" for arg in args])

    def value(self, expression: Expr) -> str:
        match expression:
            case Column(source, name):
                qualifier = [] if self._is_implied(source) else [self.names[source]]
                return quote_name(*qualifier, *([] if name == WHOLE_ROW else [name]))
            case Constant(text, quoted):
                return quote_literal(text) if quoted else f"({text})"
            case Parameter(number):
                return f"${number}"
            case Cast(arg, result):
                return f"CAST({self.value(arg)} AS {result.sql()})"
            case Operator(name, args):
                return f"({self._operation(name, args)})"
            case Function('"extract"', (Constant(unit, True), moment)):
                return f"EXTRACT({quote_literal(unit)} FROM {self.value(moment)})"
            case Function(name, args):
                return f"{'pg_catalog.' * expression.qualified}{name}({self.values(args)})"
            case Aggregate(name, args, _, distinct, conditions, template):
                plain = f"{name}({'DISTINCT ' * distinct}{self.values(args) or '*'})"
                call = self._filled(template, args) if template else plain
                return f"{call} FILTER (WHERE {self.value(conjunction(conditions))})" if conditions else call
            case Template(template, args):
                return f"({self._filled(template, args)})"
            case Subquery(name, args, query):
                return f"({self.values(args)} {name} ({self.query(query)}))"
        raise TypeError(expression)

    def _operation(self, name: str, args: Sequence[Expr]) -> str:
        match name, args:
            case "NOT", [Operator("IS NULL" | "IS TRUE" | "IS FALSE" as test, (subject,))]:
                return f"{self.value(subject)} {test.replace('IS', 'IS NOT')}"
            case "NOT", [Operator("IN", (subject, *items))]:
                return f"{self.value(subject)} NOT IN ({self.values(items)})"
            case "IN", [subject, *items]:
                return f"{self.value(subject)} IN ({self.values(items)})"
            case "COALESCE" | "NULLIF" | "GREATEST" | "LEAST", _:
                return f"{name}({self.values(args)})"
            case "CASE", [*branches, default]:
                words = [
                    f"{('WHEN', 'THEN')[place % 2]} {self.value(each)}" for place, each in enumerate(branches)
                ]
                return (
                    f"CASE {' '.join(words)}{'' if default == NULL else ' ELSE ' + self.value(default)} END"
                )
            case _, [only]:
                return (
                    f"{self.value(only)} {name}" if name.startswith("IS ") else f"{name} {self.value(only)}"
                )
        return f" {_LIKES.get(name, name)} ".join(map(self.value, args))
