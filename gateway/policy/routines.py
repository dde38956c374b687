"""Which functions a guarded role may run, and the operators and types that lead to the others."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from gateway.catalog.dependencies import Cast, Operator
from gateway.catalog.objects import Function, Relation
from gateway.catalog.snapshot import Catalog
from gateway.policy.rules import RolePolicy
from gateway.sql.statement import Name, Reach, Statement
from gateway.sql.survey import SEQUENCE_FUNCTIONS

# Their functions compute on their arguments and reach nothing else.
STANDARD_EXTENSIONS = frozenset(
    """
    bloom btree_gin btree_gist citext cube dict_int dict_xsyn earthdistance fuzzystrmatch hstore intagg
    intarray isn ltree moddatetime pg_trgm pgcrypto plpgsql seg tsm_system_rows tsm_system_time unaccent
    uuid-ossp vector
    """.split()  # noqa: SIM905
)
_BUILT_INS_THAT_REACH_DATA = re.compile(
    r"""(query|table|schema|database)_to_xml\w*  # run SQL, or read relations by name
    |ts_stat|currtid2?
    |pg_read_\w*file\w*|pg_stat_file|pg_ls_\w+|lo_import|lo_export  # read or write the server's files
    |pg_logical_slot_\w+|pg_(create|copy)_\w+_replication_slot  # read the write-ahead log
    |pg_(restore|clear)_\w+_stats|binary_upgrade_\w+
    """,
    re.VERBOSE,
)
# They run the constraints of a type that an argument names.
_TAKE_A_TYPE = re.compile(r"(domain|record|array|range|multirange)_in|pg_input_\w+")


class Routines:
    def __init__(self, policy: RolePolicy, catalog: Catalog) -> None:
        self._policy, self._catalog, self._links = policy, catalog, catalog.dependencies
        self._permitted: dict[int, bool] = {}
        self._harmless: set[tuple[Name, int]] = set()

    def trusts(self, extension: str | None) -> bool:
        return extension in STANDARD_EXTENSIONS or extension in self._policy.extensions

    def permits(self, function: Function) -> bool:
        if function.oid not in self._permitted:
            self._permitted[function.oid] = self._judge(function)
        return self._permitted[function.oid]

    def _judge(self, function: Function) -> bool:
        signature = self._links.signatures[function.oid]
        if function.built_in:
            runs_sql = function.name == "ts_rewrite" and signature.accepts(2)
            return not runs_sql and not _BUILT_INS_THAT_REACH_DATA.fullmatch(function.name)
        listed = any(pattern.matches(function.schema, function.name) for pattern in self._policy.functions)
        return listed or self.trusts(function.extension) or signature.of_range

    def meanings(self, name: Name, arguments: int, path: Collection[str] | None = None) -> list[Function]:
        """The functions that a call can mean. Without a search path, those of every schema."""
        return [
            function
            for function in self._catalog.functions_named(name.name)
            if function.kind != "p"
            and is_visible(function.schema, name, path)
            and self._links.signatures[function.oid].accepts(arguments)
        ]

    def exists(self, name: Name) -> bool:
        return any(is_visible(each.schema, name, None) for each in self._catalog.functions_named(name.name))

    def is_harmless(self, name: Name, arguments: int) -> bool:
        """On every connection, and whatever its arguments are."""
        if (name, arguments) in self._harmless:
            return True
        meanings = self.meanings(name, arguments)
        if self.exists(name) and all(map(self.permits, meanings)) and name.name not in SEQUENCE_FUNCTIONS:
            self._harmless.add((name, arguments))
            return True
        return False

    @cached_property
    def attribute_names(self) -> frozenset[str]:
        """Each f for which `x.f` may call a function that needs a check."""
        return SEQUENCE_FUNCTIONS.union(
            function.name
            for function in self._catalog.functions.values()
            if self._links.signatures[function.oid].accepts(1) and not self.permits(function)
        )

    def takes_row(self, function: Function) -> bool:
        return self._links.signatures[function.oid].takes_row

    def _unlisted(self, oid: int) -> Function | None:
        """The function behind an operator, cast or domain, if it could run a query and is not permitted."""
        function = self._catalog.functions.get(oid)
        if function is None or self.permits(function):
            return None
        return None if function.extension and self._links.signatures[oid].compiled else function

    @cached_property
    def unlisted_operators(self) -> dict[str, list[tuple[Operator, Function]]]:
        found = defaultdict(list)
        for operator in self._links.operators:
            if function := self._unlisted(operator.function):
                found[operator.name].append((operator, function))
        return dict(found)

    def has_permitted_operator(self, name: Name, path: Collection[str] | None) -> bool:
        if name.name in self._links.built_in_operators and name.schema in (None, "pg_catalog"):
            return True
        return any(
            each.name == name.name
            and is_visible(each.schema, name, path)
            and not self._unlisted(each.function)
            for each in self._links.operators
        )

    @cached_property
    def unlisted_casts(self) -> list[tuple[Cast, Function]]:
        return [(cast, function) for cast in self._links.casts if (function := self._unlisted(cast.function))]

    @cached_property
    def unlisted_checks(self) -> list[tuple[int, Function]]:
        """Domains whose constraints or default call such a function."""
        checks = ((oid, each) for oid, domain in self._links.types.items() for each in domain.checks)
        return [(oid, function) for oid, each in checks if (function := self._unlisted(each))]

    def names_type(self, oid: int, names: Collection[Name], path: Collection[str] | None) -> bool:
        """Whether one of the names can mean this type, or a type or table that is made of it."""
        types = self._links.types
        holders = (types[each] for each in types[oid].holders if each in types) if oid in types else ()
        return any(
            name.name == holder.name and is_visible(holder.schema, name, path)
            for holder in holders
            for name in names
        )

    def run_by_types(self, statement: Statement, path: Collection[str] | None) -> Iterator[Function]:
        """The unlisted functions that the types which a statement names may run."""
        if not self.unlisted_checks and not self.unlisted_casts:
            return
        named = possible_types(statement.reach)
        any_type = any(_TAKE_A_TYPE.fullmatch(call.name.name) for call in statement.reach.calls)
        for domain, function in self.unlisted_checks:
            if any_type or self.names_type(domain, named, path):
                yield function
        for cast, function in self.unlisted_casts:
            source, target = self._links.types.get(cast.source), self._links.types.get(cast.target)
            if source is None or target is None:
                continue
            has_source = source.built_in or self.names_type(cast.source, [*named, *statement.names], path)
            if has_source and self.names_type(cast.target, named, path):
                yield function
            # to_json and its kin use a cast to json of their own accord.
            automatic = cast.automatic or target.name == "json"
            if automatic and not source.built_in and self.names_type(cast.source, named, path):
                yield function

    def run_by_parameters(self, oids: Collection[int]) -> Iterator[Function]:
        """The unlisted functions that values of these types may run."""
        types = self._links.types
        casts = ((cast.source, function) for cast, function in self.unlisted_casts)
        for oid, function in (*self.unlisted_checks, *casts):
            if oid in types and not types[oid].built_in and not types[oid].holders.isdisjoint(oids):
                yield function

    def unlisted_in_view(self, view: Relation, query: Statement) -> str | None:
        """A view's definition has every name outside pg_catalog qualified, and writes each call as one."""
        reach = query.reach
        called = [each for call in reach.calls for each in self.meanings(call.name, call.arguments, ())]
        found = [function for function in called if not self.permits(function)]
        found += filter(None, map(self._unlisted, self._links.view_calls.get(view.oid, ())))
        found += self.run_by_types(query, ())
        return f"{found[0].schema}.{found[0].name}" if found else None


def is_visible(schema: str, name: Name, path: Collection[str] | None) -> bool:
    if name.schema:
        return schema == name.schema
    return path is None or schema == "pg_catalog" or schema in path


def possible_types(reach: Reach) -> list[Name]:
    """A cast can also be written as a call, or as an attribute."""
    attributes = (Name(None, each) for each in reach.attributes | reach.selections)
    return [*reach.types, *(call.name for call in reach.calls if call.arguments == 1), *attributes]
