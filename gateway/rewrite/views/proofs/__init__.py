"""What follows from types, constraints and conditions. Whatever cannot be shown counts as false."""
