"""Answers a query from views, `instead` rules and inferred derivations, by proof."""
