"""A rule that the console offers can be pasted, and is true of the whole table."""

import html
import re

import psycopg
import pytest
import yaml

from tests.fixtures.demo import ADMIN_FLAGS, Site
from tests.fixtures.waiting import eventually

SETUP = """
CREATE TABLE hr."Odd: #names" ("Key" int PRIMARY KEY, "it's" text, hidden text);
INSERT INTO hr."Odd: #names" VALUES (1, 'a', 'x'), (2, 'b', 'y');
CREATE VIEW mart.odd AS SELECT "Key" AS k, "it's" AS "no: #comment" FROM hr."Odd: #names";
CREATE TABLE hr.trips (id int PRIMARY KEY, country text, nights int);
CREATE VIEW mart.french_trips AS SELECT * FROM hr.trips WHERE country = 'FR';
CREATE TABLE city.clients (id int PRIMARY KEY, email text, phone text);
CREATE VIEW mart.mailing AS SELECT id, email FROM city.clients;
GRANT SELECT ON ALL TABLES IN SCHEMA mart, city TO analyst;
"""
POLICY = """
roles: [analyst]
allow: [city.*, mart.*, mart.mailing]
costly: [raw.events]
deny:
  - {table: hr.*, reason: Personal data., accept: exact}
  - {table: city.clients, columns: [email, ph*]}
"""


@pytest.fixture(scope="module")
def gateway(start_gateway, make_demo_database):
    return start_gateway(make_demo_database(SETUP), POLICY, *ADMIN_FLAGS)


def offered(gateway, table, sql):
    page = Site(gateway).request("/rule", {"role": "analyst", "table": table, "sql": sql})
    assert page.status in (200, 400)
    found = re.search(r'id="rule">(.*?)</pre>', page.text, re.DOTALL)
    return found and html.unescape(found[1])


def test_the_rule_drops_the_querys_filter_and_keeps_the_old_rules_settings(gateway):
    [rule] = yaml.safe_load(offered(gateway, "hr.staff", "SELECT name FROM hr.staff WHERE dept = ? LIMIT ?"))
    rows = gateway.database.run(rule.pop("instead"))
    assert sorted(rows) == sorted(gateway.database.run("SELECT id, name, dept, hired FROM hr.staff"))
    assert rule == {"table": "hr.staff", "reason": "Personal data.", "accept": "exact"}


def test_a_rule_for_some_columns_denies_no_more_and_no_fewer(gateway):
    [rule] = yaml.safe_load(offered(gateway, "city.clients", "SELECT email FROM city.clients"))
    assert rule["columns"] == ["email", "ph*"]


@pytest.mark.parametrize(
    ("table", "sql"),
    [
        ("hr.trips", "SELECT nights FROM hr.trips WHERE country = 'FR'"),
        ("raw.events", "SELECT kind, count(*) FROM raw.events GROUP BY kind"),
        ("hr.staff", "SELECT salary FROM hr.staff"),
        ("hr.nowhere", "SELECT 1 FROM hr.nowhere"),
    ],
)
def test_no_rule_comes_from_a_filtered_view_or_a_rollup(gateway, table, sql):
    assert offered(gateway, table, sql) is None


def test_a_pasted_rule_loads_and_answers(gateway):
    sql = """SELECT "Key", "it's" FROM hr."Odd: #names" ORDER BY 1"""
    text = offered(gateway, "hr.Odd: #names", sql)
    # With the view turned into a table, only the rule can prove the answer.
    gateway.database.run(
        "CREATE TABLE mart.copy AS TABLE mart.odd; DROP VIEW mart.odd;"
        "ALTER TABLE mart.copy RENAME TO odd; GRANT SELECT ON mart.odd TO analyst"
    )
    (gateway.policies / "policy.yaml").write_text(POLICY + text)
    gateway.wait_for("policies reloaded")

    def rows():
        with psycopg.connect(gateway.url()) as connection:
            try:
                return connection.execute(sql).fetchall()
            except psycopg.errors.InsufficientPrivilege:
                return None

    assert eventually(rows) == [(1, "a"), (2, "b")]
