"""Posteriors that have no finite sum."""

from __future__ import annotations

import numpy as np

from ..._base.tables import listed
from ..parameters import Floats, Mask, Space
from .proposals import LogDensity, Mixture

# In units of the peaks' widths: how far out a walker is followed up, and where it is lost without further proof.
_FAR, _LOST = 12, 1e6
_FARTHER = np.array([10.0, 1e2, 1e3, 1e4])


class Runaway(ValueError):
    """The walkers leave for infinity."""


def unlimited(space: Space) -> Mask:
    """The parameters whose prior is flat and lacks a bound."""
    return np.asarray(np.isinf(space.high - space.low) & ~space.has_prior)


def require_held(log_density: LogDensity, space: Space, peaks: Mixture, points: Floats, values: Floats) -> None:
    """Raises if there is ever more probability beyond the walker that is farthest out in some parameter."""
    widths = np.linalg.norm(peaks.shapes, axis=2)
    names = []
    for index in np.flatnonzero(unlimited(space)):
        distances = np.min(abs(points[:, index, None] - peaks.centres[:, index]) / widths[:, index], axis=1)
        walker = distances.argmax()
        if distances[walker] < _FAR:
            continue
        beyond, centre = np.tile(points[walker], (len(_FARTHER), 1)), peaks.centres[0, index]
        beyond[:, index] = centre + _FARTHER * (points[walker, index] - centre)
        # An error needs every rung, and the far ones may be costly.
        masses = (log_density(point[None]).item() + np.log(k) for point, k in zip(beyond, _FARTHER, strict=True))
        if distances[walker] > _LOST or all(mass > values[walker] - 2 for mass in masses):
            names.append(space.free[index])
    if names:
        raise Runaway(
            f"the posterior runs away in {listed(names)}: the data allow values without limit, so it has no finite "
            f"sum. Bound {'it' if len(names) == 1 else 'them'} with Parameter(low=, high=), or give a prior"
        )
