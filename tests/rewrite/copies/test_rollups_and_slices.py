"""Tables that hold a source's totals, or a part of its rows."""

import pytest

RIDES = """
CREATE TABLE src.docks (id int PRIMARY KEY, borough text NOT NULL);
INSERT INTO src.docks SELECT i, pick(i, 'east', 'west') FROM generate_series(1, 9) i;
CREATE TABLE src.rides (
    id int PRIMARY KEY, dock_id int NOT NULL REFERENCES src.docks, bike_type text NOT NULL,
        zone text NOT NULL,
    is_member boolean NOT NULL, fare_cents int NOT NULL, metres int NOT NULL, rating int,
    unlocked_at timestamp NOT NULL, updated_at timestamp NOT NULL);
INSERT INTO src.rides
SELECT i, 1 + n('d', i, 9), pick(i, 'classic', 'electric'), pick(i, 'inner', 'outer'), n('m', i, 2) = 0,
    100 + n('f', i, 900), 300 + n('k', i, 9000), nullif(n('r', i, 6), 0),
    timestamp '2023-10-01' + n('u', i, 15000000) * interval '1 second',
    timestamp '2024-06-01' + n('v', i, 900000) * interval '1 second'
FROM generate_series(1, 1500) i;
"""
QUERY = "SELECT count(*) FROM src.rides"


def table(name, query, comment=None):
    return f"{RIDES} CREATE TABLE mart.{name} AS {query};" + (
        f"COMMENT ON TABLE mart.{name} IS '{comment}'" if comment else ""
    )


async def test_dimensions_and_measures(infer):
    query = """
    SELECT unlocked_at::date AS day, bike_type, count(*) AS trips,
        count(*) FILTER (WHERE is_member) AS member_rides,
        (sum(fare_cents) / 100.0)::numeric(9,2) AS total_fare_eur, sum(metres) AS metres,
        max(metres) AS max_metres,
        sum(rating) AS rating_sum, count(rating) AS rating_count, avg(rating) AS avg_rating,
        count(DISTINCT dock_id) AS distinct_docks
    FROM src.rides GROUP BY 1, 2"""
    assert (await infer(table("usage_daily", query), QUERY)).columns["usage_daily"] == {
        "day": "CAST(unlocked_at AS date)",
        "bike_type": "bike_type",
        "trips": "count(*)",
        "member_rides": "count(*) FILTER (WHERE is_member)",
        "total_fare_eur": "sum(fare_cents) / 100.0",
        "metres": "sum(metres)",
        "max_metres": "max(metres)",
        "rating_sum": "sum(rating)",
        "rating_count": "count(rating)",
        "avg_rating": "avg(rating)",
        "distinct_docks": "count(DISTINCT dock_id)",
    }


@pytest.mark.parametrize(
    ("stored", "name", "inferred"),
    [
        ("date_trunc('month', unlocked_at)::date", "ride_date", "date_trunc('month', unlocked_at)"),
        ("date_trunc('week', unlocked_at)::date", "week_start", "date_trunc('week', unlocked_at)"),
        ("date_trunc('hour', unlocked_at)", "unlocked_at", "date_trunc('hour', unlocked_at)"),
        ("to_char(unlocked_at, 'YYYY-MM')", "month", "to_char(unlocked_at, 'YYYY-MM')"),
        ("extract(year FROM unlocked_at)::int", "year", "EXTRACT('year' FROM unlocked_at)"),
        ("(date_trunc('week', unlocked_at) + interval '6 days')::date", "week", None),
        ("extract(year FROM unlocked_at + interval '3 months')::int", "fiscal_year", None),
    ],
)
async def test_the_values_show_the_period(infer, stored, name, inferred):
    query = f"SELECT {stored} AS {name}, zone, bike_type, count(*) AS n FROM src.rides GROUP BY 1, 2, 3"
    found = (await infer(table("ride_totals", query), QUERY)).columns["ride_totals"].get(name)
    assert (found and found.lower().replace("'", "")) == (inferred and inferred.lower().replace("'", ""))


@pytest.mark.parametrize(("times", "expected"), [("strt_ts end_ts", "strt_ts"), ("booked_at paid_at", None)])
async def test_a_period_that_names_no_column_is_the_start_or_else_unsure(infer, times, expected):
    first, second = times.split()
    setup = f"""{RIDES} ALTER TABLE src.rides RENAME unlocked_at TO {first};
        ALTER TABLE src.rides RENAME updated_at TO {second};
    CREATE TABLE mart.rides_daily AS SELECT {first}::date AS day, zone, count(*) AS n FROM src.rides
        GROUP BY 1, 2"""
    found = (await infer(setup, QUERY)).columns["rides_daily"].get("day")
    assert found == (expected and f"CAST({expected} AS date)")


