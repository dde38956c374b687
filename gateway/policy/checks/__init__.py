"""The parts of a statement's check."""
