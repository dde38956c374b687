"""pgintent: a Postgres proxy that answers queries on denied, costly or missing tables from allowed ones."""
