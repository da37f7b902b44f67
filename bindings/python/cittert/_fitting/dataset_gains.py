"""Normal equations in which most walkers change nothing but the datasets' gains.

Such a walker's change is the model times a number for each dataset. So a few sums over each dataset give all their
equations, where the core would pass over every row for each of them.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .. import _core
from .._engine.autodiff import by_calibration
from .._engine.calibration import Calibration
from .._engine.models import Model
from .._engine.plan import Plan
from .function import Sky
from .measurements import Equations
from .parameters import Floats, Mask

# The sums cost about so many walkers, and so many more for each that changes the sky.
_WALKERS_FOR_SUMS, _WALKERS_FOR_EACH = 10, 5
# Under this gain the data are lost in the rounding of χ², which leaves the model's own norm.
_OVERWHELMING = 2.0**100


def direct_equations(plan: Plan, batch: Sky, centre: Sky) -> Equations:
    found = plan.normal_equations(batch.model, *centre, basis_calibration=batch.calibration, differences=True)
    return Equations(*found)


def equations(plan: Plan, batch: Sky, walkers: int, centre: Sky) -> Equations:
    """Those of the changes from one model to each walker, by whichever way is quicker."""
    moved, still = batch.calibration, centre.calibration
    if moved is None or still is None or walkers < _WALKERS_FOR_SUMS or plan.precision == "single" or plan.gains:
        return direct_equations(plan, batch, centre)
    if [part._kind for part in batch.model.components] != [part._kind for part in centre.model.components]:
        return direct_equations(plan, batch, centre)
    pairs = zip(batch.model.components, centre.model.components, strict=True)
    changes_sky = np.any([_differs(*pair, name, walkers) for pair in pairs for name in pair[0]._fields], axis=0)
    others = np.flatnonzero(changes_sky)
    is_shifted = any(_differs(moved, still, name, walkers).any() for name in ("dra", "ddec"))
    if is_shifted or walkers < _WALKERS_FOR_SUMS + _WALKERS_FOR_EACH * len(others):
        return direct_equations(plan, batch, centre)

    gain = np.broadcast_to(still.gain, plan.datasets).astype(float)
    gains = np.broadcast_to(moved.gain, (walkers, plan.datasets))
    if not np.isfinite(changes := gains - gain).all():
        raise ValueError("gain must be finite")
    still, model = replace(still, gain=gain), centre.model
    norm, slope = _norms(plan, model, still), by_calibration(plan, model, still, "gain")
    overlaps = changes * norm
    if len(others):
        skies = batch.of_walkers(others)
        # The law of cosines. Both norms are those of sums, so that the core's errors in them are alike.
        apart, together = (_norms(plan, skies.model + sign * model, still) for sign in (-1.0, 1.0))
        overlaps[others] += gains[others] * (together - _norms(plan, model + model, still) - apart) / 4
    matrix, vector = changes @ overlaps.T, -changes @ slope / 2
    matrix[others] = matrix[:, others].T
    if len(others):
        matrix[np.ix_(others, others)], vector[others] = direct_equations(plan, skies, centre)
    return Equations(matrix, vector)


def _norms(plan: Plan, model: Model, calibration: Calibration) -> Floats:
    """Σ w |V|² over each dataset, at a gain of 1."""
    loud = replace(calibration, gain=np.full(plan.datasets, _OVERWHELMING))
    return by_calibration(plan, model, loud, "gain") / (2 * _OVERWHELMING)


def _differs(batch: Any, one: Any, name: str, walkers: int) -> Mask:
    """For each walker; true also where the field is of a kind that only the core can read."""
    many, own = getattr(batch, name), getattr(one, name)
    if many is own:
        return np.zeros(walkers, bool)
    if not all(type(x) is np.ndarray or np.isscalar(x) for x in (many, own)):
        return np.ones(walkers, bool)
    is_unequal = np.asarray(many != own)
    if np.ndim(many) > _core.rank(batch._kind, name):
        return np.asarray(is_unequal.reshape(walkers, -1).any(axis=1))
    return np.full(walkers, is_unequal.any())
