"""The noise that smoothed channels share: what it adds to a sum of rows, and how to draw it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.notices import warn
from .block import Floats
from .columns import Columns
from .spectra import APART, Spectra
from .windows import Window, correlations, correlations_in, error_factor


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


def unit_noise(data: Columns, rng: np.random.Generator) -> NDArray[np.complex128]:
    """For each row, with a σ of 1 in each part, and shared between channels as their windows say."""
    if not data.shares_noise():
        real, imaginary = rng.standard_normal((2, data.size))
        return np.asarray(real + 1j * imaginary)
    spectra, noise = Spectra.of(data), np.zeros(data.size, np.complex128)
    places, window = np.cumsum(spectra.steps), data.labels["window"]
    white = rng.standard_normal(2 * (places.max(initial=0) + APART)).view(np.complex128)
    for offset, taps in enumerate(np.transpose([_taps(data.windows[place]) for place in window.values])):
        noise[spectra.rows] += taps[window.codes[spectra.rows]] * white[places + offset]
    return noise


def _taps(window: Window) -> Floats:
    """A kernel that leaves the variance of white noise as it is, and gives it the channels' correlations. Of an unknown
    response it has the noise width, up to 3."""
    if window.binning is None or window.binning == 1:
        # The square of the sum of (sin a, √2 cos a, sin a) / √2 is 3 sin²(a + b), where tan b = 1 / √2.
        angle = np.arcsin(min(1.0, error_factor(window) / np.sqrt(3))) - np.arctan(np.sqrt(0.5))
        return np.array([np.sin(angle) / np.sqrt(2), np.cos(angle), np.sin(angle) / np.sqrt(2)])
    # The kernel (cos a, sin a) correlates neighbours by sin(2a) / 2.
    angle = np.arcsin(2 * correlations(window.binning)[0]) / 2
    return np.array([np.cos(angle), np.sin(angle), 0.0])
