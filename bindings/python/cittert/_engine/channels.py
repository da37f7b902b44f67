"""What an observation says of its channels, and the warnings for a cube or a fit that goes against it."""

from __future__ import annotations

from typing import Any, NamedTuple

from .._base.frames import checked_frame
from .._base.notices import warn
from .models import Cube

_NOTABLE_ERROR_FACTOR = 1.05
# Bins of so many Hanning-smoothed channels are well below that factor.
_CHANNELS_TO_AVERAGE = 16


class Channels(NamedTuple):
    frames: tuple[str, ...] = ()
    ignored_smoothing: str = ""
    """In words: a smoothing that the plan leaves out, though its caller did not ask for that."""
    is_hanning: bool = False
    error_factor: float = 1.0
    """How much larger a fit's errors would be with that smoothing."""

    def merged(self, other: Channels) -> Channels:
        worse = max(self, other, key=lambda one: (one.error_factor, bool(one.ignored_smoothing)))
        return worse._replace(frames=tuple(sorted({*self.frames, *other.frames})))

    def notes_on_errors(self, takes_response: bool = True) -> list[str]:
        """The note for a fit, if it needs one. χ² alone does not show that the noise is correlated."""
        if self.error_factor < _NOTABLE_ERROR_FACTOR:
            return []
        for_lines = f"; for a line, pass {self._remedy}" if takes_response else ""
        return [
            f"the channels are {self.ignored_smoothing}, but their noise is taken as independent, so the errors "
            f"should be up to {self.error_factor:.2f} times as large. For a continuum, first use "
            f"data.average(channels={_CHANNELS_TO_AVERAGE}){for_lines}"
        ]

    def check_cubes(self, model: Any, checked: set[str | None]) -> None:
        """Warns of each fault once. `checked` collects the frames of the cubes so far."""
        for part in getattr(model, "components", ()):
            if not isinstance(part, Cube) or part.frame in checked:
                continue
            frame, is_first = None if part.frame is None else checked_frame(part.frame), not checked
            checked.add(part.frame)
            if is_first and self.ignored_smoothing:
                warn(
                    f"the data's channels are {self.ignored_smoothing}, but the cube is not smoothed and the noise is "
                    "taken as independent, so a line comes out too wide and its errors too small. "
                    f"Pass {self._remedy}, or spectral_response=None to ignore the smoothing"
                )
            if frame and (others := [other for other in self.frames if other != frame]):
                warn(
                    f"the cube's frequencies are in the frame {frame}, but the data's are in {' and '.join(others)}, "
                    "and none is converted, so the line may be misplaced by tens of km/s. Regrid the data to "
                    f"{frame}, as CASA's mstransform does, or convert cube.frequency and set cube.frame to match"
                )

    @property
    def _remedy(self) -> str:
        return 'spectral_response="auto"' if self.is_hanning else "the nearest cittert.Hanning as spectral_response="
