"""A few sums over an observation's live rows, taken without unpacking whole columns."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .columns import Columns

ROWS_IN_CACHE = 1 << 16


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
        bare = Columns(data.block, data.vis, data.packed_weights)
        sums, extremes = np.zeros(5), np.array([0.0, -np.inf, 0.0])
        for chunk in data.block.chunks(ROWS_IN_CACHE) if data.size else ():
            part = bare.take(chunk).live()
            block, weights, frequency = part.block, part.weights, part.frequency
            squares = block.u**2 + block.v**2
            frequency = np.zeros(part.size) if frequency is None else frequency
            if block.lengths is not None:
                squares = np.repeat(squares, block.lengths) * frequency**2
            power = part.vis.real**2 + part.vis.imag**2
            sums += part.size, weights.sum(), *(np.einsum("i,i", weights, x) for x in (power, squares, frequency))
            ends = -frequency.min(initial=np.inf), frequency.max(initial=0)
            extremes = np.maximum(extremes, [squares.max(initial=0), *ends])
        rows, weight, total_power, square, moment = map(float, sums)
        longest, lowest, highest = map(float, extremes)
        band = Band(-lowest, moment / weight, highest) if rows and data.has_frequency else None
        return cls(int(rows), weight, total_power, longest**0.5, (square / (weight or 1.0)) ** 0.5, band)
