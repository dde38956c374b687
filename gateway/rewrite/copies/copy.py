"""An allowed table as it was inferred to follow from a source."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gateway.catalog.objects import Relation
from gateway.policy.rules import DEFAULT_MIN_CONFIDENCE, Grade
from gateway.rewrite.candidate import Derivation
from gateway.rewrite.copies.alignment import Reading
from gateway.rewrite.copies.origins import from_clause
from gateway.rewrite.copies.values import Sample
from gateway.sql.text import quote_name

_WORTH_OFFERING = 0.4


@dataclass(slots=True)
class Copy:
    source: Relation
    table: Relation
    readings: dict[str, Reading]
    samples: Mapping[str, Sample]
    confidence: float = 0.0
    evidence: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)  # on the source's rows
    grouped: bool = False
    has_hidden_dimensions: bool = True

    def usable(self) -> dict[str, Reading]:
        return {
            name: reading
            for name, reading in self.readings.items()
            if not reading.flaw and reading.confidence >= _WORTH_OFFERING
        }

    def sure(self) -> dict[str, Reading]:
        return {
            name: reading
            for name, reading in self.usable().items()
            if min(reading.confidence, reading.cap) >= DEFAULT_MIN_CONFIDENCE
        }

    def derivation(self, overrides: Mapping[str, float]) -> Derivation:
        """`overrides` are the confidences of columns that the present query gave evidence for or against."""
        readings = self.usable()
        outputs = ", ".join(f"{reading.sql} AS {quote_name(name)}" for name, reading in readings.items())
        tables = from_clause(self.source, (reading.input for reading in readings.values() if reading.input))
        sql = f"SELECT {outputs} FROM {tables}"
        if self.conditions:
            sql += f" WHERE {' AND '.join(self.conditions)}"
        if self.grouped:
            groups = [reading.sql for reading in readings.values() if not reading.aggregate]
            if self.has_hidden_dimensions:
                # Stands for whatever else splits the groups, so that no query takes a row for a whole group.
                groups.append(f"md5(CAST({quote_name('t', self.source.columns[0].name)} AS text))")
            sql += f" GROUP BY {', '.join(groups)}" if groups else ""
        confidences = {
            name: round(min(overrides.get(name, reading.confidence), reading.cap), 2)
            for name, reading in readings.items()
        }
        return Derivation(
            self.table,
            sql,
            Grade.MATCHED,
            round(self.confidence, 2),
            confidences,
            tuple(self.evidence),
            self.key(),
        )

    def key(self) -> tuple[str, ...]:
        """The columns that hold a key of the source."""
        plain = {
            reading.input.column.name: name
            for name, reading in self.sure().items()
            if reading.input
            and reading.is_plain
            and not reading.input.origin.child
            and not reading.input.nullable
        }
        keys = () if self.grouped else sorted(self.source.keys, key=lambda key: not key.primary)
        return next(
            (tuple(map(plain.__getitem__, k.columns)) for k in keys if plain.keys() >= set(k.columns)), ()
        )
