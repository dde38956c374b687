"""Splits a message into statements, and says what is known of each from its text."""

import sys
from collections.abc import Callable
from dataclasses import replace

from gateway.sql.commands import command_of, intent_of, keeps_session, query_span, setting_of, unwrap, writes
from gateway.sql.grammar import Json, ParseError, character_offsets, raw_statements
from gateway.sql.statement import Purpose, Reach, Statement
from gateway.sql.survey import SEQUENCE_FUNCTIONS, Survey
from gateway.sql.text import tokens
from gateway.sql.utility import in_new_schema, listed_relations, utility_reach
from gateway.sql.versions import NEW_CALLS, NEW_KEYWORDS, NEW_NODES, as_read_before, without_new_keywords

__all__ = ["ParseError", "parse"]

_QUERIES = frozenset({"SelectStmt", "InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt"})
_LITERALS_ARE_DATA = _QUERIES | {"TransactionStmt", "DeclareCursorStmt", "FetchStmt", "ExecuteStmt"}
_ANALYSED_EARLY = _QUERIES | {"ExplainStmt", "DeclareCursorStmt", "CreateTableAsStmt", "PrepareStmt"}
_STORE_A_QUERY = frozenset(
    {"ViewStmt", "RuleStmt", "CreatePolicyStmt", "AlterPolicyStmt", "CreateFunctionStmt"}
)
_READ_LITERALS = SEQUENCE_FUNCTIONS | {"set_config"}
_TOO_OLD = Reach(opaque="a statement that uses a keyword as a name")


def parse(text: str) -> list[Statement]:
    """Raises ParseError if any part of the text is not SQL, as Postgres does before it runs the first."""
    try:
        return _statements(text)
    except ParseError as error:
        masked = without_new_keywords(text) if error.sqlstate == "42601" else text
        if masked == text:
            raise
        try:
            outlines = _statements(masked)
        except ParseError:
            raise error from None
    # Only older servers can parse it, and their readings are the ones that will be checked.
    return [
        _with_older_readings(
            replace(each, text=text[each.start : each.start + len(each.text)], names=(), reach=_TOO_OLD)
        )
        for each in outlines
    ]


def _statements(text: str) -> list[Statement]:
    raw = raw_statements(text, skim=True)
    to_characters = character_offsets(text)
    found = []
    end = 0
    for each in raw:
        location = each.get("stmt_location", 0)
        start = end
        if (first := to_characters(location)) > end:  # the comments since the last semicolon belong to it
            start += max((token.end for token in tokens(text[end:first]) if token.text == ";"), default=0)
        end = to_characters(location + each["stmt_len"]) if "stmt_len" in each else len(text)
        found.append(_statement(each["stmt"], text[start:end], start, to_characters))
    return found


def _statement(tree: Json, text: str, start: int, to_characters: Callable[[int], int]) -> Statement:
    ((tag, node),) = tree.items()
    survey = Survey(tree, (lambda offset: to_characters(offset) - start) if start else to_characters)
    references = survey.references
    reach = Reach(
        tuple(survey.calls),
        frozenset(survey.attributes),
        frozenset(survey.selections),
        frozenset(survey.operators),
        frozenset(survey.types),
    )
    if tag not in _QUERIES:
        references += listed_relations(tag, node, text)
        more = utility_reach(tag, node, text)
        reach = reach._replace(schemas=more.schemas, roles=more.roles, opaque=more.opaque)
    if tag == "CreateSchemaStmt":
        references = in_new_schema(node, references)
    references.sort(key=lambda reference: reference.start)
    called = {call.name.name for call in survey.calls}
    layers = unwrap(tag, node)
    command, target = command_of(layers)
    writing = writes(layers, survey.tags, called)
    has_escaped_name = '&"' in text  # the literal after UESCAPE changes how it is read
    statement = Statement(
        text=text,
        start=start,
        command=command,
        target=target,
        names=tuple(dict.fromkeys([each.name for each in references if each.purpose is not Purpose.REPLACE])),
        query_span=None if writing else query_span(layers, text),
        intent=intent_of(node) if tag == "ExplainStmt" else None,
        keeps_session=keeps_session(layers, survey),
        literals_matter=tag not in _LITERALS_ARE_DATA or bool(called & _READ_LITERALS) or has_escaped_name,
        references=tuple(references),
        reach=reach,
        writes=writing,
        stores_query=not _STORE_A_QUERY.isdisjoint(survey.tags),
        analysed_late=tag not in _ANALYSED_EARLY or layers[-1][0] == "ExecuteStmt",
        setting=setting_of(node) if tag == "VariableSetStmt" else None,
    )
    is_newer = any(call.name in NEW_CALLS for call in survey.calls) or not NEW_NODES.isdisjoint(survey.tags)
    return _with_older_readings(statement) if is_newer else statement


def _with_older_readings(statement: Statement) -> Statement:
    older: list[tuple[int, Statement | None]] = []
    names = statement.names
    for version in NEW_KEYWORDS:
        text = as_read_before(version, statement.text)
        if text == statement.text and statement.reach is not _TOO_OLD:
            continue
        try:
            (reading,) = _statements(text)
        except ParseError:
            older.append((version, None))
        else:
            older.append((version, replace(reading, older=())))
            names += reading.names
    if statement.reach is _TOO_OLD:
        older.append((sys.maxsize, None))  # to every later server it is a syntax error
    return replace(statement, names=tuple(dict.fromkeys(names)), older=tuple(older), literals_matter=True)
