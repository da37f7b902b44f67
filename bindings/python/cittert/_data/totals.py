"""A few sums over an observation's live rows, taken without unpacking whole columns."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .columns import Columns


class Band(NamedTuple):
    """The frequencies of the live rows."""

    lowest: float
    mean: float
    highest: float


class Totals(NamedTuple):
    rows: int
    weight: float
    power: float
    """Σ w |V|²."""
    longest: float
    typical: float
    """The baselines' weighted root mean square."""
    band: Band | None

    @classmethod
    def of(cls, data: Columns) -> Totals:
        sums, extremes = np.zeros(5), np.array([0.0, -np.inf, 0.0])
        for part, are_alike in Columns(data.block, data.vis, data.packed_weights).chunks():
            own_sums, own_extremes = _of_like_spectra(part) if are_alike else _of_rows(part.live())
            sums, extremes = sums + own_sums, np.maximum(extremes, own_extremes)
        rows, weight, total_power, square, moment = map(float, sums)
        longest, lowest, highest = map(float, extremes)
        band = Band(-lowest, moment / weight, highest) if rows and data.has_frequency else None
        return cls(int(rows), weight, total_power, longest**0.5, (square / (weight or 1.0)) ** 0.5, band)

    @property
    def beam(self) -> float:
        """The rough width of the beam, with natural weights."""
        return 0.5 / self.typical


def _of_rows(live: Columns) -> tuple[list[float], list[float]]:
    """The sums of 1, w, w |V|², w q² and w ν, and the greatest q², −ν and ν."""
    block, weights, frequency = live.block, live.weights, live.frequency
    squares = block.u**2 + block.v**2
    frequency = np.zeros(live.size) if frequency is None else frequency
    if block.lengths is not None:
        squares = np.repeat(squares, block.lengths) * frequency**2
    power = live.vis.real**2 + live.vis.imag**2
    sums = [live.size, weights.sum(), *(np.einsum("i,i", weights, x) for x in (power, squares, frequency))]
    return sums, [squares.max(initial=0), -frequency.min(initial=np.inf), frequency.max(initial=0)]


def _of_like_spectra(data: Columns) -> tuple[list[float], list[float]]:
    """The same, from the first one's channels."""
    is_live, frequency = data.packed_weights > 0, np.asarray(data.first_spectrum().frequency)
    if not is_live.any():
        return _of_rows(data.live())
    weights, squares = data.packed_weights[is_live], (data.block.u**2 + data.block.v**2)[is_live]
    power, square = (np.einsum("i,i", weights, x) for x in (data.power_of_like_spectra()[is_live], squares))
    channels, weight = len(frequency), weights.sum()
    sums = [channels * len(weights), channels * weight, power, square * np.sum(frequency**2), weight * frequency.sum()]
    return sums, [squares.max() * frequency.max() ** 2, -frequency.min(), frequency.max()]
