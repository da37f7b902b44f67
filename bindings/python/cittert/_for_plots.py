"""What figures need of calibrated data and of mosaics."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._models import Point
from ._plan import Plan
from ._statistics import calibrated_weights
from ._visibilities import Visibilities

Floats = NDArray[np.float64]

# Beams are smooth, so the noise is worked out on this many pixels a side.
_NOISE_PIXELS = 65
_SKY_EFFECTS = ("beam", "pointing", "exact_beam", "w", "w_centre")


def without_sky_effects(options: dict[str, Any]) -> dict[str, Any]:
    """A plan's keywords, less its beams and w."""
    return {name: value for name, value in options.items() if name not in _SKY_EFFECTS}


def divided(data: Visibilities, response: NDArray[Any]) -> Visibilities:
    """The data with each row's response to the sky taken out, and weights to match."""
    weights = np.where(data.weights > 0, data.weights * np.abs(response) ** 2, 0.0)
    return data.replace(
        vis=np.divide(data.vis, response, where=weights > 0, out=np.zeros_like(data.vis)), weights=weights
    )


def calibrated(data: Visibilities, calibration: Any, options: dict[str, Any]) -> Visibilities:
    """The data corrected by a calibration, so that all datasets show the same sky."""
    if calibration is None:
        return data
    response = data._sample(Point(1.0), without_sky_effects(options) | {"beam": None, "w": False}, calibration)
    return divided(data.replace(weights=calibrated_weights(data._data, calibration, options.get("dataset"))), response)


def image_noise(
    data: Visibilities,
    weights: Floats,
    options: dict[str, Any],
    pixels: int,
    pixel_size: float,
    centre: dict[str, Any],
) -> Floats:
    """σ at each pixel of a dirty image made with imaging `weights`, by a plan with these keywords."""
    variances = weights**2 / data.weights
    if "pointing" not in options:
        return np.full((pixels, pixels), np.sqrt(variances.sum()) / weights.sum())

    # One row of no length stands for each pointing. Its dirty image is flat, so the mosaic's shows how they are mixed.
    used, row = np.unique(np.broadcast_to(options["pointing"], len(data)), return_inverse=True)
    total, zeros = np.bincount(row, weights), np.zeros(len(used))
    frequency = None if options["frequency"] is None else np.bincount(row, weights * options["frequency"]) / total
    plan = Plan(zeros, zeros, zeros + 1, total, frequency=frequency, beam=options["beam"], pointing=used)
    step = pixel_size * (pixels - 1) / (_NOISE_PIXELS - 1)
    mixture = plan.dirty_image(_NOISE_PIXELS, step, **centre).ravel()
    offsets = (_NOISE_PIXELS // 2 - np.arange(_NOISE_PIXELS)) * step
    east, north = np.meshgrid(offsets + centre.get("dra", 0.0), offsets + centre.get("ddec", 0.0))
    beams = np.abs(plan.sample(Point(1.0, dra=east.ravel(), ddec=north.ravel())))
    with np.errstate(invalid="ignore"):  # where no beam reaches
        noise = np.sqrt(beams**2 @ np.bincount(row, variances)) * mixture / (beams @ total)
    if not (noise > 0).any():
        raise ValueError("the image lies outside every pointing's beam; move it with dra= and ddec=")
    enlarged = _enlarged(np.where(noise > 0, noise, np.nan).reshape(east.shape), pixels)
    return np.where(np.isnan(enlarged), np.inf, enlarged)


def _enlarged(image: Floats, pixels: int) -> Floats:
    coarse, fine = np.linspace(0, 1, len(image)), np.linspace(0, 1, pixels)
    for _ in range(2):
        image = np.array([np.interp(fine, coarse, line) for line in image]).T
    return image
