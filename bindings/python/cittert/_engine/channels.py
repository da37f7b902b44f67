"""The lines in a model, and the frame that they need a plan's frequencies in."""

from __future__ import annotations

from typing import Any

from .._base.frames import checked_frame
from .discs import LineDisc
from .models import Cube
from .options import Options


def lines_in(model: Any) -> list[Cube | LineDisc]:
    return [part for part in getattr(model, "components", ()) if isinstance(part, Cube | LineDisc)]


def frame_to_shift_to(options: Options, *models: Any) -> str | None:
    """That of the models' lines, unless the frequencies of a plan with these options serve as they are."""
    frames = {checked_frame(line.frame) for model in models for line in lines_in(model)}
    if not frames:
        return None
    if len(named := sorted(frame for frame in frames if frame)) > 1:
        raise ValueError(f"the model has lines in the frames {' and '.join(named)}; give them all one frame")
    if options.frame is None:
        return None
    if options.frame != "auto":
        if named and named != [options.frame]:
            raise ValueError(
                f"the model is in the frame {named[0]}, but the plan was made with frame={options.frame!r}; give both "
                "the same"
            )
        return None
    wanted = named[0] if named and set(options.frames) - {*named} else None
    if None in frames and (shifted_to := wanted or (options.is_shifted and options.frames[0])):
        raise ValueError(
            f"a line has no frame, and so is in the data's own, but their frequencies are shifted to {shifted_to}; "
            "give it a frame, or pass frame=None with the plan's options to shift nothing"
        )
    return wanted
