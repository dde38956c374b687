"""A throwaway PostgreSQL, and the data and queries of `pgintent demo`."""
