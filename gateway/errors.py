"""The one kind of error that is shown to an admin as a line of text."""


class UserError(Exception):
    """Something that the admin can put right. The message says what, and how."""
