"""Invents views over the harbour's tables, and queries that come close to them."""

import random
from dataclasses import dataclass, replace

NAMES = {"p": "ports", "s": "ships", "t": "trips", "l": "loads", "d": "ports"}
LINKS = {("s", "p"): "s.port_id = p.id", ("t", "s"): "t.ship_id = s.id", ("t", "d"): "d.id = t.port_id"}
LINKS["l", "t"] = "l.trip_id = t.id"
KEYS = {"p": ["p.id"], "d": ["d.id"], "s": ["s.id"], "t": ["t.id"], "l": ["l.trip_id", "l.line"]}
SUMMARY_KEYS = ("s.id", "s.name", "s.crew")


def _lists(**texts):
    found = {alias: [each.strip() for each in text.split(";")] for alias, text in texts.items()}
    return {**found, "d": [each.replace("p.", "d.") for each in found["p"]]}


COLUMNS = _lists(
    p="p.id; p.name; p.coast; p.depth",
    s="s.id; s.name; s.port_id; s.hull; s.crew; s.insured; s.built",
    t="""t.id; t.ship_id; t.port_id; t.state; t.kind; t.sailed; t.docked; t.miles; t.toll; t.fee;
      t.night""",
    l="l.trip_id; l.line; l.goods; l.crates; l.grams",
)
COMPUTED = _lists(
    p="coalesce(p.coast, 'none'); lower(p.name); p.depth * 10; p.coast IS NULL; round(p.depth)",
    s="""left(s.name, 1); substr(s.name, 1, 2); s.hull::text; NOT s.insured;
      date_trunc('month', s.built)::date; s.crew::bigint; extract(year FROM s.built); s.crew > 2;
      coalesce(s.insured, false); s.built::timestamp; (s.built + 1);
      (SELECT y.coast FROM src.ports y WHERE y.id = s.port_id)""",
    t="""t.sailed::date; date_trunc('day', t.sailed); date_trunc('month', t.sailed);
      date_trunc('week', t.sailed); date_trunc('hour', t.sailed);
      date_trunc('quarter', t.sailed)::date; to_char(t.sailed, 'YYYY-MM');
      extract(year FROM t.sailed)::int; extract(month FROM t.sailed); date_part('dow', t.sailed);
      date_trunc('week', t.sailed + interval '1 day'); (t.sailed - interval '12 hours')::date;
      floor(extract(epoch FROM t.sailed) / 172800); floor(extract(epoch FROM t.sailed) / 7200);
      t.docked::date; (t.docked AT TIME ZONE 'UTC')::date; date_trunc('month', t.docked);
      t.toll / 100.0; (t.toll / 100.0)::numeric(9, 2); (t.toll / 100.0)::numeric(9, 1); t.miles / 2;
      t.miles * 60; t.miles + 1; round(t.miles / 60.0, 2); (t.fee * 100)::int; t.fee::int;
      coalesce(t.toll, 0); t.state = 'done'; t.toll > 0;
      CASE WHEN t.miles > 2 THEN 'far' ELSE 'near' END;
      CASE WHEN t.toll > 0 THEN 'paid' ELSE 'free' END;
      CASE t.state WHEN 'done' THEN 1 WHEN 'lost' THEN 2 END;
      CASE t.kind WHEN 'mail' THEN 'M' ELSE 'X' END; md5(t.kind); t.sailed::date;
      date_trunc('month', t.sailed); (SELECT y.crew FROM src.ships y WHERE y.id = t.ship_id)""",
    l="""l.grams / 1000.0; l.grams / 1000; upper(l.goods); l.crates * 2; coalesce(l.goods, '?');
      -l.crates""",
)
FILTERS = _lists(
    p="""p.coast = 'east'; p.coast <> 'east'; p.coast IS NULL; p.coast IN ('east', 'west');
      p.depth > 2.5; p.depth >= 2.5; p.coast = ANY (ARRAY['east', 'west']); p.coast LIKE 'east'""",
    s="""s.insured; NOT s.insured; s.insured IS NOT TRUE; s.insured IS NOT NULL; s.crew > 2;
      s.crew >= 3; s.crew < 3; s.crew <= 5; s.hull = 'wood'; s.hull > 'wood'; s.hull <> 'wood';
      s.port_id IS NOT NULL; s.port_id IS NULL; s.built >= '2024-01-01'; s.built <= '2024-01-31';
      s.built > '2024-01-01'; s.name LIKE 'A%'; s.name LIKE 'Au%'; s.name = 'Auk';
      s.built::timestamp >= '2024-01-01 12:00';
      EXISTS (SELECT 1 FROM src.trips x WHERE x.ship_id = s.id AND x.night);
      NOT EXISTS (SELECT 1 FROM src.ports x WHERE x.id = s.port_id AND x.coast = 'east')""",
    t="""t.state = 'done'; t.state <> 'done'; t.state = 'lost'; t.state IN ('done', 'lost');
      t.state = 'planned'; t.state NOT IN ('planned'); t.kind = 'mail'; t.kind <> 'mail';
      t.kind IS DISTINCT FROM 'mail'; t.kind IS NULL; coalesce(t.kind, 'mail') = 'mail'; t.night;
      t.night = false; t.miles > 2; t.miles >= 2.5; t.miles <= 2; t.miles BETWEEN 1 AND 7;
      t.toll > 0; t.toll >= 0; t.toll IS NOT NULL; NOT (t.toll > 0); (t.toll > 0 OR t.night);
      t.fee = 1.25; t.port_id IS NOT NULL; t.sailed >= '2024-01-01'; t.sailed > '2024-01-01';
      t.sailed < '2024-01-01'; t.sailed < date '2024-02-01'; t.sailed <= '2024-01-31 23:59:59';
      t.sailed <= '2024-01-31 23:59:59.999999'; t.sailed >= '2024-01-01 12:00';
      t.sailed::date = '2024-01-01'; t.sailed::date <= '2024-01-31';
      extract(year FROM t.sailed) = 2024; extract(year FROM t.sailed) < 2024;
      date_trunc('month', t.sailed) > '2024-01-01'; t.docked >= '2024-01-01'; t.docked IS NULL;
      (t.docked AT TIME ZONE 'UTC') < '2024-02-01';
      t.sailed < date '2024-01-01' + interval '1 month'; t.ship_id = t.port_id; t.miles > t.toll;
      t.state = ANY ('{done,lost}'); t.kind <> ALL ('{mail}'::text[]); t.night = 't';
      to_char(t.sailed, 'YYYY-MM') = '2024-01'; to_char(t.sailed, 'YYYY') <> '2024';
      to_char(t.docked, 'YYYY-MM-DD') = '2024-01-01'; CASE WHEN t.toll > 0 THEN 1 ELSE 0 END = 0;
      CASE t.kind WHEN 'mail' THEN 'M' END <> 'M';
      t.ship_id IN (SELECT x.id FROM src.ships x WHERE x.insured)""",
    l="""l.goods = 'tea'; l.goods IS NOT NULL; l.crates > 0; l.crates <> 0; l.line = 0; l.line > 0;
      l.grams < 2000""",
)
NUMBERS = _lists(
    p="p.depth; p.id",
    s="s.crew; s.port_id; s.insured::int",
    t="""t.miles; t.toll; t.fee; t.miles; t.toll; t.miles + t.toll; t.miles * 2; coalesce(t.toll, 0);
      t.toll / 100.0; t.miles - coalesce(t.toll, 0); t.miles / 2; t.toll::numeric; t.night::int;
      t.miles::float8""",
    l="l.crates; l.grams; l.crates * l.grams; l.crates * l.line",
)


