"""Every rewrite of a random query onto random views returns the original's rows, whatever the data."""

import psycopg
import pytest

from tests.rewrite.views.harbour import (
    TABLES,
    access_under,
    ask,
    connect,
    load_catalog,
    publish,
    random_rows,
    result,
)
from tests.rewrite.views.inventor import Inventor

QUERIES_PER_SET = 20
SIZES = (0, 4, 12, 24)


def create_views(owner, inventor, schema):
    """Returns their shapes, and the SQL that refreshes them."""
    owner.execute(f"CREATE SCHEMA {schema}")
    shapes, refresh = [], ""
    for number, shape in enumerate(inventor.views()):
        kind = inventor.pick(["VIEW", "MATERIALIZED VIEW"])
        try:
            owner.execute(f"CREATE {kind} {schema}.v{number} AS {inventor.definition(shape)}")
        except psycopg.errors.FeatureNotSupported:  # not every condition suits a full join
            continue
        shapes.append(shape)
        refresh += f"REFRESH {kind} {schema}.v{number};" if kind != "VIEW" else ""
    owner.execute(publish(schema))
    return shapes, refresh


def differences(make_database, seed, sets):
    """Returns the share of queries that were rewritten, and those rewrites that gave other rows."""
    database, inventor = make_database(TABLES), Inventor(seed)
    with connect(database, "postgres") as owner, connect(database, "analyst") as analyst:
        owner.execute("SET jit = off; SET synchronous_commit = off")
        analyst.execute("SET jit = off")
        created = {f"set{n}": create_views(owner, inventor, f"set{n}") for n in range(sets)}
        catalog, rewrites = load_catalog(database), {}
        for schema, (shapes, _) in created.items():
            access = access_under(f"allow: ['{schema}.*']", catalog)
            for _ in range(QUERIES_PER_SET if shapes else 0):
                sql = inventor.query(shapes)
                if texts := ask(sql, access).texts:
                    rewrites[schema, sql] = texts
        wrong = {}
        for size in SIZES:
            owner.execute(random_rows(seed + size, size) + "".join(sql for _, sql in created.values()))
            for (schema, sql), texts in rewrites.items():
                try:
                    truth = result(owner, sql)
                except psycopg.errors.FeatureNotSupported:
                    continue
                for text in texts:
                    try:
                        problem = None if result(analyst, text) == truth else "other rows"
                    except psycopg.Error as error:
                        problem = str(error)
                    if problem:
                        used = [
                            v
                            for v in catalog.relations.values()
                            if v.schema == schema and v.full_name in text
                        ]
                        wrong[sql] = problem, text, [" ".join(each.definition.split()) for each in used]
    return len(rewrites) / (sets * QUERIES_PER_SET), wrong


@pytest.mark.parametrize(
    ("seed", "sets"), [(1, 60), *(pytest.param(seed, 150, marks=pytest.mark.heavy) for seed in range(2, 12))]
)
def test_rewrites_return_the_original_rows(make_database, seed, sets):
    share, wrong = differences(make_database, seed, sets)
    assert wrong == {}
    assert share > 0.25
