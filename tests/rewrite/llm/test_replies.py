import pytest

from gateway.models.completion import ModelFailure
from gateway.rewrite.llm import replies

BOTH = ["SELECT ';' FROM a", "SELECT 2"]


@pytest.mark.parametrize(
    "reply",
    [
        '{"queries": ["SELECT \';\' FROM a", "SELECT 2"]}',
        'Sure!\n```json\n{"queries": ["SELECT \';\' FROM a", "SELECT 2"]}\n```',
        '<think>{"queries": []}</think>{"queries": ["SELECT \';\' FROM a", "SELECT 2"]}',
        "SELECT ';' FROM a;\nSELECT 2;",
        "1. SELECT ';' FROM a;\n2. SELECT 2",
        "First:\n```sql\nSELECT ';' FROM a;\n```\nThen:\n```sql\nSELECT 2\n```",
    ],
)
def test_queries(reply):
    assert replies.read_queries(reply) == BOTH


def test_plain_lists():
    assert replies.read_scores("0.9; 0.2;") == [0.9, 0.2]
    assert replies.read_tables("teams; player_stats\n") == ["teams", "player_stats"]


@pytest.mark.parametrize(
    ("read", "reply"),
    [
        (replies.read_queries, "I like trains."),
        (replies.read_queries, ""),
        (replies.read_queries, '{"queries": [1, {"a": 2}]}'),
        (replies.read_queries, '{"queries":' * 100_000),
        (replies.read_intent, ""),
        (replies.read_scores, '{"scores": [7]}'),
        (replies.read_scores, '{"scores": [NaN]}'),
        (replies.read_verdicts, '{"verdicts": [{"score": 1}]}'),
        (replies.read_verdicts, "yes"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_nonsense(read, reply):
    with pytest.raises(ModelFailure, match="not in the form"):
        read(reply)
