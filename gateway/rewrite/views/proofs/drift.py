"""Whether a value that was stored some time ago is the one that the client's session would compute."""

from gateway.rewrite.views.algebra.expressions import Cast, Constant, Expr, Function, Operator
from gateway.rewrite.views.algebra.inference import type_name
from gateway.rewrite.views.proofs.calendar import read_moment
from gateway.rewrite.views.proofs.canonical import EXTRACT, canonical
from gateway.rewrite.views.proofs.periods import period_of

_ZONED = "timestamptz"


def follows_time_zone(expression: Expr) -> bool:
    return _follows(canonical(expression))


def _follows(expression: Expr) -> bool:
    period = period_of(expression)
    if period and _ZONED not in (type_name(expression), type_name(period.moment)):
        return _follows(period.moment)
    match expression:
        case Cast(Constant(text, True), result) if result.name == _ZONED:
            moment = read_moment(text)
            return not (moment and moment.tzinfo)
        case Cast(arg, result) if (result.name == _ZONED) != (type_name(arg) == _ZONED):
            return True
        case Function(name, (Constant(field, True), moment, *_)) if name in (EXTRACT, "date_part"):
            if type_name(moment) in (_ZONED, "") and field != "epoch":
                return True
        case Function("to_char", (Cast(day), Constant(pattern, True))) if type_name(day) == "date":
            return "TZ" in pattern.upper() or "OF" in pattern.upper() or _follows(day)
        case Function("timezone", (_, _)) | Function("date_trunc", (_, _, _)):
            pass
        case Function("to_timestamp", (_, _)):
            return True
        case Function(name, args) if _ZONED in map(type_name, args):
            return True
        case Function("date_trunc" | "to_char" | "date", args) if any(
            a.columns and not type_name(a) for a in args
        ):
            return True
        case Operator(name, args) if name != "CASE" and _ZONED in map(type_name, args):
            if any(type_name(arg) != _ZONED for arg in args):
                return True
    return any(map(_follows, expression.parts()))
