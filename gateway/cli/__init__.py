"""The pgintent command."""
