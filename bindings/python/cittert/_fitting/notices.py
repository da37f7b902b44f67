"""Warnings during a fit, whose trial models would repeat the core's hundreds of times."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .._base.notices import warn


class FitWarning(UserWarning):
    """A fit or its samples cannot be taken at face value. The result's `notes` hold the same text."""

    __module__ = "cittert"


@contextmanager
def silenced() -> Iterator[None]:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


@contextmanager
def once_each(given: set[str]) -> Iterator[None]:
    """Passes on, when the block ends, each of its warnings that is not yet among those `given`."""
    caught: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield
    finally:
        for warning in caught:
            if str(warning.message) not in given:
                given.add(str(warning.message))
                warn(str(warning.message), warning.category)
