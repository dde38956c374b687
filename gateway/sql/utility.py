"""What statements other than queries reach, beyond the relations that their trees spell out."""

from collections.abc import Iterator
from itertools import takewhile

from gateway.sql.grammar import Json
from gateway.sql.statement import Name, Purpose, Reach, Reference
from gateway.sql.survey import dotted_name, strings
from gateway.sql.text import significant_tokens

# Their trees show all that they reach. Any other kind of statement is opaque.
_TRANSPARENT = frozenset(
    f"{kind}Stmt"
    for kind in """
    Select Insert Update Delete Merge Copy Explain Prepare Execute Deallocate DeclareCursor Fetch ClosePortal
    Transaction VariableSet VariableShow Discard Listen Unlisten Notify Lock Truncate ConstraintsSet
    Vacuum Cluster Reindex CheckPoint RefreshMatView Create CreateTableAs View Index CreateSeq AlterSeq
    AlterTable CreateStats CreatePolicy AlterPolicy Rule CreateTrig CreateSchema CompositeType CreateEnum
    AlterEnum CreateDomain Comment SecLabel Grant AlterDefaultPrivileges Drop Rename AlterObjectSchema
    AlterOwner AlterStats AlterRole AlterRoleSet
    """.split()  # noqa: SIM905
)
_RELATIONS = frozenset({"TABLE", "VIEW", "MATVIEW", "FOREIGN_TABLE", "SEQUENCE", "INDEX"})
_ON_A_TABLE = frozenset({"TRIGGER", "RULE", "POLICY", "TABCONSTRAINT"})
_ON_A_RELATION = _RELATIONS | _ON_A_TABLE | {"COLUMN"}
_HOLD_NO_ROWS = frozenset({"TYPE", "DOMAIN", "DOMCONSTRAINT", "ATTRIBUTE", "STATISTIC_EXT", "COLLATION"})
_CREATES = {"CreateStmt": "relation", "ViewStmt": "view", "CreateSeqStmt": "sequence"}
_KIND_KEYS = ("removeType", "renameType", "objectType", "objtype")
_MODIFIERS = frozenset({"or", "replace", "trusted", "procedural", "default"})


def utility_reach(tag: str, node: Json, text: str) -> Reach:
    kind = _object_kind(node)
    if tag not in _TRANSPARENT or _hides_its_effect(tag, kind, node):
        return Reach(opaque=_title(tag, node, text))
    if tag in ("AlterRoleStmt", "AlterRoleSetStmt"):
        role = node.get("role", {})
        is_own = role.get("roletype") == "ROLESPEC_SESSION_USER"
        return Reach(roles=() if is_own else (role.get("rolename", ""),))
    is_whole_schema = kind == "SCHEMA" and tag in ("DropStmt", "GrantStmt")
    if is_whole_schema or node.get("targtype") == "ACL_TARGET_ALL_IN_SCHEMA":
        return Reach(schemas=tuple(strings(node["objects"])))
    if tag == "CreateSchemaStmt":
        grants = (each["GrantStmt"] for each in node.get("schemaElts", ()) if "GrantStmt" in each)
        return Reach(
            schemas=tuple(name for each in grants for name in utility_reach("GrantStmt", each, text).schemas)
        )
    if (tag, kind) == ("RenameStmt", "SCHEMA"):
        return Reach(schemas=(node["subname"],))
    if (tag, kind) == ("AlterOwnerStmt", "SCHEMA"):
        return Reach(schemas=tuple(strings([node["object"]])))
    return Reach()


def _object_kind(node: Json) -> str:
    return next((str(node[key]).removeprefix("OBJECT_") for key in _KIND_KEYS if key in node), "")


def _hides_its_effect(tag: str, kind: str, node: Json) -> bool:
    cascades = node.get("behavior") == "DROP_CASCADE"
    match tag:
        case "CopyStmt":
            return "filename" in node or node.get("is_program", False)
        case "AlterRoleStmt":
            return any(option["DefElem"]["defname"] != "password" for option in node.get("options", []))
        case "AlterTableStmt":
            # OPTIONS can point a foreign table at other data, and ALTER TYPE ... CASCADE alters tables.
            return any(
                each["subtype"].endswith("GenericOptions")
                or (kind == "TYPE" and each["behavior"] == "DROP_CASCADE")
                for each in (command["AlterTableCmd"] for command in node["cmds"])
            )
        case "RuleStmt":  # it defines a view, without the checks of CREATE VIEW
            return bool(node["event"] == "CMD_SELECT")
        case "DropStmt":
            return kind == "EXTENSION" or (cascades and kind not in _ON_A_RELATION and kind != "SCHEMA")
        case "RenameStmt" | "AlterObjectSchemaStmt" | "AlterOwnerStmt":
            # The policy knows functions and roles by name, so a new name could change what it says of them.
            return cascades or kind not in _ON_A_RELATION | _HOLD_NO_ROWS | {"SCHEMA"}
    return False


def _title(tag: str, node: Json, text: str) -> str:
    """Such as "DO" or "CREATE FUNCTION"."""
    if tag == "CopyStmt":
        return "COPY with a file or program"
    words = (token.text for token in takewhile(lambda token: token.kind == "word", significant_tokens(text)))
    verb = next(words, "").upper()
    if verb in ("CREATE", "ALTER", "DROP"):
        verb += " " + next((word.upper() for word in words if word.lower() not in _MODIFIERS), "")
    return verb + (" with CASCADE" if node.get("behavior") == "DROP_CASCADE" else "")


def in_new_schema(node: Json, references: list[Reference]) -> list[Reference]:
    """Those of a CREATE SCHEMA, where a bare name means first of all what the statement creates."""
    schema = node.get("schemaname") or node.get("authrole", {}).get("rolename")
    elements = (fields for element in node.get("schemaElts", ()) for fields in element.items())
    created = {Name(None, fields[_CREATES[tag]]["relname"]) for tag, fields in elements if tag in _CREATES}
    return [
        each._replace(name=Name(schema, each.name.name), implied=True)
        if schema and each.name in created
        else each
        for each in references
    ]


def listed_relations(tag: str, node: Json, text: str) -> Iterator[Reference]:
    """The relations that DROP, COMMENT and SECURITY LABEL name, which their trees hold as bare strings."""
    kind = _object_kind(node)
    if tag not in ("DropStmt", "CommentStmt", "SecLabelStmt") or kind not in _ON_A_RELATION:
        return
    # These names have no location in the tree, so count the words before them.
    tokens = list(significant_tokens(text))
    words = [token.text.lower() for token in tokens]
    first = 2 if tag == "DropStmt" else words.index("on") + 2
    if kind in _ON_A_TABLE:
        first = words.index("on", first) + 1
    else:
        first += (
            (kind in ("MATVIEW", "FOREIGN_TABLE")) + node.get("concurrent", 0) + 2 * node.get("missing_ok", 0)
        )
    starts = [first, *(index + 1 for index, word in enumerate(words) if word == ",")]
    columns, optional = (None, True) if tag == "DropStmt" else ((), False)
    for start, listed in zip(starts, node.get("objects") or [node["object"]], strict=True):
        parts = strings(listed["List"]["items"])
        if parts := parts if kind in _RELATIONS else parts[:-1]:
            yield Reference(
                tokens[start].start, dotted_name(parts), Purpose.MANAGE, False, columns, False, optional
            )
