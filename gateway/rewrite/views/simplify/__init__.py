"""Puts queries and definitions in one form, so that like meets like."""
