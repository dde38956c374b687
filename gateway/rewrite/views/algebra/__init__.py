"""Queries as immutable values with every name bound: reading, simplifying and writing them."""
