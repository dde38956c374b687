"""The verdict on one statement."""

from collections.abc import Sequence
from dataclasses import replace

from gateway.catalog.objects import Kind, Relation
from gateway.policy import refusals
from gateway.policy.access import Access
from gateway.policy.calls import check_calls, runs_nothing_doubtful
from gateway.policy.inquiry import Inquiry, RefusedError, UndecidedError
from gateway.policy.relations import Finding, check_relations, pin_names, refuse_all_of
from gateway.policy.rules import Fallback, Grade
from gateway.policy.verdict import Blocked, Cause, Forward, Lookup, Obstacle, Refusal, Verdict
from gateway.sql.statement import Edit, Name, Purpose, Reference, Resolution, Statement
from gateway.sql.text import apply_edits

_FORWARD = Forward()
_SETTINGS = {"pgintent.accept": Grade, "pgintent.fallback": Fallback}
_TOO_DEEP = Refusal("54001", "statement is nested too deeply to check its columns")
_NEWER_SYNTAX = Refusal("42601", "syntax error", "The statement uses syntax that this server does not have.")
# Postgres finds a missing table before it checks any privilege.
_URGENCY = {Cause.MISSING: 0, Cause.DENIED: 1, Cause.COSTLY: 2}


def check(
    statement: Statement,
    access: Access,
    names: Resolution | None = None,
    search_path: Sequence[str] | None = None,
) -> Verdict:
    """Without `names`: a Forward without edits, a Blocked without obstacles, or Lookup. With them, no Lookup.

    Without `search_path`, a bare function name may mean a function of any schema.
    """
    for version, reading in statement.older:
        if access.catalog.server_version < version:
            return _check_older(statement, reading, access, names, search_path)
    if refusal := _refusal_anywhere(statement, access):
        return Blocked(refusal)
    try:
        references = _hindered_references(statement, access, names)
        quiet = not access.denies or runs_nothing_doubtful(statement, access) or not access.guarded
        if quiet and not references:
            return _FORWARD
        presumed = _presume(statement, references, access) if names is None else names
        inquiry = Inquiry(statement, access, presumed, names is not None, search_path)
        if not quiet:
            check_calls(inquiry)
        findings = list(check_relations(inquiry, references))
    except UndecidedError as error:
        return Lookup(error.refresh)
    except RefusedError as error:
        return Lookup() if names is None else Blocked(error.refusal)
    except RecursionError:
        return Blocked(_TOO_DEEP) if access.guarded else _FORWARD
    if statement.query_span is None:
        findings = [finding for finding in findings if finding.refusal]
    if names is None:
        return Lookup() if findings else _FORWARD
    if access.guarded:
        pin_names(inquiry)
    return _conclude(findings, tuple(sorted(inquiry.edits)))


def _check_older(
    statement: Statement,
    reading: Statement | None,
    access: Access,
    names: Resolution | None,
    search_path: Sequence[str] | None,
) -> Verdict:
    if reading is None:
        return Blocked(_NEWER_SYNTAX) if access.guarded else _FORWARD
    verdict = check(reading, access, names, search_path)
    if isinstance(verdict, Lookup) or not verdict.edits:
        return verdict
    return replace(verdict, edits=(Edit(0, len(statement.text), apply_edits(reading.text, verdict.edits)),))


def _refusal_anywhere(statement: Statement, access: Access) -> Refusal | None:
    """For what no connection's state can change."""
    if statement.setting and (choices := _SETTINGS.get(statement.setting[0])):
        name, value = statement.setting
        if value and value.upper() not in choices.__members__:
            hint = f"Available values: {', '.join(map(str, choices))}."
            return Refusal("22023", f'invalid value for parameter "{name}": "{value}"', hint=hint)
    reach = statement.reach
    if reach.opaque and access.guarded:
        return refusals.opaque(reach.opaque)
    if reach.roles and reach.roles != (access.login,) and access.guarded:
        return refusals.opaque("ALTER ROLE")
    for schema in reach.schemas:
        if access.guarded and (content := _denied_content(schema, access)):
            return refusals.denied_schema(schema, content)
    for reference in statement.references:
        if reference.purpose is Purpose.REPLACE and access.guarded:
            for view in access.meanings(reference.name):
                if (
                    view.kind == Kind.VIEW
                    and access.can_alter(view)
                    and (refusal := refuse_all_of(access, view))
                ):
                    return refusal
    return None


def _denied_content(schema: str, access: Access) -> str | None:
    for relation in access.catalog.relations.values():
        if relation.schema == schema and access.decide(relation, grants=False).denied_columns:
            return relation.full_name
    functions = (each for each in access.catalog.functions.values() if each.schema == schema)
    return next((f"function {each.name}" for each in functions if not access.routines.permits(each)), None)


def _hindered_references(statement: Statement, access: Access, names: Resolution | None) -> list[Reference]:
    """Those that need a closer look: after a lookup, all that the policy has a say in."""
    is_read = statement.query_span is not None
    found = []
    for reference in statement.references:
        purpose = reference.purpose
        if purpose is Purpose.REPLACE or (purpose is Purpose.MANAGE and not access.guarded):
            continue
        if names is None:
            hindered = access.hindered(reference.name, is_read)
            if hindered is None:
                if reference.name.schema != "pg_temp" and (is_read or access.denies):
                    raise UndecidedError
                continue
            if not hindered and not (purpose is not Purpose.READ and _writes_further(reference, access)):
                continue
        found.append(reference)
    return found


def _writes_further(reference: Reference, access: Access) -> bool:
    if reference.purpose is Purpose.EMPTY_ALL:
        return access.guarded
    return reference.purpose is Purpose.WRITE and any(
        map(access.write_ground, access.meanings(reference.name))
    )


def _presume(statement: Statement, references: list[Reference], access: Access) -> dict[Name, Relation]:
    """The worst that the names can mean, where a statement that passes under it passes anywhere."""
    presumed = {}
    for reference in references:
        hindered = access.hindered(reference.name, statement.query_span is not None) or ()
        # With two, a temporary namesake of one could leave a column name to the other.
        is_bare = reference.name.schema is None
        if len(hindered) != 1 or (is_bare and (len(references) > 1 or _writes_further(reference, access))):
            raise UndecidedError
        presumed[reference.name] = hindered[0]
    return presumed


def _conclude(findings: list[Finding], edits: tuple[Edit, ...]) -> Verdict:
    if not findings:
        return Forward(edits)
    findings.sort(key=lambda finding: _URGENCY[finding.obstacle.cause])
    obstacles: dict[Name, Obstacle] = {}
    for obstacle, _ in findings:
        known = obstacles.setdefault(obstacle.name, obstacle)
        if known.cause is obstacle.cause:  # columns of one table may be under several rules
            obstacles[obstacle.name] = replace(
                known,
                fallback=max(known.fallback, obstacle.fallback),
                accept=max(known.accept, obstacle.accept),
                min_confidence=max(known.min_confidence, obstacle.min_confidence),
            )
    refusal = next((finding.refusal for finding in findings if finding.refusal), None)
    return Blocked(refusal, tuple(obstacles.values()), edits)
