import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.sql.parse import ParseError, parse
from gateway.sql.statement import Command, Intent, Name


def one(sql):
    (statement,) = parse(sql)
    return statement


def test_a_message_is_split_with_comments_and_character_offsets():
    message = "/* é; */ SELECT 'ü;' FROM t; ; -- next;\n TABLE é.\"Ü\";"
    first, second = parse(message)
    assert (first.start, first.text) == (0, "/* é; */ SELECT 'ü;' FROM t")
    assert second.text == message[second.start : -1] == ' -- next;\n TABLE é."Ü"'
    assert second.text[second.references[0].start :] == 'é."Ü"'
    assert pickle.loads(pickle.dumps(second)) == second
    assert parse(" ; -- nothing") == []


@pytest.mark.parametrize(
    ("sql", "written"),
    [
        ("WITH a AS (TABLE a), b AS (TABLE a) SELECT FROM b, s.b, c FOR UPDATE OF x", ["a)", "s.b", "c "]),
        ("WITH RECURSIVE a AS (TABLE b), b AS (TABLE a) DELETE FROM a USING b", ["a U"]),
        ("CREATE TABLE new (LIKE a, b int REFERENCES c, d int REFERENCES new)", ["a,", "c,"]),
        ("DROP MATERIALIZED VIEW IF EXISTS /* , */ view, s.cascade CASCADE", ["view,", "s.cascade"]),
        ("DROP INDEX CONCURRENTLY index", ["index"]),
        ('DROP TRIGGER IF EXISTS "on" ON t', ["t"]),
        ("COMMENT ON CONSTRAINT c ON t IS ','", ["t IS"]),
        ("SECURITY LABEL FOR p ON FOREIGN TABLE t IS NULL", ["t IS"]),
        ("COMMENT ON COLUMN c IS NULL", []),
    ],
)
def test_relations_are_found_where_they_are_written(sql, written):
    starts = [reference.start for reference in one(sql).references]
    assert [sql[start:][: len(text)] for start, text in zip(starts, written, strict=True)] == written


@pytest.mark.parametrize(
    ("sql", "query"),
    [
        ("/* tag */ (SELECT 1) UNION SELECT 2", "(SELECT 1) UNION SELECT 2"),
        ("EXPLAIN (SELECT 1)", "(SELECT 1)"),
        ("EXPLAIN ANALYZE VERBOSE TABLE t", "TABLE t"),
        ('EXPLAIN (COSTS off) DECLARE "for" CURSOR WITH HOLD FOR (TABLE t)', "(TABLE t)"),
        ("PREPARE p (numeric(5, 2)) AS SELECT $1 AS a", "SELECT $1 AS a"),
        ("COPY (SELECT (')')) TO STDOUT (FORMAT csv)", "SELECT (')')"),
        ("COPY t TO STDOUT", None),
        ("COPY (TABLE t) TO '/file'", None),
        ("SELECT * FROM (TABLE t FOR SHARE) s", None),
        ("SELECT 1 INTO t UNION SELECT 2", None),
        ("WITH d AS (DELETE FROM t) SELECT 1", None),
        ("EXPLAIN CREATE TABLE t AS SELECT 1", None),
        ("SELECT nextval('s'), pg_advisory_lock(1) FROM t", None),
    ],
)
def test_only_a_plain_read_has_a_query_span(sql, query):
    span = one(sql).query_span
    assert (span and sql[slice(*span)]) == query


@pytest.mark.parametrize(
    ("sql", "command", "target"),
    [
        ("START TRANSACTION", Command.BEGIN, None),
        ("PREPARE TRANSACTION 'x'", Command.END, None),
        ("COMMIT AND CHAIN", Command.NEEDS_BLOCK, None),
        ("COMMIT PREPARED 'x'", Command.OTHER, None),
        ("EXPLAIN CREATE TABLE t AS EXECUTE P", Command.EXECUTE, "p"),
        ("DEALLOCATE p", Command.DEALLOCATE, "p"),
        ("DISCARD ALL", Command.DEALLOCATE, None),
        ("MOVE 2 IN c", Command.FETCH, "c"),
        ("COPY t FROM STDIN", Command.COPY_IN, None),
    ],
)
def test_commands(sql, command, target):
    assert (one(sql).command, one(sql).target) == (command, target)


def test_the_options_of_intent():
    assert one("EXPLAIN (INTENT, ANALYZE 0, FORMAT JSON) TABLE t").intent == Intent(analyze=False, json=True)
    assert one("EXPLAIN (ANALYSE, INTENT on) TABLE t").intent == Intent(analyze=True, json=False)
    assert one("EXPLAIN (INTENT false) TABLE t").intent is None


def test_what_may_change_the_session_or_depend_on_literals():
    plain = one("SELECT count(*), extract(year FROM now()) FROM t WHERE a = 'x'")
    assert plain.keeps_session and not plain.literals_matter
    for sql in ("SET a = 1", "SELECT pg_catalog.set_config('a', 'b', true)", "SELECT mine()", "COMMIT"):
        assert not one(sql).keeps_session
    for sql in ("SET a = 1", "SELECT nextval('s')", "TABLE U&\"a!0061\" UESCAPE '!'"):
        assert one(sql).literals_matter


def test_an_older_server_reads_newer_keywords_as_names():
    statement = one("SELECT json_value(a, 'b') FROM system_user")
    (_, fifteen), (_, sixteen) = statement.older
    assert statement.names == fifteen.names == (Name(None, "system_user"),)
    assert sixteen.references == () and Name(None, "json_value") in [
        call.name for call in sixteen.reach.calls
    ]


@pytest.mark.parametrize(
    ("sql", "position"), [("SELECT 'é' FORM t u", 17), ("SELECT 1 +", 11), ("SELECT 1\0; DROP TABLE t", 9)]
)
def test_an_error_says_where(sql, position):
    with pytest.raises(ParseError) as raised:
        parse(sql)
    assert (raised.value.sqlstate, pickle.loads(pickle.dumps(raised.value)).position) == ("42601", position)


@pytest.mark.parametrize("link", [" UNION ALL SELECT 1", " || 'a'"])
def test_long_chains_parse_up_to_the_limit(link):
    assert one("SELECT (TABLE t)" + link * 5000).names == (Name(None, "t"),)
    for count in (21_000, 100_000):
        with pytest.raises(ParseError) as raised:
            parse("SELECT 1" + link * count)
        assert raised.value.sqlstate == "54001"


def test_nothing_hides_in_a_long_list():
    constants = ", ".join(f"'}}]\\\"{n}'" for n in range(20_000))
    statement = one(f"SELECT 1 IN ({constants}), 2 IN ({constants}, (TABLE t), {constants})")
    assert statement.names == (Name(None, "t"),)


WORDS = """
    SELECT EXPLAIN DROP COMMENT ON TABLE COLUMN TRIGGER SCHEMA INDEX IF EXISTS IS NULL COPY TO STDOUT
    FROM AS SET ALTER ROLE ALL RENAME json system_user t "T" '' 1 ( ) , . ; = * é /**/
""".split()  # noqa: SIM905


@settings(max_examples=1000, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join) | st.text(max_size=12))
def test_any_text_gives_statements_or_a_parse_error(text):
    try:
        statements = parse(text)
    except ParseError as error:
        assert error.sqlstate == "42601"
    else:
        assert all(text.startswith(statement.text, statement.start) for statement in statements)
