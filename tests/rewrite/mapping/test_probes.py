"""What is read to tell rivals apart, and what happens when nothing can be."""

import pytest

GARDA = "SELECT depth FROM lakes WHERE name = 'Garda'"


async def test_clear_names_need_no_probe_and_leave_the_literals_free(mapper):
    assert await mapper.answer("SELECT email FROM customers WHERE city = 'Lyon' AND id > 3")
    assert mapper.probes == []
    assert mapper.task.literals.free() == [0, 1]


async def test_a_literal_that_decides_is_pinned(mapper):
    assert await mapper.answer(GARDA)
    assert mapper.task.literals.free() == []


async def test_findings_are_kept(mapper):
    first = await mapper.answer(GARDA)
    assert mapper.probes
    mapper.probes.clear()
    assert await mapper.answer(GARDA) == first
    assert not any("Garda" in probe for probe in mapper.probes)


async def test_without_answers_rivals_stay_rivals(mapper):
    mapper.prober = None
    assert await mapper.answer(GARDA) is None
    assert await mapper.answer("SELECT town FROM clients")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT town FROM sick_people WHERE illness = 'SECRET'",
        "SELECT town FROM clients WHERE card = 'SECRET3'",
    ],
)
async def test_denied_data_is_neither_probed_nor_offered(mapper, sql):
    candidates = await mapper.candidates(sql)
    assert mapper.probes
    for text in [*mapper.probes, *(phrase for each in candidates for phrase in each.evidence)]:
        assert "vault" not in text
        assert "credit_card" not in text
    assert all("LIMIT" in probe for probe in mapper.probes)


@pytest.mark.parametrize("literal", ["'O''Brien'", r"'back\'", "'{0} %s'", "'湖'", "''"])
@pytest.mark.parametrize("operator", ["=", "LIKE", ">"])
async def test_any_literal_stays_text(mapper, literal, operator):
    await mapper.candidates(f"SELECT depth FROM lakes WHERE name {operator} {literal}")
    assert mapper.probes
    assert not mapper.task.prober.unanswered
