"""Warnings for a cube that does not suit what an observation says of its channels."""

from __future__ import annotations

from typing import Any

from ._columns import Columns
from ._frames import checked_frame
from ._models import Cube
from ._response_options import NEGLIGIBLE_CORRELATION
from ._warnings import warn
from ._windows import Window, correlations, is_smoothed_otherwise, smoothing_in_words


class CubeDoubts:
    """Those of one plan, each of which is given once."""

    def __init__(self) -> None:
        self._frames: set[str] = set()
        self._ignored_smoothing: Window | None = None
        self._frames_seen: set[str | None] = {None}

    def learn(self, data: Columns, given: dict[str, Any]) -> CubeDoubts:
        """Of some of the plan's rows, and the options that its caller gave."""
        for window in data.live_windows():
            if window.frame:
                self._frames.add(window.frame)
            is_notable = correlations(window.binning or 0)[0] > NEGLIGIBLE_CORRELATION or is_smoothed_otherwise(window)
            if is_notable and "spectral_response" not in given:
                self._ignored_smoothing = window
        return self

    def if_any(self) -> CubeDoubts | None:
        """None if no cube could be in doubt, which spares a plan's calls the look at their models."""
        return self if self._frames or self._ignored_smoothing else None

    def check(self, model: Any) -> None:
        for part in getattr(model, "components", ()):
            if isinstance(part, Cube):
                if self._ignored_smoothing:
                    self._warn_of_smoothing(self._ignored_smoothing)
                if part.frame not in self._frames_seen:
                    self._check_frame(part.frame)

    def _warn_of_smoothing(self, window: Window) -> None:
        self._ignored_smoothing = None
        remedy = 'spectral_response="auto"' if window.binning else "the nearest cittert.Hanning as spectral_response="
        warn(
            f"the data's channels are {smoothing_in_words(window)}, but the cube is not smoothed and the noise is "
            f"taken as independent, so a line comes out too wide and its errors too small. Pass {remedy}, or "
            "spectral_response=None to ignore the smoothing"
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
