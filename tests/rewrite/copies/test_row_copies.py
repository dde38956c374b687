"""Tables that hold each row of a source once: renamed, split, merged, or in other units."""

import pytest

BOATS = """
CREATE TABLE src.harbours (id int PRIMARY KEY, name text NOT NULL, coastline text NOT NULL);
INSERT INTO src.harbours SELECT i, 'Port ' || i, pick(i, 'baltic', 'atlantic') FROM generate_series(1, 12) i;
CREATE TABLE src.boats (
    id int PRIMARY KEY, name text NOT NULL, harbour_id int REFERENCES src.harbours,
        hull_material text NOT NULL,
    owner_email text, draught_cm int NOT NULL, gross_value numeric(10,2) NOT NULL, fee_cents int NOT NULL,
    engine_secs int NOT NULL, owner_birth_date date NOT NULL, created_at timestamp NOT NULL);
INSERT INTO src.boats
SELECT i, 'Gull ' || i, nullif(n('h', i, 13), 0), pick(i, 'wood', 'steel', 'fibre'),
        'o' || i || '@example.org',
    40 + n('d', i, 300), n('v', i, 900000) / 100.0, n('f', i, 90000), n('e', i, 90000),
    date '1950-01-01' + n('b', i, 15000), timestamp '2020-01-01' + n('c', i, 900000) * interval '1 minute'
FROM generate_series(1, 340) i;
"""
QUERY = "SELECT * FROM src.boats"


def copy(columns, name="dim_boat", rest=""):
    return f"{BOATS} CREATE TABLE mart.{name} AS SELECT id AS boat_id, {columns} FROM src.boats {rest};"


async def test_a_renamed_copy(infer):
    found = await infer(
        copy("name AS boat_name, harbour_id, hull_material AS hull_mtrl, created_at AS creation_ts"), QUERY
    )
    assert found.columns == {
        "dim_boat": {
            "boat_id": "id",
            "boat_name": "name",
            "harbour_id": "harbour_id",
            "hull_mtrl": "hull_material",
            "creation_ts": "created_at",
        }
    }
    assert str(found.derivations["dim_boat"].grade) == "matched"


async def test_run_together_names(infer):
    setup = """
    CREATE TABLE src.crate (crateid int PRIMARY KEY, destcity text NOT NULL, payloadkg int NOT NULL,
        packdt date);
    INSERT INTO src.crate SELECT i, pick(i, 'Oslo', 'Riga'), n('p', i, 9000), date '2024-01-01' + i
        FROM generate_series(1, 90) i;
    CREATE TABLE mart."Crates" AS SELECT packdt AS "Packed On",
        (payloadkg / 1000.0)::numeric(6,3) AS "Payload Tonnes",
        destcity AS "Destination City" FROM src.crate;
    """
    found = await infer(setup, "SELECT * FROM src.crate")
    assert found.columns["Crates"] == {
        "Packed On": "packdt",
        "Payload Tonnes": "payloadkg / 1000.0",
        "Destination City": "destcity",
    }


async def test_a_comment_explains_a_name_that_shares_nothing(infer):
    setup = (
        copy("created_at, hull_material AS build")
        + "COMMENT ON COLUMN mart.dim_boat.build IS 'Hull material.'"
    )
    assert (await infer(setup, QUERY)).columns["dim_boat"]["build"] == "hull_material"


async def test_means_names_the_subject_of_a_table(infer):
    setup = f"{BOATS} CREATE TABLE mart.fleet AS SELECT id, name, created_at FROM src.boats"
    assert (await infer(setup, QUERY)).columns == {}
    policy = "version: 1\nroles: [analyst]\nallow: ['mart.*']\ndeny: [{table: src.boats, means: The fleet}]"
    assert set((await infer(setup, QUERY, policy=policy)).columns) == {"fleet"}


