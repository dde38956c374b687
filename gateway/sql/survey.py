"""One pass over a statement's tree, which collects the relations, functions, operators and types it names.

Every node is visited, and a relation in a place that is not listed here counts as managed in full. So
syntax that nobody thought of is checked strictly rather than missed.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from gateway.sql.grammar import Json
from gateway.sql.statement import PRIMARY_KEY, Call, Name, Purpose, Reference
from gateway.sql.text import parse_name

SEQUENCE_FUNCTIONS = frozenset(
    {"nextval", "setval", "currval", "pg_sequence_last_value", "pg_get_sequence_data"}
)

_FROM_KEYS = frozenset({"fromClause", "usingClause", "larg", "rarg", "sourceRelation"})
_WRITES = frozenset({"InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt"})
# By the node and key that hold them: names that are being created, or are no relation's.
_NOT_LOOKED_UP = frozenset(
    {
        ("CreateStmt", "relation"),
        ("base", "relation"),
        ("CreateSeqStmt", "sequence"),
        ("CompositeTypeStmt", "typevar"),
        ("into", "rel"),
        ("intoClause", "rel"),
        ("LockingClause", "lockedRels"),
        ("ConstraintsSetStmt", "constraints"),
        ("ImportForeignSchemaStmt", "table_list"),
    }
)
_READS_NO_COLUMN = frozenset(
    {"LockStmt", "TableLikeClause", "VacuumRelation", "ReindexStmt", "RefreshMatViewStmt"}
)
_LEAVES = frozenset({"A_Const", "String", "ParamRef", "alias"})
_EQUALS = Name(None, "=")
_BOUNDS = [Name(None, operator) for operator in ("<", "<=", ">", ">=")]


def strings(nodes: list[Json]) -> list[str]:
    return [node["String"].get("sval", "") for node in nodes if "String" in node]


def dotted_name(parts: list[str]) -> Name:
    return Name(parts[-2] if len(parts) > 1 else None, parts[-1])


class _Ctes(NamedTuple):
    """One WITH clause, as seen from one place."""

    places: dict[str, int]
    visible: int  # how many of them, from the first
    outer: "_Ctes | None"
    within: str | None = None  # the place is in this one of them, which only reads


def _enclosing(ctes: _Ctes | None) -> Iterator[str]:
    while ctes:
        if ctes.within:
            yield ctes.within
        ctes = ctes.outer


def _is_cte(name: str, ctes: _Ctes | None) -> bool:
    while ctes and ctes.places.get(name, ctes.visible) >= ctes.visible:
        ctes = ctes.outer
    return ctes is not None


class Survey:
    def __init__(self, statement: Json, offset: Callable[[int], int]) -> None:
        self._offset = offset
        self.references: list[Reference] = []
        self.calls: list[Call] = []
        self.attributes: set[str] = set()
        self.selections: set[str] = set()
        self.operators: set[Name] = set()
        self.types: set[Name] = set()
        self.tags: set[str] = set()  # of every node; one that JSON does not tag goes by its key
        created = statement.get("CreateStmt", {}).get("relation")  # its keys may refer to itself
        self._created = created and Name(created.get("schemaname"), created["relname"])
        self._read_ctes: set[str] = set()
        self._in_ctes: dict[int, _Ctes] = {}  # by the index of a reference
        self._walk(statement)
        for index, ctes in self._in_ctes.items():
            if not self._read_ctes.issuperset(_enclosing(ctes)):
                self.references[index] = self.references[index]._replace(unread=True)

    def _walk(self, statement: Json) -> None:
        # A value, the key that holds it, the tag and fields of the holder, and the CTEs in scope.
        pending: list[tuple[Any, str, str, Json, _Ctes | None]] = [(statement, "", "", {}, None)]
        push, seen = pending.append, self.tags.add
        while pending:
            node, key, holder_tag, holder, ctes = pending.pop()
            tag = key
            if len(node) == 1:
                (first,) = node
                if first < "a":  # a tag, which starts with a capital
                    tag, node = first, node[first]
            if tag in _LEAVES:
                continue
            seen(tag)
            if "relname" in node:
                self._relation(node, key, holder_tag, holder, ctes)
                continue
            if tag == "ColumnRef":
                if len(node["fields"]) > 1 and "String" in (last := node["fields"][-1]):
                    self.attributes.add(last["String"]["sval"])
                continue
            if visit := _VISITORS.get(tag):
                visit(self, node)
            if "withClause" in node:
                clause = node.pop("withClause")
                ctes = _Ctes({}, len(clause["ctes"]), ctes)
                for place, cte in enumerate(clause["ctes"]):
                    name, query = cte["CommonTableExpr"]["ctename"], cte["CommonTableExpr"]["ctequery"]
                    ctes.places.setdefault(name, place)
                    visible = ctes.visible if clause.get("recursive") else place
                    inside = ctes._replace(visible=visible, within=name if "SelectStmt" in query else None)
                    push((cte, "ctes", tag, node, inside))
            for key, value in node.items():
                if type(value) is dict:
                    push((value, key, tag, node, ctes))
                elif type(value) is list:
                    for item in value:
                        push((item, key, tag, node, ctes))

    def _relation(self, node: Json, key: str, tag: str, holder: Json, ctes: _Ctes | None) -> None:
        name = Name(node.get("schemaname"), node["relname"])
        start, only = self._offset(node.get("location", 0)), not node.get("inh")
        if key in _FROM_KEYS or tag == "RangeTableSample":
            if not name.schema and _is_cte(name.name, ctes):
                self._read_ctes.add(name.name)
                return
            if ctes:
                self._in_ctes[len(self.references)] = ctes
            self.references.append(Reference(start, name, Purpose.READ, True, None, only))
        elif tag in _WRITES:
            self.references.append(
                Reference(start, name, Purpose.WRITE, True, None, only or tag == "InsertStmt")
            )
        elif tag == "CopyStmt":
            purpose = Purpose.WRITE if holder.get("is_from") else Purpose.READ
            columns = tuple(strings(holder.get("attlist", []))) or None
            self.references.append(Reference(start, name, purpose, False, columns, True))
        elif tag == "TruncateStmt":
            purpose = Purpose.EMPTY_ALL if holder["behavior"] == "DROP_CASCADE" else Purpose.WRITE
            self.references.append(Reference(start, name, purpose, False, (), only))
        elif tag == "ViewStmt":
            if holder.get("replace") and node["relpersistence"] != "t":
                self.references.append(Reference(start, name, Purpose.REPLACE))
        elif (tag, key) not in _NOT_LOOKED_UP and not (key == "pktable" and name == self._created):
            columns, optional = _managed_columns(tag, holder), holder.get("missing_ok", False)
            self.references.append(Reference(start, name, Purpose.MANAGE, False, columns, False, optional))
            if tag == "TableLikeClause":
                self.types.add(name)

    def _call(self, node: Json) -> None:
        name = dotted_name(strings(node["funcname"]))
        location = node.get("location", -1)
        arguments = node.get("args", [])
        count = len(arguments) + (len(node.get("agg_order", [])) if node.get("agg_within_group") else 0)
        relation = _named_relation(arguments[0]) if name.name in SEQUENCE_FUNCTIONS and arguments else None
        start = None if location < 0 else self._offset(location)
        self.calls.append(Call(start, name, count, relation, bool(relation) and "FuncCall" in arguments[0]))

    def _trigger(self, node: Json) -> None:
        self.calls.append(Call(None, dotted_name(strings(node["funcname"])), 0))

    def _operator(self, node: Json) -> None:
        if "BETWEEN" in node["kind"]:
            self.operators.update(_BOUNDS)
        else:
            self.operators.add(dotted_name(strings(node["name"])))

    def _comparison(self, node: Json) -> None:
        if written := node.get("operName") or node.get("useOp"):
            self.operators.add(dotted_name(strings(written)))
        elif node.keys() & {"testexpr", "arg", "usingClause", "isNatural", "cycle_col_list"}:
            self.operators.add(_EQUALS)

    def _type(self, node: Json) -> None:
        if "names" in node:
            self.types.add(dotted_name(strings(node["names"])))

    def _indirection(self, node: Json) -> None:
        self.selections.update(strings(node["indirection"]))


_VISITORS: dict[str, Callable[[Survey, Json], None]] = {
    "FuncCall": Survey._call,
    "funccall": Survey._call,
    "CreateTrigStmt": Survey._trigger,
    "A_Expr": Survey._operator,
    **dict.fromkeys(("SubLink", "SortBy", "CaseExpr", "JoinExpr", "cycle_clause"), Survey._comparison),
    **dict.fromkeys(("TypeName", "typeName", "ofTypename"), Survey._type),
    "A_Indirection": Survey._indirection,
}


def _managed_columns(tag: str, holder: Json) -> tuple[str, ...] | None:
    if tag in _READS_NO_COLUMN:
        return ()
    if tag == "Constraint":
        return tuple(strings(holder.get("pk_attrs", []))) or PRIMARY_KEY
    if tag == "IndexStmt" and "whereClause" not in holder:
        elements = holder["indexParams"] + holder.get("indexIncludingParams", [])
        columns = tuple(element["IndexElem"].get("name") for element in elements)
        return columns if all(columns) else None
    return None


def _named_relation(argument: Json) -> Name | None:
    """What `'name'`, `'name'::regclass` or `pg_get_serial_sequence('name', ...)` names."""
    if (cast := argument.get("TypeCast")) and strings(cast["typeName"]["names"])[-1] == "regclass":
        argument = cast["arg"]
    elif (call := argument.get("FuncCall")) and strings(call["funcname"])[-1] == "pg_get_serial_sequence":
        argument = call.get("args", [{}])[0]
    parts = parse_name(argument.get("A_Const", {}).get("sval", {}).get("sval", ""))
    return dotted_name(parts) if parts else None
