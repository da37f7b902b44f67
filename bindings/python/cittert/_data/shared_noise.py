"""The noise that smoothed channels share: what it adds to a sum of rows, how to measure it and how to draw it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.notices import warn
from .columns import Columns
from .spectra import APART, Spectra
from .windows import correlations, correlations_in

Floats = NDArray[np.float64]

_FEWEST_RUNS = 100
# The relative error of a ratio of two medians of n squared differences, times √n.
_ERROR_OF_RATIO = 2.5


def variance_shares(data: Columns, factors: Floats, sums: NDArray[Any] | None = None) -> Floats:
    """What each live row adds to the variance of ``Σ factor × Re V``, with half of its covariance with each neighbour.

    Args:
        sums: where there are several, the one that each row goes into.
    """
    shares: Floats = factors**2 / data.weights
    if not data.shares_noise():
        return shares
    try:
        spectra = Spectra.of(data)
    except ValueError as error:
        warn(f"the channels are smoothed, but their noise is taken as independent, and so too low: {error}")
        return shares
    ordered, sums = shares[spectra.rows], None if sums is None else sums[spectra.rows]
    sigmas, window = np.sqrt(ordered), data.labels["window"]
    of_windows = np.array([correlations_in(data.windows[place]) for place in window.values])
    for distance, apart, is_pair in spectra.neighbours():
        correlation = of_windows[:, distance - 1]
        if not (correlation.any() and is_pair.any()):
            continue
        covariance = sigmas[:-apart] * sigmas[apart:]
        covariance *= is_pair if sums is None else is_pair & (sums[:-apart] == sums[apart:])
        covariance *= correlation[window.codes[spectra.rows][apart:]] if np.ptp(correlation) else correlation[0]
        ordered[:-apart] += covariance
        ordered[apart:] += covariance
    shares[spectra.rows] = ordered
    return shares


def measured_correlation(data: Columns) -> tuple[float, float] | None:
    """That of neighbouring channels' noise, and its error; None if the rows cannot tell.

    Differences take out a sky that changes slowly with frequency. Those of channels too far apart to share noise
    give the scale, so the weights need not.
    """
    try:
        spectra = Spectra.of(data)
    except ValueError:
        return None
    # The starts of runs with no gap, from one channel to the first that shares no noise with it.
    places = np.cumsum(spectra.steps)
    starts = np.flatnonzero(places[APART:] - places[:-APART] == APART)
    if len(starts) < _FEWEST_RUNS:
        return None
    vis, weights = data.vis[spectra.rows], data.weights[spectra.rows][starts]
    first, next_, far = (vis[starts + step] for step in (0, 1, APART))
    # Medians pass over lines and outliers.
    near_scatter, far_scatter = (np.median(weights * np.abs(other - first) ** 2) for other in (next_, far))
    if not far_scatter > 0:
        return None
    ratio = float(near_scatter / far_scatter)
    return 1 - ratio, _ERROR_OF_RATIO * ratio / len(starts) ** 0.5


def unit_noise(data: Columns, binning: int, rng: np.random.Generator) -> NDArray[np.complex128]:
    """For each row, with a σ of 1 in each part. A `binning` of 0 leaves the rows independent."""
    if not binning:
        real, imaginary = rng.standard_normal((2, data.size))
        return np.asarray(real + 1j * imaginary)
    spectra, noise = Spectra.of(data), np.zeros(data.size, np.complex128)
    places = np.cumsum(spectra.steps)
    white = rng.standard_normal(2 * (places.max(initial=0) + APART)).view(np.complex128)
    for offset, tap in enumerate(_taps(binning)):
        noise[spectra.rows] += tap * white[places + offset]
    return noise


def _taps(binning: int) -> Floats:
    """A kernel that gives white noise the channels' correlations, and leaves its variance as it is."""
    if binning == 1:
        return np.asarray(np.array([1, 2, 1]) / np.sqrt(6))
    # The kernel (cos a, sin a) correlates neighbours by sin(2a) / 2.
    angle = np.arcsin(2 * correlations(binning)[0]) / 2
    return np.array([np.cos(angle), np.sin(angle)])
