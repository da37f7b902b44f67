"""Where one more component would fit best, by matched filters.

Sizes go up a ladder. On each rung an image smoothed to that size shows a place on the source. The rows are averaged in
cells that suit the size, and a bank of shapes is tried at every offset around that place. Fluxes are linear, so each
trial's best flux and its gain in χ² are two sums, and a whole bank is one matrix product.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core import ARCSEC
from .._engine.models import Model
from .._engine.plan import sample
from .._fitting.starts import Samples, highest_peak, tapered
from .._imaging.grid import Floats, Grid
from .._imaging.imager import imaged_rows
from .recipe import Part, Values
from .sight import PIXEL, Sight

# In units of a rung's size, or of its inverse.
_SMOOTHING, _OFFSETS = 1 / 3, np.linspace(-1.2, 1.2, 17)
_CELL, _LONGEST = 1 / 8, 3.5
# Each inclination has as many position angles as its elongation needs. At 0 a fit would have no slope to follow.
_TILTS = [(inc, 180 * (k + 0.5) / n) for inc, n in ((20, 2), (42, 4), (58, 6), (70, 10), (79, 12)) for k in range(n)]
_SECOND_FIELDS = {"sigma": (0.15, 0.4), "index": (1.0, 3.0), "nu": (0.5, -0.4)}
_NARROW_RING = 0.05


class Match(NamedTuple):
    gain: float
    """The fall in χ², with a minus sign if the flux has the wrong one."""
    values: Values


class Matcher:
    """For the data that a sight holds, less a model that is `known`."""

    def __init__(self, sight: Sight, known: Model) -> None:
        self._sight, data = sight, sight.thinned(sight.width(sight.pixel) / 2)
        if known.components:
            data = data.residuals(known, **sight.options)
        self._data, self._options = imaged_rows(data._data, sight.options)
        self._rows, self._baseline = Samples(data.u, data.v, data.vis, data.weights), data.baseline
        self._peaks: dict[float, complex | None] = {}

    def matches(self, part: Part, held: Values) -> list[Match]:
        """The best on each rung, the best of all first."""
        rungs = self._sight.scales.rungs
        if not part.shape:
            rungs = rungs[:1]
        elif part.shape[0] in held:
            rungs = rungs[[np.abs(rungs - held[part.shape[0]] * ARCSEC).argmin()]]
        found = (self._match(part, held, size) for size in rungs)
        return sorted((match for match in found if match), key=lambda match: -match.gain)

    def _match(self, part: Part, held: Values, size: float) -> Match | None:
        peak = 0j if {"dra", "ddec"} <= held.keys() else self._peak(size)
        if peak is None:
            return None
        east, north = (
            np.array([held[name] * ARCSEC]) if name in held else middle + size * _OFFSETS
            for name, middle in (("dra", peak.real), ("ddec", peak.imag))
        )
        rows = self._rows.take(self._baseline <= max(_LONGEST / size, self._baseline.min()))
        cells = rows.centred_on(complex(east.mean(), north.mean())).gridded(_CELL / size)
        shapes = _bank(part, held, size / ARCSEC)
        templates = np.atleast_2d(sample(part.component(shapes | {"flux": 1.0}), cells.u, cells.v, tolerance=1e-3).real)
        to_east = np.exp(-2j * np.pi * np.outer(east - east.mean(), cells.u))
        to_north = np.exp(-2j * np.pi * np.outer(north - north.mean(), cells.v))
        centred = (cells.weights * cells.vis * to_east[:, None] * to_north).real.reshape(len(east) * len(north), -1)
        overlaps = templates @ centred.T
        fluxes = overlaps / np.maximum(templates**2 @ cells.weights, np.finfo(float).tiny)[:, None]
        gains = fluxes * (overlaps if self._sight.is_signed else np.abs(overlaps))
        if (within := self._sight.within) is not None and not {"dra", "ddec"} & held.keys():
            gains[:, np.hypot(east[:, None], north).ravel() > max(within, abs(peak))] = -np.inf
        shape, place = np.unravel_index(gains.argmax(), gains.shape)
        values = {name: float(column[shape]) for name, column in shapes.items()} | {"flux": fluxes[shape, place]}
        values |= {"dra": east[place // len(north)] / ARCSEC, "ddec": north[place % len(north)] / ARCSEC}
        return Match(float(gains[shape, place]), values | held)

    def _peak(self, size: float) -> complex | None:
        if size not in self._peaks:
            self._peaks[size] = self._find_peak(size)
        return self._peaks[size]

    def _find_peak(self, size: float) -> complex | None:
        """The most significant pixel of the image smoothed to this size; None if no baseline sees that size."""
        data = tapered(self._data, _SMOOTHING * size)
        if not len(data.weights):
            return None
        sight, pixel = self._sight, PIXEL / np.hypot(data.u, data.v).max()
        grid = Grid.covering(sight.width(pixel), pixel)
        return highest_peak(data, self._options, grid, within=sight.within, signed=sight.is_signed)


def _bank(part: Part, held: Values, size: float) -> dict[str, Floats]:
    """The shapes of one rung, as a column for each field."""
    if not part.shape:
        return {}
    # With the tilt known there is time for finer steps.
    is_fine = {"inc", "pa"} <= held.keys()
    steps = 12 if is_fine else 4
    seconds: Sequence[float] = _SECOND_FIELDS[part.shape[1]] if len(part.shape) > 1 else [0.0]
    if is_fine and part.kind == "ring":
        seconds = [_NARROW_RING, *seconds]
    rows = set()
    for step, second, (inc, pa) in itertools.product(range(steps), seconds, _TILTS[:1] if is_fine else _TILTS):
        first = size * 2 ** ((step + 0.5) / steps - 0.5)
        shape = dict(zip(part.shape, (first, second * first if part.kind == "ring" else second), strict=False))
        rows.add(tuple(held.get(name, value) for name, value in (shape | {"inc": inc, "pa": pa}).items()))
    return dict(zip((*part.shape, "inc", "pa"), np.array(sorted(rows)).T, strict=True))
