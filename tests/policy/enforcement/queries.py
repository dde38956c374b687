"""Random statements over a few tables whose names, aliases and columns shadow one another."""

SCHEMAS = ["east", "west"]
COLUMNS = ["a", "b", "c", "d"]
TABLES = {
    "east.t": ["a", "b", "c"],
    "east.u": ["a", "d"],
    "east.v": ["b", "c", "d"],
    "west.t": ["d", "c", "a"],
    "west.u": ["b", "a"],
    "west.v": ["c", "d"],
}
NAMES = ["t", "u", "v"]


class Queries:
    """Every subquery is used, since Postgres checks no privilege on one that its planner drops.

    A scope is a list of (alias, columns), nearest first. It steers towards valid names, and may be wrong.
    """

    def __init__(self, chance):
        self.chance = chance
        self.path = chance.sample(SCHEMAS, 2)
        self.temporary = chance.choice(NAMES) if chance.random() < 0.15 else None

    def script(self):
        lines = [f"SET search_path = {', '.join(self.path)}", "BEGIN"]
        if self.temporary:
            lines.append(f"CREATE TEMP TABLE {self.temporary} AS SELECT 1 AS a, 2 AS c")
        return "\n".join([*lines, self.write() if self.maybe(0.15) else self.select([], {}, 2)[0]])

    def maybe(self, probability):
        return self.chance.random() < probability

    def select(self, outer, ctes, depth, width=None):
        """The query and the names of its columns."""
        prefix, used = "", None
        if depth and self.maybe(0.2):
            used = self.chance.choice(NAMES)
            body, columns = self.select(outer, ctes, depth - 1)
            prefix, ctes = f"WITH {used} AS MATERIALIZED ({body}) ", {**ctes, used: columns}
        elif depth and self.maybe(0.05):
            prefix = f"WITH unread AS ({self.select(outer, ctes, 0)[0]}) "
        source, scope = self.source(outer, ctes, depth, used)
        if not width and self.maybe(0.15):
            alias, columns = self.chance.choice(scope)
            outputs = f"{alias}.*"
        else:
            columns = self.chance.sample(COLUMNS, width or self.chance.randint(1, 2))
            outputs = ", ".join(f"{self.value(scope + outer, ctes, 0)} AS {name}" for name in columns)
        sql = f"{prefix}SELECT {outputs} FROM {source}"
        if self.maybe(0.5):
            sql += f" WHERE {self.value(scope + outer, ctes, depth)} < 99"
        if depth and self.maybe(0.1):
            sql += f" UNION ALL ({self.select(outer, ctes, depth - 1, min(len(columns), 4))[0]})"
        elif self.maybe(0.25):
            sql += f" ORDER BY {self.chance.choice(columns + scope[0][1])}"
        return sql, columns

    def source(self, outer, ctes, depth, first):
        aliases = self.chance.sample([*NAMES, "x", "a"], 2)
        left, scope = self.item(aliases[0], outer, [], ctes, depth, first)
        if self.maybe(0.5):
            return left, scope
        right, other = self.item(aliases[1], outer, scope, ctes, depth, None)
        shared = [name for name in scope[0][1] if name in other[0][1]]
        scope = scope + other
        joins = [f"CROSS JOIN {right}", f"JOIN {right} ON {self.value(scope + outer, ctes, 0)} < 99"]
        if shared:
            joins.append(f"JOIN {right} USING ({shared[0]})")
        joins.append(f"NATURAL JOIN {right}")
        joined = f"{left} {self.chance.choice(joins)}"
        if self.maybe(0.1):
            return f"({joined}) j", [("j", scope[0][1] + other[0][1])]
        return joined, scope

    def item(self, alias, outer, earlier, ctes, depth, name):
        if not name and depth and self.maybe(0.2):
            lateral = self.maybe(0.5)
            body, columns = self.select(earlier + outer if lateral else outer, ctes, depth - 1)
            return f"{'LATERAL' * lateral} ({body} OFFSET 0) {alias}", [(alias, columns)]
        written, columns = self.table(ctes, name)
        if self.maybe(0.15):
            renamed = self.chance.sample(COLUMNS, 1)
            return f"{written} {alias} ({renamed[0]})", [(alias, renamed + columns[1:])]
        return f"{written} {alias}", [(alias, columns)]

    def table(self, ctes, name=None):
        if not name and self.maybe(0.35):
            name = self.chance.choice(sorted(TABLES))
            return name, TABLES[name]
        name = name or self.chance.choice(NAMES)
        stored = ["a", "c"] if name == self.temporary else TABLES[f"{self.path[0]}.{name}"]
        return name, ctes.get(name, stored)

    def value(self, scope, ctes, depth):
        alias, columns = self.chance.choice(scope)
        if depth and self.maybe(0.4):
            return f"(SELECT max(s) FROM ({self.select(scope, ctes, depth - 1, 1)[0]} OFFSET 0) s (s))"
        if self.maybe(0.06):
            return f"length({self.chance.choice([alias, f'{alias}.to_json'])}::text)"
        return self.chance.choice(columns) if self.maybe(0.5) else f"{alias}.{self.chance.choice(columns)}"

    def write(self):
        (target, columns), (other, others) = self.table({}), self.table({})
        scope = [("x", columns), ("y", others)]
        ending = f"{other} y WHERE {self.value(scope, {}, 1)} < 99 RETURNING {self.value(scope, {}, 0)}"
        if self.maybe(0.5):
            return f"DELETE FROM {target} x USING {ending}"
        return (
            f"UPDATE {target} x SET {self.chance.choice(columns)} = {self.value(scope, {}, 0)} FROM {ending}"
        )
