"""The subcommands of `pgintent policy`."""
