"""The verdict on one statement."""

from collections.abc import Sequence
from dataclasses import replace

from gateway.catalog.objects import Relation
from gateway.policy.access import Access
from gateway.policy.checks.calls import check_calls, runs_nothing_doubtful
from gateway.policy.checks.commands import check_command
from gateway.policy.checks.findings import conclude
from gateway.policy.checks.inquiry import Inquiry, RefusedError, UndecidedError
from gateway.policy.checks.relations import check_relations, pin_names, side_effect
from gateway.policy.rules import Fallback
from gateway.policy.verdict import Blocked, Forward, Lookup, Refusal, Verdict
from gateway.sql.statement import Edit, Name, Purpose, Reference, Resolution, Statement
from gateway.sql.text import apply_edits

_FORWARD = Forward()
_USUAL_PATH = ("pg_catalog", "public")
_TOO_DEEP = Refusal("54001", "statement is nested too deeply to check its columns")
_NEWER_SYNTAX = Refusal("42601", "syntax error", "The statement uses syntax that this server does not have.")


def check(
    statement: Statement,
    access: Access,
    names: Resolution | None = None,
    search_path: Sequence[str] | None = None,
) -> Verdict:
    """Without `names`: a Forward without edits, a Blocked without obstacles, or Lookup. With them, no Lookup.

    Without `search_path`, a bare function name may mean a function of any schema.
    """
    reading = statement.as_read_by(access.catalog.server_version)
    if reading is None:
        return Blocked(_NEWER_SYNTAX) if access.guarded else _FORWARD
    if refusal := check_command(reading, access):
        return Blocked(refusal)
    try:
        verdict = _examine(reading, access, names, None if reading.analysed_late else search_path)
    except UndecidedError as error:
        return Lookup(error.refresh)
    except RefusedError as error:
        verdict = Blocked(error.refusal)
    except RecursionError:
        return Blocked(_TOO_DEEP) if access.guarded else _FORWARD
    if names is None:
        return verdict if isinstance(verdict, Forward) and not verdict.edits else Lookup()
    return verdict if reading is statement else _for_original(verdict, statement, reading)


def _examine(
    statement: Statement, access: Access, names: Resolution | None, search_path: Sequence[str] | None
) -> Forward | Blocked:
    references = [
        each
        for each in statement.references
        if each.purpose is not Purpose.REPLACE
        and (not each.unread or statement.stores_query)
        and (each.purpose is not Purpose.MANAGE or access.guarded)  # otherwise Postgres decides
        and (names is not None or _needs_a_look(each, statement, access))
    ]
    checks_calls = access.denies and not runs_nothing_doubtful(statement, access) and access.guarded
    if not references and not checks_calls:
        return _FORWARD
    presumed = _presume(statement, references, access) if names is None else names
    inquiry = Inquiry(statement, access, presumed, names is not None, search_path)
    if checks_calls:
        check_calls(inquiry)
    findings = [each for each in check_relations(inquiry, references) if each.refusal or statement.query_span]
    if names is not None and access.guarded:
        pin_names(inquiry)
    return conclude(findings, tuple(sorted(inquiry.edits)))


def _needs_a_look(reference: Reference, statement: Statement, access: Access) -> bool:
    name, is_read = reference.name, statement.query_span is not None
    hindered = access.hindered(name, grants=is_read)
    if reference.implied and access.guarded:
        raise UndecidedError
    if hindered is None and name.schema != "pg_temp" and (is_read or access.denies):
        raise UndecidedError
    if is_read and access.policy.missing is Fallback.REWRITE and _may_be_off_path(name, access):
        raise UndecidedError
    if statement.writes and access.denies:
        for relation in access.meanings(name):
            if side_effect(access, statement, reference, relation):
                raise UndecidedError
    return bool(hindered)


def _may_be_off_path(name: Name, access: Access) -> bool:
    """A bare name is missing, for all that it is allowed, if the search path lacks its schema."""
    return name.schema is None and all(each.schema not in _USUAL_PATH for each in access.meanings(name))


def _presume(statement: Statement, references: list[Reference], access: Access) -> dict[Name, Relation]:
    """The worst that the names can mean, where a statement that passes under it passes anywhere."""
    presumed = {}
    for reference in references:
        hindered = access.hindered(reference.name, grants=statement.query_span is not None) or ()
        # With two, a temporary namesake of one could leave a column name to the other.
        if len(hindered) > 1 or (reference.name.schema is None and len(references) > 1):
            raise UndecidedError
        presumed[reference.name] = hindered[0]
    return presumed


def _for_original(verdict: Forward | Blocked, statement: Statement, reading: Statement) -> Verdict:
    """The verdict's offsets are in the text of an older server's reading, which has more quotes."""
    if isinstance(verdict, Blocked) and verdict.refusal:
        verdict = replace(verdict, refusal=replace(verdict.refusal, position=None))
    if not verdict.edits:
        return verdict
    return replace(verdict, edits=(Edit(0, len(statement.text), apply_edits(reading.text, verdict.edits)),))
