import pytest

from gateway.policy.patterns import Pattern, spell


@pytest.mark.parametrize(
    ("text", "schema", "name", "matches"),
    [
        ("hr.*", "HR", "Staff", True),
        ("hr.*", "hr2", "staff", False),
        ("hr.*", "hr", "line\nbreak", True),
        ("Orders", "any", "oRDERS", True),
        ("orders", "orders", "x", False),
        ("*.tmp_*", "a", "tmp_", True),
        ("a_b", "s", "axb", False),
        ('"Sales".q?', "Sales", "Q1", True),
        ('"Sales".q?', "sales", "q1", False),
        ('"a.b"', "s", "a.b", True),
        ("a.b", "s", "a.b", False),
        ('"a*"', "s", "ab", False),
        ('s."say ""hi"""', "s", 'say "hi"', True),
        ("GEHÄLTER", "s", "gehälter", True),
        ("वेतन", "s", "वेतन", True),
        ("geha\u0308lter", "s", "geh\u00e4lter", True),
        ("\uff48\uff52.*", "hr", "staff", True),
        ("x" * 70, "s", "x" * 63, True),
    ],
)
def test_matching(text, schema, name, matches):
    assert Pattern(text).matches(schema, name) == matches


@pytest.mark.parametrize(
    ("text", "full"), [("a.b", True), ('a."*"', True), ("b", False), ("a.b?", False), ("*.b", False)]
)
def test_full_names(text, full):
    assert Pattern(text).is_full_name == full


def test_a_dot_is_part_of_a_role_name():
    role = Pattern("*.lee@example.com", qualifiable=False)
    assert role.matches_name("Sam.Lee@example.com") and not role.matches_name("lee@example.com")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("hr.a, hr.b", "as a list"),
        ("hr.a hr.b", "double quotes"),
        ("hr.%", r"wildcard is \*"),
        ("hr.", "is empty"),
        ("", "is empty"),
        ("db.hr.staff", "without a database"),
        ('"hr.staff', "whole name"),
        ("\u201chr.*\u201d", "curly quotes"),
        ("hr.staff\u200b", "double quotes"),
    ],
)
def test_a_slip_is_an_error_rather_than_a_rule_that_matches_nothing(text, advice):
    with pytest.raises(ValueError, match=advice):
        Pattern(text)


@pytest.mark.parametrize("name", ["plain", "Mixed", "a b", "a.b", "*", 'q"q', "é"])
def test_a_spelt_name_matches_itself(name):
    pattern = Pattern(spell(name, name))
    assert pattern.is_full_name and pattern.matches(name, name)
