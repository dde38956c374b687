"""Embedders and the LLM client."""
