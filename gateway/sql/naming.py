"""The names that Postgres gives to output columns."""

from typing import Any, cast

from pglast import ast, enums

UNNAMED = "?column?"
_FIXED_NAMES: dict[type[ast.Node], str] = {
    ast.A_ArrayExpr: "array",
    ast.CoalesceExpr: "coalesce",
    ast.GroupingFunc: "grouping",
    ast.RowExpr: "row",
    ast.XmlSerialize: "xmlserialize",
    ast.JsonParseExpr: "json",
    ast.JsonScalarExpr: "json_scalar",
    ast.JsonSerializeExpr: "json_serialize",
    ast.JsonObjectConstructor: "json_object",
    ast.JsonArrayConstructor: "json_array",
    ast.JsonArrayQueryConstructor: "json_array",
    ast.JsonObjectAgg: "json_objectagg",
    ast.JsonArrayAgg: "json_arrayagg",
    ast.MergeSupportFunc: "merge_action",
}


def is_star(node: ast.Node | None) -> bool:
    """In a select list, it stands for several columns."""
    parts = getattr(node, "fields", None) or getattr(node, "indirection", None) or [None]
    return isinstance(parts[-1], ast.A_Star)


def known_name(node: Any) -> str | None:
    """Of a select list's item or an expression. None if it comes from a star in a subquery."""
    weak = None  # a cast or CASE names the column only if nothing inside it does
    while True:
        match node:
            case ast.ResTarget(name=None):
                node = node.val
            case ast.TypeCast():
                weak, node = weak or _last_name(node.typeName and node.typeName.names), node.arg
            case ast.CaseExpr():
                weak, node = weak or "case", node.defresult
            case ast.CollateClause():
                node = node.arg
            case ast.A_Indirection() if not _last_name(node.indirection):
                node = node.arg
            case ast.SubLink(subLinkType=enums.SubLinkType.EXPR_SUBLINK):
                weak, node = None, node.subselect
            case ast.SelectStmt(larg=ast.SelectStmt()):
                node = node.larg
            case ast.SelectStmt(targetList=None):
                return "column1"
            case ast.SelectStmt(targetList=(first, *_)):
                if is_star(first.val):
                    return None
                node = first
            case _:
                return _own_name(node) or weak or UNNAMED


def _own_name(node: Any) -> str | None:
    match node:
        case ast.ResTarget(name=name):
            return name
        case (
            ast.ColumnRef(fields=parts) | ast.FuncCall(funcname=parts) | ast.A_Indirection(indirection=parts)
        ):
            return _last_name(parts)
        case ast.A_Expr(kind=enums.A_Expr_Kind.AEXPR_NULLIF):
            return "nullif"
        case ast.SubLink(subLinkType=enums.SubLinkType.EXISTS_SUBLINK):
            return "exists"
        case ast.SubLink(subLinkType=enums.SubLinkType.ARRAY_SUBLINK):
            return "array"
        case ast.MinMaxExpr() | ast.SQLValueFunction() | ast.XmlExpr() | ast.JsonFuncExpr():
            word: str = cast(Any, node.op).name.removeprefix("IS_").removeprefix("SVFOP_")
            return None if word == "DOCUMENT" else word.removesuffix("_N").removesuffix("_OP").lower()
    return _FIXED_NAMES.get(type(node))


def _last_name(parts: Any) -> str | None:
    return next((part.sval for part in reversed(parts or ()) if isinstance(part, ast.String)), None)
