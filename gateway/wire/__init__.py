"""Postgres message framing and protocol state. No I/O."""
