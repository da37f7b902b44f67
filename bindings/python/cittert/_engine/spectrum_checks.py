"""Warnings for rows that do not look like the smoothed spectra that a plan takes them for."""

import numpy as np
from numpy.typing import NDArray

from .._base.notices import warn
from .flat_rows import Rows
from .instrument import Hanning

# Whole spectra with about so many rows stand for the rest.
_ROWS_LOOKED_AT = 200_000
# Of their length. Neighbouring channels' baselines differ by far less, and unrelated ones by more.
_WIDEST_STEP = 0.25
# One smoothed spectrum passes this by a chance of exp(−30), and several by less.
_MOST_ROUGHNESS = 30
# The core damps longer spectra, which makes roughness harmless.
_MOST_UNDAMPED_CHANNELS = 64


def check_spectra(rows: Rows, response: Hanning) -> None:
    """For rows that the core has accepted."""
    if rows.vis is None or rows.weights is None or rows.spectrum is None or rows.channel is None:
        return
    order = _some_spectra(rows.spectrum, rows.channel, np.flatnonzero(rows.weights))
    follows = (np.diff(rows.spectrum[order]) == 0) & (np.diff(rows.channel[order]) == 1)
    if not follows.any():
        return
    baselines = rows.u[order] + 1j * rows.v[order]
    if np.mean((abs(np.diff(baselines)) > _WIDEST_STEP * abs(baselines[1:]))[follows]) > 0.5:
        # The core says the same of frequencies that do not advance evenly.
        if rows.frequency is None:
            warn(
                "u and v jump from channel to channel of a spectrum, so rows that are no neighbours are taken as "
                "correlated; put the channels along the first axis of u, or give each row's spectrum and channel"
            )
    elif (
        response.binning == 1
        and np.unique(rows.spectrum[order], return_counts=True)[1].min() <= _MOST_UNDAMPED_CHANNELS
    ):
        with np.errstate(all="ignore"):
            roughness = _roughness(rows.vis[order] * np.sqrt(rows.weights[order]), follows)
        if roughness > _MOST_ROUGHNESS:
            warn(
                f"vis × √weights alternates from channel to channel with {roughness:.3g} times the power that Hanning "
                "smoothing leaves. Either the channels are not smoothed, or the weights or a bandpass correction vary "
                "between neighbours. Hanning(1) magnifies that, which can ruin χ² and a fit; bin them first, with "
                "data.average(channels=2)"
            )


def _some_spectra(
    spectrum: NDArray[np.uint32], channel: NDArray[np.uint32], live: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Their live rows, spectrum by spectrum, in the order of the channels."""
    if len(live) > _ROWS_LOOKED_AT:
        numbers = np.unique(spectrum[live[:: len(live) // 1000]])
        live = live[np.isin(spectrum[live], numbers)]
        live = live[np.isin(spectrum[live], numbers[:: 1 + len(live) // _ROWS_LOOKED_AT])]
    return np.asarray(live[np.lexsort((channel[live], spectrum[live]))])


def _roughness(scaled: NDArray[np.complex128], follows: NDArray[np.bool_]) -> float:
    """The power of the tapered alternating sum over each run of neighbours, over that for smoothed white noise.

    Smoothing all but cancels that sum, so undoing it magnifies whatever else is there by the run's length squared.
    """
    starts = np.flatnonzero(np.append(True, ~follows))
    lengths = np.diff(starts, append=len(scaled))
    place = np.arange(len(scaled)) - np.repeat(starts, lengths)
    taper = np.sin(np.pi * (place + 1) / np.repeat(lengths + 1, lengths)) ** 2
    # Smoothing turns an alternating taper into a quarter of its second difference, here squared and summed.
    step = 2 * np.pi / (lengths + 1)
    inside = np.add.reduceat(((1 - np.cos(np.repeat(step, lengths))) * (1 - 2 * taper)) ** 2, starts)
    variance = (inside + 2 * np.sin(step / 2) ** 4) / 6
    power = abs(np.add.reduceat(np.where(place % 2, -taper, taper) * scaled, starts)) ** 2
    return float(np.sum(power / variance) / np.sum(np.add.reduceat(abs(scaled) ** 2, starts) / lengths))
