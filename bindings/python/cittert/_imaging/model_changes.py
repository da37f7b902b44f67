"""The small changes that a model's fields allow, as one batch of differences."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base import convert
from .._engine.discs import FlaredDisk, LineDisc, RotatingDisk
from .._engine.models import Component, Model, Profile, Sum, with_fields
from .._engine.stacking import stack

# In beams, in radians, or of the value itself.
STEP = 0.01
_LENGTHS = ("radius", "sigma", "blur_sigma", "dra", "ddec")
_NUMBERS = ("inc", "pa", "mode_angle", "aspect", "index", "nu", "spectral_index")
# Each steps towards this value, and so stays in its range.
_INSIDE = {"aspect": 0.5, "index": 2.0, "nu": 1.0}
_FACE_ON, _TILT = 0.05, 0.15
# A profile may change by a hat function at so many radii in each beam.
_HATS_IN_A_BEAM, _MOST_HATS = 4, 48


class Change(NamedTuple):
    before: Component
    after: Component


def changes_of(part: Component, beam: float) -> list[Change]:
    """The first is that of the component's flux, by `STEP` of itself."""
    if isinstance(part, RotatingDisk | FlaredDisk):
        intensity = convert.real("intensity", part.intensity) * np.ones(np.shape(part.radius))
        part = with_fields(part, {"intensity": intensity})
    stepped = [with_fields(part, fields) for fields in _stepped_fields(part, beam)]
    return [Change(part, after) for after in (part * (1 + STEP), *stepped)]


def differences(changes: list[Change], padding: int = 0) -> Model:
    """A walker for each change, and then so many that are 0."""
    terms = []
    # Components of one form share a place in the sum, so that a walker's cost does not grow with their number.
    for form, example in {_form(change.before): change.before for change in changes}.items():
        nothing = Change(0.0 * example, 0.0 * example)
        own = [change if _form(change.before) == form else nothing for change in changes] + [nothing] * padding
        terms += [stack(change.after for change in own), -1.0 * stack(change.before for change in own)]
    return Sum(terms)


def _form(part: Component) -> tuple[Any, ...]:
    shapes = (None if (value := getattr(part, name)) is None else np.shape(value) for name in part._fields)
    return part._kind, getattr(part, "origin", None), getattr(part, "frame", None), *shapes


def _stepped_fields(part: Component, beam: float) -> Iterator[dict[str, Any]]:
    for name in (name for name in part._fields if name in _LENGTHS + _NUMBERS):
        if name == "sigma" and isinstance(part, LineDisc):
            continue  # a speed
        value = getattr(part, name)
        is_unset = np.all(part.mode == 0) if name == "mode_angle" else part._is_unset(name)  # type: ignore[attr-defined]
        if value is None or np.ndim(value) or is_unset:
            continue
        value = convert.number(name, value)
        if name == "inc" and abs(np.sin(value)) < _FACE_ON:
            # Neither angle has a slope here, yet together they can flatten the component in any direction.
            yield from ({"inc": _TILT, "pa": convert.number("pa", part.pa) + turn} for turn in (0, np.pi / 4))
        else:
            direction = -1 if value > _INSIDE.get(name, np.inf) else 1
            yield {name: value + direction * STEP * (beam if name in _LENGTHS else 1)}
    if isinstance(part, RotatingDisk | FlaredDisk):
        # An image sums the channels, and so hardly shows a change of the speeds.
        yield {"radius": (1 + STEP) * convert.real("radius", part.radius)}
        for name in ("tau", "height") if isinstance(part, FlaredDisk) else ():
            yield {name: (1 - STEP) * convert.real(name, getattr(part, name))}
    if isinstance(part, Profile | RotatingDisk | FlaredDisk):
        radius, intensity = convert.real("radius", part.radius), convert.real("intensity", part.intensity)
        wanted = max(min(_HATS_IN_A_BEAM * np.ptp(radius) / beam, len(radius)), 3)
        count = min(int(wanted), _MOST_HATS)
        # If there are too few, they crowd the centre, where a ring is most like a point.
        knots = radius[0] + np.ptp(radius) * np.linspace(0, 1, count) ** (np.log(wanted) / np.log(count))
        for heights in abs(intensity).max() * np.eye(count):
            yield {"intensity": intensity + np.interp(radius, knots, heights)}
