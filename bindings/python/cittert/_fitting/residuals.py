"""What a model leaves in the data: the round Gaussians, of any size, that would lower χ² most.

The gradient of χ² by the pixels of a blank image is a dirty image of the residuals, through whatever the plan models.
It is smoothed to a ladder of sizes to find places, and normal equations then give their exact significances.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .._base import convert
from .._engine.autodiff import Slot, evaluate
from .._engine.calibration import calibrated
from .._engine.models import Gaussian, Image, Model
from .._engine.plan import enclosing_radius
from .._imaging.grid import Grid
from .coverage import Coverage
from .function import Sky
from .measurements import Spot, Spots
from .parameters import Floats
from .planner import Planner

# In fringes of the longest baseline, and of a typical one.
_COARSEST_PIXEL, _USUAL_PIXEL = 0.45, 0.17
_FEWEST_PIXELS, _MOST_PIXELS, _SMALLEST_LEVEL = 128, 1023, 12
_MODEL_RADII_ACROSS = 2.5
# The chance that noise alone passes the threshold, were the pixels independent.
_FALSE_ALARM = 0.003


def residual_spots(planner: Planner, coverage: Coverage, sky: Sky, around: Sky, each: int) -> Spots | None:
    """The highest and the lowest `each` at every size. None if no baseline has a length."""
    from scipy.special import ndtri

    if not coverage.typical_baseline > 0:
        return None
    plan, grid = planner.plan, _grid(planner, coverage, around)
    blank = Image(np.zeros((grid.side, grid.side)), grid.pixel_size, dra=grid.dra, ddec=grid.ddec)
    wanted = Slot(len(sky.model.components), "Image", "pixels", 2)
    pixels = -evaluate(plan, calibrated(sky.model + blank, sky.calibration), [wanted])[1]
    places = [
        (place, sigma) for place, sigma in _places(pixels, grid, each) if _can_compute(planner, sky, place, sigma)
    ]
    threshold = -float(ndtri(_FALSE_ALARM / (2 * grid.side**2)))
    if not places:
        return Spots([], threshold)
    centres, sigmas = map(np.array, zip(*places, strict=True))
    probes = Gaussian(np.ones(len(places)), sigmas, dra=centres.real, ddec=centres.imag)
    matrix, vector = plan.normal_equations(probes, sky.model, sky.calibration)
    # A size that no baseline sees would show the rounding of its own visibilities.
    is_seen = matrix.diagonal() > max(1e-8, 100 * plan.tolerance**2) * matrix.diagonal().max()
    found = [Spot(float(vector[k] / np.sqrt(matrix[k, k])), *places[k]) for k in np.flatnonzero(is_seen)]
    return Spots(sorted(found, key=lambda spot: -abs(spot.significance)), threshold)


def middle_of(model: Model) -> complex:
    """East + i north, of the box around the components' centres."""
    east, north = (
        np.concatenate([np.ravel(convert.real(name, getattr(part, name))) for part in model.components])
        for name in ("dra", "ddec")
    )
    return complex(east.min() + east.max(), north.min() + north.max()) / 2


def _grid(planner: Planner, coverage: Coverage, around: Sky) -> Grid:
    pixel = min(_COARSEST_PIXEL / planner.longest, _USUAL_PIXEL / coverage.typical_baseline)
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


def _places(pixels: Floats, grid: Grid, each: int) -> Iterator[tuple[complex, float]]:
    """Each size has half the pixels of the one before, along each side."""
    from scipy.ndimage import gaussian_filter, maximum_filter

    (east, north), step, variance = grid.axes(), grid.pixel_size, 0.0
    while True:
        for heights in pixels, -pixels:
            tops = np.array([heights.argmax()])
            if each > 1:
                tops = np.flatnonzero(heights == maximum_filter(heights, 3))
                tops = tops[np.argsort(-heights.flat[tops], kind="stable")[:each]]
            for row, column in zip(*np.unravel_index(tops, heights.shape), strict=True):
                yield complex(east[column], north[row]), float(np.sqrt(variance))
        if len(pixels) < 2 * _SMALLEST_LEVEL:
            return
        pixels, east, north = gaussian_filter(pixels, 2.0, mode="constant")[::2, ::2], east[::2], north[::2]
        variance, step = variance + (2 * step) ** 2, 2 * step


def _can_compute(planner: Planner, sky: Sky, place: complex, sigma: float) -> bool:
    probe = Gaussian(1.0, sigma, dra=place.real, ddec=place.imag)
    return planner.keeps_rows or planner.holds(Sky(probe, sky.calibration))
