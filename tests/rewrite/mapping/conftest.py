"""The mapping stage alone, on invented schemas in a real database."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from gateway.catalog.watch import Catalogs
from gateway.models.download import DEFAULT_MODEL
from gateway.models.embedding import load_embedder
from gateway.policy.access import Access
from gateway.policy.files import load_policies
from gateway.policy.rules import DEFAULT_MIN_CONFIDENCE, Grade
from gateway.rewrite.direct import DirectProber
from gateway.rewrite.index import Index
from gateway.rewrite.mapping.generate import mapped_candidates
from gateway.rewrite.offline import build_task
from gateway.sql.tree import to_sql

POLICY = """
version: 1
roles: [analyst]
default: allow
missing: rewrite
deny:
  - vault.*
  - yearly.refunds_2024
  - {table: shop.customers, columns: [credit_card]}
  - {table: land.groundvalue, means: "Land value per square metre, by district"}
  - {table: land.noise, means: "Loudness of street traffic, by district"}
"""


@dataclass
class Mapper:
    """Is also the prober, so as to record what is probed."""

    database: object
    access: Access
    index: Index
    prober: DirectProber | None
    probes: list[str] = field(default_factory=list)
    task: object = None

    async def rows(self, sql, timeout):
        self.probes.append(sql)
        return await self.prober.rows(sql, 5) if self.prober else None

    async def candidates(self, sql):
        self.task = build_task(sql, self.access, self.index, self)
        return await mapped_candidates(self.task)

    async def answer(self, sql, grade=Grade.MATCHED):
        """The SQL that would run, if any."""
        for candidate in await self.candidates(sql):
            if candidate.grade >= grade and candidate.confidence >= DEFAULT_MIN_CONFIDENCE:
                return self.task.literals.reveal(to_sql(candidate.query))
        return None

    async def assert_answers(self, sql, truth, grade=Grade.MATCHED):
        answer = await self.answer(sql, grade)
        assert answer, [(c.grade, c.confidence, c.evidence) for c in await self.candidates(sql)]
        expected = self.database.run(truth)
        assert expected
        assert Counter(self.database.run(answer)) == Counter(expected), answer


@pytest.fixture(scope="session")
def estate(make_database):
    return make_database(Path(__file__).with_name("estate.sql").read_text())


@pytest.fixture(scope="session")
def loaded():
    return {}


@pytest.fixture
async def mapper(estate, loaded, tmp_path):
    if not loaded:
        catalogs = Catalogs(estate.url("gateway"))
        loaded["catalog"] = (await catalogs.open(None)).catalog
        await catalogs.close()
        loaded["index"] = Index(loaded["catalog"], load_embedder(DEFAULT_MODEL))
    (tmp_path / "policy.yaml").write_text(POLICY)
    catalog = loaded["catalog"]
    access = Access(load_policies(tmp_path).for_role("analyst", catalog), catalog, "analyst")
    async with DirectProber.open(estate.url("analyst")) as prober:
        yield Mapper(estate, access, loaded["index"], prober)
