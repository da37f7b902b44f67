"""The smoothing of the channels as their noise shows it, which overrules what a file says."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .columns import Columns
from .windows import Window, correlations, correlations_in

# Whole spectra with about so many rows stand for the rest, by no more than so many of their channels.
_ROWS, _CHANNELS = 100_000, 256
_FEWEST_RUNS = 300
# Channels this far apart share no noise, so their differences give its scale. The farther also show any sky in them.
_NEAR, _FAR = 3, 5
# The relative error of a ratio of two medians of n squared differences from overlapping runs, times √n.
_ERROR_OF_RATIO = 3.0
# A line has this much more power than the quietest channels. The sky may be this much of a difference.
_LOUD, _MOST_SKY = 0.2, 0.2
# Correlations that differ by less than this give the same errors to a few per cent.
_NEGLIGIBLE = 0.03
_USUAL_BINNINGS = (0, 1, 2, 4, 8)


def _some_spectra(data: Columns, window: int) -> NDArray[np.complex128]:
    """Weighted so that their noise is even, as (spectra, channels), with NaN for what is flagged."""
    lengths, labels = data.block.lengths, data.labels["window"]
    assert lengths is not None
    starts = data.block.starts()
    chosen = np.flatnonzero((labels.take(starts).column() == window) & (lengths > _FAR))
    kept = np.minimum(lengths[chosen], _CHANNELS)
    chosen, kept = (values[:: 1 + kept.sum() // _ROWS] for values in (chosen, kept))
    if not chosen.size:
        return np.empty((0, 0), np.complex128)
    spectrum = np.repeat(np.arange(len(chosen)), kept)
    # From the middle of each, since a window's edges are filtered.
    first = starts[chosen] + (lengths[chosen] - kept) // 2
    some = data.take(first[spectrum] + np.arange(len(spectrum)) - (np.cumsum(kept) - kept)[spectrum])
    channel = some.labels["channel"].column().astype(np.intp)
    channel -= max(channel.min(), int(np.median(channel)) - _CHANNELS)
    is_near = (channel >= 0) & (channel < 2 * _CHANNELS)
    spectra = np.full((len(chosen), channel[is_near].max() + 1), np.nan, np.complex128)
    spectra[spectrum[is_near], channel[is_near]] = some.vis[is_near]
    return np.asarray(spectra * np.sqrt(np.bincount(spectrum, some.weights) / kept)[:, None])


def measured_correlations(spectra: NDArray[np.complex128]) -> tuple[float, float, float] | None:
    """Those of a channel's noise with its two next neighbours', and their error; None if the spectra cannot tell.

    Differences take out a sky that changes slowly with frequency. The channels of a line are passed over.
    """
    if spectra.shape[1] <= _FAR:
        return None
    # For each run of channels, and each distance from its first.
    squares = np.array(
        [
            np.abs(spectra[:, step : spectra.shape[1] - _FAR + step] - spectra[:, :-_FAR]) ** 2
            for step in range(1, _FAR + 1)
        ]
    )
    is_whole = np.isfinite(squares).all(axis=0)
    counts = np.maximum(is_whole.sum(axis=0), 1)
    power = np.sum(squares, axis=(0, 1), where=is_whole) / counts
    if not (is_measured := (counts >= counts.max() / 2) & (power > 0)).any():
        return None
    is_quiet = power <= np.percentile(power[is_measured], 10) * (1 + _LOUD + 4 / np.sqrt(counts))
    runs = squares[:, is_whole & is_quiet & is_measured]
    if runs.shape[1] < _FEWEST_RUNS:
        return None
    # Medians pass over outliers. What is left of the sky grows as the square of the distance.
    scatter = np.median(runs, axis=1)
    sky = max(scatter[_FAR - 1] - scatter[_NEAR - 1], 0.0) / (_FAR**2 - _NEAR**2)
    if not _NEAR**2 * sky < _MOST_SKY * scatter[_NEAR - 1]:
        return None
    noise = scatter - sky * np.arange(1, _FAR + 1) ** 2
    ratios = noise[:2] / noise[_NEAR - 1]
    return 1 - ratios[0], 1 - ratios[1], _ERROR_OF_RATIO * max(ratios[0], 0.5) / np.sqrt(runs.shape[1])


def _overruled(window: Window, measured: tuple[float, float, float]) -> Window:
    of_next, of_next_but_one, error = measured
    if abs(of_next - correlations_in(window)[0]) <= max(_NEGLIGIBLE, 4 * error):
        return window
    nearest = min(_USUAL_BINNINGS, key=lambda binning: abs(of_next - correlations(binning)[0]))
    # Regridding adds a little to the correlation of channels that were smoothed already.
    slack = max(_NEGLIGIBLE, 3 * error) + 0.1 * (nearest == 1 and of_next > correlations(1)[0])
    if window.width is None or of_next < 0 or abs(of_next - correlations(nearest)[0]) <= slack:
        return window._replace(binning=nearest)
    noise_width = 1 + 2 * (of_next + max(of_next_but_one, 0.0))
    return window._replace(binning=None, effective_width=float(window.width * round(noise_width, 2)))


def with_measured_smoothing(data: Columns, known: dict[Window, Window]) -> Columns:
    """For a block of spectra from a file. `known` collects what each window has been found to be, for later pieces."""
    for place in data.labels["window"].present():
        window = data.windows[place]
        if window not in known and (measured := measured_correlations(_some_spectra(data, place))):
            known[window] = _overruled(window, measured)
    return data._replace(windows=tuple(known.get(window, window) for window in data.windows))
