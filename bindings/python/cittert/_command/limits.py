"""Upper limits on the flux of a component that is not detected."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.in_words import ANGLES, FLUXES, in_words
from .._base.notices import silenced
from .._core import ARCSEC
from .._engine.models import Model
from .._imaging.imager import imaged_rows, primary_beams
from .._imaging.search import flux_limit
from .progress import report
from .recipe import Part
from .sight import Sight

SIGMAS = 3.0
_FEWEST_BEAMS, _MOST_PIXELS, _PIXELS_A_FRINGE = 12, 2048, 4


class Limit(NamedTuple):
    flux: float
    words: str


def limit_of(sight: Sight, part: Part, flux: float, error: float, others: Model | None) -> Limit:
    """For a part with this fitted flux, beside the `others` that are detected.

    One that may be as wide as it likes has no limit, so unless its shape is held the limit is that of a point.
    """
    held = dict(part.held)
    if held.keys() >= set(part.fields) - {"flux"} and 0 < error < np.inf:
        limit = float(flux_limit(abs(flux) if sight.is_signed else flux, error, SIGMAS))
        return _limit(limit, "its flux")
    report("finding an upper limit")
    longest = float(sight.data.baseline.max())
    centre = complex(held["dra"], held["ddec"]) * ARCSEC if part.is_placed else 0j
    looked = 0.0 if part.is_placed else sight.width(sight.pixel)
    live, options = imaged_rows(sight.data._data, sight.options)
    trusted, pixel = primary_beams(live, options).width_trusted(live.weights, centre), 1 / (_PIXELS_A_FRINGE * longest)
    width = min(max(looked, _FEWEST_BEAMS * sight.scales.beam), _MOST_PIXELS * pixel, trusted)
    frame = {"field_of_view": width, "pixel_size": pixel, "dra": centre.real, "ddec": centre.imag}
    with silenced():
        signs = [1, -1] if sight.is_signed else [1]
        images = (
            sight.data.replace(vis=s * sight.data.vis).image(others and s * others, **frame, **sight.options)
            for s in signs
        )
        searches = [image.search() for image in images]
        if part.is_placed:
            return _limit(max(one.upper_limit(dra=centre.real, ddec=centre.imag) for one in searches), "a point there")
        radius = min(looked, width) / 2
        # A peak that is high for a search may still be too low to count as detected here.
        peaks = [peak for one in searches for peak in one.sources if np.hypot(peak.dra, peak.ddec) < radius]
        limits = [one.upper_limit() for one in searches]
        limits += [float(flux_limit(peak.flux, peak.flux_error, SIGMAS)) for peak in peaks]
    where = f"any point within {in_words(ANGLES, radius, digits=2)} of the phase centre"
    is_faded = bool(options.beams) and not np.isfinite(searches[0].upper_limit_map()).all()
    return _limit(max(limits), where + ", where the primary beam is above 0.2," * is_faded)


def _limit(flux: float, subject: str) -> Limit:
    return Limit(flux, f"{subject} is below {in_words(FLUXES, flux)} ({SIGMAS:g} sigma)")
