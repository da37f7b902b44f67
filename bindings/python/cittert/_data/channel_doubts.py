"""Warnings for a cube or a fit that does not suit what an observation says of its channels."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.frames import checked_frame
from .._base.notices import warn
from .._engine.models import Cube
from .columns import Columns
from .response_options import NEGLIGIBLE_CORRELATION
from .windows import Window, correlations, error_factor, is_smoothed_otherwise, smoothing_in_words

_NOTABLE_ERROR_FACTOR = 1.05
# Bins of so many Hanning-smoothed channels are well below that.
_CHANNELS_TO_AVERAGE = 16


class ChannelDoubts:
    """Those of one plan. Each that is about a cube is given once."""

    def __init__(self) -> None:
        self._frames: set[str] = set()
        self._ignored_smoothing: Window | None = None
        self._most_correlated = Window()
        self._frames_seen: set[str | None] = {None}

    def learn(self, data: Columns, given: dict[str, Any]) -> ChannelDoubts:
        """Of some of the plan's rows, and the options that its caller gave."""
        for window in data.live_windows():
            if window.frame:
                self._frames.add(window.frame)
            is_notable = correlations(window.binning or 0)[0] > NEGLIGIBLE_CORRELATION or is_smoothed_otherwise(window)
            if is_notable and "spectral_response" not in given:
                self._ignored_smoothing = window
        if self._ignored_smoothing:
            self._find_most_correlated(data)
        return self

    def if_any(self) -> ChannelDoubts | None:
        """None if no cube or fit could be in doubt, which spares a plan's calls the look at their models."""
        return self if self._frames or self._ignored_smoothing else None

    def check(self, model: Any) -> None:
        for part in getattr(model, "components", ()):
            if isinstance(part, Cube):
                if self._ignored_smoothing:
                    self._warn_of_smoothing(self._ignored_smoothing)
                if part.frame not in self._frames_seen:
                    self._check_frame(part.frame)

    def about_errors(self, takes_response: bool = True) -> list[str]:
        """The note for a fit, if it has one. χ² alone does not show that the noise is correlated."""
        window = self._most_correlated
        if error_factor(window) < _NOTABLE_ERROR_FACTOR:
            return []
        for_lines = f"; for a line, pass {_remedy(window)}" if takes_response else ""
        return [
            f"the channels are {smoothing_in_words(window)}, but their noise is taken as independent, so the errors "
            f"should be up to {error_factor(window):.2f} times as large. For a continuum, first use "
            f"data.average(channels={_CHANNELS_TO_AVERAGE}){for_lines}"
        ]

    def _find_most_correlated(self, data: Columns) -> None:
        for place, window in enumerate(data.windows):
            if error_factor(window) > error_factor(self._most_correlated) and _has_neighbours(data, place):
                self._most_correlated = window

    def _warn_of_smoothing(self, window: Window) -> None:
        self._ignored_smoothing = None
        warn(
            f"the data's channels are {smoothing_in_words(window)}, but the cube is not smoothed and the noise is "
            f"taken as independent, so a line comes out too wide and its errors too small. Pass {_remedy(window)}, "
            "or spectral_response=None to ignore the smoothing"
        )

    def _check_frame(self, name: str | None) -> None:
        frame = checked_frame(name)
        self._frames_seen.add(name)
        if others := sorted(self._frames - {frame}):
            warn(
                f"the cube's frequencies are in the frame {frame}, but the data's are in {' and '.join(others)}, and "
                f"none is converted, so the line may be misplaced by tens of km/s. Regrid the data to {frame}, as "
                "CASA's mstransform does, or convert cube.frequency and set cube.frame to match"
            )


def _remedy(window: Window) -> str:
    return 'spectral_response="auto"' if window.binning else "the nearest cittert.Hanning as spectral_response="


def _has_neighbours(data: Columns, window: int) -> bool:
    """Whether the live rows of the window at this place may hold two channels side by side."""
    rows = np.flatnonzero((data.labels["window"].column() == window) & (data.weights > 0))
    if "channel" not in data.labels:
        return len(rows) > 1
    return bool((np.diff(data.labels["channel"].take(rows).present()) == 1).any())
