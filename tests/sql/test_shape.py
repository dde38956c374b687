import random
from collections import defaultdict

import pytest
from pglast import parser

from gateway.sql.shape import shape_of, template_of

FRAGMENTS = [
    *(
        "'",
        "''",
        "'a'",
        "'c'",
        '"',
        '"a 1"',
        '"a 2"',
        "--",
        "\n",
        "/*",
        "*/",
        "/",
        "*",
        "-",
        "$$",
        "$1",
        "$2",
    ),
    *("$a$", "E", "U&", "\\", " ", " ", "1", "2", "3.5", ".", "t", "t1", "t2", "é", "secret", "e"),
]


def tokens_without_values(text):
    try:
        found = parser.scan(text)
    except parser.ParseError:
        return None
    values = {"SCONST": "string", "USCONST": "string", "ICONST": "number", "FCONST": "number"}
    named = [
        values.get(token.name) or text[token.start : token.end + 1]
        for token in found
        if "COMMENT" not in token.name
    ]
    # Strings across a line break are one, which is a syntax error otherwise.
    return tuple(
        name for before, name in zip([None, *named], named, strict=False) if not name == before == "string"
    )


def test_texts_of_one_shape_differ_only_in_literals_and_comments():
    rng, seen = random.Random(1), defaultdict(set)
    for _ in range(60_000):
        text = "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 6)))
        if (found := tokens_without_values(text)) is not None:
            seen[shape_of(text)].add(found)
            seen[template_of(text).shape].add(found)
    assert len(seen) > 10_000
    assert [readings for readings in seen.values() if len(readings) > 1] == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("SELECT * FROM secret x", "SELECT * FROM other x"),
        ("SELECT * FROM a.t", "SELECT * FROM b.t"),
        ("SELECT * FROM t_2023", "SELECT * FROM t_2024"),
        ('SELECT * FROM "t 2023"', 'SELECT * FROM "t 2024"'),
        ("SELECT 1 ssn FROM t", "SELECT /**/ ssn FROM t"),
        ("SELECT $$'$$ FROM a --'", "SELECT $$'$$ FROM b --'"),
        ("SELECT /* /* */ ' */ 1 FROM a --'", "SELECT /* /* */ ' */ 1 FROM b --'"),
        ("SELECT U&\"a!0062\" UESCAPE '!'", "SELECT U&\"a!0062\" UESCAPE '#'"),
    ],
)
def test_other_names_make_another_shape(one, other):
    assert shape_of(one) != shape_of(other)
    assert template_of(one).shape != template_of(other).shape


def test_other_literals_and_comments_keep_the_shape():
    one, other = (
        "-- user 1\nSELECT a FROM t WHERE b = 'it''s' LIMIT 5",
        "-- user 22\nSELECT a FROM t WHERE b = '' LIMIT 7.0",
    )
    assert shape_of(one) == shape_of(other)
    assert template_of(one).shape == template_of(other.partition("\n")[2]).shape
    assert template_of(one).literals == {one.index("'"): "'it''s'", len(one) - 1: "5"}
