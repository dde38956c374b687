"""Queries on tables that do not exist, each with the query that says what was meant."""

import pytest

RENAMED = {
    "SELECT email FROM customers": "SELECT email FROM shop.customers",
    "SELECT email FROM sales.customer WHERE city = 'Graz'": (
        "SELECT email FROM shop.customers WHERE city = 'Graz'"
    ),
    "SELECT town, count(*) FROM clients GROUP BY town": (
        "SELECT city, count(*) FROM shop.customers GROUP BY 1"
    ),
    "SELECT dob, surname FROM cust": "SELECT date_of_birth, last_name FROM shop.customers",
    "SELECT sum(qty) FROM orders WHERE shp_addr LIKE '1%'": (
        "SELECT sum(quantity) FROM shop.orders WHERE shippingaddress LIKE '1%'"
    ),
    "SELECT product_name, unit_price FROM products": 'SELECT "productName", "unitPrice" FROM shop.products',
    "SELECT colour FROM products": "SELECT c7 FROM shop.products",
    "SELECT department, avg(wage) FROM staff GROUP BY 1": (
        "SELECT dept, avg(salary) FROM hr.employees GROUP BY 1"
    ),
    "SELECT c.email, p.qty FROM clients c JOIN purchases p ON p.client_id = c.client_id": (
        "SELECT email, quantity FROM shop.customers c JOIN shop.orders ON customer_id = c.id"
    ),
    "SELECT e.name, m.name FROM staff e JOIN staff m ON e.manager_id = m.id": (
        "SELECT e.full_name, m.full_name FROM hr.employees e JOIN hr.employees m ON e.mgr_no = m.emp_no"
    ),
}

REMODELLED = {
    "SELECT c.city, e.email FROM customers c JOIN customer_emails e ON e.customer_id = c.id": (
        "SELECT city, email FROM shop.customers"
    ),
    "SELECT h.name, sum(b.nights) FROM bookings b JOIN hotels h ON h.id = b.hotel_id GROUP BY 1": (
        "SELECT hotel_name, sum(nights) FROM mart.bookings_wide GROUP BY 1"
    ),
    "SELECT customer_email, quantity FROM orders": (
        "SELECT email, quantity FROM shop.customers c JOIN shop.orders ON customer_id = c.id"
    ),
    "SELECT full_name FROM customers": "SELECT first_name || ' ' || last_name FROM shop.customers",
    "SELECT weight_kg FROM products": "SELECT weight_g / 1000.0 FROM shop.products",
    "SELECT year, sum(quantity) FROM orders GROUP BY 1": (
        "SELECT extract(year FROM ordered_on)::int, sum(quantity) FROM shop.orders GROUP BY 1"
    ),
    "SELECT email FROM verified_customers": "SELECT email FROM shop.customers WHERE is_verified",
    "SELECT count(*) FROM returned_orders": "SELECT count(*) FROM shop.orders WHERE status = 'returned'",
    "SELECT count(*) FROM orders_2024": "SELECT count(*) FROM shop.orders WHERE ordered_on >= '2024-01-01'",
    "SELECT quantity FROM orders WHERE is_returned": (
        "SELECT quantity FROM shop.orders WHERE status = 'returned'"
    ),
    "SELECT email, work_phone FROM customers": (
        "SELECT email, CASE WHEN id <= 20 THEN 'work' || id END FROM shop.customers"
    ),
    "SELECT g.venue, r.name FROM regattas g JOIN rowers r ON r.id = g.champion": (
        "SELECT 'Lake ' || n, 'Rower ' || n FROM generate_series(1, 3) n"
    ),
    "SELECT rower_id FROM placings WHERE outcome = 'disqualified'": "VALUES (4), (4), (4)",
    "SELECT email FROM clients WHERE town = 'GRAZ'": "SELECT email FROM shop.customers WHERE city = 'Graz'",
}

MISTYPED = {
    "SELECT count(*) FROM regatta": "VALUES (3)",
    "SELECT count(*) FROM custmers": "VALUES (30)",
    "SELECT count(*) FROM rpoducts": "VALUES (12)",
    "SELECT * FROM hr.emlpoyees": "TABLE hr.employees",
    "SELECT sum(quantiy) FROM ordrs": "SELECT sum(quantity) FROM shop.orders",
}

FOLDED = {
    "SELECT river, count(*) FROM duels GROUP BY 1": "VALUES ('River 0', 2), ('River 1', 3)",
    "SELECT port_strokes, starboard_strokes FROM duels WHERE duel_id = 2": "VALUES (24, 29)",
    "SELECT d.river, p.strokes FROM duels d JOIN port_crews p ON p.duel_id = d.duel_id": (
        "SELECT river, strokes FROM league.crew_duels WHERE side = 'port'"
    ),
}

