"""Immutable snapshots of a database's relations, functions, roles and grants."""
