"""Callbacks that want to hear of a change."""

import logging
from collections.abc import Callable

logger = logging.getLogger(__name__)


class Subscribers:
    def __init__(self) -> None:
        self._callbacks: dict[object, Callable[[], object]] = {}

    def add(self, callback: Callable[[], object]) -> Callable[[], object]:
        """Returns the function that ends the subscription."""
        key = object()
        self._callbacks[key] = callback
        return lambda: self._callbacks.pop(key, None)

    def notify(self) -> None:
        for callback in list(self._callbacks.values()):
            try:
                callback()
            except Exception:  # the others must still hear of it
                logger.exception("a subscriber failed")
