"""Sums over the rows through their primary beams, from which an image's noise and response follow."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.columns import SPEED_OF_LIGHT, Columns
from .._data.geometry import Pointing
from .._data.labels import groups
from .._engine.instrument import AiryBeam, Beam
from .._engine.models import Point
from .._engine.plan import Plan

Floats = NDArray[np.float64]

# Where no beam reaches this, `Plan.dirty_image` fades a mosaic, and nothing is searched for.
FAINTEST = 0.2
# Rows whose frequencies are within this fraction share a beam, which is then right to second order.
_BAND = 0.005
# Beams are tabulated at these multiples of their width: closely in the main lobe, and out to where nothing is left.
_RADII = np.append(np.linspace(0, 2, 800, endpoint=False), np.geomspace(2, 40, 200))


def pointings_of(data: Columns) -> list[Pointing]:
    """The pointings that have rows."""
    if "pointing" not in data.labels:
        return []
    return [data.geometry.pointings[number] for number in data.labels["pointing"].present()]


def point_source_noise(weights: Floats, variances: Floats, pointing: NDArray[np.intp] | None = None) -> float:
    """σ at the centre of the beam: from all the rows, or from those of the deepest pointing alone."""
    if pointing is None:
        return float(np.sqrt(variances.sum()) / weights.sum())
    totals = np.bincount(pointing, weights)
    return float(np.min(np.sqrt(np.bincount(pointing, variances)[totals > 0]) / totals[totals > 0]))


class PrimaryBeams:
    """A plan's beams, for rows with these columns. With no beam, every row sees all the sky."""

    def __init__(self, beams: Sequence[Beam], pointing: Any, frequency: Any, weights: Floats) -> None:
        self.beams, self.is_mosaic = beams, len(beams) > 1
        self.pointing = np.broadcast_to(pointing if self.is_mosaic else 0, len(weights)).astype(np.intp)
        self._tables: list[tuple[complex, NDArray[np.intp], Floats, Floats]] = []
        if not self.beams:
            return
        is_known = frequency is not None
        frequency = np.broadcast_to(frequency if is_known else 1.0, len(weights))
        band = (np.log(frequency / frequency.min()) / _BAND).astype(np.intp)
        first, self._group = groups([self.pointing, band], len(weights))
        mean_frequency = np.bincount(self._group, weights * frequency) / np.bincount(self._group, weights)
        for number in np.unique(self.pointing[first]):
            beam, own = self.beams[number], np.flatnonzero(self.pointing[first] == number)
            table = _tabulated(beam, mean_frequency[own] if is_known else None)
            self._tables.append((complex(beam.dra, beam.ddec), own, *table))

    def total(self, values: Floats, power: int, offsets: NDArray[np.complex128]) -> Floats:
        """Σ value × B^power over the rows, at each offset east + i north."""
        if not self.beams:
            return np.broadcast_to(values.sum(), offsets.shape)
        total = np.zeros(offsets.shape)
        for centre, radii, profile in self._profiles(values, power):
            total += np.interp(np.abs(offsets - centre), radii, profile, right=0)
        return total

    def brightest(self, weights: Floats, offsets: NDArray[np.complex128]) -> Floats:
        """The highest of the pointings' beams, each an rms over its rows."""
        if not self.beams:
            return np.broadcast_to(1.0, offsets.shape)
        squared = np.zeros(offsets.shape)
        for centre, radii, profile in self._profiles(weights, 2):
            squared = np.maximum(squared, np.interp(np.abs(offsets - centre), radii, profile / profile[0], right=0))
        return np.sqrt(squared)

    def widths(self, weights: Floats, level: float) -> dict[complex, float]:
        """For each place that is pointed at, the full width of its widest beam at this level."""
        widths: dict[complex, float] = {}
        for centre, radii, profile in self._profiles(weights, 2):
            falling = np.minimum.accumulate(np.sqrt(profile / profile[0]))
            widths[centre] = max(widths.get(centre, 0.0), 2 * float(np.interp(-level, -falling, radii)))
        return widths

    def width_seen(self, weights: Floats, centre: complex) -> float:
        """The width of the square about `centre` which holds every beam down to `FAINTEST`."""
        steps = [(place - centre, width) for place, width in self.widths(weights, FAINTEST).items()]
        return max((2 * max(abs(step.real), abs(step.imag)) + width for step, width in steps), default=np.inf)

    def _profiles(self, values: Floats, power: int) -> Iterator[tuple[complex, Floats, Floats]]:
        if self._tables:
            of_groups = np.bincount(self._group, values)
            for centre, own, radii, table in self._tables:
                yield centre, radii, table**power @ of_groups[own]


def _tabulated(beam: Beam, frequency: Floats | None) -> tuple[Floats, Floats]:
    """Radii, and the beam at each of them and each frequency: what a baseline of no length sees of a point there."""
    zeros = np.zeros(1 if frequency is None else len(frequency))
    plan = Plan(zeros, zeros, frequency=frequency, beam=dataclasses.replace(beam, dra=0.0, ddec=0.0))
    lowest = 1.0 if frequency is None else frequency.min()
    if isinstance(beam, AiryBeam):
        width = SPEED_OF_LIGHT / lowest / float(beam.diameter)
    else:
        width = float(beam.fwhm) * (1.0 if beam.reference_frequency is None else beam.reference_frequency / lowest)
    # The tables stop at the horizon.
    radii = np.unique(np.minimum(width * _RADII, 1.0))
    return radii, plan.sample(Point(1.0, dra=radii)).real