async def test_a_dimension_from_a_joined_table(infer):
    query = (
        "SELECT borough, zone, count(*) AS n FROM src.rides JOIN src.docks d ON d.id = dock_id GROUP BY 1, 2"
    )
    assert (await infer(table("ride_totals", query), QUERY)).columns["ride_totals"]["borough"] == "t1.borough"


async def test_an_unexplained_dimension_keeps_rows_from_passing_for_whole_groups(infer):
    query = """SELECT zone, id % 2 = 0 AS odd, count(*) AS n, count(DISTINCT dock_id) AS unique_docks
        FROM src.rides GROUP BY 1, 2"""
    assert (
        "GROUP BY t.zone, md5("
        in (await infer(table("ride_totals", query), QUERY)).derivations["ride_totals"].sql
    )


@pytest.mark.parametrize(
    ("measure", "comment"),
    [
        ("max(metres) AS metres", None),
        ("avg(metres) AS metres", None),
        ("sum(metres) FILTER (WHERE is_member) AS member_metres", None),
        ("sum(metres) FILTER (WHERE rating > 3) AS total_metres", "Only rides that were liked."),
        ("(sum(metres) / 1000.0)::numeric(9,1) AS total_km", None),
        ("percentile_disc(0.5) WITHIN GROUP (ORDER BY metres) AS median_metres", None),
    ],
)
async def test_other_measures_are_not_sums(infer, measure, comment):
    query = f"SELECT unlocked_at::date AS day, zone, count(*) AS n, {measure} FROM src.rides GROUP BY 1, 2"
    name = measure.rpartition(" AS ")[2]
    setup = table("rides_daily", query) + (
        f"COMMENT ON COLUMN mart.rides_daily.{name} IS '{comment}'" if comment else ""
    )
    assert set((await infer(setup, QUERY)).columns["rides_daily"]) == {"day", "zone", "n"}


@pytest.mark.parametrize("rest", ["WHERE is_member GROUP BY 1", "GROUP BY ROLLUP (1)"])
async def test_counts_must_add_up_to_the_source(infer, rest):
    found = await infer(
        table("ride_totals", f"SELECT zone, count(*) AS ride_count FROM src.rides {rest}", "All rides."),
        QUERY,
    )
    assert found.columns == {}
    assert "add up" in found.near_misses["mart.ride_totals"]


@pytest.mark.parametrize(
    ("comment", "is_used"), [(None, False), ("All rides.", True), ("All rides except refunded ones.", False)]
)
async def test_without_a_count_only_its_comment_can_vouch_for_a_rollup(infer, comment, is_used):
    query = "SELECT zone, bike_type, sum(metres) AS total_metres FROM src.rides GROUP BY 1, 2"
    assert bool((await infer(table("ride_totals", query, comment), QUERY)).columns) == is_used


@pytest.mark.parametrize(
    ("name", "condition", "inferred"),
    [
        (
            "rides_2023",
            "unlocked_at < '2024-01-01'",
            "t.unlocked_at >= '2023-01-01' AND t.unlocked_at < '2024-01-01'",
        ),
        ("inner_rides", "zone = 'inner'", "t.zone = 'inner'"),
        ("rides_inner", "zone = 'inner' AND is_member", "t.zone = 'inner' AND t.is_member = 'true'"),
    ],
)
async def test_a_sibling_holds_what_its_name_says_and_its_rows_bear_out(infer, name, condition, inferred):
    found = await infer(table(name, f"SELECT * FROM src.rides WHERE {condition}"), QUERY)
    assert set(found.columns) == {name}
    assert found.derivations[name].sql.endswith(f"WHERE {inferred}")


@pytest.mark.parametrize(
    ("name", "condition", "comment"),
    [
        ("rides_2024", "unlocked_at >= '2023-12-01'", None),
        ("rides_2023_long", "unlocked_at < '2024-01-01' AND metres > 999", None),
        ("rides_2023", "unlocked_at < '2024-01-01' AND metres > 999", "Long rides of 2023."),
        ("rides_2023", "unlocked_at < '2024-01-01' AND id % 2 = 0", "Rides of 2023, sampled."),
        ("rides_east", "dock_id < 5", None),
    ],
)
async def test_a_sibling_with_an_unproven_filter_is_not_used(infer, name, condition, comment):
    assert (
        await infer(table(name, f"SELECT * FROM src.rides WHERE {condition}", comment), QUERY)
    ).columns == {}


