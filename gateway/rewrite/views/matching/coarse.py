"""Where a moment need not be exact, because the start of its day or month gives the same result."""

from datetime import tzinfo

from gateway.rewrite.views.algebra.expressions import Aggregate, Cast, Constant, Expr, Function, Operator
from gateway.rewrite.views.algebra.inference import is_untyped, type_name
from gateway.rewrite.views.algebra.types import MOMENTS, Type
from gateway.rewrite.views.proofs.calendar import ALL_GRAINS, NO_GRAINS, SECONDS, WITHIN, Grains
from gateway.rewrite.views.proofs.canonical import EXTRACT, FIELDS, canonical
from gateway.rewrite.views.proofs.encoding import literal_number
from gateway.rewrite.views.proofs.periods import (
    boundaries,
    is_utc,
    last_moments,
    literal_span,
    local_time_of,
    pattern_grains,
)

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def coarse_argument(expression: Expr, wanted: Grains, zone: tzinfo | None) -> tuple[int, Grains]:
    """The place of such an argument, and the grains that are fine enough for it.

    With `wanted`, the expression itself need only lie in the right period of one of those grains.
    """
    match expression:
        case Cast(moment, Type("date")) | Function("date", (moment,)) if _is_moment(moment):
            return 0, _through("day", wanted)
        case Cast(moment, Type("timestamp" | "timestamptz", ())) if _is_moment(moment):
            return 0, frozenset(grain for grain in wanted if "day" in WITHIN[grain])
        case Function("timezone") if local_time_of(canonical(expression), zone):
            return 1, frozenset(grain for grain in wanted if "day" in WITHIN[grain])
        case Function("date_trunc", (unit, moment)) if _is_moment(moment):
            return 1, _through(_word(unit).lower(), wanted)
        case Function(name, (field, moment)) if name in (EXTRACT, "date_part") and _is_moment(moment):
            if _is_epoch(expression):
                return 1, wanted if type_name(moment) == "timestamp" or is_utc(zone) else NO_GRAINS
            return 1, WITHIN.get(FIELDS.get(_word(field).lower(), ""), NO_GRAINS)
        case Function("to_char", (moment, pattern)) if _is_moment(moment) and _word(pattern):
            return 0, pattern_grains(_word(pattern))
        case Function("floor", (Operator("/", (seconds, size)),)) if _is_epoch(seconds):
            # Buckets of so many seconds since 1970, as Grafana makes them.
            length = literal_number(size) or 0
            return 0, frozenset(
                grain for grain in WITHIN["day"] if length > 0 and not length % SECONDS[grain]
            )
        case Operator("/", (seconds, _)) if _is_epoch(seconds):
            return 0, wanted
        case Operator("+" | "-", (moment, length)) if _is_moment(moment):
            span = literal_span(canonical(length))
            return 0, wanted & span.keeps() if span and not span.months else NO_GRAINS
        case Operator("IS NULL", (moment,)) | Aggregate("count", (moment,), distinct=False) if _is_moment(
            moment
        ):
            return 0, ALL_GRAINS
        case Aggregate("min" | "max", template=None):
            return 0, wanted
        case Operator(name, (left, right)) if name in MIRRORED:
            if left.columns and (enough := _bounded(left, name, right, zone)):
                return 0, enough
            return 1, _bounded(right, MIRRORED[name], left, zone)
    return 0, NO_GRAINS


def _is_moment(expression: Expr) -> bool:
    return type_name(expression) in MOMENTS


def _is_epoch(expression: Expr) -> bool:
    match expression:
        case Function(name, (field, _)):
            return name in (EXTRACT, "date_part") and _word(field).lower() == "epoch"
    return False


def _bounded(moment: Expr, comparison: str, bound: Expr, zone: tzinfo | None) -> Grains:
    if not _is_moment(moment):
        return NO_GRAINS
    bound = canonical(Cast(bound, Type(type_name(moment))) if is_untyped(bound) else bound)
    return boundaries(bound, zone) if comparison in ("<", ">=") else last_moments(bound, moment, zone)


def _through(grain: str, wanted: Grains) -> Grains:
    if grain not in WITHIN:
        return NO_GRAINS
    return WITHIN[grain].union(each for each in wanted if grain in WITHIN[each])


def _word(argument: Expr) -> str:
    match argument:
        case Constant(text, True) | Cast(Constant(text, True), Type("text")):
            return text
    return ""
