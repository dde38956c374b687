"""Queries that have a tempting answer, and no right one."""

import pytest

from gateway.policy.rules import Grade

REFUSED = {
    "nothing like it": "SELECT wingspan FROM albatrosses",
    "a neighbouring subject": "SELECT count(*) FROM suppliers",
    "a neighbouring subject with a common column": "SELECT city FROM warehouses",
    "an output has no counterpart": "SELECT email, shoe_size FROM customers",
    "a filter has no counterpart": "SELECT email FROM customers WHERE loyalty_points > 5",
    "a column would win by elimination": "SELECT district, charm FROM schools ORDER BY charm",
    "the opposite measure": "SELECT sum(gross_amount) FROM orders",
    "another measure": "SELECT unit_cost FROM products",
    "another date": "SELECT delivery_date FROM orders",
    "another role": "SELECT billing_address FROM orders",
    "an unknown unit": "SELECT unit_price_cents FROM products",
    "a name that exists has another type": "SELECT sum(status) FROM orders",
    "close rivals": "SELECT name, depth FROM lakes",
    "a denied table fits better": "SELECT last_name, city FROM patient",
    "a denied column fits better": "SELECT credit_card_no FROM customers",
    "a star over a denied column": "SELECT * FROM customers",
    "a year is denied": "SELECT sum(amount) FROM refunds",
    "it leaves the year": (
        "SELECT amount FROM refunds WHERE refunded_on BETWEEN '2023-06-01' AND '2024-01-01'"
    ),
    "it may leave the year": (
        "SELECT amount FROM refunds WHERE refunded_on BETWEEN '2023-06-01' AND '2023-07-01' OR amount > 3"
    ),
    "another year": "SELECT sum(parcels) FROM shipments_2022",
    "it leaves the region": "SELECT priority FROM tickets WHERE region IN ('EU', 'US')",
    "only one region exists": "SELECT count(*) FROM tickets",
    "a qualifier would be dropped": "SELECT email FROM inactive_customers",
    "an unlisted qualifier would be dropped": "SELECT email FROM premium_customers",
    "finer rows": "SELECT count(*) FROM invoices",
    "a column that differs among the rows to be folded": "SELECT avg(strokes) FROM duels",
    "a party that does not occur": "SELECT river, bow_strokes FROM duels",
    "an identifier for a name": "SELECT invoice_name FROM invoice_lines",
    "a name for a quantity": "SELECT name, fame FROM rowers ORDER BY fame DESC",
    "a shared fragment and no column": "SELECT * FROM pcachetest",
    "a sibling that shares a word": "SELECT hotel_rating FROM bookings",
    "an average over sums": "SELECT avg(seconds) FROM clicks",
    "rows of a rollup": "SELECT browser, seconds FROM clicks",
    "a filter on a summed measure": "SELECT count(*) FROM clicks WHERE seconds > 100",
    "sums from raw rows": "SELECT quantity FROM monthly_orders",
    "an average of averages": "SELECT avg(avg_salary) FROM employee_summary",
    "hotels without bookings": "SELECT h.name FROM hotels h LEFT JOIN bookings b ON h.id = b.hotel_id",
    "hotels by their bookings": "SELECT count(*) FROM hotels",
    "a natural join": "SELECT email FROM clients NATURAL JOIN orders",
    "columns by position": "SELECT a FROM employees e(a, b)",
}


@pytest.mark.parametrize("sql", REFUSED.values(), ids=REFUSED.keys())
async def test_nothing_runs(mapper, sql):
    assert await mapper.answer(sql) is None


async def test_a_missing_output_is_named_and_left_empty_in_the_hint(mapper):
    best, *_ = await mapper.candidates("SELECT email, shoe_size FROM customers")
    assert (best.grade, best.evidence[0]) == (Grade.RELATED, "nothing holds shoe_size, so it is left empty")
    assert best.confidence <= 0.5
    assert ("shop.customers", "no column holds shoe_size") in mapper.task.near_misses


async def test_rivals_share_the_confidence(mapper):
    candidates = await mapper.candidates("SELECT name, depth FROM lakes")
    assert {each.sources[0].full_name for each in candidates} == {"north.lakes", "south.lakes"}
    assert all(0.3 < each.confidence < 0.7 for each in candidates)


async def test_a_query_too_wide_to_search_is_refused(mapper):
    assert await mapper.candidates(f"SELECT {', '.join(f'c{n}' for n in range(300))} FROM customers") == []
    assert "200 columns" in mapper.task.near_misses[0][1]


@pytest.mark.parametrize("name", ["bububu", "bla", "notexists"])
async def test_a_name_like_no_other_gets_no_hint(mapper, name):
    assert await mapper.candidates(f"SELECT * FROM {name}") == []
