"""Says in words why a plan was chosen. The client reads it, so it names no value."""

from gateway.rewrite.mapping.plan import Plan

_REASONS = {
    "initials": "by its initials",
    "joined": "joined in by a foreign key",
    "rare_value_found": "which holds the query's value",
    "value_found": "which holds the query's value",
    "other_case": "in another letter case",
    "pivoted": "where the name is kept as a value or the value as a name",
    "value_missing": "which lacks the query's value",
    "range_splits": "whose values lie around the query's",
}
_FINDINGS = {
    "link_foreign_key": "the join follows a foreign key",
    "split": "the query joins two parts of one table by its key",
    "merged": "the query joins two tables that are merged into one",
    "folded": "rows that repeat a key are read as one",
    "inside_slice": "the query stays inside the part that this table holds",
}


def describe(plan: Plan) -> tuple[str, ...]:
    phrases = list(plan.caveats)
    for table, substitute in plan.substitutes.items():
        names = " and ".join(each.full_name for each in (substitute.relation, *substitute.siblings))
        cut = f", narrowed by {substitute.cut.column.name}" if substitute.cut else ""
        phrases.append(f"{table.name} is read as {names}{cut}")
    for asked, choice in plan.choices.items():
        if origin := choice.origin:
            value = origin.sql(origin.relation.name) if origin.lookup else origin.sql()
            reasons = dict.fromkeys(reason for clue, reason in _REASONS.items() if choice.clues.get(clue))
            if value != asked.name or reasons:
                phrases.append(", ".join([f"{asked.name} is read as {value}", *reasons]))
    phrases += [finding for clue, finding in _FINDINGS.items() if any(each.get(clue) for each in plan.clues)]
    return tuple(phrases)
