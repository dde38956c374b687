"""Infers which allowed tables were made from a denied or costly one, and how."""
