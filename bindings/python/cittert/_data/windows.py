"""What is known of a spectral window's channels: their widths, their frame and their smoothing."""

from __future__ import annotations

import math
from typing import NamedTuple

from .._core import hanning_correlation
from .._engine.instrument import Hanning

# A channel whose effective width is within this fraction of its width shares no noise with its neighbours.
_INDEPENDENT = 0.005
# Files round their widths, so the excess of the effective one may be off by this fraction.
_ROUNDING = 0.03
_FWHM_OF_HANNING = 2.0  # in channels
# The FWHM of the response of Hanning-smoothed channels, in bins of so many. From 8 on it is that of one bin.
_RESOLUTIONS, _RESOLUTION_ROUNDING = {1: 2.0, 2: 1.156, 4: 0.992}, 0.004
# Two neighbours on each side cannot account for an effective width of more channels than this.
_WIDEST_BY_NEIGHBOURS = 3.5


class Window(NamedTuple):
    """The channels of a spectral window. What is not known is None."""

    width: float | None = None
    """From one channel to the next, in Hz."""
    effective_width: float | None = None
    """The bandwidth that sets a channel's noise, in Hz."""
    resolution: float | None = None
    """The FWHM of a channel's response, in Hz."""
    frame: str | None = None
    """That of the frequencies, such as "LSRK" or "TOPO"."""
    binning: int | None = None
    """How many Hanning-smoothed channels make up each of these, or 0 if they are not smoothed."""

    @property
    def spectral_response(self) -> Hanning | None:
        """The smoothing that `binning` stands for, or None."""
        return Hanning(self.binning) if self.binning else None


def correlations(binning: int) -> tuple[float, float]:
    """The correlations of a channel's noise with the next channel's and with the next but one's."""
    return (hanning_correlation(binning, 1), hanning_correlation(binning, 2)) if binning else (0.0, 0.0)


def stated_window(
    width: float | None, effective: float | None, resolution: float | None, frame: str | None, binned_by: int = 0
) -> Window:
    """With the smoothing that a file's widths imply. `binned_by` is that of an ALMA correlator that smoothed them."""
    binning = _binning(effective / width, (resolution or 0.0) / width, binned_by) if width and effective else None
    return Window(width, effective, resolution, frame, binning)


def is_smoothed_otherwise(window: Window) -> bool:
    """Whether its channels share noise, but not as Hanning's do."""
    if window.binning is not None or not (window.width and window.effective_width):
        return False
    return window.effective_width > (1 + _INDEPENDENT) * window.width


def correlations_in(window: Window) -> tuple[float, float]:
    """As `correlations`. Of an unknown response only the sum is known, which is all that a long average depends on."""
    if not is_smoothed_otherwise(window) or _noise_width(window) > _WIDEST_BY_NEIGHBOURS:
        return correlations(window.binning or 0)
    both = (_noise_width(window) - 1) / 2
    of_next = min(both, correlations(1)[0])
    return of_next, both - of_next


def error_factor(window: Window) -> float:
    """The noise of a mean over many of its channels, over what it would be if they were independent."""
    return math.sqrt(_noise_width(window))


def binned(window: Window, channels: int) -> Window:
    """What it becomes when so many channels are averaged into one."""
    binning = window.binning and window.binning * channels
    if window.width is None:
        return Window(frame=window.frame, binning=binning)
    width, effective = channels * window.width, None
    if binning is not None:
        effective = width * _effective_channels(binning)
    elif window.effective_width is not None:
        of_next, of_next_but_one = correlations_in(window)
        variance_of_sum = channels + 2 * (channels - 1) * of_next + 2 * max(channels - 2, 0) * of_next_but_one
        effective = window.effective_width * channels**2 / variance_of_sum
    return Window(width, effective, None, window.frame, binning)


def smoothing_in_words(window: Window) -> str:
    if window.binning:
        return "Hanning-smoothed" + (f" and binned by {window.binning}" if window.binning > 1 else "")
    if is_smoothed_otherwise(window):
        return "smoothed by an unknown response"
    return "of unknown smoothing" if window.binning is None else "not smoothed"


def _noise_width(window: Window) -> float:
    """The effective width, in channels."""
    if window.width and window.effective_width and is_smoothed_otherwise(window):
        return window.effective_width / window.width
    return _effective_channels(window.binning or 0)


def _effective_channels(binning: int) -> float:
    return 1 + 2 * sum(correlations(binning))


def _binning(effective: float, resolution: float, binned_by: int) -> int | None:
    """Both are in channels. CASA sets the first to the width when it regrids, and to the second in a split."""
    if min(abs(effective - 1), abs(effective - resolution)) <= _INDEPENDENT:
        for binning, expected in _RESOLUTIONS.items():
            if abs(resolution / expected - 1) < _RESOLUTION_ROUNDING:
                return binning
    if effective <= 1 + _INDEPENDENT:
        return binned_by if binned_by > max(_RESOLUTIONS) else 0
    # Some of ALMA's sets give the resolution in both columns.
    if max(abs(effective - _FWHM_OF_HANNING), abs(resolution - _FWHM_OF_HANNING)) < _ROUNDING:
        return 1
    nearest = max(1, round(0.75 * effective / (effective - 1)))
    excess, expected_excess = effective - 1, _effective_channels(nearest) - 1
    return nearest if abs(excess / expected_excess - 1) < _ROUNDING else None
