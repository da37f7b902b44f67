"""Taking point sources out of an image one by one, until what is left is noise."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import ARCSEC
from .grid import Floats
from .imager import Imager
from .points import NO_POINTS, FittedPoints, PointFitter
from .primary import FAINTEST
from .scatter import Ratio, RowScatter, pixel_scatter
from .trials import Trials

_POOREST_SAMPLING = 0.6
_MOST_CANDIDATES = 5
# Residuals that scatter by less than this fraction of the data are the errors of a computation, not noise.
_ROUNDING = 1e-5


class Stage(NamedTuple):
    """Some sources, and what is left without them."""

    points: FittedPoints
    residuals: NDArray[np.complex128]
    pixels: Floats
    of_rows: Ratio
    row_factor: float
    """On the weights' noise, for the scatter of the rows."""
    factor: float
    """The same, or more if the pixels scatter more."""


class Extraction:
    def __init__(self, imager: Imager, psf: Floats, false_alarm: float, trust_weights: bool) -> None:
        self.imager, self._psf, self._trust_weights = imager, psf, trust_weights
        self.searched = imager.is_seen
        if not self.searched.any():
            raise ValueError(f"the primary beam is below {FAINTEST} all over the image; move it with dra= and ddec=")
        self.sampling = _sampling(imager)
        self.trials = Trials.of(imager, self.searched)
        self.threshold = self.trials.threshold(false_alarm)
        self.fitter, self.scatter = PointFitter(imager), RowScatter(imager)
        self.rounding = _ROUNDING * self.scatter.overall(imager.data.vis).value

    def run(self, pixels: Floats, most: int) -> tuple[Stage, bool]:
        """The last stage whose newest source stands out, and whether there are more such sources than `most`.

        Sources that are still in the image raise the scatter of its pixels and so hide each other. The extraction
        therefore goes on for as long as the scatter of the rows allows.
        """
        stage = best = self._stage(NO_POINTS, pixels)
        for count in range(1, most + 2):
            points = self._with_another(stage)
            if points is None:
                break
            stage = self._stage(points)
            height = abs(points.sigmas[-1])
            if height < self.threshold * stage.row_factor:
                break
            if height >= self.threshold * stage.factor:
                if count > most:
                    return self._pruned(best), True
                best = stage
        return self._pruned(best), False

    def _with_another(self, stage: Stage) -> FittedPoints | None:
        """The sources and the next one, all fitted together; or None if no pixel comes near the threshold."""
        from scipy.ndimage import maximum_filter

        heights = np.where(self.searched, np.abs(stage.pixels) / self.imager.noise, 0.0)
        # The source itself adds to the scatter that it is judged by, so a factor above 1 cannot rule it out yet.
        needed = max(self.threshold * min(stage.row_factor, 1.0), heights.max())
        # A peak between pixels may be higher than one that looks higher, such as its own sidelobe.
        peaks = np.flatnonzero((heights >= self.sampling * needed) & (heights == maximum_filter(heights, 3)))
        peaks = peaks[np.argsort(-heights.flat[peaks], kind="stable")[:_MOST_CANDIDATES]]
        if not len(peaks):
            return None
        offsets = self.imager.grid.offsets().flat[peaks]
        fluxes = stage.pixels.flat[peaks] / self.imager.response.flat[peaks]
        candidates = [self.fitter.fit(offsets[[k]], fluxes[[k]], stage.points) for k in range(len(peaks))]
        new = max(candidates, key=lambda candidate: abs(candidate.sigmas[0]))
        old = stage.points
        return self.fitter.fit(np.append(old.offsets, new.offsets), np.append(old.fluxes, new.fluxes))

    def _pruned(self, stage: Stage) -> Stage:
        """Without any source that later ones have explained."""
        while (heights := np.abs(stage.points.sigmas)).size and heights.min() < self.threshold * stage.factor:
            others = np.arange(len(heights)) != heights.argmin()
            kept = stage.points.offsets[others], stage.points.fluxes[others]
            stage = self._stage(self.fitter.fit(*kept) if others.any() else NO_POINTS)
        return stage

    def _stage(self, points: FittedPoints, pixels: Floats | None = None) -> Stage:
        residuals = self.fitter.residuals(points)
        if pixels is None:
            pixels = self.imager.image(residuals)
        of_rows = self.scatter.overall(residuals)
        of_pixels = pixel_scatter((pixels / self.imager.noise)[self.searched], self._psf)
        row_factor = factor = 1.0
        if not self._trust_weights and of_rows.value > self.rounding:
            # A measured noise is itself noisy, so the weights stand unless they are shown to be wrong.
            row_factor = of_rows.value if of_rows.differs() else 1.0
            factor = max(row_factor, of_pixels.value) if of_pixels.differs(row_factor) else row_factor
        return Stage(points, residuals, pixels, of_rows, row_factor, factor)


def _sampling(imager: Imager) -> float:
    """The least fraction of its peak that a point shows in the nearest pixel."""
    u, v, size = imager.data.u, imager.data.v, imager.grid.pixel_size
    at_corners = [np.average(np.cos(np.pi * size * across), weights=imager.weights) for across in (u + v, u - v)]
    if min(at_corners) < _POOREST_SAMPLING:
        raise ValueError(
            f"a source could hide between pixels of {size / ARCSEC:.3g} arcsec, as the beam is {imager.beam}; "
            "make the image with a smaller pixel_size"
        )
    return float(min(at_corners))
