"""The recipe in docs/clients.md that keeps a denied table in the lists of tools which go by grants."""

import psycopg
import pytest

from tests.clients.shop import COUNTS, REFUSED, REWRITTEN, Login

LISTED = """
SELECT (SELECT count(*) FROM information_schema.tables WHERE table_name = 'staff'),
       (SELECT count(*) FROM information_schema.columns WHERE table_name = 'staff'),
       has_any_column_privilege('hr.staff', 'SELECT')
"""


@pytest.mark.parametrize(
    ("user", "listed"),
    [("wide_deny", (1, 4, True)), ("narrow_deny", (0, 0, False)), ("listing", (1, 4, True))],
)
def test_what_is_listed_depends_on_grants_and_what_is_answered_does_not(shop, shop_gateway, user, listed):
    with psycopg.connect(Login(shop_gateway.port, shop.name, user).url) as connection:
        assert connection.execute(LISTED).fetchone() == listed
        assert connection.execute(REWRITTEN).fetchall() == COUNTS
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute(REFUSED)


def test_the_recipe_lets_a_direct_connection_read_only_the_one_column(shop):
    with psycopg.connect(shop.url("listing"), autocommit=True) as connection:
        assert connection.execute("SELECT max(id) FROM hr.staff").fetchone() == (30,)
        for sql in (REWRITTEN, REFUSED):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(sql)
