"""One database and one gateway for all clients. Each test runs for four roles.

A `wide` role has grants on the denied tables, so only the gateway guards them. A `narrow` one has none.
The second word is the `default` of its policy.
"""

import os
from pathlib import Path

import pytest

from gateway.cli.launch import running_gateway
from gateway.cli.sources import without_settings
from tests.clients.shop import Login, Role

HERE = Path(__file__).parent
ROLES = ["wide_deny", "wide_allow", "narrow_deny", "narrow_allow"]


@pytest.fixture(scope="session")
def shop(make_database):
    roles = "".join(
        f"CREATE ROLE {name} LOGIN PASSWORD '{name}' IN ROLE clients;" for name in [*ROLES, "listing"]
    )
    return make_database(f"CREATE ROLE clients; {roles} {(HERE / 'shop.sql').read_text('utf-8')}")


@pytest.fixture(scope="session")
def shop_gateway(shop):
    arguments = "--upstream", shop.url("gateway"), "--policies", str(HERE / "policy.yaml")
    with running_gateway(*arguments, env=without_settings(os.environ)) as gateway:
        gateway.wait_for("rewriter ready")
        yield gateway


@pytest.fixture(scope="module", params=ROLES)
def role(request, shop, shop_gateway):
    port = shop.server.port
    return Role(
        gateway=Login(shop_gateway.port, shop.name, request.param),
        direct=Login(port, shop.name, request.param),
        truth=Login(port, shop.name, "postgres"),
        ungranted=Login(port, shop.name, "narrow_allow"),
    )


@pytest.fixture
def work(shop):
    """The schema in which every role may create things. It is emptied afterwards."""
    yield
    shop.run("DROP SCHEMA work CASCADE; CREATE SCHEMA work; GRANT ALL ON SCHEMA work TO clients")
