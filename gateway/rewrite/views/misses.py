"""Why the substitutes for a SELECT do not serve, in words that say what to publish."""

from collections.abc import Iterable, Sequence

from gateway.rewrite.views.algebra.expressions import WHOLE_ROW, Column
from gateway.rewrite.views.algebra.queries import Block
from gateway.rewrite.views.matching.match import Match
from gateway.rewrite.views.matching.translate import UnavailableError
from gateway.rewrite.views.patterns.pattern import Pattern

NO_VIEW = "no allowed view holds all the rows of it that the query asks for"


class Misses:
    def __init__(self, block: Block) -> None:
        self.block = block
        self.nearly: dict[str, tuple[int, str]] = {}  # with the right rows, by how many columns they lack
        self.unfit: dict[Pattern, str] = {}
        self.uncovered: dict[int, bool] = {}

    def reasons(self) -> list[tuple[str, str]]:
        """The nearest miss first. If a table has no substitute at all, the others' do not matter."""
        nearly = sorted(self.nearly.items(), key=lambda item: item[1][0])
        bare = [self.block.source(identity) for identity, uncovered in self.uncovered.items() if uncovered]
        tables = [source.relation for source in bare]
        unfit = [
            (pattern.label, why)
            for pattern, why in self.unfit.items()
            if not bare or any(source.relation in tables for source in pattern.block.sources)
        ]
        found = [*((label, why) for label, (_, why) in nearly), *dict(unfit).items()]
        return found or [(self._table(source.id), NO_VIEW) for source in bare]

    def note_fit(self, pattern: Pattern, results: Sequence[Match | str]) -> None:
        matches = [each for each in results if isinstance(each, Match)]
        if not results or not all(match.unmet for match in matches):
            return
        if isinstance(results[0], str):
            self.unfit[pattern] = results[0]
        else:
            columns = self._names(column for each in matches[0].unmet for column in each.columns)
            self.unfit[pattern] = (
                f"it keeps only some rows, by {columns or 'its filter'}, and the query may ask for others:"
                " filter the query as it does, or publish the other rows"
            )

    def note_cover(self, identity: int, covered: bool) -> None:
        self.uncovered[identity] = not covered

    def note_gap(self, chosen: Sequence[Match], error: UnavailableError) -> None:
        columns = error.expression.columns
        name = self._names(columns)
        withheld = [f"its {own} {why}" for m in chosen for p in m.patterns for own, why in p.withheld.items()]
        if error.why or withheld:
            why = error.why or withheld[0]
        elif any(column.name == WHOLE_ROW for column in columns):
            why = "it cannot stand for a whole row of the table: name the columns"
        elif not any(columns & match.mentions for match in chosen):
            why = f"it lacks {name}: publish that column"
        elif any(match.rollup for match in chosen):
            why = (
                f"it is a rollup that does not keep {name} as finely as the query needs: publish a finer one"
            )
        else:
            why = f"it holds {name} only in a changed form, from which the value cannot be computed"
        self.note(chosen, why)

    def note(self, chosen: Sequence[Match], why: str) -> None:
        known = frozenset().union(*(match.mentions for match in chosen))
        lacking = sum(column.source in self.block.ids for column in self.block.read_columns - known)
        if any(match.parts for match in chosen):
            self.nearly.setdefault(" with ".join(dict.fromkeys(m.label for m in chosen)), (lacking, why))

    def _table(self, identity: int) -> str:
        source = self.block.source(identity)
        return source.relation.full_name if source.relation else source.alias

    def _names(self, columns: Iterable[Column]) -> str:
        own = {column for column in columns if column.source in self.block.ids and column.name != WHOLE_ROW}
        return " and ".join(sorted(f"{self._table(column.source)}.{column.name}" for column in own))
