"""Tables whose derivation is inferred, and `instead` rules."""

import pytest

from gateway.policy.rules import Grade
from gateway.rewrite.candidate import Derivation
from tests.rewrite.views.harbour import Published

SETS = {
    "etl": """
    CREATE TABLE runs AS SELECT id::int AS run, ship_id::bigint AS vessel, (toll / 100.0)::numeric(9,
      2) AS pounds,
      (miles / 60.0)::numeric(9, 2) AS hours, sailed::date AS sailed, fee::int AS fee FROM trips;
    CREATE TABLE states AS SELECT id AS run, state::varchar(9), kind COLLATE "en-x-icu",
      toll / 100.0::float8 AS approx FROM trips;
    CREATE TABLE months AS SELECT date_trunc('month', sailed)::date AS month, count(*)::int AS n,
      (sum(toll) / 100.0)::numeric(12, 2) AS pounds, count(DISTINCT kind) AS kinds FROM trips
      GROUP BY 1, night;
    CREATE VIEW fleet AS SELECT id, name, crew::bigint AS hands FROM ships;
    CREATE TABLE knots AS SELECT tag, a FROM ropes; CREATE TABLE ends AS SELECT tag, b FROM ropes""",
}
TABLES = "CREATE TABLE src.ropes AS SELECT n AS tag, n * 2 AS a, n * 3 AS b FROM generate_series(1, 3) n;"
DEFINITIONS = {
    "runs": """SELECT id AS run, ship_id AS vessel, toll / 100.0 AS pounds, miles / 60.0 AS hours, sailed, fee
        FROM src.trips""",
    "states": "SELECT id AS run, state, kind, toll / 100.0 AS approx FROM src.trips",
    "months": """SELECT date_trunc('month', sailed) AS month, count(*) AS n, sum(toll) / 100.0 AS pounds,
        count(DISTINCT kind) AS kinds FROM src.trips GROUP BY 1, md5(night::text)""",
    "knots": "SELECT tag, a FROM src.ropes",
    "ends": "SELECT tag, b FROM src.ropes",
}


@pytest.fixture(scope="module")
def published(make_database):
    with Published(make_database, SETS, TABLES) as views:
        yield views


@pytest.fixture
def derive(published):
    def derive(*names, **fields):
        fields = {"grade": Grade.MATCHED, "confidence": 0.9, **fields}
        return [
            Derivation(published.catalog.find("etl", name), DEFINITIONS[name], **fields) for name in names
        ]

    return derive


@pytest.mark.parametrize(
    ("sql", "names"),
    [
        ("SELECT id / 2, ship_id, toll / 7, toll / 100.0, miles, sailed::date FROM src.trips", ["runs"]),
        ("SELECT sum(id), sum(ship_id), sum(miles), avg(toll) FROM src.trips", ["runs"]),
        ("SELECT toll FROM src.trips", ["states"]),
        ("SELECT state, state < 'Z', sum(miles) FROM src.trips GROUP BY 1", ["runs", "states"]),
        ("SELECT date_trunc('year', sailed), count(*), sum(toll) FROM src.trips GROUP BY 1", ["months"]),
        ("SELECT date_trunc('month', sailed), count(*) FROM src.trips GROUP BY 1", ["months"]),
        ("SELECT s.name, t.miles FROM src.ships s JOIN src.trips t ON t.ship_id = s.id", ["runs"]),
    ],
)
def test_keeps_the_original_values_and_types(published, derive, sql, names):
    best = published.answers("etl", sql, inferred=derive(*names)).candidates[0]
    assert (best.grade, best.confidence) == (Grade.MATCHED, 0.9)


@pytest.mark.parametrize(
    ("sql", "name", "why"),
    [
        ("SELECT sailed FROM src.trips", "runs", "changed form"),
        ("SELECT fee FROM src.trips", "runs", "changed form"),
        ("SELECT max(kind) FROM src.trips", "states", "lacks src.trips.kind"),
        (
            "SELECT date_trunc('month', sailed), count(DISTINCT kind) FROM src.trips GROUP BY 1",
            "months",
            "add up",
        ),
    ],
)
def test_does_not_make_up_what_a_copy_lost(published, derive, sql, name, why):
    published.refuses("etl", sql, why, inferred=derive(name))


def test_takes_the_lowest_confidence_of_what_it_uses(published, derive):
    inferred = derive("runs", column_confidence={"hours": 0.5, "vessel": 0.8}, evidence=("a reason",))

    def best(columns):
        return published.answers("etl", f"SELECT {columns} FROM src.trips", inferred=inferred).candidates[0]

    assert [best(each).confidence for each in ("toll", "ship_id", "ship_id, miles")] == [0.9, 0.8, 0.5]
    assert best("toll").evidence == ("a reason",)


def test_prefers_the_surer_column(published, derive):
    inferred = [*derive("runs", column_confidence={"pounds": 0.5}), *derive("states")]
    answer = published.answers("etl", "SELECT miles, toll FROM src.trips", inferred=inferred)
    assert answer.candidates[0].confidence == 0.9


def test_joins_on_a_key_that_only_the_derivations_know(published, derive):
    sql = "SELECT a, b FROM src.ropes"
    published.refuses("etl", sql, "share no key", inferred=derive("knots", "ends"))
    published.answers("etl", sql, inferred=derive("knots", "ends", key=("tag",)))


def instead(sql):
    return f"deny: [{{table: src.ships, instead: '{sql}'}}]"


def test_follows_an_instead_rule(published):
    policy = instead("SELECT id, hands + 0 AS crew FROM etl.fleet")
    answer = published.answers("etl", "SELECT sum(crew) FROM src.ships WHERE crew > 1", policy=policy)
    assert (answer.candidates[0].grade, answer.candidates[0].sources[0].name) == (Grade.EXACT, "fleet")
    assert [each.evidence for each in answer.candidates] == [("the policy's instead rule defines src.ships",)]
    published.answers(
        "etl", "SELECT a.name, b.crew FROM src.ships a, src.ships b WHERE a.id < b.id", policy=policy
    )


@pytest.mark.parametrize(
    ("rule", "why"),
    [("SELECT id FROM etl.fleet", "lacks src.ships.built"), ("SELECT built FROM etl.gone", "does not exist")],
)
def test_says_why_an_instead_rule_does_not_serve(published, rule, why):
    published.refuses("etl", "SELECT built FROM src.ships", why, policy=instead(rule))
