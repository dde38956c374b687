"""The processes that listen, log clients in and relay their connections."""
