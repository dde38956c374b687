import psycopg
import pytest

from gateway.sql.statement import Edit
from gateway.sql.text import apply_edits, parse_name, quote_literal, quote_name, redact


@pytest.mark.parametrize(
    ("sql", "redacted"),
    [
        (
            "SELECT a1, $1, \"it's\" FROM t WHERE b = 'it''s' AND c > 1.5e-3",
            'SELECT a1, $1, "it\'s" FROM t WHERE b = ? AND c > ?',
        ),
        ("SELECT /* a /* secret */ secret */ 1 -- secret", "SELECT   ?"),
        ("SELECT $a$ $b$ secret $a$, a$b$, U&'secret', x'1F', 0x1F", "SELECT ?, a$b$, ?, ?, ?"),
        ("SELECT E'a\\'secret', E'a' -- more\n 'b\\'secret' AS c", "SELECT ?, ? AS c"),
        ("SELECT 'a\\' secret'", "SELECT ?"),
        ("SELEC 'secret", "SELEC ?"),
        ("SELECT \"a, 'secret'", "SELECT ?"),
        ("SELECT /* secret", "SELECT"),
        ("GROUP BY 1, f(a, 7), 2 ORDER BY 3 DESC LIMIT 7", "GROUP BY 1, f(a, ?), 2 ORDER BY 3 DESC LIMIT ?"),
        ("ORDER BY 7 - a, ARRAY[a, 7, b], 777", "ORDER BY ? - a, ARRAY[a, ?, b], ?"),
        ("GROUP BY 1 UNION SELECT a, 7, b", "GROUP BY 1 UNION SELECT a, ?, b"),
    ],
)
def test_no_literal_or_comment_survives_redaction(sql, redacted):
    assert redact(sql) == redacted


@pytest.mark.parametrize(
    "text", ["plain", "Mixed", "select", "left", "a.b", 'a"b', "it's", "a\\'", "é", "1a"]
)
def test_postgres_reads_back_what_is_quoted(postgres, text):
    for setting in ("on", "off"):
        sql = f"SELECT to_json(s) FROM (SELECT {quote_literal(text)}) s ({quote_name(text)})"
        with psycopg.connect(
            postgres.url("postgres", "postgres"), options=f"-c standard_conforming_strings={setting}"
        ) as connection:
            assert connection.execute(sql).fetchone() == ({text: text},)


def test_a_name_in_a_string_is_folded():
    assert parse_name('Sales."Q""1"') == ["sales", 'Q"1']
    assert parse_name("12345") == parse_name("a b") == []


def test_edits_apply_in_any_order():
    assert apply_edits("a é c", [Edit(4, 5, "x"), Edit(2, 2, "s.")]) == "a s.é x"
