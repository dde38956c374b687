"""The nearest other quantity, for denied and for missing tables."""

import pytest

from gateway.policy.rules import Grade

PRICES = "SELECT district, avg(price) FROM town.house_prices GROUP BY 1"


async def test_house_prices_stand_for_denied_land_values(mapper):
    sql = "SELECT districtname, avg(value) FROM land.groundvalue GROUP BY districtname"
    await mapper.assert_answers(sql, PRICES, Grade.RELATED)
    candidates = await mapper.candidates(sql)
    assert {each.grade for each in candidates} == {Grade.RELATED}
    assert candidates[0].evidence[0] == "it gives another quantity: price for value"


async def test_house_prices_stand_for_missing_land_values(mapper):
    sql = "SELECT district, avg(value) FROM property_values GROUP BY district"
    await mapper.assert_answers(sql, PRICES, Grade.RELATED)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT districtname, avg(decibels) FROM land.noise GROUP BY 1",
        "SELECT districtname FROM land.groundvalue WHERE value > 900",
        "SELECT parcel_id, value FROM land.groundvalue",
        "SELECT count(*) FROM land.groundvalue",
        "SELECT * FROM land.groundvalue",
        "SELECT city, diagnosis FROM vault.patients",
        "SELECT district, charm FROM schools ORDER BY charm",
    ],
)
async def test_nonsense_does_not_run_even_where_related_is_accepted(mapper, sql):
    assert await mapper.answer(sql, Grade.RELATED) is None
