"""Builds snapshots of one database, each from what has changed since the last."""

import asyncio
import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2b
from typing import Any, TypeVar, cast

from gateway.catalog import dependencies, queries
from gateway.catalog.acl import read_acl
from gateway.catalog.connection import Connection
from gateway.catalog.definitions import Definitions, Texts, by_relation, read_texts
from gateway.catalog.digest import ACTIVITY, DIGEST
from gateway.catalog.objects import Column, Definer, ForeignKey, Function, Key, Kind, Relation, Role, Schema
from gateway.catalog.snapshot import Catalog

_Part = TypeVar("_Part")
_SLICE = 100  # relations built between two turns of the event loop

_shared_column = lru_cache(maxsize=4096)(Column)


class Loader:
    """Not for concurrent use."""

    def __init__(self) -> None:
        self.catalog: Catalog | None = None
        self._activity: str | None = None
        self._digest: str | None = None
        self._texts: Texts = {}
        self._relations: dict[bytes, Relation] = {}  # by a digest of what they were built from
        self._parts: dict[str, tuple[bytes, object]] = {}  # by query

    async def poll(self, connection: Connection) -> Catalog:
        """The present snapshot: the same object as before, if nothing in it has changed."""
        activity = await connection.fetchval(ACTIVITY)
        if self.catalog is not None and activity is not None and activity == self._activity:
            return self.catalog
        async with connection.transaction(isolation="repeatable_read", readonly=True):
            digest = await connection.fetchval(DIGEST)
            if self.catalog is None or digest != self._digest or await self._unlocked(connection):
                self._activity = self._digest = None  # in case it fails halfway
                loaded = await self._load(connection)
                if self.catalog is None or loaded.version != self.catalog.version:
                    self.catalog = loaded
        # A lock can end without a commit.
        self._activity, self._digest = None if None in self._texts.values() else activity, digest
        return self.catalog

    async def _unlocked(self, connection: Connection) -> bool:
        """A definition that could not be read can be now."""
        return None in self._texts.values() and await read_texts(connection, self._texts) != self._texts

    async def _load(self, connection: Connection) -> Catalog:
        server = await self._part(connection, queries.SERVER, tuple)
        database, server_version, time_zone, extensions, encoding = server
        functions = await self._part(connection, queries.FUNCTIONS, _functions)
        roles = await self._part(connection, queries.ROLES, _roles)
        schemas = await self._part(connection, queries.SCHEMAS, _schemas)
        links = replace(
            await self._part(connection, dependencies.INDIRECT_CALLS, dependencies.read_indirect_calls),
            tables=await self._part(connection, dependencies.TABLES, dict),
            signatures=await self._part(connection, dependencies.SIGNATURES, dependencies.read_signatures),
            view_calls=await self._part(connection, dependencies.VIEW_CALLS, dict),
            powerful_roles=await self._part(connection, dependencies.POWERFUL_ROLES, frozenset),
        )
        self._texts = await read_texts(connection, self._texts)
        self._relations = await self._read_relations(connection, by_relation(self._texts))
        content = [digest for digest, _ in self._parts.values()] + list(self._relations)
        return Catalog(
            database=database,
            version=_digest(b"".join(content)).hex(),
            server_version=server_version,
            time_zone=time_zone,
            relations={relation.oid: relation for relation in self._relations.values()},
            functions=functions,
            roles=roles,
            schemas=schemas,
            extensions=frozenset(extensions),
            encoding=encoding,
            dependencies=links,
        )

    async def _part(self, connection: Connection, query: str, build: Callable[[Any], _Part]) -> _Part:
        """What `build` makes of a query's one JSON value. It counts towards the snapshot's version."""
        text = await connection.fetchval(query) or "[]"
        digest = _digest(text.encode())
        if query not in self._parts or self._parts[query][0] != digest:
            self._parts[query] = digest, build(json.loads(text))
        return cast(_Part, self._parts[query][1])

    async def _read_relations(
        self, connection: Connection, definitions: Mapping[int, Definitions]
    ) -> dict[bytes, Relation]:
        relations = {}
        cursor = await connection.cursor(queries.RELATIONS)
        while rows := await cursor.fetch(10 * _SLICE):
            for count, (oid, row_estimate, text) in enumerate(rows):
                defined = definitions.get(oid)
                digest = _digest(f"{oid}{text}{defined}".encode())
                relation = self._relations.get(digest)
                if relation is None:
                    relation = _relation(oid, row_estimate, json.loads(text), defined or Definitions())
                elif relation.row_estimate != row_estimate:
                    relation = replace(relation, row_estimate=row_estimate)
                relations[digest] = relation
                if count % _SLICE == 0:
                    await asyncio.sleep(0)
        return relations


def _digest(content: bytes) -> bytes:
    return blake2b(content, digest_size=16).digest()


def _functions(rows: list[Any]) -> dict[int, Function]:
    for row in rows:
        if row[-1]:
            arguments, owner, acl = row[-1]
            row[-1] = Definer(arguments, owner, read_acl(tuple(acl)))
    return {row[0]: Function(*row) for row in rows}


def _roles(rows: list[Any]) -> dict[str, Role]:
    return {
        name: Role(name, superuser, can_login, bypasses, tuple(member_of), tuple(inherits or ()))
        for name, superuser, can_login, bypasses, member_of, inherits in rows
    }


def _schemas(rows: list[Any]) -> dict[str, Schema]:
    return {name: Schema(name, owner, read_acl(tuple(acl))) for name, owner, acl in rows}


def _relation(oid: int, row_estimate: float | None, row: list[Any], defined: Definitions) -> Relation:
    schema, name, kind, columns, keys, foreign_keys, comment, parents, children = row[:9]
    row_security, populated, extension, owner, acl = row[9:14]
    columns = columns or ()
    grants = read_acl(tuple(acl))
    for column in columns:
        if column[-1]:
            grants += read_acl(tuple(column[-1]), column[0])
    names = {column[1]: column[0] for column in columns}
    # The constraints of an inheritance parent do not cover its children's rows.
    binding = not children or kind == Kind.PARTITIONED_TABLE
    return Relation(
        oid=oid,
        schema=schema,
        name=name,
        kind=Kind(kind),
        columns=tuple(_shared_column(*column[:-1]) for column in columns),
        keys=tuple(
            Key(tuple(names[number] for number in numbers), primary)
            for numbers, primary in keys or ()
            if binding
        ),
        foreign_keys=tuple(
            ForeignKey(tuple(names[number] for number in numbers), target, tuple(targets), valid and binding)
            for numbers, target, targets, valid in foreign_keys or ()
        ),
        checks=defined.checks,
        comment=comment,
        row_estimate=row_estimate,
        definition=defined.view,
        parents=tuple(parents or ()),
        children=tuple(children or ()),
        row_security=row_security,
        populated=populated,
        extension=extension,
        owner=owner,
        grants=grants,
    )