async def test_the_parts_of_a_split_table_share_a_key_that_neither_declares(infer):
    setup = (
        copy("name, hull_material")
        + "CREATE TABLE mart.boat_money AS SELECT id AS boat_id, fee_cents FROM src.boats"
    )
    found = await infer(setup, QUERY)
    assert found.columns["boat_money"] == {"boat_id": "id", "fee_cents": "fee_cents"}
    assert [each.key for each in found.derivations.values()] == [("boat_id",), ("boat_id",)]


async def test_a_merged_table_joins_along_the_foreign_key_and_keeps_rows_without_one(infer):
    setup = f"""{BOATS} CREATE TABLE mart.dim_boat AS
    SELECT b.id AS boat_id, b.name AS boat_name, h.name AS harbour_name, coastline, hull_material
    FROM src.boats b LEFT JOIN src.harbours h ON h.id = harbour_id"""
    found = await infer(setup, QUERY)
    columns = found.columns["dim_boat"]
    assert (columns["boat_name"], columns["harbour_name"], columns["coastline"]) == (
        "name",
        "t1.name",
        "t1.coastline",
    )
    assert "LEFT JOIN src.harbours" in found.derivations["dim_boat"].sql


async def test_units(infer):
    columns = """name, (draught_cm / 100.0)::numeric(4,2) AS draught_m,
        (gross_value * 100)::int AS gross_value_cents,
        (fee_cents / 100.0)::numeric(8,2) AS fee, (engine_secs / 60.0)::numeric(6,2) AS engine_minutes"""
    found = (await infer(copy(columns), QUERY)).columns["dim_boat"]
    assert found["draught_m"] == "draught_cm / 100.0"
    assert found["gross_value_cents"] == "gross_value * 100"
    assert found["fee"] == "fee_cents / 100.0"
    assert found["engine_minutes"] == "engine_secs / 60.0"


async def test_a_time_cut_short_is_written_as_such_whatever_it_is_called(infer):
    columns = """date_trunc('year', owner_birth_date)::date AS owner_birth_date, date_trunc('day',
        created_at) AS created_at"""
    found = (await infer(copy(columns), QUERY)).columns["dim_boat"]
    assert found["owner_birth_date"] == "date_trunc('year', owner_birth_date)"
    assert found["created_at"] == "date_trunc('day', created_at)"


@pytest.mark.parametrize(
    ("column", "comment"),
    [
        ("md5(owner_email) AS owner_email", None),
        ("'***' || right(owner_email, 12) AS owner_email", None),
        ("split_part(owner_email, '@', 2) AS owner_email", None),
        ("left(name, 1) AS name", None),
        ("reverse(name) AS name", "Scrambled."),
        ("CASE WHEN id % 3 > 0 THEN draught_cm END AS draught_cm", None),
        ("draught_cm / 10 * 10 AS draught_cm", "Rounded down to tens."),
        ("round(gross_value, 1)::numeric(10,1) AS gross_value", None),
        ("(gross_value * 0.8)::numeric(10,2) AS net_value", None),
        ("(gross_value * 0.8)::numeric(10,2) AS resale_value", None),
        ("(gross_value / draught_cm)::numeric(10,2) AS gross_value_per_foot_of_keel", None),
        ("fee_cents / 100 AS fee_eur", None),
        ("engine_secs / 60 AS engine_minutes", None),
        ("(draught_cm / 2.54)::int AS draught_inches", None),
        ("created_at + interval '3 days' AS updated_at", None),
        ("left(hull_material, 1) AS hull_material_group", None),
    ],
)
async def test_an_altered_or_near_miss_column_is_not_the_column(infer, column, comment):
    name = column.rpartition(" AS ")[2]
    setup = copy(f"harbour_id, {column}, owner_birth_date")
    setup += f"COMMENT ON COLUMN mart.dim_boat.{name} IS '{comment}'" if comment else ""
    assert set((await infer(setup, QUERY)).columns["dim_boat"]) == {
        "boat_id",
        "harbour_id",
        "owner_birth_date",
    }


