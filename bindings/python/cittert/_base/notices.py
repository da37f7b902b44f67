"""The package's warnings. They point at the caller's own line, however deep in the package or the core they arise.

They are collected or silenced through a context variable. The filters of `warnings` belong to the whole process, so
changing them would reach into other threads.
"""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

_collected: ContextVar[dict[str, type[Warning]] | None] = ContextVar("collected", default=None)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    if (found := _collected.get()) is not None:
        found.setdefault(message, category)
        return
    frame, level = inspect.currentframe(), 1
    # The package's own context managers are entered through contextlib.
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("cittert", "contextlib"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def collected() -> Iterator[dict[str, type[Warning]]]:
    """Keeps the block's warnings from the user, as each message's category. NumPy's floating-point ones are dropped."""
    found: dict[str, type[Warning]] = {}
    token = _collected.set(found)
    try:
        with np.errstate(all="ignore"):
            yield found
    finally:
        _collected.reset(token)


silenced = collected
"""The same, for a block that has no use for them."""


@contextmanager
def once_each(given: set[str]) -> Iterator[None]:
    """Passes on, when the block ends, each of its warnings that is not yet among those `given`."""
    try:
        with collected() as found:
            yield
    finally:
        for message, category in found.items():
            if message not in given:
                given.add(message)
                warn(message, category)


class FitWarning(UserWarning):
    """A fit or its samples cannot be taken at face value. The result's `notes` hold the same text."""

    __module__ = "cittert"
