"""From a new socket to a logged-in connection: TLS, startup, authentication and cancel requests."""
