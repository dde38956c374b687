"""Parsing statements, resolving their names and editing them. No I/O."""
