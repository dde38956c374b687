"""What outlives a query: the model's replies, token budgets and, among replicas, the audit trail."""
