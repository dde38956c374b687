"""Policy files, the rules in them, and the verdict on a statement."""
