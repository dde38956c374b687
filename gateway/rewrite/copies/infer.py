"""Finds the allowed tables that were made from a query's denied and costly ones."""

import time
from collections import defaultdict
from dataclasses import dataclass, field, replace

from gateway.catalog.objects import Relation
from gateway.rewrite.candidate import Derivation
from gateway.rewrite.copies.conversions import DOUBTFUL
from gateway.rewrite.copies.copy import Copy
from gateway.rewrite.copies.examine import Examination
from gateway.rewrite.copies.origins import first_key
from gateway.rewrite.copies.probes import KEEP_SECONDS, Probes
from gateway.rewrite.copies.recoding import Comparisons
from gateway.rewrite.copies.shelf import Shelf
from gateway.rewrite.copies.source import Source
from gateway.rewrite.task import Task

_WORTH_OFFERING = 0.5


@dataclass(slots=True)
class _Findings:
    """What is known of one source."""

    copies: list[Copy] = field(default_factory=list)
    near_misses: list[tuple[str, str]] = field(default_factory=list)
    flaws: list[tuple[str, str, str]] = field(default_factory=list)  # each after its column in the source
    expiry: float = 0.0


async def infer_derivations(task: Task) -> list[Derivation]:
    """Definitions for the tables that have none, each as a view over the source would have it."""
    probes, comparisons = Probes(task), Comparisons(task)
    sources = {each.relation.oid: each for each in task.obstacles if each.relation}
    derivations = []
    for obstacle in sources.values():
        table, means = obstacle.relation, obstacle.rule.means if obstacle.rule else None
        if table is None or table.oid not in task.index.positions:
            continue
        findings = task.memo(("copies.findings", table.oid, means), _Findings)
        if findings.expiry <= time.monotonic():
            await _search(findings, table, means, task, probes)
        for name, what, why in findings.flaws:
            if _may_read(task.query_text, name):
                task.reject(what, why)
        for what, why in findings.near_misses:
            task.reject(what, why)
        for copy in findings.copies:
            derivations.append(copy.derivation(await comparisons.confidences(copy, probes)))
    return derivations


def _may_read(query: str, column: str) -> bool:
    return column.lower() in query.lower() or "*" in query.replace("(*)", "")


async def _search(
    findings: _Findings, table: Relation, means: str | None, task: Task, probes: Probes
) -> None:
    shelf = task.memo("copies.shelf", lambda: Shelf(task.access, task.index))
    source = Source(table, means, shelf)
    unanswered = probes.unanswered
    copies, near_misses, flaws = [], [], []
    results = await _examine(source, probes)
    for candidate, result in results.items():
        if isinstance(result, str):
            near_misses.append((candidate.full_name, result))
        elif result and result.confidence >= _WORTH_OFFERING and result.usable():
            copies.append(result)
            flaws += [
                (reading.input.column.name, f"{candidate.full_name}.{name}", reading.flaw)
                for name, reading in result.readings.items()
                if reading.flaw and reading.input
            ]
    await _settle_disputes([each for each in results.values() if isinstance(each, Copy)], source, probes)
    findings.copies, findings.near_misses, findings.flaws = copies, near_misses, flaws
    # What was found without an answer to some probe is looked into again.
    findings.expiry = time.monotonic() + KEEP_SECONDS if probes.unanswered == unanswered else 0.0


async def _examine(source: Source, probes: Probes) -> dict[Relation, Copy | str | None]:
    tables = source.shelf.shortlist(source.table, source.rows)
    results = {table: await Examination(source, table, probes).result() for table in tables}
    # One part of a split table may name its subject, and the other only share its new key.
    sure = [each for each in results.values() if isinstance(each, Copy) and each.confidence > DOUBTFUL]
    keys = {key[0] for key in map(Copy.key, sure) if len(key) == 1}
    source.key_names = keys - {column.name for column in source.table.columns}
    for table in set(tables) - {copy.table for copy in sure}:
        if first_key(table).name in source.key_names:
            results[table] = await Examination(source, table, probes).result()
    return results


async def _settle_disputes(copies: list[Copy], source: Source, probes: Probes) -> None:
    """Two tables that both hold a column of all rows must agree on it, or one of them is no true copy."""
    # Where the row count says little, a namesake casts doubt even if it is no likely copy itself.
    is_small = not source.shelf.is_telling(source.rows)
    names = {copy.table.name for copy in copies if copy.confidence > DOUBTFUL and is_small}
    claims = defaultdict(list)
    for copy in copies:
        if (
            (copy.confidence > DOUBTFUL or copy.table.name in names)
            and not copy.grouped
            and not copy.conditions
        ):
            for name, reading in copy.sure().items():
                if reading.input and (is_small or not reading.input.unique):
                    claims[reading.sql].append((copy, name))
    for rivals in (each for each in claims.values() if len(each) > 1):
        prints = {await probes.fingerprint(copy.table, name) for copy, name in rivals}
        if len(prints) > 1 or None in prints:
            ranked = sorted(rivals, key=lambda rival: -rival[0].readings[rival[1]].likeness)
            best, second = (copy.readings[name].likeness for copy, name in ranked[:2])
            for copy, name in ranked[best - second >= 0.25 :]:
                copy.readings[name] = replace(copy.readings[name], cap=DOUBTFUL)