def daily(measures):
    return table(
        "rides_daily", f"SELECT unlocked_at::date AS day, zone, {measures} FROM src.rides GROUP BY 1, 2"
    )


@pytest.mark.parametrize("name", ["docks", "dock_count", "num_docks"])
@pytest.mark.parametrize("measures", ["count(*) AS n, {}", "{}, count(*) AS n"])
async def test_a_count_of_different_things_is_not_their_id(infer, measures, name):
    found = await infer(daily(measures.format(f"count(DISTINCT dock_id) AS {name}")), QUERY)
    assert found.columns["rides_daily"][name] == "count(DISTINCT dock_id)"


async def test_a_count_is_known_by_being_zero_where_the_sum_is_null(infer):
    measures = """count(*) AS n, sum(rating) AS rating_sum, count(rating) AS answers,
        count(*) FILTER (WHERE rating > 3) AS rating_count"""
    setup = daily(measures).replace("day, zone,", "day, dock_id,")
    found = (await infer(setup, QUERY)).columns["rides_daily"]
    assert (found["rating_sum"], found["answers"]) == ("sum(rating)", "count(rating)")
    assert "rating_count" not in found


async def test_the_sum_and_the_count_of_a_plural(infer):
    setup = daily("count(*) AS n, sum(metres) AS metres_sum, count(metres) AS metres_cnt")
    found = await infer(setup + "ALTER TABLE src.rides ALTER metres DROP NOT NULL", QUERY)
    assert found.columns["rides_daily"]["metres_sum"] == "sum(metres)"


@pytest.mark.parametrize(
    "measure",
    [
        "count(*) FILTER (WHERE metres > 5000) AS metres_rides",
        "count(*) FILTER (WHERE rating > 4) AS superb_rating_rides",
        "count(*) FILTER (WHERE NOT is_member) AS non_member_rides",
        "coalesce(sum(fare_cents) FILTER (WHERE bike_type = 'electric'), 0) AS electric_fare_cents",
    ],
)
async def test_a_measure_of_some_rows_is_not_that_of_all(infer, measure):
    found = await infer(daily(f"count(*) AS n, sum(metres) AS total_metres, {measure}"), QUERY)
    assert set(found.columns["rides_daily"]) == {"day", "zone", "n", "total_metres"}


async def test_a_total_price_is_not_the_sum_of_unit_prices(infer):
    setup = daily("count(*) AS n, sum(fare_cents * metres) AS total_fare_cents")
    found = await infer(setup + "ALTER TABLE src.rides RENAME fare_cents TO unit_fare_cents", QUERY)
    assert set(found.columns["rides_daily"]) == {"day", "zone", "n"}


async def test_a_rounded_average_is_written_as_such(infer):
    found = await infer(daily("count(*) AS n, round(avg(metres), 1) AS avg_metres"), QUERY)
    assert found.columns["rides_daily"]["avg_metres"] == "round(CAST(avg(metres) AS numeric), 1)"


@pytest.mark.parametrize("comment", ["Days follow Chicago time.", "The day starts at 4 am."])
async def test_a_comment_may_say_that_the_days_are_other_ones(infer, comment):
    query = (
        "SELECT (unlocked_at - interval '5 h')::date AS day, zone, count(*) AS n FROM src.rides GROUP BY 1, 2"
    )
    setup = (
        table("rides_daily", query, comment) + "; ALTER TABLE src.rides ALTER unlocked_at TYPE timestamptz"
    )
    assert "day" not in (await infer(setup, QUERY)).columns.get("rides_daily", {})


async def test_a_count_that_is_named_after_the_source_names_the_rollups_subject(infer):
    query = "SELECT unlocked_at::date AS day, count(*) AS rides FROM src.rides GROUP BY 1"
    assert set((await infer(table("traffic", query), QUERY)).columns) == {"traffic"}


async def test_the_rollup_of_an_abbreviated_table_is_found_among_many(infer):
    setup = """
    CREATE TABLE src.pmt AS SELECT i AS id, pick(i, 'a', 'b') AS mthd, i AS amt
        FROM generate_series(1, 900) i;
    CREATE TABLE mart.payment_by_method AS SELECT mthd AS method, count(*) AS payments
        FROM src.pmt GROUP BY 1;
    """
    setup += "".join(
        f"CREATE TABLE mart.pmx_{n} AS SELECT 1 AS id, 'a' AS mthd, 1 AS amt;" for n in range(12)
    )
    assert set((await infer(setup, "SELECT * FROM src.pmt")).columns) == {"payment_by_method"}
