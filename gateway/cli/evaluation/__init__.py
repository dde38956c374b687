"""The parts of `pgintent eval`."""