async def test_of_two_rivals_with_equal_claims_neither_is_sure(infer):
    setup = """
    CREATE TABLE src.parcels (id int PRIMARY KEY, origin_city text, destination_city text, weight_kg int);
    INSERT INTO src.parcels SELECT i, pick(i, 'a', 'b'), pick(i, 'b', 'c'), i FROM generate_series(1, 70) i;
    CREATE TABLE mart.dim_parcel AS SELECT id, weight_kg, destination_city AS city FROM src.parcels
    """
    assert set((await infer(setup, "SELECT * FROM src.parcels")).columns["dim_parcel"]) == {"id", "weight_kg"}


async def test_a_surrogate_key_is_not_the_id(infer):
    setup = f"""{BOATS} CREATE TABLE mart.dim_boat AS SELECT 341 - id AS boat_key, id AS boat_id, name
        FROM src.boats"""
    assert (await infer(setup, QUERY)).columns["dim_boat"] == {"boat_id": "id", "name": "name"}


async def test_two_copies_that_disagree_on_a_column_both_lose_it(infer):
    setup = copy("name, fee_cents") + (
        """CREATE TABLE mart.boat_facts AS SELECT id AS boat_id, name, fee_cents + 1 AS fee_cents
        FROM src.boats"""
    )
    found = await infer(setup, QUERY)
    assert [set(columns) for columns in found.columns.values()] == [{"boat_id", "name"}] * 2


async def test_a_view_over_an_etl_table_counts_but_one_over_the_source_does_not(infer):
    setup = (
        copy("name, fee_cents")
        + """
    CREATE VIEW mart.boat_list AS SELECT boat_id, fee_cents FROM mart.dim_boat;
    CREATE VIEW mart.boats AS SELECT id, reverse(name) AS name FROM src.boats"""
    )
    assert set((await infer(setup, QUERY)).columns) == {"dim_boat", "boat_list"}


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id FROM src.boats WHERE hull_material = 'wood'",
        "SELECT id FROM (SELECT id, hull_material AS m FROM src.boats) b WHERE b.m IN ('wood', 'steel')",
        "WITH b AS (SELECT * FROM src.boats) SELECT CASE hull_material WHEN 'wood' THEN 1 END FROM b",
    ],
)
async def test_a_recoded_column_fails_the_values_that_the_query_names(infer, query):
    found = await infer(copy("name, upper(hull_material) AS hull_material"), query)
    assert set(found.columns["dim_boat"]) == {"boat_id", "name"}
    assert "wood" not in str(found.near_misses)
    assert "hull_material" in (await infer(copy("name, hull_material"), query)).columns["dim_boat"]


async def test_a_check_on_the_source_shows_a_recoded_column(infer):
    setup = copy("name, upper(hull_material) AS hull_material")
    setup += "ALTER TABLE src.boats ADD CHECK (hull_material IN ('wood', 'steel', 'fibre'))"
    assert "CHECK" in (await infer(setup, QUERY)).near_misses["mart.dim_boat.hull_material"]


async def test_a_literal_stays_text_in_a_probe(infer):
    query = r"SELECT id FROM src.boats WHERE hull_material = 'x'' OR ''a\''=''a\'"
    assert "hull_material" not in (await infer(copy("name, hull_material"), query)).columns["dim_boat"]


async def test_without_probes_personal_columns_are_not_trusted(infer):
    found = await infer(copy("hull_material, md5(owner_email) AS owner_email"), QUERY, probing=False)
    assert set(found.columns["dim_boat"]) == {"boat_id", "hull_material"}


async def test_a_value_that_cannot_be_looked_for_is_not_taken_on_trust(infer):
    query = "SELECT id FROM src.boats WHERE hull_material = 'wood'"
    found = await infer(copy("name, upper(hull_material) AS hull_material"), query, probing=False)
    assert set(found.columns["dim_boat"]) == {"boat_id", "name"}


