import pytest

SETUP = """
CREATE SCHEMA closed; CREATE SCHEMA dorm; CREATE SCHEMA pets; CREATE SCHEMA city;
CREATE TABLE closed.owners (owner text, species text, years integer);
CREATE TABLE dorm.student (stuid integer PRIMARY KEY, fname text, lname text);
CREATE TABLE pets.student (stuid integer PRIMARY KEY, fname text, lname text, pin text);
CREATE TABLE pets.pets (petid integer PRIMARY KEY, pettype text, age integer);
CREATE TABLE pets.has_pet (stuid integer REFERENCES pets.student, petid integer REFERENCES pets.pets);
CREATE TABLE pets.visitor (stuid integer PRIMARY KEY, fname text);
CREATE VIEW dorm.pet_keepers AS SELECT stuid AS id, fname FROM pets.student;
CREATE TABLE city.tram_stops (id integer, street text);
COMMENT ON COLUMN pets.pets.age IS 'In years';
INSERT INTO dorm.student VALUES (1, 'Dora', 'Dorm');
INSERT INTO pets.student VALUES (1, 'Ada', 'Lund', 'row-secret'), (2, 'Bo', 'Berg', 'row-secret');
INSERT INTO pets.pets VALUES (1, 'Cat', 3), (2, 'Dog', 5);
INSERT INTO pets.has_pet VALUES (1, 1), (2, 2);
CREATE FUNCTION public.shout(text) RETURNS text IMMUTABLE RETURN upper($1);
CREATE OPERATOR public.!! (RIGHTARG = text, FUNCTION = public.shout);
GRANT USAGE ON SCHEMA closed, dorm, pets, city TO analyst;
GRANT SELECT ON ALL TABLES IN SCHEMA dorm, pets, city TO analyst;
"""

POLICY = """
default: allow
missing: rewrite
deny:
  - table: closed.owners
    means: Students and their pets
  - table: pets.student
    columns: [pin]
"""


@pytest.fixture(scope="session")
def campus(make_database):
    return make_database(SETUP)


@pytest.fixture
def policy():
    return POLICY


@pytest.fixture
def with_model(open_bench, campus, llm):
    """A bench on which only the model rewrites, unless `embedded` says otherwise."""

    def open_one(policy=POLICY, database=campus, **settings):
        return open_bench(database, policy, **{"embedded": "off", **llm.settings, **settings})

    return open_one
