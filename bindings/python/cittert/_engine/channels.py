"""The lines in a model, and the frame that they need a plan's frequencies in."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base import convert
from .._base.frames import checked_frame
from .discs import LineDisc
from .models import Cube
from .options import Options

# A line has faded where neighbouring planes differ by less than this part of the cube's peak.
_FADED = 1e-3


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
    if None in frames and (shifted_to := wanted or (options.shifted_band and options.frames[0])):
        raise ValueError(
            f"a line has no frame, and so is in the data's own, but their frequencies are shifted to {shifted_to}; "
            "give it a frame, or pass frame=None with the plan's options to shift nothing"
        )
    return wanted


def faded_ends(options: Options, *models: Any) -> tuple[float, float] | None:
    """The frequencies of a cube's outer planes, if a shift has carried channels past them and they can stand in there.

    They can if the line has faded by then, and the cube still spans most of the band.
    """
    if not options.shifted_band or options.keep_channels:
        return None
    lines = [line for model in models for line in lines_in(model)]
    cubes = [line for line in lines if isinstance(line, Cube) and isinstance(line.pixels, np.ndarray)]
    if not cubes or len(cubes) < len(lines):
        return None
    planes = [np.ravel(convert.real("frequency", cube.frequency)) for cube in cubes]
    if any(len(own) < 2 or cube.pixels.shape[-3:-2] != own.shape for cube, own in zip(cubes, planes, strict=True)):
        return None
    (low, high), *others = {(float(own.min()), float(own.max())) for own in planes}
    lowest, highest = options.shifted_band
    reach = min((width for width, _ in options.channels), default=0.0) / 2
    overhangs = low - lowest > reach, highest - high > reach
    if others or not any(overhangs) or min(high, highest) - max(low, lowest) < (highest - lowest) / 2:
        return None
    for cube, own in zip(cubes, planes, strict=True):
        order, peak = np.argsort(own), np.abs(cube.pixels).max()
        for pair, overhang in zip((order[:2], order[-2:]), overhangs, strict=True):
            if overhang and np.abs(np.diff(cube.pixels[..., pair, :, :], axis=-3)).max() > _FADED * peak:
                return None
    return low, high
