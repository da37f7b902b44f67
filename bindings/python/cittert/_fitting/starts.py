"""Finding a start from the data alone: where the sky is brightest, and rows few enough to try many shapes on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.columns import Columns
from .._data.instrument import ObservationOptions
from .._imaging.corrections import divided
from .._imaging.grid import Grid
from .._imaging.imager import Imager
from .._imaging.primary import FAINTEST
from .parameters import Floats

# A taper ends where it has fallen by so many e-folds.
_TAPER_EDGE = 3


def tapered(data: Columns, sigma: float) -> Columns:
    """The live rows that see a round Gaussian of this σ, each as an estimate of its flux."""
    exponent = 2 * (np.pi * sigma) ** 2 * (data.u**2 + data.v**2)
    kept = np.flatnonzero((exponent < _TAPER_EDGE) & ((data.u != 0) | (data.v != 0)))
    return divided(data.take(kept), np.exp(-exponent[kept]))


def highest_peak(
    data: Columns,
    options: ObservationOptions,
    grid: Grid,
    *,
    blurs: Sequence[float] = (0.0,),
    within: float | None = None,
    signed: bool = False,
) -> complex:
    """East + i north of the most significant pixel in the dirty image of these live rows.

    Args:
        blurs: The σ of each Gaussian to smooth the image by. For one alone, `tapered` rows need fewer pixels.
        within: How far from the phase centre it may lie.
        signed: Whether it may be negative.
    """
    from scipy.ndimage import gaussian_filter

    squares, total = (2 * np.pi) ** 2 * (data.u**2 + data.v**2), data.weights.sum()
    variances = {sigma: data.weights @ np.exp(-squares * sigma**2) / total if sigma else 1.0 for sigma in blurs}
    # Where smoothing leaves next to no data, it would show the image's edges.
    noises = {sigma: np.sqrt(variance) for sigma, variance in variances.items() if variance > 1e-3}
    highest, place = -np.inf, 0j
    for tile in grid.tiles():
        imager, (east, north) = Imager(data, options, None, tile), tile.axes()
        is_searched = imager.response >= FAINTEST
        if within is not None:
            is_searched &= np.hypot(east, north[:, None]) <= within
        if not is_searched.any():
            continue
        pixels = imager.image(data.vis) / imager.noise
        for sigma, noise in noises.items():
            smoothed = gaussian_filter(pixels, sigma / grid.pixel_size, mode="constant")
            heights = np.where(is_searched, np.abs(smoothed) if signed else smoothed, -np.inf)
            row, column = np.unravel_index(heights.argmax(), heights.shape)
            if heights[row, column] / noise > highest:
                highest, place = heights[row, column] / noise, complex(east[column], north[row])
    return place


class Samples(NamedTuple):
    """Live rows, with nothing but their four columns."""

    u: Floats
    v: Floats
    vis: NDArray[np.complex128]
    weights: Floats

    @property
    def baseline(self) -> Floats:
        return np.asarray(np.sqrt(self.u**2 + self.v**2))

    def take(self, index: Any) -> Samples:
        return Samples(self.u[index], self.v[index], self.vis[index], self.weights[index])

    def centred_on(self, offset: complex) -> Samples:
        return self._replace(vis=self.vis * np.exp(-2j * np.pi * (self.u * offset.real + self.v * offset.imag)))

    def gridded(self, cell_size: float) -> Samples:
        """Weighted means in squares of so many wavelengths, on the half of the uv plane with v ≥ 0."""
        side = np.where(self.v < 0, -1.0, 1.0)
        columns = side * self.u, side * self.v, self.vis.real, side * self.vis.imag
        column, row = (np.rint(x / cell_size).astype(np.intp) for x in columns[:2])
        cell = (column - column.min()) * (row.max() + 1) + row
        weights = np.asarray(np.bincount(cell, self.weights), float)
        used = np.flatnonzero(weights)
        u, v, real, imaginary = (np.bincount(cell, self.weights * x)[used] / weights[used] for x in columns)
        return Samples(u, v, real + 1j * imaginary, weights[used])
