"""What an observation says of its channels' frames, and the warning for a cube that goes against it."""

from __future__ import annotations

from typing import Any

from .._base.frames import checked_frame
from .._base.notices import warn
from .discs import LineDisc
from .models import Cube


def lines_in(model: Any) -> list[Cube | LineDisc]:
    return [part for part in getattr(model, "components", ()) if isinstance(part, Cube | LineDisc)]


def check_frames(model: Any, frames: tuple[str, ...], checked: set[str | None]) -> None:
    """Warns of each frame once. `checked` collects the frames of the cubes so far."""
    for cube in lines_in(model):
        if cube.frame is None or cube.frame in checked:
            continue
        frame = checked_frame(cube.frame)
        checked.add(cube.frame)
        if others := [other for other in frames if other != frame]:
            warn(
                f"the cube's frequencies are in the frame {frame}, but the data's are in {' and '.join(others)}, "
                "and none is converted, so the line may be misplaced by tens of km/s. Regrid the data to "
                f"{frame}, as CASA's mstransform does, or convert cube.frequency and set cube.frame to match"
            )
