"""Candidates that follow from view definitions, `instead` rules and inferred derivations."""

from collections.abc import Callable, Iterator, Sequence
from datetime import tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pglast import ast

from gateway.catalog.objects import Kind, Relation
from gateway.policy.rules import Action, Grade
from gateway.policy.verdict import Cause
from gateway.rewrite.candidate import Candidate, Derivation
from gateway.rewrite.task import Task
from gateway.rewrite.views.algebra.expression_reader import read_constant
from gateway.rewrite.views.algebra.expressions import Constant, Parameter, UnsupportedError
from gateway.rewrite.views.algebra.queries import Query, all_sources
from gateway.rewrite.views.algebra.reader import Reader
from gateway.rewrite.views.algebra.writer import write
from gateway.rewrite.views.patterns.library import Library
from gateway.rewrite.views.proofs.canonical import canonical
from gateway.rewrite.views.proofs.prover import Prover
from gateway.rewrite.views.rewriting import NoRewriteError, Rewriting
from gateway.rewrite.views.search import Plan
from gateway.sql.tree import parse_select

MAX_REASONS = 6
_SUBJECT = "views"


def view_candidates(task: Task, inferred: Sequence[Derivation] = ()) -> list[Candidate]:
    """Missing tables stay as they are. If there is no candidate, the task is told of the near misses."""
    library = Library(task, inferred)
    prover = Prover(
        _zone(task.request.session.time_zone), lambda marker: _literal(task, marker), library.checks
    )
    reasons: list[tuple[str, str]] = []
    try:
        for query, causes in _readings(task):
            try:
                found = Rewriting(library, prover, task.access, causes).alternatives(query)
            except NoRewriteError as error:
                reasons = reasons or error.reasons
            else:
                texts = {write(rewritten): (rewritten, plans) for rewritten, plans in found}
                return [_candidate(task, text, *rest) for text, rest in texts.items()]
    except UnsupportedError as error:
        reasons = reasons or [(_SUBJECT, f"nothing can be proved of a query with {error}")]
    except RecursionError:
        reasons = reasons or [(_SUBJECT, "the query is nested too deeply for a proof")]
    finally:
        canonical.cache_clear()  # it holds the query's literals, and no other query has its sources
    for what, why in reasons[:MAX_REASONS]:
        task.reject(what, why)
    return []


def _readings(task: Task) -> Iterator[tuple[Query, dict[int, Cause]]]:
    """The query as it stands, then with the views that are obstacles unfolded, then with all of them."""
    obstacles = sorted(task.obstacles, key=lambda each: each.cause is Cause.DENIED)
    causes = {each.relation.oid: each.cause for each in obstacles if each.relation}
    if not causes:
        return

    def hindered(relation: Relation) -> bool:
        decision = task.access.decide(relation)
        return decision.action is not Action.ALLOW or bool(decision.denied_columns)

    tree = task.query()
    query = Reader(task.catalog, task.resolve).read(tree)
    named = _relations(query)
    yield query, causes
    views = [relation for relation in named if _is_view(relation)]
    choices: list[Callable[[Relation], bool]] = []
    choices += [lambda each: _is_view(each) and hindered(each)] if any(map(hindered, views)) else []
    choices += [_is_view] if views else []
    for unfold in choices:
        unfolded = Reader(task.catalog, task.resolve, unfold).read(tree)
        beneath = [relation for relation in _relations(unfolded) if relation not in named]
        # Row security treats a view's owner and the client differently.
        if _relations(unfolded) and not any(relation.row_security for relation in _relations(unfolded)):
            more = {each.oid: _cause(task, each) for each in beneath if hindered(each)}
            yield unfolded, {**more, **causes}


def _cause(task: Task, relation: Relation) -> Cause:
    return Cause.COSTLY if task.access.decide(relation).action is Action.COSTLY else Cause.DENIED


def _is_view(relation: Relation) -> bool:
    return relation.kind is Kind.VIEW and relation.is_user_data and relation.definition is not None


def _relations(query: Query) -> list[Relation]:
    return list(dict.fromkeys(source.relation for source in all_sources(query) if source.relation))


def _candidate(task: Task, text: str, query: Query, plans: Sequence[Plan]) -> Candidate:
    obstacles = [obstacle.relation for obstacle in task.obstacles]
    untouched = [each for each in task.request.names.values() if each not in obstacles]
    chosen = [
        each for plan in plans for match in plan.matches for p in match.patterns for each in p.relations
    ]
    read = _relations(query)
    evidence = tuple(dict.fromkeys(phrase for plan in plans for phrase in plan.evidence))
    return Candidate(
        parse_select(text),
        min((plan.grade for plan in plans), default=Grade.EXACT),
        min((plan.confidence for plan in plans), default=1.0),
        tuple([each for each in read if each in chosen or each not in untouched] or read),
        evidence or ("definitions and keys show that the result needs nothing that is denied",),
    )


def _literal(task: Task, marker: Parameter) -> Constant | None:
    constant = task.constant(ast.ParamRef(number=marker.number))
    return read_constant(constant) if constant else None


def _zone(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
