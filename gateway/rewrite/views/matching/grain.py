"""Whether a query groups as finely as a rollup does."""

from gateway.rewrite.views.algebra.expressions import Cast, Constant, Expr, operator, walk
from gateway.rewrite.views.algebra.inference import type_name
from gateway.rewrite.views.algebra.queries import Block
from gateway.rewrite.views.algebra.types import Type
from gateway.rewrite.views.matching.match import Match
from gateway.rewrite.views.matching.offer import build_offer
from gateway.rewrite.views.matching.translate import Translator
from gateway.rewrite.views.proofs.calendar import floor
from gateway.rewrite.views.proofs.canonical import canonical
from gateway.rewrite.views.proofs.keys import Closure
from gateway.rewrite.views.proofs.periods import literal_moment, period_of
from gateway.rewrite.views.proofs.prover import Facts, Prover


def has_one_row_per_group(block: Block, match: Match, prover: Prover) -> bool:
    grain = match.rollup.grain if match.rollup else None
    if grain is None or block.has_grouping_sets:
        return False
    decided = Closure(block, block.keys)
    if not block.ids - match.covers <= decided.rows:
        return False
    open_keys = [key for key in grain if not decided.has(key)]
    if not open_keys:
        return True
    say = Translator([build_offer((each, each) for each in decided.known)], block.ids, prover)
    return all(say.attempt(key) or _within_one_period(key, block, prover) for key in open_keys)


def _within_one_period(key: Expr, block: Block, prover: Prover) -> bool:
    period = period_of(canonical(key))
    if period is None:
        return False
    bounds = [each for each in block.where if each.columns == key.columns]
    if len(bounds) < 2:
        return False
    revealed = [canonical(prover.reveal(each)) for each in bounds]
    moments = {moment for each in walk(revealed) if (moment := literal_moment(each, prover.zone))}
    if not moments:
        return False
    start = Constant(floor(min(moments), period.grain).isoformat(" "), quoted=True)
    return prover.implies(Facts(tuple(revealed)), operator("=", key, Cast(start, Type(type_name(key)))))