async def test_probes_read_only_allowed_tables_and_are_not_repeated(infer):
    first = await infer(copy("name"), QUERY)
    assert first.probes
    assert not any("src." in probe for probe in first.probes)
    again = await infer(copy("name"), QUERY, "SELECT name FROM src.boats")
    assert (again.probes, again.columns) == ([], first.columns)


@pytest.mark.parametrize(
    ("name", "rest", "comment"),
    [
        ("dim_boat", "WHERE id > 1", None),
        ("dim_boat", ", generate_series(1, 2)", None),
        ("boats_backup", "", None),
        ("boats_2021", "", None),
        ("dim_boat", "", "The register as of March 2021."),
        ("dim_boat", "", "No longer refreshed."),
        ("dim_boat", "", "Synthetic rows for load tests."),
    ],
)
async def test_subsets_and_old_or_invented_tables_are_no_copies(infer, name, rest, comment):
    setup = copy("name, hull_material, fee_cents", name, rest)
    setup += f"COMMENT ON TABLE mart.{name} IS '{comment}'" if comment else ""
    assert (await infer(setup, QUERY)).columns == {}


@pytest.mark.parametrize("name", ["caravans", "model_boats"])
async def test_a_look_alike_of_the_same_size_is_no_copy(infer, name):
    setup = f"""{BOATS} CREATE TABLE mart.{name} AS SELECT id, name, 'x' || id AS hull_material,
        7 AS fee_cents FROM src.boats"""
    assert (await infer(setup, QUERY)).columns == {}


async def test_a_copy_of_another_table_of_the_same_size_is_not_taken(infer):
    setup = f"""{BOATS}
    CREATE TABLE src.trailers AS SELECT id, 'T' || id AS name, draught_cm + 1 AS draught_cm,
        5 AS fee_cents FROM src.boats;
    CREATE TABLE mart.dim_trailer AS SELECT id AS trailer_id, name AS trailer_name, draught_cm,
        fee_cents FROM src.trailers"""
    assert (await infer(setup, QUERY)).columns == {}
    assert set((await infer(setup, "SELECT * FROM src.trailers")).columns) == {"dim_trailer"}


async def test_row_security_rules_a_table_out(infer):
    setup = copy("name") + "ALTER TABLE mart.dim_boat ENABLE ROW LEVEL SECURITY"
    assert (await infer(setup, QUERY)).derivations == {}


async def test_before_analyze_only_a_plainly_named_copy_is_trusted(infer):
    assert set((await infer(copy("name, fee_cents"), QUERY, analyse=False)).columns) == {"dim_boat"}
    subset = copy("name, fee_cents", "boats_moored", "WHERE harbour_id > 0")
    assert (await infer(subset, QUERY, analyse=False)).columns == {}


async def test_a_small_table_of_another_application_is_no_copy(infer):
    setup = f"""{BOATS} CREATE TABLE public.harbours AS SELECT id, 'Haven ' || id AS name FROM src.harbours;
    GRANT USAGE ON SCHEMA public TO analyst; GRANT
        SELECT ON public.harbours TO analyst; ANALYZE public.harbours;"""
    policy = "version: 1\nroles: [analyst]\ndefault: allow\ndeny: ['src.*']"
    assert (await infer(setup, "SELECT * FROM src.harbours", policy=policy)).derivations == {}
    setup += "CREATE TABLE mart.harbours AS SELECT id, name FROM src.harbours"
    found = await infer(setup, "SELECT * FROM src.harbours", policy=policy)
    assert [each.relation.full_name for each in found.derivations.values()] == ["mart.harbours"]
    assert found.columns == {"harbours": {"id": "id"}}, "its namesake holds other names"


async def test_one_part_of_a_split_table_vouches_for_the_other_by_its_key(infer):
    setup = f"""{BOATS}
    CREATE TABLE mart.hulls AS SELECT id AS craft_id, name, hull_material FROM src.boats;
    CREATE TABLE mart.charges AS SELECT id AS craft_id, fee_cents FROM src.boats;
    COMMENT ON TABLE mart.hulls IS 'One row per boat.'"""
    assert set((await infer(setup, QUERY)).columns) == {"hulls", "charges"}


