"""What a statement does to its connection, and where the query inside it is."""

from collections.abc import Iterator, Set

from gateway.sql.grammar import Json
from gateway.sql.statement import Command, Intent, Purpose
from gateway.sql.survey import Survey
from gateway.sql.text import Token, significant_tokens

# A statement, then the one inside it, and so on: EXPLAIN, DECLARE, SELECT.
Layers = list[tuple[str, Json]]

_WRAPPERS = frozenset({"ExplainStmt", "DeclareCursorStmt", "PrepareStmt", "CopyStmt", "CreateTableAsStmt"})
_TRANSACTION_COMMANDS = {
    **dict.fromkeys(("BEGIN", "START"), Command.BEGIN),
    **dict.fromkeys(("COMMIT", "ROLLBACK", "PREPARE"), Command.END),
    **dict.fromkeys(("SAVEPOINT", "RELEASE", "ROLLBACK_TO"), Command.NEEDS_BLOCK),
}
_NAMING_COMMANDS = {
    "PrepareStmt": (Command.PREPARE, "name"),
    "DeallocateStmt": (Command.DEALLOCATE, "name"),
    "DeclareCursorStmt": (Command.DECLARE, "portalname"),
    "FetchStmt": (Command.FETCH, "portalname"),
}
_ONLY_READ = frozenset(
    f"{kind}Stmt"
    for kind in """
    Select Explain DeclareCursor Prepare Copy Execute Fetch ClosePortal Deallocate Transaction VariableSet
    VariableShow Discard Listen Unlisten
    """.split()  # noqa: SIM905
)
_WRITING_NODES = frozenset(
    {"InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt", "LockingClause", "intoClause"}
)
_WRITING_FUNCTIONS = (
    *("nextval", "setval", "set_config", "pg_notify", "pg_advisory_", "pg_try_advisory_"),
    *("lo_creat", "lo_from_bytea", "lo_put", "lo_unlink", "lo_import", "lo_export"),
)
_KEEP_THE_SESSION = frozenset(
    f"{kind}Stmt"
    for kind in """
    Select Insert Update Delete Merge Explain DeclareCursor Prepare Copy ClosePortal Deallocate VariableShow
    Listen Unlisten Notify Lock
    """.split()  # noqa: SIM905
)
# The text cannot tell a built-in function from one that runs SET, so only the everyday ones are trusted.
_EVERYDAY_FUNCTIONS = frozenset(
    """
    count sum avg min max stddev variance bool_and bool_or array_agg string_agg json_agg jsonb_agg
    percentile_cont percentile_disc row_number rank dense_rank ntile lag lead first_value last_value
    abs round trunc floor ceil ceiling sqrt power mod ln log exp random lower upper length char_length
    concat concat_ws format substr substring left right replace split_part strpos md5 regexp_replace
    now age date date_trunc date_part date_bin to_char to_date to_timestamp make_date clock_timestamp
    generate_series unnest array_length cardinality to_json to_jsonb row_to_json json_build_object
    jsonb_build_object nextval gen_random_uuid version current_setting current_database current_schema
    """.split()  # noqa: SIM905
)


def unwrap(tag: str, node: Json) -> Layers:
    layers = [(tag, node)]
    while tag in _WRAPPERS and "query" in node:
        ((tag, node),) = node["query"].items()
        layers.append((tag, node))
    return layers


def command_of(layers: Layers) -> tuple[Command, str | None]:
    """The command, and the prepared statement or cursor that it names."""
    tag, node = layers[0]
    if layers[-1][0] == "ExecuteStmt":
        return Command.EXECUTE, layers[-1][1]["name"]
    if tag in _NAMING_COMMANDS:
        command, key = _NAMING_COMMANDS[tag]
        return command, node.get(key)
    if tag == "TransactionStmt":
        command = _TRANSACTION_COMMANDS.get(node["kind"].removeprefix("TRANS_STMT_"), Command.OTHER)
        return Command.NEEDS_BLOCK if node.get("chain") else command, None
    if tag == "DiscardStmt" and node["target"] == "DISCARD_ALL":
        return Command.DEALLOCATE, None
    if tag == "CopyStmt" and node.get("is_from") and "filename" not in node:
        return Command.COPY_IN, None
    return Command.OTHER, None


def writes(layers: Layers, tags: Set[str], called: Set[str]) -> bool:
    return (
        not _WRITING_NODES.isdisjoint(tags)
        or any(tag not in _ONLY_READ or "is_from" in node or "filename" in node for tag, node in layers)
        or any(name.startswith(_WRITING_FUNCTIONS) for name in called)
    )


def keeps_session(layers: Layers, survey: Survey) -> bool:
    tag, node = layers[-1]
    if tag == "TransactionStmt":
        return node["kind"].removeprefix("TRANS_STMT_") in ("BEGIN", "START", "SAVEPOINT", "RELEASE")
    return (
        all(tag in _KEEP_THE_SESSION for tag, _ in layers)
        and "intoClause" not in survey.tags
        and all(
            name in _EVERYDAY_FUNCTIONS if schema is None else schema == "pg_catalog" and name != "set_config"
            for schema, name in (call.name for call in survey.calls)
        )
        and not any(
            each.purpose is Purpose.WRITE and each.name.name == "pg_settings" for each in survey.references
        )
    )


def query_span(layers: Layers, text: str) -> tuple[int, int] | None:
    if layers[-1][0] != "SelectStmt":
        return None
    stream = significant_tokens(text)
    for tag, node in layers[:-1]:
        next(stream)
        if tag == "CopyStmt":
            return next(stream).end, _closing_parenthesis(stream).start
        if tag != "ExplainStmt":
            last = "as" if tag == "PrepareStmt" else "for"
            next(token for token in stream if token.text.lower() == last)
        elif options := node.get("options"):
            if next(stream).text == "(":
                _closing_parenthesis(stream)
            elif len(options) == 2:  # ANALYZE VERBOSE
                next(stream)
    return next(stream).start, len(text)


def _closing_parenthesis(stream: Iterator[Token]) -> Token:
    depth = 1
    while depth:
        token = next(stream)
        depth += (token.text == "(") - (token.text == ")")
    return token


def intent_of(explain: Json) -> Intent | None:
    options = {
        each["DefElem"]["defname"]: _text(each["DefElem"].get("arg")) for each in explain.get("options", ())
    }
    chosen = {name for name, value in options.items() if value.lower() not in ("false", "off", "0")}
    return Intent("analyze" in chosen, options.get("format") == "json") if "intent" in chosen else None


def setting_of(node: Json) -> tuple[str, str] | None:
    if node["kind"] != "VAR_SET_VALUE":
        return None
    return node["name"].lower(), ", ".join(_text(argument) for argument in node.get("args", ()))


def _text(value: object) -> str:
    """Of a constant, however it is wrapped."""
    while isinstance(value, dict):
        value = next(iter(value.values()), 0)  # JSON leaves out a zero
    return "true" if value is None else str(value)
