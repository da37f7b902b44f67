"""Sums over the rows through their primary beams, from which an image's noise and response follow."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.labels import groups
from .._engine.instrument import AiryBeam, Beam, core_beam
from .._engine.models import Point
from .._engine.plan import Plan
from .grid import Floats, Grid

# Where no beam reaches this, `Plan.dirty_image` fades, and nothing is searched for.
FAINTEST = 0.2
# Rows whose frequencies are within this fraction share a beam, which is then right to second order.
_BAND = 0.005
_RADII = 500


def point_source_noise(weights: Floats, variances: Floats, pointing: NDArray[np.intp] | None = None) -> float:
    """σ at the centre of the beam: from all the rows, or from those of the deepest pointing alone."""
    if pointing is None:
        return float(np.sqrt(variances.sum()) / weights.sum())
    totals = np.bincount(pointing, weights)
    return float(np.min(np.sqrt(np.bincount(pointing, variances)[totals > 0]) / totals[totals > 0]))


class PrimaryBeams:
    """A plan's beams, for rows with these columns. With no beam, every row sees all the sky."""

    def __init__(self, beams: Sequence[Beam], pointing: Any, frequency: Any, weights: Floats) -> None:
        self.beams = beams
        self.pointing = np.broadcast_to(pointing if len(beams) > 1 else 0, len(weights)).astype(np.intp)
        self._tables: list[tuple[complex, NDArray[np.intp], Floats, Floats]] = []
        if not self.beams:
            return
        is_known = frequency is not None
        frequency = np.broadcast_to(frequency if is_known else 1.0, len(weights))
        band = (np.log(frequency / frequency.min()) / _BAND).astype(np.intp)
        first, self._group = groups([self.pointing, band], len(weights))
        mean_frequency = np.bincount(self._group, weights * frequency) / np.bincount(self._group, weights)
        lowest = np.full(len(beams), np.inf)
        np.minimum.at(lowest, self.pointing, frequency)
        for number in np.unique(self.pointing[first]):
            beam, own = self.beams[number], np.flatnonzero(self.pointing[first] == number)
            table = _tabulated(beam, mean_frequency[own] if is_known else None, lowest[number])
            self._tables.append((complex(beam.dra, beam.ddec), own, *table))

    def total(self, values: Floats, where: Grid | NDArray[np.complex128]) -> Floats:
        """Σ value × B² over the rows, at each pixel or at each offset east + i north."""
        shape = (where.side,) * 2 if isinstance(where, Grid) else where.shape
        if not self.beams:
            return np.broadcast_to(values.sum(), shape)
        total = np.zeros(shape)
        for centre, radii, profile in self._profiles(values):
            box, distances = _near(where, centre, radii[-1])
            total[box] += np.interp(distances, radii, profile, right=0)
        return total

    def brightest(self, weights: Floats, grid: Grid) -> Floats:
        """The highest of the pointings' beams, each an rms over its rows."""
        if not self.beams:
            return np.broadcast_to(1.0, (grid.side,) * 2)
        squared = np.zeros((grid.side,) * 2)
        for centre, radii, profile in self._profiles(weights):
            box, distances = _near(grid, centre, radii[-1])
            squared[box] = np.maximum(squared[box], np.interp(distances, radii, profile / profile[0], right=0))
        return np.sqrt(squared)

    def widths(self, weights: Floats, level: float) -> dict[complex, float]:
        """For each place that is pointed at, the full width of its widest beam at this level."""
        widths: dict[complex, float] = {}
        for centre, radii, profile in self._profiles(weights):
            falling = np.minimum.accumulate(np.sqrt(profile / profile[0]))
            widths[centre] = max(widths.get(centre, 0.0), 2 * float(np.interp(-level, -falling, radii)))
        return widths

    def width_seen(self, weights: Floats, centre: complex) -> float:
        """The width of the square about `centre` which holds every beam down to `FAINTEST`."""
        steps = [(place - centre, width) for place, width in self.widths(weights, FAINTEST).items()]
        return max((2 * max(abs(step.real), abs(step.imag)) + width for step, width in steps), default=np.inf)

    def width_trusted(self, weights: Floats, centre: complex) -> float:
        """The diameter of the widest circle about `centre` in which no beam is only a guess."""
        level = max((getattr(beam, "trusted_above", 0.0) for beam in self.beams), default=0.0)
        widths = self.widths(weights, level).items() if level else ()
        return min((width - 2 * abs(place - centre) for place, width in widths), default=np.inf)

    def _profiles(self, values: Floats) -> Iterator[tuple[complex, Floats, Floats]]:
        if self._tables:
            of_groups = np.bincount(self._group, values)
            for centre, own, radii, table in self._tables:
                yield centre, radii, table**2 @ of_groups[own]


def _near(where: Grid | NDArray[np.complex128], centre: complex, radius: float) -> tuple[Any, Floats]:
    """An index that holds the places within `radius` of `centre`, and their distances."""
    if not isinstance(where, Grid):
        return ..., np.abs(where - centre)
    east, north = (axis - middle for axis, middle in zip(where.axes(), (centre.real, centre.imag), strict=True))
    rows, columns = (slice(*np.searchsorted(-axis, [-radius, radius])) for axis in (north, east))
    return (rows, columns), np.hypot(north[rows, None], east[columns])


def _tabulated(beam: Beam, frequency: Floats | None, lowest: float) -> tuple[Floats, Floats]:
    """Radii across the main lobe at the `lowest` frequency, as far as a pointing adds to an image, and the beam at
    each of them and each frequency: what a baseline of no length sees of a point there."""
    zeros = np.zeros(1 if frequency is None else len(frequency))
    changes: dict[str, Any] = {"dra": 0.0, "ddec": 0.0} | ({"trusted_above": 0.0} if isinstance(beam, AiryBeam) else {})
    plan = Plan(zeros, zeros, frequency=frequency, beam=dataclasses.replace(beam, **changes))
    # The tables stop at the horizon.
    radii = np.linspace(0, min(core_beam(beam).main_lobe(lowest), 1.0), _RADII)
    return radii, plan.sample(Point(1.0, dra=radii)).real
