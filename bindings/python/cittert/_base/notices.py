"""Warnings that point at the caller's own line, however deep in the package they arise."""

import inspect
import warnings


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = inspect.currentframe(), 1
    # The package's own context managers are entered through contextlib.
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("cittert", "contextlib"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
