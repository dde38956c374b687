"""The web console: server-rendered pages, with no script."""
