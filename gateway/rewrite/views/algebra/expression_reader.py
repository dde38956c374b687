"""Turns the parser's expressions into ours."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pglast import ast

from gateway.catalog.snapshot import Catalog
from gateway.rewrite.views.algebra.expressions import (
    FALSE,
    NULL,
    TRUE,
    UNRULY,
    WHOLE_ROW,
    Aggregate,
    Cast,
    Column,
    Constant,
    Expr,
    Function,
    Operator,
    Parameter,
    Subquery,
    Template,
    Trait,
    UnsupportedError,
    Window,
    conjuncts,
    negation,
    operator,
)
from gateway.rewrite.views.algebra.inference import type_of
from gateway.rewrite.views.algebra.queries import Query
from gateway.rewrite.views.algebra.types import DATE, TEXT, TIMESTAMP, TIMESTAMPTZ, Type, read_type
from gateway.sql.markers import marker
from gateway.sql.text import quote_name
from gateway.sql.tree import copy, to_sql, transform

_STRUCTURED = (
    *(ast.ColumnRef, ast.ParamRef, ast.TypeCast, ast.A_Expr, ast.BoolExpr, ast.NullTest, ast.BooleanTest),
    *(ast.FuncCall, ast.GroupingFunc, ast.CaseExpr, ast.CoalesceExpr, ast.MinMaxExpr, ast.SubLink),
    ast.SQLValueFunction,
)
_CLOCKS = {"CURRENT_DATE": DATE, "CURRENT_TIMESTAMP": TIMESTAMPTZ, "LOCALTIMESTAMP": TIMESTAMP}
# Postgres calls these stable only because they follow the locale or the time zone.
_FORMATTERS = {"to_char", "to_date", "to_timestamp", "concat", "concat_ws"}
_PLAIN_ARRAYS = ("text[]", "varchar[]")
_PLAIN_ARRAY = re.compile(r"\{[\w.-]+(?:,[\w.-]+)*\}")
_QUOTED_MARKER = re.compile('"(\0[0-9]+\0)"')


def read_constant(node: Any) -> Constant:
    match node.val:
        case ast.String(sval=text):
            return Constant(text or "", quoted=True)
        case ast.Boolean(boolval=truth):
            return TRUE if truth else FALSE
        case ast.Integer(ival=number) | ast.Float(fval=number):
            return Constant(str(number))
    return NULL if node.isnull else Constant(to_sql(node))


class ExpressionReader:
    def __init__(
        self,
        catalog: Catalog,
        column: Callable[[ast.ColumnRef], Expr],
        query: Callable[[Any], Query],
        windows: Mapping[str, Any],
        count: Callable[[], None],
    ) -> None:
        self.catalog = catalog
        self.column = column
        self.query = query
        self.windows = windows
        self.count = count  # called for each node, as BETWEEN and CASE read some twice

    def all(self, nodes: Sequence[Any] | None) -> tuple[Expr, ...]:
        return tuple(map(self.read, nodes or ()))

    def conditions(self, node: Any) -> tuple[Expr, ...]:
        return conjuncts(self.read(node)) if node else ()

    def read(self, node: Any) -> Expr:
        self.count()
        match node:
            case ast.ColumnRef():
                return self.column(node)
            case ast.A_Const():
                return read_constant(node)
            case ast.ParamRef(number=int(number)):
                return Parameter(number)
            case ast.TypeCast(arg=arg) if not isinstance(arg, ast.A_ArrayExpr):
                return Cast(self.read(arg), read_type(node.typeName))
            case ast.A_Expr():
                return self._operation(node) or self.template(node)
            case ast.BoolExpr():
                return Operator(enum_name(node.boolop).removesuffix("_EXPR"), self.all(node.args))
            case ast.NullTest() | ast.BooleanTest():
                return self._test(node)
            case ast.CoalesceExpr():
                return Operator("COALESCE", self.all(node.args))
            case ast.MinMaxExpr():
                return Operator(enum_name(node.op).removeprefix("IS_"), self.all(node.args))
            case ast.CaseExpr():
                return self._case(node)
            case ast.FuncCall():
                return self._call(node)
            case ast.GroupingFunc():
                return Aggregate("grouping", self.all(node.args))
            case ast.SubLink():
                return self._subquery(node)
            case ast.SQLValueFunction():
                return self.template(
                    node, Trait.MOVING, _CLOCKS.get(enum_name(node.op).removeprefix("SVFOP_"))
                )
        return self.template(node)

    def template(self, root: Any, traits: Trait = Trait.NONE, result: Type | None = None) -> Template:
        args: list[Expr] = []

        def hole(node: Any) -> ast.Node | None:
            if isinstance(node, ast.JsonAggConstructor | ast.SelectStmt):
                raise UnsupportedError("a JSON constructor over rows")
            if isinstance(node, ast.A_Indirection) and isinstance((node.indirection or [0])[-1], ast.A_Star):
                raise UnsupportedError("the expansion of a composite value")
            if node is root or not isinstance(node, _STRUCTURED) or _is_part_of_syntax(node):
                return None
            args.append(self.read(node))
            return ast.ColumnRef(fields=(ast.String(sval=marker(len(args) - 1)),))

        text = _QUOTED_MARKER.sub(r"\1", to_sql(transform(root, hole)))
        return Template(text, tuple(args), traits, result)

    def _operation(self, node: Any) -> Expr | None:
        kind, name = enum_name(node.kind).removeprefix("AEXPR_"), node.name[-1].sval
        if len(node.name) > 1 and node.name[0].sval != "pg_catalog":
            return self.template(node, Trait.MOVING)
        if isinstance(node.lexpr, ast.RowExpr):
            return None
        if kind in ("OP", "LIKE", "ILIKE"):
            return Operator(name, self.all([side for side in (node.lexpr, node.rexpr) if side]))
        if kind in ("DISTINCT", "NOT_DISTINCT", "NULLIF"):
            args = self.all([node.lexpr, node.rexpr])
            found = Operator("NULLIF" if kind == "NULLIF" else "IS DISTINCT FROM", args)
            return negation(found) if kind == "NOT_DISTINCT" else found
        if kind in ("BETWEEN", "NOT_BETWEEN"):
            subject, low, high = self.all([node.lexpr, *node.rexpr])
            found = operator("AND", operator(">=", subject, low), operator("<=", self.read(node.lexpr), high))
            return found if kind == "BETWEEN" else negation(found)
        if kind == "IN":
            items = self.all(node.rexpr)
        elif (kind, name) in (("OP_ANY", "="), ("OP_ALL", "<>")):
            items = self._elements(node.rexpr)
        else:
            items = ()
        found = operator("IN", self.read(node.lexpr), *items)
        return None if not items else found if name == "=" else negation(found)

    def _elements(self, node: Any) -> tuple[Expr, ...]:
        """Of an array of constants, which is also how Postgres prints an IN list."""
        match node:
            case ast.TypeCast() if (array := read_type(node.typeName)).name in _PLAIN_ARRAYS:
                element = Type(array.name.removesuffix("[]"), array.modifiers)
                return tuple(Cast(each, element) for each in self._elements(node.arg))
            case ast.A_Const(val=ast.String(sval=str(text))) if _PLAIN_ARRAY.fullmatch(text):
                words = text[1:-1].split(",")
                return () if "null" in map(str.lower, words) else tuple(Constant(w, True) for w in words)
        items = self.all(node.elements) if isinstance(node, ast.A_ArrayExpr) else ()
        if all(isinstance(item, Constant) and item.quoted for item in items):
            return tuple(Cast(item, TEXT) for item in items)
        types = {type_of(item) for item in items}
        scalar = all(each and not each.name.endswith("[]") for each in types)
        return items if scalar and len(types) == 1 else ()

    def _test(self, node: Any) -> Expr:
        words = enum_name(node.nulltesttype if isinstance(node, ast.NullTest) else node.booltesttype).split(
            "_"
        )
        subject = self.read(node.arg)
        found = type_of(subject)
        whole_row = isinstance(subject, Column) and subject.name == WHOLE_ROW
        # A row can be neither NULL nor NOT NULL.
        if whole_row or isinstance(node.arg, ast.RowExpr) or (found and found.category == "C"):
            return self.template(node)
        test = operator("IS " + words[-1].replace("UNKNOWN", "NULL"), subject)
        return negation(test) if "NOT" in words else test

    def _case(self, node: Any) -> Expr:
        args: list[Expr] = []
        for branch in node.args:
            condition = self.read(branch.expr)
            if node.arg:
                condition = operator("=", self.read(node.arg), condition)
                if condition.traits & UNRULY:
                    return self.template(node)
            args += condition, self.read(branch.result)
        return operator("CASE", *args, self.read(node.defresult) if node.defresult else NULL)

    def _subquery(self, node: Any) -> Expr:
        kind = enum_name(node.subLinkType).removesuffix("_SUBLINK")
        if kind in ("ANY", "ALL"):
            if len(node.operName or ()) > 1:
                raise UnsupportedError("a qualified operator before a subquery")
            name = f"{node.operName[0].sval} {kind}" if node.operName else "IN"
            return Subquery(name, (self.read(node.testexpr),), self.query(node.subselect))
        return Subquery("" if kind == "EXPR" else kind, (), self.query(node.subselect))

    def _call(self, node: Any) -> Expr:
        *schema, bare = (part.sval for part in node.funcname)
        overloads = [each for each in self.catalog.functions_named(bare) if schema in ([], [each.schema])]
        built_in = any(each.built_in for each in overloads)
        if not overloads and schema != ["pg_catalog"]:
            raise UnsupportedError(f"the unknown function {bare}")
        volatilities = {each.volatility for each in overloads}
        traits = Trait.VOLATILE if "v" in volatilities else Trait.NONE
        if any(each.returns_set for each in overloads):
            traits |= Trait.SET
        fixed = built_in and ("i" in volatilities or bare in _FORMATTERS)
        if ("s" in volatilities and not fixed) or (bare == "age" and len(node.args or ()) == 1):
            traits |= Trait.MOVING
        if node.over:
            return self._window(node, traits)
        # A definition has the schema of every function that is not built in.
        homes = {each.schema for each in overloads}
        home = [*homes] if len(homes) == 1 else schema
        name = quote_name(bare) if home == ["pg_catalog"] else quote_name(*home, bare)
        plain = not node.func_variadic and not any(
            isinstance(each, ast.NamedArgExpr) for each in node.args or ()
        )
        if not any(each.kind == "a" for each in overloads):
            if plain:
                return Function(name, self.all(node.args), traits, qualified=schema == ["pg_catalog"])
            return self.template(node, traits)
        traits |= Trait.AGGREGATE
        conditions = self.conditions(node.agg_filter)
        if plain and not node.agg_order:
            return Aggregate(name, self.all(node.args), traits, node.agg_distinct, conditions)
        call = copy(node)
        call.agg_filter, call.args, call.agg_order = None, node.args, node.agg_order
        whole = self.template(call)
        return Aggregate(name, whole.args, traits, node.agg_distinct, conditions, whole.name)

    def _window(self, node: Any, traits: Trait) -> Expr:
        """With a named window written out."""
        call = copy(node)
        call.args, call.agg_filter = node.args, node.agg_filter
        call.over = self._written_out(self._named(node.over.name) if node.over.name else node.over)
        whole = self.template(call)
        partition = self.all(call.over.partitionClause)
        return Window(whole.name, whole.args + partition, traits | Trait.WINDOW, partition=len(partition))

    def _written_out(self, window: Any) -> Any:
        base = self._written_out(self._named(window.refname)) if window.refname else window
        return ast.WindowDef(
            partitionClause=base.partitionClause,
            orderClause=window.orderClause or base.orderClause,
            frameOptions=window.frameOptions,
            startOffset=window.startOffset,
            endOffset=window.endOffset,
        )

    def _named(self, name: str) -> Any:
        if name not in self.windows:
            raise UnsupportedError("a window that it does not define")
        return self.windows[name]


def _is_part_of_syntax(node: Any) -> bool:
    """The parser wraps the pattern of SIMILAR TO in a call, which the printer expects to find."""
    return isinstance(node, ast.FuncCall) and (node.funcname or [None])[-1] == ast.String(
        sval="similar_to_escape"
    )


def enum_name(member: Any) -> str:
    return str(member.name)
