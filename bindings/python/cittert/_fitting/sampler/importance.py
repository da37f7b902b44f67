"""Independent draws with importance weights, which serve where the fit's Gaussians are close to the posterior."""

from __future__ import annotations

import numpy as np

from ..parameters import Floats
from .effective import normal_scores
from .walkers import Step


def resampled(draws: Step) -> tuple[Step, Floats]:
    """As many samples of equal weight, and the effective size for each parameter.

    `draws` has steps along a first axis. The copies of one follow each other in a walker's chain, as if it had stayed.
    """
    steps, walkers = draws.values.shape
    ends = np.cumsum(np.exp(draws.offered - draws.offered.max()).ravel())
    chosen = np.searchsorted(ends, (np.arange(len(ends)) + 0.5) * ends[-1] / len(ends))
    points, values = draws.points.reshape(len(ends), -1)[chosen], draws.values.ravel()[chosen]
    squares = normal_scores(points[None])[0] ** 2
    copies = np.bincount(chosen)[chosen]
    # Copies cost most where they lie in a parameter's tails.
    times = np.maximum(copies @ squares / np.maximum(squares.sum(axis=0), 1e-300), copies.mean())
    points, values = points.reshape(walkers, steps, -1).swapaxes(0, 1), values.reshape(walkers, steps).T
    return draws._replace(points=np.ascontiguousarray(points), values=np.ascontiguousarray(values)), len(ends) / times
