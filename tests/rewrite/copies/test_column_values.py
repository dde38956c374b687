"""Columns of a copy whose values were respelled, filled in, inverted or replaced."""

import pytest

PILOTS = """
CREATE TABLE src.pilots (
    id int PRIMARY KEY, full_name text NOT NULL, email text NOT NULL, station text NOT NULL,
    is_retired boolean NOT NULL, is_insured boolean, speciality text, bonus numeric(8,2), examined_on date,
    salary int NOT NULL, subtotal_cents int NOT NULL, mode text NOT NULL, dest_port_id int NOT NULL,
    travel_cents int NOT NULL, zip text NOT NULL);
INSERT INTO src.pilots
SELECT i, pick(i, 'Ana Reis', 'Bo Lund', 'Cem Ak'), 'p' || i || '@example.org', pick(i, 'north', 'south'),
    n('r', i, 3) = 0, nullif(n('i', i, 3), 0) = 1, pick(i, 'tankers', 'ferries', NULL),
    nullif(n('b', i, 4), 0) * n('c', i, 9000) / 100.0, date '2020-01-01' + nullif(n('e', i, 9), 0) * 37,
    40000 + n('s', i, 50000), n('t', i, 9000), pick(i, 'boat', 'air'), n('d', i, 30), n('v', i, 900),
    (10000 + n('z', i, 80000))::text
FROM generate_series(1, 230) i;
"""
QUERY = "SELECT * FROM src.pilots"


@pytest.fixture
def reading(infer):
    """How the one column under test is read, if it would be used."""

    async def reading(column):
        setup = f"{PILOTS} CREATE TABLE mart.dim_pilot AS SELECT id, station, {column} FROM src.pilots"
        return (await infer(setup, QUERY)).columns["dim_pilot"].get(column.rpartition(" ")[2])

    return reading


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("full_name AS pilot_name", "full_name"),
        ("mode AS pickup_mode", "mode"),
        ("dest_port_id AS to_port_id", "dest_port_id"),
        ("is_insured AS insured_flag", "is_insured"),
        ("bonus", "bonus"),
        ("zip", "zip"),
        ("travel_cents / 100.0 AS travel_cost_eur", "travel_cents / 100.0"),
        ("is_retired::int AS retired", "CASE WHEN is_retired THEN 1 ELSE 0 END"),
        (
            "CASE is_insured WHEN true THEN 'Y' WHEN false THEN 'N' END AS insured_flag",
            "CASE WHEN is_insured THEN 'Y' WHEN NOT is_insured THEN 'N' END",
        ),
        (
            "to_char(examined_on, 'YYYYMMDD')::int AS examined_date_key",
            "CAST(to_char(examined_on, 'YYYYMMDD') AS integer)",
        ),
    ],
)
async def test_a_column_that_keeps_its_values(reading, column, expected):
    assert await reading(column) == expected


@pytest.mark.parametrize(
    "column",
    [
        "'Pilot ' || id AS full_name",
        "'hidden@example.org'::text AS email",
        "left(zip, 3) || '00' AS zip",
        "round(salary, -4)::int AS salary",
        "coalesce(bonus, 0)::numeric(8,2) AS bonus",
        "coalesce(speciality, 'none') AS speciality",
        "coalesce(is_insured, false) AS is_insured",
        "coalesce(examined_on, '9999-12-31') AS examined_on",
        "NOT is_retired AS is_working",
        "NOT is_retired AS not_retired",
        "subtotal_cents + 250 AS total_cents",
    ],
)
async def test_a_column_that_does_not(reading, column):
    assert await reading(column) is None


async def test_shared_references_and_a_time_do_not_make_a_copy(infer):
    setup = f"""{PILOTS}
    CREATE TABLE src.boardings (
        id int PRIMARY KEY, pilot_id int REFERENCES src.pilots, knots int, boarded_at timestamp);
    INSERT INTO src.boardings SELECT i, 1 + n('p', i, 230), n('k', i, 20), timestamp '2024-01-01'
        + i * interval '61 s' FROM generate_series(1, 777) i;
    CREATE TABLE mart.trainings AS SELECT id AS training_id, 231 - pilot_id AS pilot_id,
        boarded_at + interval '1 day' AS trained_at FROM src.boardings"""
    assert (await infer(setup, "SELECT * FROM src.boardings")).columns == {}


async def test_the_only_time_of_each_table_is_the_same_time(infer):
    setup = f"{PILOTS} CREATE TABLE mart.dim_pilot AS SELECT id, station, examined_on AS start_date, mode "
    assert (await infer(setup + "FROM src.pilots", QUERY)).columns["dim_pilot"]["start_date"] == "examined_on"
