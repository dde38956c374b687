"""Which tables and columns may stand in, for one role."""

from gateway.catalog.objects import Relation
from gateway.rewrite.mapping.plan import Origin, Plan
from gateway.rewrite.task import Task


class Readable:
    def __init__(self, task: Task) -> None:
        self._access = task.access
        self.tables = task.memo(
            Readable, lambda: dict.fromkeys(table for table in task.access.substitutes() if table.populated)
        )

    def columns(self, table: Relation, *names: str) -> bool:
        return table in self.tables and self._access.decide(table).denied_columns.isdisjoint(names)

    def origin(self, origin: Origin) -> bool:
        joined_on = origin.lookup.target_columns if origin.lookup else ()
        columns = (*origin.columns, *([origin.cut.column] if origin.cut else []))
        return self.columns(origin.relation, *joined_on, *(column.name for column in columns))

    def plan(self, plan: Plan) -> bool:
        for table, substitute in plan.substitutes.items():
            origins = plan.origins_of(table).values()
            names = [column.name for origin in origins if not origin.lookup for column in origin.columns]
            names += [name for origin in origins if origin.lookup for name in origin.lookup.columns]
            names += [column.name for column in substitute.relation.columns if table.whole]
            names += [column.name for column in (substitute.row_count, substitute.fold) if column]
            names += [substitute.cut.column.name] if substitute.cut else []
            if not all(self.columns(each, *names) for each in (substitute.relation, *substitute.siblings)):
                return False
            if not all(map(self.origin, origins)):
                return False
        return True
