"""The audit trail, metrics and web console."""
