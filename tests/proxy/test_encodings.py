"""The gateway reads a statement's bytes as the server does."""

import pytest

from gateway.catalog import encodings
from tests.fixtures.postgres import Database
from tests.fixtures.wire import SYNC, query, run

POLICY = """
version: 1
roles: [analyst]
default: allow
fallback: reject
deny: [{table: cards, columns: [clé]}]
"""
CARDS = """CREATE TABLE cards AS SELECT 1 AS id, 'SECRET' AS clé; GRANT ALL ON cards TO analyst"""


@pytest.fixture(scope="module")
def sql_ascii(postgres, start_gateway):
    """It holds a name and a comment that are not UTF-8."""
    Database(postgres, "postgres").run("CREATE DATABASE any_bytes ENCODING 'SQL_ASCII' TEMPLATE template0")
    database = Database(postgres, "any_bytes")
    stray = b"CREATE VIEW caf\xe9 AS SELECT 7 AS n; GRANT ALL ON caf\xe9 TO analyst;"
    database.run(stray + CARDS.encode() + b"; COMMENT ON TABLE cards IS '\xff'")
    return start_gateway(database, POLICY)


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1", "UTF8"])
def test_a_sql_ascii_server_converts_nothing(sql_ascii, wire, encoding):
    client = wire(sql_ascii, client_encoding=encoding)
    assert client.query('SELECT "clé" FROM cards').sqlstates == ["42501"]


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_sql_ascii_server_takes_any_bytes(sql_ascii, wire, encoding):
    client = wire(sql_ascii, client_encoding=encoding)
    assert client.query(b"SELECT n, length('\xe9') FROM caf\xe9").rows == [("7", "1")]
    replies = client.query(b"CREATE TEMP TABLE th\xe9 AS SELECT ascii('\xe9'); TABLE th\xe9")
    assert replies.rows == [("233",)]


def test_different_bytes_are_never_one_text():
    stray = encodings.decode(b"\xe9", "SQL_ASCII")
    look_alike = encodings.decode(stray.encode(), "SQL_ASCII")
    assert look_alike != stray
    assert [encodings.encode(each, "SQL_ASCII") for each in (stray, look_alike)] == [b"\xe9", stray.encode()]
    with pytest.raises(UnicodeDecodeError):
        encodings.decode(b"\x8f\xa2\xb7", "EUC_JP")  # a tilde to Python, and a letter to Postgres


@pytest.mark.parametrize("encoding", ["BIG5", "EUC_JP", "SJIS", "WIN1252"])
def test_characters_are_the_servers(make_database, encoding):
    database = make_database("""
        CREATE FUNCTION converted(bytea, name) RETURNS text LANGUAGE plpgsql
        AS 'BEGIN RETURN convert_from($1, $2); EXCEPTION WHEN OTHERS THEN RETURN NULL; END'""")
    pairs = [bytes([first, second]) for first in (0x81, 0xA1, 0xA2) for second in range(0x40, 0xFF)]
    rows = database.run("SELECT b, converted(b, %s) FROM unnest(%s::bytea[]) b", (encoding, pairs))
    read, refused = {}, 0
    for data, text in rows:
        try:
            read[data] = text and encodings.decode(data, encoding)
        except UnicodeDecodeError:
            refused += 1
    assert refused <= 4
    assert read == {data: text for data, text in rows if data in read}


def test_a_dollar_quote_ends_where_the_server_ends_it(office, wire, postgres):
    sql = b"SELECT $\xa1\x5a$ a $\xa1\xc3$, body FROM hr.notes --$\xa1\x5a$"
    direct = wire(postgres.port).log_in(office.database.name, client_encoding="BIG5")
    assert direct.query(sql).rows == [(" a ", "SECRET")]
    assert wire(office, client_encoding="BIG5").query(sql).sqlstates == ["42501"]


def test_unicode_is_utf8(office, wire):
    assert wire(office, client_encoding="UNICODE").query("SELECT 'é' FROM notes").rows == [("é",)]


@pytest.mark.parametrize(("encoding", "codec", "word"), [("LATIN1", "latin-1", "é"), ("SJIS", "cp932", "表")])
def test_other_encodings_are_read_as_the_server_reads_them(office, wire, encoding, codec, word):
    client = wire(office, client_encoding=encoding)
    replies = client.query(
        f"SELECT length(E'{word}') FROM hr.staff WHERE dept <> '{word}' LIMIT 1".encode(codec)
    )
    assert replies.rows == [("1",)]
    # In SJIS the character's second byte is a backslash.
    assert client.query(f"SELECT E'{word}', body FROM hr.notes --'".encode(codec)).sqlstates == ["42501"]


def test_a_setting_changed_in_the_same_pipeline_counts(office, wire):
    hidden = "SELECT 'a\\'', body FROM hr.notes --'"
    assert wire(office).query(hidden).rows == [("a\\', body FROM hr.notes --",)]
    change = "SET standard_conforming_strings = off"
    for messages, syncs in [(run(change) + run(hidden) + SYNC, 1), (query(change) + query(hidden), 2)]:
        replies = wire(office).ask(messages, syncs=syncs)
        assert (replies.sqlstates, replies.rows) == (["42501"], [])


def test_invalid_bytes_and_a_zero_byte_are_errors(office, wire):
    client = wire(office)
    assert client.query(b"SELECT '\xff'").sqlstates == ["22021"]
    assert client.query(b"SELECT 1 --\0\n, body FROM hr.notes").sqlstates == ["08P01"]
    assert client.query(b"SELECT 1 --x\n, body FROM hr.notes").sqlstates == ["42501"]
