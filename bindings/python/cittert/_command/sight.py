"""An observation as the command looks at it: its live rows, how they are modelled, and where components may be."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import ARCSEC
from .._data.instrument import resolve_options
from .._data.polarisation import is_signed
from .._engine.gain_solutions import GainSolutions
from .._engine.models import Model, Point
from .._engine.plan import Plan
from .._fitting.function import Sky
from .._fitting.planner import Planner
from .._fitting.summarised import Summarised
from .._fitting.thinning import SEARCH_ERROR, Thinning
from .._fitting.visibility_measurements import VisibilityMeasurements
from .._imaging.grid import MOST_PIXELS
from .._observation.visibilities import Visibilities

PIXEL = 0.35  # of a search, in fringes of the longest baseline
_USUAL_PIXELS, _MOSAIC_PIXELS = 1024, 4096
# So many rows show how short the baselines get.
_MOST_ROWS = 1_000_000
# Residuals with less than this share of the data's power are rounding, not noise.
_NO_NOISE = 1e-10


class Scales(NamedTuple):
    """The angles that an observation responds to, in radians."""

    beam: float
    largest: float

    @property
    def rungs(self) -> NDArray[np.float64]:
        return np.asarray(self.beam / 3 * 2.0 ** np.arange(max(1, np.log2(2 * self.largest / self.beam))))


@dataclass(frozen=True)
class Sight:
    """
    Attributes:
        options: As for `Visibilities.plan`.
        spectral_index: As for `fit`.
        within: How far from the phase centre a component may be, in radians; or None, for as far as the array sees.
    """

    data: Summarised
    options: dict[str, Any]
    spectral_index: float | str
    within: float | None

    @cached_property
    def plan(self) -> Plan:
        return self.data.plan(**self.options)

    @cached_property
    def scales(self) -> Scales:
        step = -(-len(self.data) // _MOST_ROWS)
        beam, baseline = self.data.totals.beam, self.data.select(np.arange(0, len(self.data), step)).baseline
        return Scales(beam, min(max(1 / float(np.percentile(baseline[baseline > 0], 1)), beam), 0.3))

    @cached_property
    def power(self) -> float:
        """The χ² of an empty sky."""
        return self.chi2(Point(0.0))

    def chi2(self, model: Model) -> float:
        """Of a continuum."""
        self._measurements.prepare(Sky(model, None), ahead=0)
        return float(self._measurements.chi2(Sky(model, None)))

    @cached_property
    def _measurements(self) -> VisibilityMeasurements:
        measurements = VisibilityMeasurements(Planner(self.data, self.options | {"gains": None}))
        measurements.prepare(Sky(Point(0.0), None), ahead=0)
        return measurements

    def thinned(self, radius: float) -> Visibilities:
        """As few rows as show the continuum this near the phase centre, for searches and figures."""
        thinning = Thinning(self.data, resolve_options(self.data._data, self.options), self.options)
        nodes = thinning.within(radius, SEARCH_ERROR)
        return self.data._of(thinning.thinned(nodes).data) if nodes else self.data

    @property
    def is_signed(self) -> bool:
        """Whether a flux may be negative."""
        return is_signed(self.data.stokes)

    def of(self, data: Visibilities) -> Sight:
        return replace(self, data=Summarised.of(data))

    def less(self, model: Model) -> Sight:
        return self.of(self.data.residuals(model, **self.options))

    def corrected(self, gains: GainSolutions) -> Sight:
        return self.of(gains.apply(self.data))

    def scatter_scale(self, chi2: float) -> float:
        """The factor on the weights that makes this χ² that of noise."""
        return self._measurements.count / chi2 if chi2 > _NO_NOISE * self.power else 1.0

    def significance(self, worse_chi2: float, chi2: float) -> float:
        """The root of this fall, on the scale of the better model's scatter."""
        return float(np.sqrt(max(worse_chi2 - chi2, 0) * self.scatter_scale(chi2)))

    @property
    def pixel(self) -> float:
        """Of the finest search."""
        return PIXEL / self.data.totals.longest

    def widened(self, radius: float) -> Sight:
        """One that also looks around a circle of this radius, by as far as a search of one field goes."""
        margin = min(self._usual_width, _USUAL_PIXELS * self.pixel) / 2
        return replace(self, within=min(radius + margin, 0.499 * MOST_PIXELS * self.pixel, 0.5))

    @property
    def _usual_width(self) -> float:
        return max(3 * self.scales.largest, 100 * self.scales.beam)

    def width(self, pixel: float) -> float:
        """Of the square that is searched with pixels of this size."""
        if self.within is not None:
            if 2 * self.within > MOST_PIXELS * pixel:
                raise ValueError(f"--within can be at most {MOST_PIXELS * pixel / 2 / ARCSEC:.3g} for these baselines")
            return 2 * self.within
        width, pixels = self._usual_width, _USUAL_PIXELS
        if (geometry := self.data._data.geometry).mosaic:
            width += 2 * max((np.hypot(one.dra, one.ddec) for one in geometry.pointings), default=0)
            pixels = _MOSAIC_PIXELS
        return min(width, pixels * pixel, 1.0)
