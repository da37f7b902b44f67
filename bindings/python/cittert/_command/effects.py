"""Which effects of the telescope matter for an observation, and from how far out."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .._base.in_words import ANGLES, in_words
from .._data import exposure
from .._data.columns import Columns
from .._data.instrument import sampling_plan
from .._data.primary_beams import beam_of
from .._data.windows import error_factor
from .._engine.models import Point
from .._imaging.primary import PrimaryBeams

# The change in a point's visibilities, as a part of its flux, from which an effect is said to matter.
_NOTABLE = 0.01
_SAMPLED_ROWS, _DIRECTIONS = 2_000, np.exp(1j * np.pi * np.arange(4) / 4)
_ANGLES = np.geomspace(1e-10, 0.5, 200)


def about_effects(data: Columns) -> Iterator[str]:
    """For live rows. A plan models each of these by default."""
    beams = {beam for pointing in data.pointings_with_rows() if (beam := beam_of(pointing))}
    if beams and data.frequency is not None:
        weight, highest = np.ones(1), data.frequency.max()
        narrowest = PrimaryBeams([max(beams, key=lambda beam: beam.diameter)], None, highest, weight)
        radius = narrowest.widths(weight, 1 - _NOTABLE)[0j] / 2
        yield f"the primary beam takes 1% from {_in_words(radius)} off a pointing"
        if (trusted := narrowest.width_trusted(weight, 0j)) < np.inf:
            yield f"these dishes' beam is a guess, and a source beyond {_in_words(trusted / 2)} needs --dish"
    # About each row's own centre, which in a mosaic is that of its field.
    some = data.take(np.sort(np.random.default_rng(0).integers(data.size, size=_SAMPLED_ROWS)))
    labels = {name: column for name, column in some.labels.items() if name not in exposure.CENTRES}
    some = some._replace(labels=labels, geometry=some.geometry._replace(shift=0j))
    for effect in "w", "smearing":
        if (angle := _onset(some, effect)) is not None:
            yield f"{effect} changes a source by 1% from {_in_words(angle)} out"
    if (factor := max(map(error_factor, data.live_windows()))) > 1 + _NOTABLE:
        yield f"smoothed channels make a continuum's errors up to {factor:.2f} times as large"


def _onset(data: Columns, effect: str) -> float | None:
    """The least angle at which the rms change in a point's visibilities is notable."""
    # The Earth's turning needs w.
    others = {"beam", "smearing", "spectral_response"} - {effect}
    plain, full = sampling_plan(data, {}, {*others, effect}), sampling_plan(data, {}, others)
    if plain.effects == full.effects:
        return None
    for angle in _ANGLES[_ANGLES * np.hypot(data.u, data.v).max() > 0.1]:
        points = Point(1.0, dra=(angle * _DIRECTIONS).real, ddec=(angle * _DIRECTIONS).imag)
        try:
            change = np.abs(full.sample(points) - plain.sample(points))
        except ValueError:  # farther out than these baselines can sample
            return None
        if np.average(change**2, axis=1, weights=data.weights).max() > _NOTABLE**2:
            return float(angle)
    return None


def _in_words(angle: float) -> str:
    return in_words(ANGLES, angle, digits=2)
