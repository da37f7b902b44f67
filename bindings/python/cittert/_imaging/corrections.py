"""Taking a calibration, or any other response to the sky, out of the rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.columns import Columns
from .._data.instrument import sampling_plan
from .._data.statistics import calibrated_weights
from .._engine.models import Point


def divided(data: Columns, response: NDArray[Any]) -> Columns:
    """The data with each row's response to the sky taken out, and weights to match."""
    weights = data.weights
    weights = np.where(weights > 0, weights * np.abs(response) ** 2, 0.0)
    vis = np.divide(data.vis, response, where=weights > 0, out=np.zeros_like(data.vis))
    return data._replace(vis=vis, packed_weights=weights)


def calibrated(data: Columns, calibration: Any, options: dict[str, Any]) -> Columns:
    """The data corrected by a calibration, so that all datasets show the same sky."""
    if calibration is None:
        return data
    instrument = ["beam", "pointing", "w", "smearing", "setup", "spectral_response", "spectrum", "channel"]
    response = sampling_plan(data, options, without=instrument).sample(Point(1.0), calibration)
    if response.shape != (data.size,):
        raise ValueError(f"expected one calibration, not a batch of {len(response)}")
    weights = calibrated_weights(data, calibration, options.get("dataset"))
    return divided(data.with_weights(weights), response)
