"""What a model leaves in the data: the round Gaussians, of any size, that would lower χ² most.

The gradient of χ² by the pixels of a blank image is a dirty image of the residuals, through whatever the plan models.
It is smoothed to a ladder of sizes to find places, and normal equations then give their exact significances.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from .._engine.autodiff import Slot, evaluate
from .._engine.calibration import calibrated
from .._engine.models import Gaussian, Image
from .._engine.plan import enclosing_radius
from .._imaging.grid import Grid
from .function import Sky
from .measurements import Spot, Spots
from .parameters import Floats
from .planner import Planner, middle_of

# In fringes of the longest baseline, and of a typical one.
_COARSEST_PIXEL, _USUAL_PIXEL = 0.45, 0.17
_FEWEST_PIXELS, _MOST_PIXELS, _SMALLEST_LEVEL = 128, 1023, 12
_MODEL_RADII_ACROSS = 2.5
# The chance that noise alone passes the threshold, were the pixels independent.
_FALSE_ALARM = 0.003
# The noise of crowded short baselines hides fine structure, so the smallest sizes are also tried without those.
_SHARPENED_LEVELS = 2


class _Probe(NamedTuple):
    place: complex
    sigmas: tuple[float, ...]
    """Of a Gaussian, and of any wider one that is taken from it."""


def residual_spots(planner: Planner, sky: Sky, around: Sky, each: int) -> Spots | None:
    """The `each` that stand out most at every size. None if no baseline has a length."""
    from scipy.special import ndtri

    if not planner.totals.typical > 0:
        return None
    plan, grid = planner.plan, _grid(planner, around)
    blank = Image(np.zeros((grid.side, grid.side)), grid.pixel_size, dra=grid.dra, ddec=grid.ddec)
    wanted = Slot(len(sky.model.components), "Image", "pixels", 2)
    pixels = -evaluate(plan, calibrated(sky.model + blank, sky.calibration), [wanted])[1]
    probes = [probe for probe in _probes(pixels, grid, each) if _can_compute(planner, sky, probe)]
    threshold = -float(ndtri(_FALSE_ALARM / (2 * grid.side**2)))
    if not probes:
        return Spots([], threshold)
    parts = [(k, one.place, *term) for k, one in enumerate(probes) for term in zip(one.sigmas, (1, -1), strict=False)]
    owners, centres, sigmas, signs = map(np.array, zip(*parts, strict=True))
    basis = Gaussian(1.0 * signs, sigmas, dra=centres.real, ddec=centres.imag)
    matrix, vector = plan.normal_equations(basis, sky.model, sky.calibration)
    belongs = 1.0 * (owners == np.arange(len(probes))[:, None])
    norms, overlaps = np.sum(belongs @ matrix * belongs, axis=1), belongs @ vector
    # A size that no baseline sees would show the rounding of its own visibilities.
    seen = np.flatnonzero(norms > max(1e-8, 10 * plan.tolerance) * norms.max())
    found = [Spot(float(overlaps[k] / np.sqrt(norms[k])), probes[k].place, probes[k].sigmas[0]) for k in seen]
    return Spots(sorted(found, key=lambda spot: -abs(spot.significance)), threshold)


def _grid(planner: Planner, around: Sky) -> Grid:
    pixel = min(_COARSEST_PIXEL / planner.longest, _USUAL_PIXEL / planner.totals.typical)
    if not planner.keeps_rows:
        # The image's corners must be inside the field.
        plan = planner.plan
        assert plan.field_radius is not None
        radius = plan.field_radius - enclosing_radius(0.0 * Gaussian(1.0, 0.0), around.calibration)
        pixel = min(pixel, radius / _SMALLEST_LEVEL)
        return Grid(min(int(np.sqrt(2) * radius / pixel) - 3, _MOST_PIXELS) | 1, pixel, *plan.field_centre)
    centre = middle_of(around.model)
    radius = enclosing_radius(around.model, field_centre=(centre.real, centre.imag), tolerance=1e-3)
    # Direction cosines end at the horizon.
    widest = min(_MOST_PIXELS * pixel, max(1 - abs(centre), 1e-3))
    return Grid.covering(min(max(_MODEL_RADII_ACROSS * radius, _FEWEST_PIXELS * pixel), widest), pixel, centre)


def _probes(pixels: Floats, grid: Grid, each: int) -> Iterator[_Probe]:
    """Each size has half the pixels of the one before, along each side."""
    from scipy.ndimage import gaussian_filter, maximum_filter

    def tops(image: Floats, *sigmas: float) -> Iterator[_Probe]:
        heights = abs(image)
        found = np.flatnonzero(heights == maximum_filter(heights, 3)) if each > 1 else np.array([heights.argmax()])
        found = found[np.argsort(-heights.flat[found], kind="stable")[:each]]
        for row, column in zip(*np.unravel_index(found, heights.shape), strict=True):
            yield _Probe(complex(east[column], north[row]), sigmas)

    (east, north), sigma = grid.axes(), 0.0
    for level in count():
        yield from tops(pixels, sigma)
        if len(pixels) < 2 * _SMALLEST_LEVEL:
            return
        smoothed = gaussian_filter(pixels, 2.0, mode="constant")
        wider = float(np.hypot(sigma, 2.0 * 2**level * grid.pixel_size))
        if level < _SHARPENED_LEVELS:
            yield from tops(pixels - smoothed, sigma, wider)
        pixels, east, north, sigma = smoothed[::2, ::2], east[::2], north[::2], wider


def _can_compute(planner: Planner, sky: Sky, probe: _Probe) -> bool:
    widest = Gaussian(1.0, probe.sigmas[-1], dra=probe.place.real, ddec=probe.place.imag)
    if any(getattr(beam, "trusted_above", 0) for beam in planner.options.beams):
        try:
            planner.plan.chi2(widest, sky.calibration)
        except ValueError:
            return False
    return planner.keeps_rows or planner.holds(Sky(widest, sky.calibration))
