"""A spectrum: the multiple of one shape that fits each channel's visibilities best."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._data.columns import Columns
from .._data.instrument import plan_of
from .._data.shared_noise import variance_shares
from .._engine.channels import lines_in
from .._engine.models import Model
from .._engine.plan import sample
from .._imaging.imager import imaged_rows
from .bins import binned, checked_rest_frequency, in_hertz, radio_velocity
from .curves import Spectrum


def spectrum_of(
    data: Columns, shape: Model, rest_frequency: Any, width: Any, frame: str | None, options: dict[str, Any]
) -> Spectrum:
    if not isinstance(shape, Model):
        raise TypeError(f"shape must be a model, such as cittert.Point(1.0), not a {type(shape).__name__}")
    if lines_in(shape) or any(part.spectral_index is not None for part in shape.components):
        raise ValueError("shape must be the same in every channel; for a disc or a cube, use matched_filter")
    total = sample(shape, [0.0], [0.0]).real
    if total.shape != (1,) or not total[0]:
        raise ValueError("shape must be one model, not a batch, and have a flux other than 0")
    rest = None if rest_frequency is None else checked_rest_frequency(data.live(), rest_frequency)
    bins = binned(data.live(), frame, in_hertz("width", width, rest))
    live, resolved = imaged_rows(data, options)
    seen, weights = plan_of(live, resolved, with_vis=False).sample(shape) / total[0], live.weights
    gains = weights * np.abs(seen) ** 2
    if not (kept := (sensitivity := bins.total(gains)) > 0).any():
        raise ValueError("no baseline sees this shape; check that its size and its offsets are in radians")
    flux = bins.total(weights * (seen.conj() * live.vis).real)
    # Neighbouring channels of a baseline see the shape at all but the same phase.
    variance = bins.total(variance_shares(live, weights * np.abs(seen), bins.of_row))
    offsets = bins.total(gains * (bins.row_frequency - bins.frequency[bins.of_row]))
    flux, error, offsets = (one[kept] / sensitivity[kept] for one in (flux, np.sqrt(variance), offsets))
    frequency = bins.frequency[kept] + offsets
    return Spectrum(frequency, None if rest is None else radio_velocity(frequency, rest), flux, error, bins.frame)
