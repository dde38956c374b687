"""One logged-in connection: its messages in both directions, and the state that they leave behind."""
