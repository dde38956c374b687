"""Finds the names in policies that match nothing in a database."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from gateway.catalog.objects import Relation
from gateway.catalog.snapshot import Catalog
from gateway.errors import did_you_mean
from gateway.policy.patterns import Pattern, spell
from gateway.policy.pooling import Policy
from gateway.policy.review.finding import Finding, Topic
from gateway.policy.rules import Rule


class Names:
    """The relations that rules can name."""

    def __init__(self, catalog: Catalog) -> None:
        self._relations = [r for r in catalog.relations.values() if r.kind in "rpvmfS"]
        self._by_name: dict[str, list[Relation]] = defaultdict(list)
        self._by_schema: dict[str, list[str]] = defaultdict(list)
        for relation in self._relations:
            self._by_name[relation.name.lower()].append(relation)
            if not relation.is_system:
                self._by_schema[spell(relation.schema)].append(spell(relation.name))

    def matching(self, pattern: Pattern) -> Iterator[Relation]:
        likely = self._relations if pattern.fixed_name is None else self._by_name.get(pattern.fixed_name, [])
        # Only a full name reaches a system catalog.
        reachable = (relation for relation in likely if pattern.is_full_name or not relation.is_system)
        return (relation for relation in reachable if pattern.matches(relation.schema, relation.name))

    def suggest(self, pattern: Pattern) -> str:
        schema, _, name = pattern.text.rpartition(".")
        if not schema and name.lower() in self._by_schema:
            return f"; did you mean {name}.*?"
        if namesakes := self._by_name.get(pattern.fixed_name or ""):
            return f"; did you mean {spell(namesakes[0].schema, namesakes[0].name)}?"
        if tables := self._by_schema.get(schema) or self._by_schema.get(schema.lower()):
            return did_you_mean(name, tables, f"{schema}.")
        if schema:
            return did_you_mean(schema, self._by_schema).replace("?", f".{name}?")
        return did_you_mean(name, (name for names in self._by_schema.values() for name in names))


def unmatched(policies: Sequence[Policy], catalog: Catalog) -> Iterator[Finding]:
    names = Names(catalog)
    for policy in policies:
        for role in policy.roles:
            if not any(map(role.matches_name, catalog.roles)):
                yield _finding(policy.origin, f"roles: {role} matches no role", role, catalog.roles)
        for rule in policy.rules:
            yield from _unmatched_rule(rule, names)
        for function in policy.functions:
            if not any(function.matches(each.schema, each.name) for each in catalog.functions.values()):
                own = (spell(f.schema, f.name) for f in catalog.functions.values() if not f.built_in)
                yield _finding(policy.origin, f"functions: {function} matches no function", function, own)
        for extension in sorted(policy.extensions - catalog.extensions):
            yield _finding(
                policy.origin, f"extensions: {extension} is not installed", extension, catalog.extensions
            )


def _unmatched_rule(rule: Rule, names: Names) -> Iterator[Finding]:
    subject = f"{rule.action} {rule.table}"
    if not any(names.matching(rule.table)):
        yield Finding(Topic.UNMATCHED, f"{subject} matches nothing{names.suggest(rule.table)}", rule.origin)
    elif rule.columns:
        columns = {column.name for relation in names.matching(rule.table) for column in relation.columns}
        for column in rule.columns:
            if not any(map(column.matches_name, columns)):
                yield _finding(rule.origin, f"{subject}: {column} matches no column", column, columns)


def _finding(origin: str, message: str, word: object, choices: Iterable[str]) -> Finding:
    return Finding(Topic.UNMATCHED, message + did_you_mean(str(word).strip('"'), choices), origin)