SUMMED_UP = {
    "SELECT avg_salary, max_salary FROM employee_salary": "SELECT avg(salary), max(salary) FROM hr.employees",
    "SELECT dept, total_salary FROM employee_summary WHERE avg_salary > 1150": (
        "SELECT dept, sum(salary) FROM hr.employees GROUP BY 1 HAVING avg(salary) > 1150"
    ),
    "SELECT status, order_count FROM order_stats GROUP BY 1, 2 ORDER BY order_count": (
        "SELECT status, count(*) FROM shop.orders GROUP BY 1"
    ),
    "SELECT sum(total_quantity) FROM order_summary": "SELECT sum(quantity) FROM shop.orders",
    "SELECT browser, count(*), sum(seconds) FROM clicks GROUP BY 1": (
        "SELECT browser, sum(click_count), sum(seconds) FROM mart.daily_clicks GROUP BY 1"
    ),
}

SLICED = {
    "SELECT sum(parcels) FROM shipments": (
        "SELECT sum(parcels) FROM (TABLE yearly.shipments_2023 UNION ALL TABLE yearly.shipments_2024) s"
    ),
    "SELECT sum(parcels) FROM shipments WHERE extract(year FROM shipped_on) = 2024": (
        "SELECT sum(parcels) FROM yearly.shipments_2024"
    ),
    "SELECT sum(amount) FROM refunds WHERE refunded_on >= '2023-01-01' AND refunded_on < '2024-01-01'": (
        "SELECT sum(amount) FROM yearly.refunds_2023"
    ),
    "SELECT priority FROM tickets WHERE region = 'EU'": "SELECT priority FROM yearly.tickets_eu",
}

ANYWHERE_IN_THE_TREE = {
    "WITH c AS (SELECT town FROM clients) SELECT town FROM c WHERE town = 'Lyon'": (
        "SELECT city FROM shop.customers WHERE city = 'Lyon'"
    ),
    "SELECT qty FROM (SELECT * FROM (SELECT * FROM orders) a) AS virtual_table": (
        "SELECT quantity FROM shop.orders"
    ),
    "SELECT rank() OVER (PARTITION BY department ORDER BY wage) FROM staff": (
        "SELECT rank() OVER (PARTITION BY dept ORDER BY salary) FROM hr.employees"
    ),
    "SELECT client_id FROM clients EXCEPT SELECT client_id FROM orders": "SELECT generate_series(26, 30)",
    "SELECT email, qty FROM clients JOIN orders USING (client_id)": (
        "SELECT email, quantity FROM shop.customers c JOIN shop.orders ON customer_id = c.id"
    ),
    "SELECT id, email FROM shop.customers c JOIN purchases p ON p.client_id = c.id WHERE qty = 5": (
        "SELECT c.id, email FROM shop.customers c JOIN shop.orders ON customer_id = c.id WHERE quantity = 5"
    ),
    "SELECT email FROM shop.customers "
    "WHERE NOT EXISTS (SELECT FROM purchases p WHERE p.client_id = id AND p.qty > 0)": (
        "SELECT email FROM shop.customers WHERE id > 25"
    ),
    "SELECT sales.orders.qty FROM sales.orders": "SELECT quantity FROM shop.orders",
    "SELECT left(town, 0) AS city, count(*) FROM clients GROUP BY city": "VALUES ('', 30)",
    "SELECT -qty AS quantity FROM orders ORDER BY qty LIMIT 1": "VALUES (-1)",
    "SELECT * FROM employees": "TABLE hr.employees",
}

TOLD_APART_BY_ROWS = {
    "SELECT depth FROM lakes WHERE name = 'Garda'": "VALUES (346)",
    "SELECT name, moons FROM planets": "TABLE north.planets",
}


@pytest.mark.parametrize(
    ("sql", "truth"),
    (
        RENAMED
        | MISTYPED
        | REMODELLED
        | FOLDED
        | SUMMED_UP
        | SLICED
        | ANYWHERE_IN_THE_TREE
        | TOLD_APART_BY_ROWS
    ).items(),
)
async def test_gives_the_rows_that_were_meant(mapper, sql, truth):
    await mapper.assert_answers(sql, truth)


async def test_a_view_that_only_an_older_grammar_reads(mapper):
    await mapper.assert_answers("SELECT berths FROM ferry", "VALUES (4)")


async def test_outputs_keep_their_names(mapper):
    answer = await mapper.answer("SELECT town, dob AS born, upper(surname) FROM clients")
    assert answer == "SELECT city AS town, date_of_birth AS born, upper(last_name) FROM shop.customers"


async def test_parameters_are_kept(mapper):
    answer = await mapper.answer("SELECT qty FROM orders WHERE status = $1")
    assert answer == "SELECT quantity AS qty FROM shop.orders WHERE status = $1"
