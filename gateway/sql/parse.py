"""Splits a message into statements, and says what is known of each from its text."""

from collections.abc import Callable
from dataclasses import replace

from gateway.sql.commands import command_of, intent_of, keeps_session, query_span, setting_of, unwrap, writes
from gateway.sql.grammar import Json, ParseError, character_offsets, raw_statements
from gateway.sql.statement import Purpose, Reach, Statement
from gateway.sql.survey import SEQUENCE_FUNCTIONS, Survey
from gateway.sql.text import tokens
from gateway.sql.utility import listed_relations, utility_reach
from gateway.sql.versions import NEW_KEYWORDS, NEW_NODES, as_read_before

__all__ = ["ParseError", "parse"]

_QUERIES = frozenset({"SelectStmt", "InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt"})
_LITERALS_ARE_DATA = _QUERIES | {"TransactionStmt", "DeclareCursorStmt", "FetchStmt", "ExecuteStmt"}
_STORE_A_QUERY = frozenset(
    {"ViewStmt", "RuleStmt", "CreatePolicyStmt", "AlterPolicyStmt", "CreateFunctionStmt"}
)
_READ_THEIR_LITERALS = SEQUENCE_FUNCTIONS | {"set_config"}
_NOTHING = Reach()


def parse(text: str) -> list[Statement]:
    """Raises ParseError if any part of the text is not SQL, as Postgres does before it runs the first."""
    return [_with_older_readings(statement, newer) for statement, newer in _statements(text)]


def _statements(text: str) -> list[tuple[Statement, bool]]:
    raw = raw_statements(text, skim=True)
    to_characters = character_offsets(text)
    found = []
    end = 0
    for each in raw:
        location = each.get("stmt_location", 0)
        first = to_characters(location)
        # The comments since the last semicolon belong to this statement.
        start = end + max((token.end for token in tokens(text[end:first]) if token.text == ";"), default=0)
        end = to_characters(location + each["stmt_len"]) if "stmt_len" in each else len(text)
        found.append(_statement(each["stmt"], text[start:end], start, to_characters))
    return found


def _statement(
    tree: Json, text: str, start: int, to_characters: Callable[[int], int]
) -> tuple[Statement, bool]:
    """The statement, and whether it may use syntax that older servers read otherwise."""
    ((tag, node),) = tree.items()
    survey = Survey(tree, (lambda offset: to_characters(offset) - start) if start else to_characters)
    references = survey.references
    reach = _NOTHING
    if tag not in _QUERIES:
        references += listed_relations(tag, node, text)
        reach = utility_reach(tag, node, text)
        for element in node.get("schemaElts", ()):
            inner = utility_reach(*next(iter(element.items())), text)
            reach = reach._replace(schemas=reach.schemas + inner.schemas)
    references.sort(key=lambda reference: reference.start)
    called = {call.name.name for call in survey.calls}
    layers = unwrap(tag, node)
    command, target = command_of(layers)
    writing = writes(layers, survey.tags, called)
    statement = Statement(
        text=text,
        start=start,
        command=command,
        target=target,
        names=tuple(dict.fromkeys([each.name for each in references if each.purpose is not Purpose.REPLACE])),
        query_span=None if writing else query_span(layers, text),
        intent=intent_of(node) if tag == "ExplainStmt" else None,
        keeps_session=keeps_session(layers, survey),
        # UESCAPE is a literal that changes how a quoted name is read.
        literals_matter=tag not in _LITERALS_ARE_DATA
        or not called.isdisjoint(_READ_THEIR_LITERALS)
        or '&"' in text,
        references=tuple(references),
        reach=Reach(
            tuple(survey.calls),
            frozenset(survey.attributes),
            frozenset(survey.selections),
            frozenset(survey.operators),
            frozenset(survey.types),
            reach.schemas,
            reach.roles,
            reach.opaque,
        ),
        writes=writing,
        stores_query=not _STORE_A_QUERY.isdisjoint(survey.tags),
        setting=setting_of(node) if tag == "VariableSetStmt" else None,
    )
    return statement, not (called.isdisjoint(NEW_KEYWORDS[160000]) and survey.tags.isdisjoint(NEW_NODES))


def _with_older_readings(statement: Statement, newer: bool) -> Statement:
    if not newer:
        return statement
    older: list[tuple[int, Statement | None]] = []
    names = statement.names
    for version in NEW_KEYWORDS:
        try:
            ((reading, _),) = _statements(as_read_before(version, statement.text))
        except ParseError:
            older.append((version, None))
        else:
            older.append((version, reading))
            names += reading.names
    return replace(statement, names=tuple(dict.fromkeys(names)), older=tuple(older), literals_matter=True)
