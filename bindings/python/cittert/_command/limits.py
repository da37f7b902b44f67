"""Upper limits on the flux of a component that is not detected."""

from __future__ import annotations

import numpy as np

from .._base.in_words import ANGLES, in_words
from .._base.notices import silenced
from .._core import ARCSEC
from .._engine.models import Model
from .._imaging.grid import Grid
from .._imaging.imager import imaged_rows, primary_beams
from .._imaging.search import flux_limit
from .progress import report
from .recipe import Part
from .sight import Sight

SIGMAS = 3.0
_FEWEST_BEAMS, _MOST_PIXELS, _PIXELS_A_FRINGE = 12, 2048, 4


def limit_of(sight: Sight, part: Part, flux: float, error: float, others: Model | None) -> tuple[float, str]:
    """The limit and what it is of, for a part with this fitted flux beside the `others` that are detected.

    One that may be as wide as it likes has no limit, so unless its shape is held the limit is that of a point.
    """
    held = dict(part.held)
    if held.keys() >= set(part.fields) - {"flux"} and 0 < error < np.inf:
        return float(flux_limit(abs(flux) if sight.is_signed else flux, error, SIGMAS)), "its flux"
    report("finding an upper limit")
    centre = complex(held["dra"], held["ddec"]) * ARCSEC if part.is_placed else 0j
    looked = 0.0 if part.is_placed else sight.width(sight.pixel)
    longest = sight.data.totals.longest
    data = sight.thinned(abs(centre) + max(looked, _FEWEST_BEAMS * sight.scales.beam))
    live, options = imaged_rows(data._data, sight.options)
    trusted, pixel = primary_beams(live, options).width_trusted(live.weights, centre), 1 / (_PIXELS_A_FRINGE * longest)
    width = min(max(looked, _FEWEST_BEAMS * sight.scales.beam), _MOST_PIXELS * pixel, trusted)
    frame = {"field_of_view": width, "pixel_size": pixel, "dra": centre.real, "ddec": centre.imag}
    with silenced():
        images = [
            data.replace(vis=sign * data.vis).image(others and sign * others, **frame, **sight.options)
            for sign in ([1, -1] if sight.is_signed else [1])
        ]
        if part.is_placed:
            limits = (image.search().upper_limit(dra=centre.real, ddec=centre.imag) for image in images)
            return max(limits), "a point there"
        radius = min(looked, width) / 2
        is_inside = abs(Grid(len(images[0].pixels), pixel).offsets()) <= radius + pixel
        searches = [image.search() for image in images]
        # A peak that a search calls a source may still be too low to count as detected here.
        clear = max(search._clear_limit(is_inside, with_found=True) for search in searches)
        limit = clear or max(search.upper_limit() for search in searches)
    conditions = ["clear of the other components"] * bool(others and clear)
    if np.isinf(searches[0].upper_limit_map()[is_inside]).any():
        conditions.append("where the primary beam is above 0.2")
    where = f"any point within {in_words(ANGLES, radius, digits=2)} of the phase centre"
    return limit, f"{where}, {' and '.join(conditions)}," if conditions else where