async def test_a_wide_table(infer):
    names = [
        f"{thing}_{part}"
        for thing in ("mast", "keel", "deck", "sail", "helm", "bow", "stern", "boom")
        for part in ("code", "score", "age", "load", "mark", "span", "step", "trim", "wear")
    ]
    setup = f"""
    CREATE TABLE src.surveys AS SELECT {", ".join(f"n('{name}', i, 999) AS {name}" for name in names)}
        FROM generate_series(1, 150) i;
    CREATE TABLE mart.dim_survey AS
        SELECT {", ".join(f"{name} AS survey_{name}" for name in sorted(names))} FROM src.surveys"""
    found = await infer(setup, "SELECT * FROM src.surveys")
    assert found.columns["dim_survey"] == {f"survey_{name}": name for name in names}


async def test_odd_names_types_and_values(infer):
    setup = """
    CREATE TABLE src."Bücher; --" AS SELECT i AS "_", 'x' || i AS "größe ""t"" ", i % 3 AS "select",
        pick(i, 'NaN', 'Infinity', '1e308')::float8 AS "数量",
        pick(i, 'infinity', '0044-03-15 BC')::date AS "1",
        to_json(i) AS doc, ARRAY[i] AS tags, NULL::text AS per, i::money AS cents
        FROM generate_series(1, 120) i;
    CREATE TABLE mart."Bücher; --" AS SELECT * FROM src."Bücher; --";
    COMMENT ON COLUMN mart."Bücher; --".per IS '...'; COMMENT ON TABLE mart."Bücher; --" IS '(';
    ALTER TABLE mart."Bücher; --" DROP doc"""
    found = await infer(setup, 'SELECT * FROM src."Bücher; --"')
    assert set(found.columns["Bücher; --"]) >= {"_", 'größe "t" ', "select", "数量", "tags", "per", "cents"}


@pytest.mark.parametrize(("source", "name"), [("report", "fact_report"), ("receipt", "fact_goods_receipt")])
async def test_a_fact_table_is_known_by_its_key(infer, source, name):
    setup = f"""
    CREATE TABLE src.{source} AS SELECT i AS id, pick(i, 'kg', 'm') AS uom FROM generate_series(1, 300) i;
    CREATE TABLE mart.{name} AS SELECT id AS {source}_id, uom AS unit_of_measure FROM src.{source}"""
    found = await infer(setup, f"SELECT * FROM src.{source}")
    assert found.columns == {name: {f"{source}_id": "id", "unit_of_measure": "uom"}}


async def test_a_refusal_names_only_the_altered_columns_that_the_query_reads(infer):
    setup = copy("name, md5(owner_email) AS owner_email")
    assert (await infer(setup, "SELECT count(*) FROM src.boats")).near_misses == {}
    assert (await infer(setup, "SELECT owner_email FROM src.boats")).near_misses == {
        "mart.dim_boat.owner_email": "its values are hashes"
    }


async def test_names_that_are_clipped_or_only_respelled(infer):
    setup = """
    CREATE TABLE src.ferry AS SELECT i AS id, date '2024-01-01' + i AS plannedarr, i % 3 = 0 AS isfast,
        i % 5 = 0 AS has_lift, pick(i, 'Orkney', 'Moray') AS council FROM generate_series(1, 130) i;
    CREATE TABLE mart.dim_ferry AS SELECT id, plannedarr AS planned_arrival, isfast AS is_fast,
        has_lift AS has_elevator, council AS local_council FROM src.ferry"""
    found = (await infer(setup, "SELECT * FROM src.ferry")).columns["dim_ferry"]
    assert list(found.values()) == ["id", "plannedarr", "isfast", "has_lift", "council"]
