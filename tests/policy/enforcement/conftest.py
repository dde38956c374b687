from pathlib import Path

import pytest

from tests.policy.enforcement.clients import Client

POLICY = """
version: 1
roles: [analyst, locum, porter]
default: allow
fallback: reject
missing: reject
allow: ["shown.*", shown.initials]
deny:
  - vault.*
  - annex.files
  - table: public.patients
    columns: [diagnosis]
    reason: Medical data.
  - table: séjours
    columns: [diagnosis]
functions: [tools.twice]
"""


@pytest.fixture(scope="session")
def clinic(make_database):
    return make_database((Path(__file__).parent / "clinic.sql").read_text())


@pytest.fixture(scope="module")
def direct(clinic):
    client = Client(clinic.url("analyst"))
    with client.connection:
        yield client


@pytest.fixture(scope="module")
def gateway(clinic, start_gateway):
    return start_gateway(clinic, POLICY)


@pytest.fixture(scope="module")
def proxied(gateway):
    client = Client(gateway.url())
    with client.connection:
        yield client
