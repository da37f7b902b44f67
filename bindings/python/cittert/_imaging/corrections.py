"""Taking a calibration, or any other response to the sky, out of the rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.columns import Columns
from .._data.plan_options import plan_options
from .._data.response_options import OF_RESPONSE
from .._data.statistics import calibrated_weights
from .._engine.models import Point
from .._engine.plan import Plan

_SKY_EFFECTS = ("beam", "pointing", "exact_beam", "w", "w_centre", *OF_RESPONSE)


def without_sky_effects(options: dict[str, Any]) -> dict[str, Any]:
    """A plan's keywords, less its beams, its w and its spectral response."""
    return {name: value for name, value in options.items() if name not in _SKY_EFFECTS}


def divided(data: Columns, response: NDArray[Any]) -> Columns:
    """The data with each row's response to the sky taken out, and weights to match."""
    weights = np.where(data.weights > 0, data.weights * np.abs(response) ** 2, 0.0)
    vis = np.divide(data.vis, response, where=weights > 0, out=np.zeros_like(data.vis))
    return data._replace(vis=vis, weights=weights)


def calibrated(data: Columns, calibration: Any, options: dict[str, Any]) -> Columns:
    """The data corrected by a calibration, so that all datasets show the same sky."""
    if calibration is None:
        return data
    keywords = plan_options(data, without_sky_effects(options) | {"beam": None, "w": False})
    response = Plan(data.u, data.v, None, data.weights, **keywords).sample(Point(1.0), calibration)
    if response.shape != data.u.shape:
        raise ValueError(f"expected one calibration, not a batch of {len(response)}")
    weights = calibrated_weights(data, calibration, options.get("dataset"))
    return divided(data._replace(weights=weights), response)
