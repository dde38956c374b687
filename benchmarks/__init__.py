"""Side-by-side measurements. `make bench` runs them; none is part of the tests."""
