"""Apache Superset, installed from PyPI into an environment of its own, and driven through its REST API.

SUPERSET_VENV names an environment to keep and reuse.
"""

import contextlib
import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import psycopg
import pytest

from gateway.demo.postgres import free_port
from tests.clients.shop import COUNTS, DENIED, ORDINARY, PRODUCTS, REWRITTEN
from tests.fixtures.waiting import eventually

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(1800)]

# Superset needs all of these, though it does not ask for them.
PACKAGES = "apache-superset==6.1.0", "psycopg2-binary", "rich", "cachetools", "flask-caching==2.3.1"
CONFIG = "SECRET_KEY = 'only for this test' * 3\nWTF_CSRF_ENABLED = False\nTALISMAN_ENABLED = False\n"
ADMIN = "--username admin --password admin --firstname A --lastname B --email admin@example.com"


class Superset:
    def __init__(self, port):
        self._url = f"http://127.0.0.1:{port}/api/v1"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self._headers = {"Content-Type": "application/json"}

    def log_in(self):
        try:
            reply = self.ask("security/login", username="admin", password="admin", provider="db")
        except urllib.error.URLError:
            return False
        self._headers["Authorization"] = f"Bearer {reply['access_token']}"
        return True

    def ask(self, path, method=None, **body):
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(f"{self._url}/{path}", data, self._headers, method=method)
        try:
            reply = self._opener.open(request)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return json.load(reply)

    @contextlib.contextmanager
    def dataset(self, **fields):
        """It is deleted afterwards: on SQLite, Superset takes a name only once, whatever the database."""
        reply = self.ask("dataset/", **fields)
        assert "id" in reply, reply
        try:
            yield reply["id"]
        finally:
            self.ask(f"dataset/{reply['id']}", "DELETE")

    def chart(self, dataset, **query):
        return self.ask("chart/data", datasource={"id": dataset, "type": "table"}, queries=[query])


@pytest.fixture(scope="session")
def superset(tmp_path_factory):
    home = tmp_path_factory.mktemp("superset")
    programs = Path(os.environ.get("SUPERSET_VENV") or home / "venv", "bin")
    if not (programs / "superset").exists():
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
        subprocess.run([programs / "pip", "install", "--quiet", *PACKAGES], check=True)
    (home / "config.py").write_text(CONFIG)
    variables = os.environ | {"SUPERSET_HOME": str(home), "SUPERSET_CONFIG_PATH": str(home / "config.py")}
    for step in ("db upgrade", f"fab create-admin {ADMIN}", "init"):
        subprocess.run([programs / "superset", *step.split()], env=variables, check=True)
    port = free_port()
    command = [programs / "superset", "run", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=variables) as server:
        try:
            client = Superset(port)
            eventually(client.log_in, timeout=180)
            yield client
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def database(superset, role):
    return superset.ask("database/", database_name=role.gateway.user, sqlalchemy_uri=role.gateway.url)["id"]


def rows(reply):
    assert "result" in reply, reply
    return [tuple(row.values()) for row in reply["result"][0]["data"]]


def total(column):
    return {"expressionType": "SIMPLE", "aggregate": "SUM", "column": {"column_name": column}, "label": "sum"}


def test_browsing(superset, database):
    assert {"hr", "mart"} <= set(superset.ask(f"database/{database}/schemas/")["result"])
    tables = superset.ask(f"database/{database}/tables/?q=(schema_name:hr)")["result"]
    assert [table["value"] for table in tables] == ["staff"]
    details = superset.ask(f"database/{database}/table_metadata/?schema=hr&name=staff")
    assert [column["name"] for column in details["columns"]] == ["id", "name", "dept", "salary"]


def test_sql_lab(superset, database):
    for sql, expected in ((ORDINARY, [(name,) for name in PRODUCTS]), (REWRITTEN, COUNTS)):
        reply = superset.ask("sqllab/execute/", database_id=database, schema="hr", sql=sql)
        assert [tuple(row.values()) for row in reply["data"]] == expected


def test_charts_on_a_denied_table(superset, database):
    with superset.dataset(database=database, schema="hr", table_name="staff") as staff:
        assert sorted(rows(superset.chart(staff, columns=["dept"], metrics=["count"]))) == COUNTS
        assert DENIED in str(superset.chart(staff, columns=["dept"], metrics=[total("salary")]))


def test_a_time_series_on_a_virtual_data_set(superset, database, role):
    sql = "SELECT * FROM orders WHERE status = 'paid'"
    month = {"columnType": "BASE_AXIS", "sqlExpression": "placed_at", "label": "month", "timeGrain": "P1M"}
    spring = {"col": "placed_at", "op": "TEMPORAL_RANGE", "val": "2024-03-01 : 2024-06-01"}
    with superset.dataset(database=database, schema="sales", table_name="paid", sql=sql) as paid:
        chart = superset.chart(paid, columns=[month], metrics=[total("amount")], filters=[spring])
    with psycopg.connect(role.truth.url) as truth:
        expected = truth.execute(
            "SELECT extract(epoch FROM date_trunc('month', placed_at)) * 1000, sum(amount) FROM sales.orders"
            " WHERE status = 'paid' AND extract(month FROM placed_at) BETWEEN 3 AND 5 GROUP BY 1 ORDER BY 1"
        )
        assert sorted(rows(chart)) == expected.fetchall()
