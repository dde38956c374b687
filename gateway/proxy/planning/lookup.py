"""Asks the client's own connection what names mean there, and about the settings that bear on a rewrite.

Every name and operator in these queries is qualified, so the client's search path cannot redirect them.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gateway.catalog import encodings
from gateway.catalog.objects import Column, Kind, Relation
from gateway.catalog.watch import CatalogWatch
from gateway.policy.rules import Fallback, Grade
from gateway.policy.verdict import Refusal
from gateway.proxy.relay.reading import UnreadableError
from gateway.proxy.relay.refusals import RefusedError
from gateway.proxy.relay.server import Server
from gateway.rewrite.request import Session
from gateway.sql.statement import Name, Resolution
from gateway.sql.text import quote_name

# Hexadecimal text arrives whole in every client encoding.
_AS_HEX = b"SELECT pg_catalog.encode(pg_catalog.convert_to((%b)::pg_catalog.text, $2), 'hex')"

# These functions see the catalog as the next statement will, whatever the transaction's snapshot.
_SESSION_AND_NAMES = (
    _AS_HEX
    % b"""pg_catalog.json_build_array(
  CURRENT_USER, pg_catalog.current_schemas(false),
  pg_catalog.current_setting('pgintent.accept', true), pg_catalog.current_setting('pgintent.fallback', true),
  pg_catalog.current_setting('row_security'), pg_catalog.current_setting('synchronize_seqscans'),
  pg_catalog.current_setting('TimeZone'),
  pg_catalog.txid_current_if_assigned() IS NOT NULL,
  ARRAY(
    SELECT pg_catalog.json_build_array(
      found::pg_catalog.int8, (pg_catalog.pg_identify_object_as_address(1259, found, 0)).object_names,
      pg_catalog.has_table_privilege(found, 'SELECT'), pg_catalog.has_any_column_privilege(found, 'SELECT'))
    FROM (
      SELECT CASE WHEN schema IS NULL
          OR pg_catalog.has_schema_privilege(pg_catalog.to_regnamespace(schema), 'USAGE')
        THEN pg_catalog.to_regclass(name)::pg_catalog.oid END AS found
      FROM pg_catalog.json_to_recordset($1) AS asked(schema pg_catalog.text, name pg_catalog.text) OFFSET 0
    ) names))"""
)

_OWN_RELATION = (
    _AS_HEX
    % b"""SELECT pg_catalog.json_build_array(c.relkind,
  CASE WHEN c.relkind OPERATOR(pg_catalog.=) 'v' THEN pg_catalog.pg_get_viewdef(c.oid) END, ARRAY(
    SELECT pg_catalog.json_build_array(
      a.attname, a.attnum, a.atttypid::pg_catalog.int8, pg_catalog.format_type(a.atttypid, a.atttypmod),
      (SELECT t.typcategory FROM pg_catalog.pg_type t WHERE t.oid OPERATOR(pg_catalog.=) a.atttypid))
    FROM pg_catalog.pg_attribute a
    WHERE a.attrelid OPERATOR(pg_catalog.=) c.oid AND a.attnum OPERATOR(pg_catalog.>) 0 AND NOT a.attisdropped
    ORDER BY a.attnum))
  FROM pg_catalog.pg_class c
  WHERE c.oid OPERATOR(pg_catalog.=) $1 AND NOT pg_catalog.pg_is_other_temp_schema(c.relnamespace)"""
)

_TEMPORARY = "pg_temp"


class _Found(NamedTuple):
    """What the connection says of one name."""

    oid: int | None
    address: list[str] | None  # its schema and name
    reads_all: bool | None  # of its columns, by the grants of the current role
    reads_some: bool | None


class Lookups:
    def __init__(self, server: Server, watch: CatalogWatch, login: str) -> None:
        self._server, self._watch, self._login = server, watch, login
        self._uncommitted: set[int] = set()  # spares a refresh for each statement of a long migration

    async def ask(self, names: Sequence[Name]) -> tuple[Session, Resolution]:
        asked = [
            {"schema": _schema_to_check(name), "name": quote_name(*filter(None, name))} for name in names
        ]
        argument = await self._server.encode_value(json.dumps(asked, ensure_ascii=False))
        role, path, accept, fallback, row_security, synchronized, zone, has_written, rows = await self._json(
            _SESSION_AND_NAMES, argument
        )
        found = [_Found(*row) for row in rows]
        if not has_written:
            self._uncommitted.clear()
        if not all(self._is_current(role, each) for each in found):
            await self._watch.refresh()
        resolution = {
            name: await self._relation(name, role, each, has_written)
            for name, each in zip(names, found, strict=True)
        }
        session = Session(
            self._watch.catalog.database,
            self._login,
            role,
            tuple(path),
            accept=_choice("accept", accept, Grade),
            fallback=_choice("fallback", fallback, Fallback),
            # pg_dump --enable-row-security still shows itself by these two settings.
            row_security=row_security == "on" and (bool(path) or synchronized == "on"),
            has_written=has_written,
            time_zone=zone,
        )
        return session, resolution

    def _is_current(self, role: str, found: _Found) -> bool:
        oid, address = found.oid, found.address
        if oid is None or not address or address[0] == _TEMPORARY or oid in self._uncommitted:
            return True
        relation = self._watch.catalog.relations.get(oid)
        if relation is None or [relation.schema, relation.name] != address:
            return False
        return not self._is_newly_granted(role, relation, found)

    def _is_newly_granted(self, role: str, relation: Relation, found: _Found) -> bool:
        if not relation.is_user_data or not found.reads_some:
            return False
        known = len(self._watch.catalog.readable_columns(role, relation))
        return known < (len(relation.columns) if found.reads_all else 1)

    async def _relation(self, name: Name, role: str, found: _Found, has_written: bool) -> Relation | None:
        catalog, oid, address = self._watch.catalog, found.oid, found.address
        if oid is None:
            # Without USAGE on its schema, the connection cannot say.
            return catalog.find(name.schema, name.name) if name.schema else None
        if address and (known := catalog.relations.get(oid)):
            schema, table = address
            granted = has_written and self._is_newly_granted(role, known, found)
            unchanged = (known.schema, known.name) == (schema, table) and not granted
            return known if unchanged else replace(known, schema=schema, name=table, newly_granted=granted)
        own = await self._json(_OWN_RELATION, b"%d" % oid)
        temporary = address is not None and address[0] == _TEMPORARY
        if not address or own is None or not (temporary or has_written):
            message = f'relation "{name.name}" belongs to another connection, or has just changed'
            raise UnreadableError(Refusal("42501", message))
        if not temporary:
            self._uncommitted.add(oid)
        kind, definition, columns = own
        described = tuple(Column(*column) for column in columns)
        return Relation(
            oid, address[0], address[1], Kind(kind), described, definition=definition, temporary=temporary
        )

    async def _json(self, sql: bytes, argument: bytes) -> Any:
        encoding = "SQL_ASCII" if self._watch.catalog.encoding == "SQL_ASCII" else "UTF8"
        ((value,),) = (await self._server.ask(sql, [argument, encoding.encode()])).rows
        return json.loads(encodings.decode(bytes.fromhex(value.decode()), encoding)) if value else None


def _schema_to_check(name: Name) -> str | None:
    return quote_name(name.schema) if name.schema and name.schema != _TEMPORARY else None


def _choice(setting: str, value: str | None, choices: Any) -> Any:
    if not value:
        return None
    if value.upper() not in choices.__members__:
        message = f'invalid value for parameter "pgintent.{setting}": "{value}"'
        raise RefusedError(
            Refusal("22023", message, hint=f"Available values: {', '.join(map(str, choices))}.")
        )
    return choices[value.upper()]
