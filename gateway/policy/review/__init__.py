"""What an admin asks of a policy: a first draft, its faults, and its JSON Schema."""
