"""Logs a fault of the rewriter's own."""

import logging
import traceback


def log_fault(log: logging.Logger, where: str, error: Exception) -> None:
    """Without the exception's message, which may quote a literal or a row."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s failed with %s; please report this:\n%s", where, type(error).__name__, frames.rstrip())