@dataclass(frozen=True)
class Shape:
    joins: tuple  # of (kind, alias, condition); the first has only an alias
    filters: tuple = ()
    values: tuple = ()
    measures: tuple | None = None

    @property
    def aliases(self):
        return [alias for _, alias, _ in self.joins]

    def source(self):
        return " ".join(
            f"{kind} src.{NAMES[alias]} {alias}" + (f" ON {condition}" if condition else "")
            for kind, alias, condition in self.joins
        )

    def sql(self, distinct="", group=None):
        outputs = [f"{each} AS c{n}" for n, each in enumerate((*self.values, *(self.measures or ())))]
        where = " WHERE " + " AND ".join(self.filters) if self.filters else ""
        keys = ", ".join(self.values)
        group = f" GROUP BY {group or ''}({keys})" if self.measures is not None and keys else ""
        return f"SELECT {distinct}{', '.join(outputs) or 'count(*) AS c0'} {self.source()}{where}{group}"


class Inventor:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def chance(self, share):
        return self.random.random() < share

    def some(self, items, share):
        return tuple(each for each in items if self.chance(share))

    def of(self, table, aliases):
        return self.pick(table[self.pick(aliases)])

    def joined(self, joins):
        have = [alias for _, alias, _ in joins]
        options = [
            (new, condition)
            for pair, condition in LINKS.items()
            for old, new in (pair, pair, pair[::-1])
            if old in have and new not in have
        ]
        if not options:
            return joins
        alias, condition = self.pick(options)
        condition += f" AND {self.of(FILTERS, [alias, alias, *have])}" if self.chance(0.15) else ""
        return (*joins, (self.kind(), alias, condition))

    def kind(self):
        return self.pick(["JOIN"] * 8 + ["LEFT JOIN"] * 8 + ["RIGHT JOIN", "FULL JOIN"])

    def measure(self, aliases, filters=()):
        number, column = self.of(NUMBERS, aliases), self.of(COLUMNS, aliases)
        test = self.pick([*filters, self.of(FILTERS, aliases)])
        moment = self.pick(["t.sailed", "t.sailed::date"]) if "t" in aliases else number
        return self.pick(
            [
                *["count(*)", f"sum({number})"] * 4,
                *(f"{name}({number})" for name in ("avg", "avg", "min", "max", "count")),
                *(f"count({column})", f"count(DISTINCT {column})", f"max({moment})", f"bool_or({test})"),
                *(f"count(*) FILTER (WHERE {test})", f"sum({number}) FILTER (WHERE {test})"),
                *(f"sum(CASE WHEN {test} THEN {then} ELSE 0 END)" for then in (1, number)),
                *(f"avg(CASE WHEN {test} THEN {number} END)", f"count(CASE WHEN {test} THEN 1 END)"),
                *(
                    f"coalesce(sum({number}), 0)",
                    f"sum({number}) / 100.0",
                    f"round(avg({number})::numeric, 1)",
                ),
            ]
        )

    def summary(self):
        """Of each ship's trips."""
        joins = (("FROM", "s", None), (self.pick(["JOIN", "LEFT JOIN"]), "t", LINKS["t", "s"]))
        measures = (self.pick(["count(*)", "count(t.id)"]), *(self.measure(["t"]) for _ in range(4)))
        return Shape(
            joins, self.some([self.of(FILTERS, "t")], 0.2), self.pick([SUMMARY_KEYS, ("s.id",)]), measures
        )

    def view(self):
        if self.chance(0.08):
            return self.summary()
        joins = (("FROM", self.pick("tttssllp"), None),)
        for _ in range(self.pick([0, 0, 0, 1, 1, 2])):
            joins = self.joined(joins)
        aliases = Shape(joins).aliases
        filters = tuple(self.of(FILTERS, aliases) for _ in range(self.pick([0, 0, 0, 1, 1, 2])))
        computed = tuple(self.of(COMPUTED, aliases) for _ in range(self.pick([0, 1, 2, 3])))
        if self.chance(0.55):
            columns = self.some([each for alias in aliases for each in COLUMNS[alias]], self.pick([0.5, 0.9]))
            return Shape(
                joins, filters, tuple(dict.fromkeys([*self.some(KEYS[aliases[0]], 0.9), *columns, *computed]))
            )
        keys = tuple(
            dict.fromkeys([*(self.of(COLUMNS, aliases) for _ in range(self.pick([0, 1, 2, 3]))), *computed])
        )
        numbers = [self.of(NUMBERS, aliases) for _ in range(2)]
        usual = ["count(*)", *(f"{name}({each})" for each in numbers for name in ("sum", "count"))]
        return Shape(
            joins, filters, keys, (*self.some(usual, 0.9), *(self.measure(aliases) for _ in range(3)))
        )

    def views(self):
        """A few, among them the same one with other rows or other columns."""
        first = self.view()
        aliases = first.aliases
        test = self.of(FILTERS, aliases)
        other = self.pick([f"NOT ({test})", f"({test}) IS NOT TRUE", self.of(FILTERS, aliases)])
        siblings = [replace(first, filters=(each,)) for each in (test, other)]
        return [*(siblings if self.chance(0.25) else [first]), self.view(), self.view()]

    def definition(self, shape):
        sql = shape.sql("DISTINCT " if shape.measures is None and self.chance(0.08) else "")
        if shape.measures and self.chance(0.05):
            return f"{sql} HAVING count(*) > 1"
        if shape.measures and shape.values[1:] and self.chance(0.2):
            first = len(shape.values)
            again = (f"{self.pick(['sum', 'sum', 'max'])}(c{first + n}::numeric)" for n in range(2))
            if not any(word in each for each in shape.measures[:2] for word in ("bool_or", "sailed")):
                outputs = ", ".join(f"{each} AS m{n}" for n, each in enumerate(["count(*)", *again]))
                return f"SELECT c0, {outputs} FROM ({sql}) n GROUP BY 1"
        of_trips = shape.aliases == ["s", "t"] and "s." not in str((shape.filters, shape.measures))
        if shape.measures and shape.values == SUMMARY_KEYS and of_trips:
            inner = replace(shape, joins=(("FROM", "t", None),), values=("t.ship_id",)).sql()
            kind = shape.joins[1][0]
            joined = f"src.ships s {kind} ({inner}) n ON n.c0 = s.id"
            return f"SELECT s.id, s.name, n.*, coalesce(n.c1, 0) FROM {joined}"
        return self.pick([sql] * 12 + [f"SELECT * FROM ({sql}) n", f"WITH n AS ({sql}) SELECT * FROM n"])

    def near(self, view):
        joins = view.joins
        if len(joins) > 1 and self.chance(0.3):
            joins = self.pick([joins[:-1], (("FROM", joins[-1][1], None),)])
        if len(joins) > 1 and self.chance(0.25):
            joins = (*joins[:-1], (self.kind(), *joins[-1][1:]))
        if self.chance(0.2):
            joins = self.joined(joins)
        aliases = Shape(joins).aliases
        gone = [f"{alias}." for alias in NAMES if alias not in aliases]

        def fitting(items):
            return [each for each in items if not any(name in each.replace("src.", "") for name in gone)]

        def akin(table):
            """An expression over a column that the view knows."""
            known = " ".join((*view.values, *view.filters, *(view.measures or ())))
            pool = [each for alias in aliases for each in table[alias]]
            shared = [
                each for each in pool if any(c in each and c in known for a in aliases for c in COLUMNS[a])
            ]
            return self.pick(shared or pool)

        filters = (
            *self.some(fitting(view.filters), 0.75),
            *(akin(FILTERS) for _ in range(self.pick([0, 0, 1, 2]))),
        )
        values = self.some(fitting(view.values), 1 if view.measures and self.chance(0.3) else 0.3)
        values = tuple(dict.fromkeys([*values, *self.some([akin(COLUMNS), akin(COMPUTED)], 0.25)]))
        if self.chance(0.15 if view.measures else 0.6):
            return Shape(joins, filters, values or (akin(COLUMNS),))
        test, number = akin(FILTERS), akin(NUMBERS)
        invented = [self.measure(aliases, [test]), f"{self.pick(['sum', 'avg'])}({number})", "count(*)"]
        measures = [*fitting(view.measures or ()), *invented, f"count(*) FILTER (WHERE {test})"]
        return Shape(joins, filters, values, tuple(self.pick(measures) for _ in range(self.pick([1, 1, 2]))))

    def query(self, views):
        shape = self.near(self.pick(views))
        if shape.measures is None:
            sql = shape.sql(self.pick(["", "", "DISTINCT "]))
        else:
            sql = shape.sql(group=self.pick([None] * 9 + ["ROLLUP "]))
            sql += " HAVING count(*) > 1" if self.chance(0.1) else ""
        inner = replace(shape, values=(*shape.values[:1], *KEYS[shape.aliases[-1]][:1]), measures=None)
        last = f"c{len(inner.values) - 1}"
        tied = replace(shape, filters=(*shape.filters, f"{self.of(KEYS, shape.aliases)} = o.n"))
        summary = replace(tied, values=(), measures=(shape.measures or ("count(*)",))[:1])
        numbers = "(VALUES (1), (2), (99), (NULL)) o (n)"
        looked_up = f"{numbers} LEFT JOIN ({inner.sql()}) q ON q.{last} = n"
        return self.pick(
            [
                *[sql] * 12,
                f"SELECT c0 FROM ({sql}) q",
                f"SELECT * FROM ({sql}) q WHERE c0 IS NOT NULL",
                f"SELECT c0, count(*) FROM ({sql}) q GROUP BY 1",
                f"SELECT c0, count(*) OVER (PARTITION BY c0) FROM ({sql}) q",
                f"WITH q AS ({sql}) SELECT a.c0, b.c0 FROM q a LEFT JOIN q b ON a.c0 < b.c0",
                f"SELECT n, q.* FROM {looked_up}",
                f"SELECT n, count(q.c0), count(*) FROM {looked_up} GROUP BY n",
                f"SELECT n, ({summary.sql()}) FROM {numbers}",
                f"SELECT n FROM {numbers} WHERE {self.pick(['', 'NOT'])} EXISTS ({tied.sql()})",
                f"SELECT n, n IN (SELECT {last} FROM ({inner.sql()}) q) FROM {numbers}",
                f"SELECT n, q.* FROM {numbers} LEFT JOIN LATERAL ({tied.sql()}) q ON true",
                f"({sql}) {self.pick(['UNION', 'UNION ALL', 'INTERSECT ALL'])} ({sql})",
            ]
        )
