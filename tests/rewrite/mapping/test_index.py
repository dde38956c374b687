"""Names, and the index that holds them."""

from dataclasses import replace

import numpy as np
import pytest

from gateway.rewrite.index import Index


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("custShipAddr", "customer ship address"),
        ("HTTPStatus", "http status"),
        ("ORDER_QTY", "order quantity"),
        ("Unit Price (EUR)", "unit price eur"),
        ("shippingaddress", "shipping address"),
        ("isverified", "is verified"),
        ("sales2023", "sales 2023"),
        ("warehouse", "warehouse"),
        ("Größe", "größe"),
        ("名前", "名前"),
        ("__", "__"),
    ],
)
async def test_words(mapper, name, words):
    assert " ".join(mapper.index.words(name)) == words


@pytest.mark.parametrize(
    ("name", "near", "far"),
    [
        ("qty", "quantity", "quality"),
        ("wrhs", "warehouse", "hours"),
        ("roi", "return_on_investment", "royalty"),
        ("adress", "address", "dress_size"),
        ("wage", "salary", "age"),
    ],
)
async def test_similarity(mapper, name, near, far):
    assert 1 >= mapper.index.similarity(name, near) > mapper.index.similarity(name, far) >= 0


async def test_nearest_tables_are_among_those_given(mapper):
    allowed = mapper.access.substitutes()
    assert mapper.index.nearest_tables("real estate cost", allowed, 1)[0][0].name == "house_prices"
    assert all(table in allowed for table, _ in mapper.index.nearest_tables("patients", allowed, 5))


async def test_a_catalog_change_embeds_only_new_names(mapper, monkeypatch):
    catalog, old = mapper.access.catalog, mapper.index
    table = catalog.find("shop", "orders")
    changed = replace(catalog, relations={**catalog.relations, table.oid: replace(table, name="zeppelins")})
    embedded, embed = [], old.embedder.embed_lasting
    monkeypatch.setattr(old.embedder, "embed_lasting", lambda texts: embedded.extend(texts) or embed(texts))
    new = Index(changed, old.embedder, old)
    assert sorted(embedded) == ["zeppelin", "zeppelins"]
    assert np.allclose(new.topics, Index(changed, old.embedder).topics)


async def test_a_database_without_tables(mapper):
    index = Index(replace(mapper.access.catalog, relations={}), mapper.index.embedder)
    assert index.nearest_tables("orders", [], 3) == []
    assert index.similarity("qty", "quantity") == 1


@pytest.mark.parametrize("name", ['"__"', '" "', '"1"', '"{}"', '"名前"', "the", "a" * 63])
async def test_any_name_can_be_asked_for(mapper, name):
    assert await mapper.answer(f"SELECT {name} FROM {name} WHERE {name} = 'x'") is None
