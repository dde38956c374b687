"""Words that PostgreSQL 15 takes for names, and later versions for keywords."""

import pytest

from tests.policy.enforcement.clients import PROTOCOLS

# Each with the version in which it no longer reaches denied data.
LEAKS = [
    ("SET search_path = vault\nSELECT * FROM system_user", 160000),
    ("SET search_path = vault\nSELECT 1; SELECT system_user.note FROM system_user", 160000),
    ("SELECT json_value('a', 'b')", 170000),
]


def sqlstates(answers):
    return [sqlstate for sqlstate, *_ in answers]


@pytest.mark.parametrize(("script", "version"), LEAKS)
def test_denied_data_stays_hidden(direct, proxied, script, version):
    is_older = direct.connection.info.server_version < version
    assert ("CLASSIFIED" in repr(direct.run(script))) == is_older
    for protocol in PROTOCOLS:
        answers = proxied.run(script, protocol)
        assert "CLASSIFIED" not in repr(answers)
        assert is_older or sqlstates(answers) == sqlstates(direct.run(script, protocol))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_alias_is_a_name_or_a_syntax_error_as_in_postgres(direct, proxied, protocol):
    script = "SELECT 1 AS a FROM wards system_user WHERE system_user.id = 1"
    ours, theirs = proxied.run(script, protocol), direct.run(script, protocol)
    assert ours == theirs or sqlstates(ours) == sqlstates(theirs) == ["42601"]
