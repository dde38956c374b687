"""A bare name that means an allowed table only in a schema off the search path is a missing table."""

import psycopg

SETUP = """
CREATE SCHEMA harbour;
CREATE TABLE harbour.boats AS SELECT i AS boat_id, 'Gull ' || i AS boat_name FROM generate_series(1, 3) i;
GRANT USAGE ON SCHEMA harbour TO analyst;
GRANT SELECT ON harbour.boats TO analyst;
"""
POLICY = "version: 1\nroles: [analyst]\ndefault: allow\nmissing: rewrite\n"


def test_it_is_rewritten_until_the_search_path_reaches_it(make_database, start_gateway):
    gateway = start_gateway(make_database(SETUP), POLICY)
    notices = []
    with psycopg.connect(gateway.url("analyst"), autocommit=True) as connection:
        connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        for path in ("public", "harbour"):
            connection.execute(f"SET search_path = {path}")
            assert connection.execute("SELECT boat_name FROM boats WHERE boat_id = 2").fetchall() == [
                ("Gull 2",)
            ]
    assert len(notices) == 1
    assert "answered from harbour.boats" in notices[0]
