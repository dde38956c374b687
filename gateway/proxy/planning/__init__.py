"""Deciding what to run for a statement, and remembering it."""
