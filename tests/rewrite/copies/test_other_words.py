"""Copies whose tables and columns go by other words than the source's."""

import pytest

SHOWS = """
CREATE TABLE src.venues (id int PRIMARY KEY, name text NOT NULL);
INSERT INTO src.venues SELECT i, 'Hall ' || i FROM generate_series(1, 30) i;
CREATE TABLE src.shows (
    id int PRIMARY KEY, company text NOT NULL, vertical text NOT NULL, country text NOT NULL,
    venue_id int NOT NULL REFERENCES src.venues, status text NOT NULL, stage_category text NOT NULL,
    royalty_bps int NOT NULL);
INSERT INTO src.shows
SELECT i, 'Troupe ' || i, pick(i, 'opera', 'circus'), pick(i, 'NO', 'SE'), 1 + n('v', i, 30),
    pick(i, 'booked', 'played'), pick(i, 'round', 'open'), n('r', i, 900)
FROM generate_series(1, 400) i;
"""
QUERY = "SELECT * FROM src.shows"
GIGS = f"{SHOWS} CREATE TABLE mart.dim_gig AS SELECT id AS gig_id, status AS gig_status FROM src.shows;"
DIVES = """
CREATE TABLE src.dives (id int PRIMARY KEY, reef text NOT NULL, duration_sec int NOT NULL,
    began_at timestamp NOT NULL{more});
INSERT INTO src.dives SELECT i, pick(i, 'north', 'south'), n('d', i, 4000),
    timestamp '2024-01-01' + n('b', i, 40 * 1440) * interval '1 minute' FROM generate_series(1, 2000) i;
CREATE TABLE mart.dives_daily AS SELECT began_at::date AS day, reef, count(*) AS dives, {measure}
FROM src.dives GROUP BY 1, 2;
"""


async def test_a_kindred_word_does_not_take_its_neighbours_place(infer):
    setup = f"""{SHOWS} CREATE TABLE mart.dim_show AS
    SELECT id AS show_id, company AS client_name, vertical AS industry, country, venue_id FROM src.shows"""
    columns = (await infer(setup, QUERY)).columns["dim_show"]
    assert columns.get("industry") != "company"
    assert columns["country"] == "country"


async def test_the_comment_on_a_key_names_the_subject(infer):
    assert (await infer(GIGS, QUERY)).columns == {}
    setup = f"{GIGS} COMMENT ON COLUMN mart.dim_gig.gig_id IS 'Every show has a row.'"
    assert (await infer(setup, QUERY)).columns == {"dim_gig": {"gig_id": "id", "gig_status": "status"}}


@pytest.mark.parametrize(("column", "is_found"), [("show_id", True), ("finale_id", False)])
async def test_a_view_tells_the_new_name_of_a_key_but_not_of_a_role(infer, column, is_found):
    setup = f"""{GIGS} CREATE TABLE src.props (id int PRIMARY KEY, {column} int REFERENCES src.shows);
    CREATE VIEW mart.props AS SELECT id, {column} AS gig_id FROM src.props"""
    assert ("dim_gig" in (await infer(setup, QUERY)).columns) == is_found


async def test_a_dimension_whose_comments_speak_of_the_source(infer):
    setup = f"""{SHOWS} CREATE TABLE mart.dim_gig AS
    SELECT id AS gig_id, company AS company_name, status AS gig_status FROM src.shows;"""
    assert (await infer(setup, QUERY)).columns == {}
    setup += "COMMENT ON COLUMN mart.dim_gig.gig_status IS 'Whether the show was played.'"
    assert (await infer(setup, QUERY)).columns["dim_gig"]["company_name"] == "company"


async def test_names_that_only_seem_to_say_something_else(infer):
    setup = f"""{SHOWS} CREATE TABLE mart.dim_show AS
    SELECT id AS show_id, venue_id, status AS show_state, stage_category AS sc_group,
        (royalty_bps / 10000.0)::numeric(5,4) AS royalty_rate FROM src.shows;
    COMMENT ON COLUMN mart.dim_show.sc_group IS 'Stage category.'"""
    assert (await infer(setup, QUERY)).columns["dim_show"] == {
        "show_id": "id",
        "venue_id": "venue_id",
        "show_state": "status",
        "sc_group": "stage_category",
        "royalty_rate": "royalty_bps / 10000.0",
    }


async def test_a_unit_that_only_one_column_has_identifies_it(infer):
    measure = "sum(duration_sec) AS bottom_seconds, max(duration_sec) AS longest_dive_sec"
    found = await infer(DIVES.format(more="", measure=measure), "SELECT * FROM src.dives")
    assert found.columns["dives_daily"]["bottom_seconds"] == "sum(duration_sec)"
    assert found.columns["dives_daily"]["longest_dive_sec"] == "max(duration_sec)"


@pytest.mark.parametrize("more", [", gas text NOT NULL DEFAULT 'air'", ", surfaced_at timestamp"])
async def test_a_unit_says_too_little_if_other_columns_could_be_involved(infer, more):
    setup = DIVES.format(more=more, measure="sum(duration_sec / 2) AS nitrox_seconds")
    assert "nitrox_seconds" not in (await infer(setup, "SELECT * FROM src.dives")).columns["dives_daily"]


async def test_another_thing_with_the_same_round_size_and_two_attributes_is_no_copy(infer):
    setup = f"""{SHOWS} CREATE TABLE mart.dim_laundry AS
    SELECT i AS laundry_id, 'Suds ' || i AS company_name, n('l', i, 700) AS royalty_bps
    FROM generate_series(1, 400) i"""
    assert (await infer(setup, QUERY)).columns == {}


async def test_comments_name_what_a_rollup_is_grouped_by_and_what_it_adds_up(infer):
    setup = f"""{SHOWS} CREATE TABLE mart.show_totals AS
    SELECT stage_category AS stage_shape, country, count(*) AS shows, sum(royalty_bps) AS royalty_bps_received
    FROM src.shows GROUP BY 1, 2;"""
    assert set((await infer(setup, QUERY)).columns["show_totals"]) == {"country", "shows"}
    setup += """COMMENT ON TABLE mart.show_totals IS 'All shows by stage category and country.';
    COMMENT ON COLUMN mart.show_totals.royalty_bps_received IS 'Sum of royalty.'"""
    columns = (await infer(setup, QUERY)).columns["show_totals"]
    assert (columns["stage_shape"], columns["royalty_bps_received"]) == ("stage_category", "sum(royalty_bps)")


async def test_a_time_in_another_word_where_the_tables_name_has_the_sources(infer):
    setup = """
    CREATE TABLE src.dives (id int PRIMARY KEY, reef text NOT NULL, completed_at timestamp NOT NULL);
    INSERT INTO src.dives SELECT i, pick(i, 'north', 'south'),
        timestamp '2024-01-01' + n('c', i, 90000) * interval '1 minute' FROM generate_series(1, 300) i;
    CREATE TABLE mart.fact_dive_completion AS
    SELECT id AS dive_id, reef, completed_at AS finished_at FROM src.dives"""
    found = await infer(setup, "SELECT * FROM src.dives")
    assert found.columns["fact_dive_completion"]["finished_at"] == "completed_at"
