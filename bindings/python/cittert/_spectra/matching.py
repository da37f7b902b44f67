"""The matched filter: a line's model, moved along the band and scaled to the data by a plan's normal equations."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .._base import convert
from .._data.columns import SPEED_OF_LIGHT, Columns
from .._data.instrument import plan_of, resolve_options
from .._engine.channels import lines_in
from .._engine.discs import LineDisc, speeds_of
from .._engine.models import Cube, Model, Sum, with_fields
from .._engine.plan import sample
from .._imaging.imager import of_rows
from .bins import Floats, binned, checked_rest_frequency, in_hertz, radio_velocity
from .curves import FilterResponse

# The share of a line's flux in each wing that a trial may leave out of its channels.
_WING = 1e-4
# Smoothed channels beside a line say something of its noise, so a trial takes in a few.
_SPARE_CHANNELS = 10
_FEWEST_IN_A_BLOCK, _MOST_STEPS = 8, 2000


def matched_filter(
    data: Columns, model: Model, rest_frequency: Any, step: Any, options: dict[str, Any]
) -> FilterResponse:
    parts = lines_in(model)
    if not parts or len(parts) < len(model.components):
        raise ValueError(
            "a matched filter takes a RotatingDisk, a FlaredDisk or a Cube, with no continuum; take that out of the "
            "data with residuals(), and for a shape that is the same in every channel use spectrum()"
        )
    frequency, flux = _profile(parts)
    if not (total := float(flux @ np.abs(np.gradient(frequency)))):
        raise ValueError("the line's model has no flux to scale")
    if isinstance(first := parts[0], LineDisc):
        own_rest = convert.number("rest_frequency", first.rest_frequency)
        centre = own_rest * (1 - convert.number("systemic_velocity", first.systemic_velocity) / SPEED_OF_LIGHT)
    else:
        own_rest = centre = float(np.average(frequency, weights=np.abs(flux)))
    live = data.live()
    rest = checked_rest_frequency(live, own_rest if rest_frequency is None else rest_frequency)
    bins, channels = (binned(live, first.frame, width) for width in (in_hertz("step", step, rest), 0.0))
    share = np.cumsum(np.abs(flux)) / np.abs(flux).sum()
    below, above = frequency[np.searchsorted(share, [_WING, 1 - _WING])] - centre
    options = of_rows(options, data.size, np.flatnonzero(data.weights))

    # A plan of only the channels that a block of trials reaches keeps the cost in proportion to the band.
    trials = np.unique(bins.of_row)
    equations = np.zeros((2, len(bins.frequency)))
    for band in (trials[bins.band[trials] == number] for number in np.unique(bins.band)):
        spare = _SPARE_CHANNELS * channels.width[channels.band == bins.band[band[0]]][0]
        length = max(_FEWEST_IN_A_BLOCK, (above - below) / bins.width[band[0]] / 2)
        for block in np.array_split(band, int(np.ceil(len(band) / length))):
            low, high = bins.frequency[block[-1]] + below - spare, bins.frequency[block[0]] + above + spare
            rows = np.flatnonzero((low <= bins.row_frequency) & (bins.row_frequency <= high))
            if not rows.size:
                continue
            near = live.take(rows)
            plan = plan_of(near, resolve_options(near, of_rows(options, live.size, rows)))
            for k in block.tolist():
                moved = Sum(_moved(part, bins.frequency[k] - centre, low - spare, high + spare) for part in parts)
                equations[:, k] = [one.item() for one in plan.normal_equations(moved * [1.0])]
    kept = equations[0] > 0
    (power, overlap), line_flux = equations[:, kept], total * SPEED_OF_LIGHT / rest
    velocity = radio_velocity(bins.frequency[kept], rest)
    return FilterResponse(velocity, line_flux * overlap / power, abs(line_flux) / np.sqrt(power), bins.frame)


def _profile(parts: list[Cube | LineDisc]) -> tuple[Floats, Floats]:
    """Rising frequencies across the line, and its whole flux at each."""
    own = [_own_profile(part) for part in parts]
    frequency = np.unique(np.concatenate([hertz for hertz, _ in own]))
    return frequency, np.sum([np.interp(frequency, *one, left=0, right=0) for one in own], axis=0)


def _own_profile(part: Cube | LineDisc) -> tuple[Floats, Floats]:
    if isinstance(part, Cube):
        frequency = np.sort(convert.real("frequency", part.frequency), axis=None)
        if len(frequency) < 2:
            raise ValueError("a cube needs at least two planes to be moved along the band")
    else:
        speed, sigma, systemic, rest = speeds_of(part)
        reach = np.abs(speed).max() + 6 * sigma.max()
        count = int(min(4 * reach / sigma.min(), _MOST_STEPS))
        frequency = rest.mean() * (1 - (systemic.mean() - np.linspace(-reach, reach, count)) / SPEED_OF_LIGHT)
    flux = sample(part, 0 * frequency, 0 * frequency, frequency=frequency).real
    if flux.shape != frequency.shape:
        raise ValueError(f"a matched filter takes one model, not a batch of {len(flux)}")
    return frequency, flux


def _moved(part: Cube | LineDisc, shift: float, low: float, high: float) -> Cube | LineDisc:
    """By so many Hz. A cube gains dark planes, to cover the frequencies from `low` to `high`."""
    if isinstance(part, LineDisc):
        _, _, systemic, rest = speeds_of(part)
        return with_fields(part, {"systemic_velocity": float(systemic - SPEED_OF_LIGHT * shift / rest)})
    frequency = convert.real("frequency", part.frequency) + shift
    order = np.argsort(frequency)
    frequency = frequency[order]
    down, up = frequency[1] - frequency[0], frequency[-1] - frequency[-2]
    before, after = (max(1, int(np.ceil(x))) for x in ((frequency[0] - low) / down, (high - frequency[-1]) / up))
    ends = frequency[0] - down * np.arange(before, 0, -1), frequency[-1] + up * np.arange(1, after + 1)
    pixels = np.pad(convert.real("pixels", part.pixels)[order], ((before, after), (0, 0), (0, 0)))
    return replace(part, pixels=pixels, frequency=np.concatenate([ends[0], frequency, ends[1]]))
