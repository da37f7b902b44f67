"""The Gauss–Newton iteration, with a trust region. Its callers supply the normal equations and judge convergence."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_POOR, _GOOD = 0.25, 0.75  # shares of the predicted fall
_LEAST_EIGENVALUE = 1e-14  # over the greatest


class Trial(NamedTuple):
    """A step, and what came of it."""

    length: float
    predicted: float
    """The fall in χ² that the normal equations give."""
    actual: float
    """The fall that was found, which is −inf for an invalid model."""
    end: Any


def descend(attempt: Callable[[float], Trial | None], radius: float = 1.0) -> Iterator[Any]:
    """Yields the `end` of each step that lowers χ². The caller moves there before the next.

    Args:
        attempt: Tries the best step within a radius, or returns None if that is too short to matter.
        radius: The first one, in the caller's measure of length.
    """
    while (trial := attempt(radius)) is not None:
        if not trial.actual > _POOR * abs(trial.predicted):
            radius = min(radius, trial.length) / 4
        elif trial.actual > _GOOD * trial.predicted:
            radius = max(radius, 2 * trial.length)
        if trial.actual > 0:
            yield trial.end


def damping(matrix: NDArray[np.float64], vector: NDArray[np.float64]) -> float:
    """The least λ for which the solution of ``(matrix + λ I) step = vector`` is about 1 long, or shorter."""
    values, vectors = np.linalg.eigh(matrix)
    squares = (vector @ vectors) ** 2
    values, found = np.maximum(values, _LEAST_EIGENVALUE * max(values[-1], np.linalg.norm(vector))), 0.0
    # Newton's method on 1 / length, which rises to the root without passing it.
    while (length := np.sqrt(np.sum(squares / (values + found) ** 2))) > 1.01:
        found += (length - 1) * length**2 / np.sum(squares / (values + found) ** 3)
    return found
