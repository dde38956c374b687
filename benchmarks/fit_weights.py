"""Fits the weights of the mapping's clues: python -m benchmarks.fit_weights CASES [CASES ...]

Each folder is a suite for `pgintent eval`, with a policy and `gold` queries. This prints cross-validated
figures and writes gateway/rewrite/mapping/weights.py. The search itself uses the weights, so repeat the
run until they stay.
"""

import asyncio
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.weight_examples import Example, collect
from benchmarks.weight_priors import GUARDS, PRIORS
from gateway.cli.evaluation import database
from gateway.cli.evaluation.cases import find_suites
from gateway.demo.postgres import ThrowawayPostgres
from gateway.policy.rules import DEFAULT_MIN_CONFIDENCE
from gateway.rewrite.mapping import weights

Array = NDArray[np.float64]

FOLDS = 5
PRIOR = np.array(list(PRIORS.values()), float)
# How far a weight is expected to lie from its prior.
SPREAD = np.where([name in GUARDS for name in PRIORS], 0.01, 0.3 + 0.15 * np.abs(PRIOR))


def shares(scores: Array) -> Array:
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


def fit(examples: Sequence[Example]) -> Array:
    """The weights under which the right plans are likeliest, by Newton's method. None changes its sign."""
    fitted = PRIOR.copy()
    for _ in range(15):
        slope, curvature = (PRIOR - fitted) / SPREAD**2, np.diag(SPREAD**-2)
        for each in examples:
            scores = each.clues @ fitted
            chances = shares(scores)
            expected = chances @ each.clues
            slope += each.weight * (shares(scores[each.is_right]) @ each.clues[each.is_right] - expected)
            likely = chances > 1e-4
            offsets = each.clues[likely] - expected
            curvature += each.weight * (offsets.T * chances[likely]) @ offsets
        free = np.flatnonzero((fitted != 0) | (slope * PRIOR >= 0))
        step = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        fitted[free] += step / max(1, np.abs(step).max() / 2)
        fitted[fitted * PRIOR < 0] = 0
    return fitted


def outcome(example: Example, fitted: Array) -> str:
    chances = np.bincount(example.answers, shares(example.clues @ fitted))
    best = example.answers == chances.argmax()
    if chances.max() < DEFAULT_MIN_CONFIDENCE or not example.would_run[best].any():
        return "refused"
    return "right" if example.is_right[best].any() else "wrong"


def cross_validate(examples: Sequence[Example]) -> None:
    """No schema's cases are judged by weights that were fitted on that schema."""
    folds = [zlib.crc32(each.schema.encode()) % FOLDS for each in examples]
    fitted = [fit([e for e, own in zip(examples, folds, strict=True) if own != n]) for n in range(FOLDS)]
    outcomes: dict[str, list[str]] = {}
    for each, fold in zip(examples, folds, strict=True):
        outcomes.setdefault(each.kind, []).append(outcome(each, fitted[fold]))
    for kind, found in sorted(outcomes.items()):
        print(f"{kind:32} {len(found):4} cases {found.count('right'):4} right {found.count('wrong'):3} wrong")


def write(fitted: Array) -> None:
    values, path = dict(zip(PRIORS, fitted.round(1) + 0, strict=True)), Path(weights.__file__)
    path.write_text(re.sub(r'"(\w+)": [-\d.]+', lambda m: f'"{m[1]}": {values[m[1]]}', path.read_text()))


def main(folders: Sequence[str]) -> None:
    examples: list[Example] = []
    for suite in (suite for folder in folders for suite in find_suites(Path(folder))):
        with ThrowawayPostgres() as server, tempfile.TemporaryDirectory() as policies:
            shutil.copy(suite.folder / "policy.yaml", policies)
            database.build(server, database.setup_file(suite.folder), Path(policies), "analyst")
            examples += asyncio.run(collect(suite.cases, server.url(), Path(policies)))
    cross_validate(examples)
    write(fit(examples))


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
