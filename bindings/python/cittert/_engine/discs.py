"""Rotating discs of gas, which the core draws in each channel."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._base import convert
from .models import Component, Cube, Origin, core_kind


@dataclass(eq=False, slots=True, kw_only=True)
class LineDisc(Component):
    _linear = "intensity"

    rest_frequency: Any
    systemic_velocity: Any = 0.0
    inc: Any = 0.0
    frame: str | None = "LSRK"
    oversampling: Any = 1.0

    def to_cube(
        self, shape: int | tuple[int, int], pixel_size: Any, frequency: Any, *, origin: Origin = "upper"
    ) -> Cube:
        """The disc as a `Cube` about its own centre, with north up, to look at.

        Each pixel has the brightness at its middle, and each plane that at its `frequency`, in Hz and in the disc's
        frame. A plan draws the disc more accurately by itself.
        """
        size, sides = convert.number("pixel_size", pixel_size), convert.image_shape(shape)
        hertz = np.atleast_1d(convert.real("frequency", frequency))
        if hertz.ndim != 1 or not hertz.size:
            raise ValueError(f"frequency has shape {hertz.shape}, but must have one value for each plane")
        planes = [_core.to_image(self, sides, size, origin, None, float(one)) for one in hertz]
        return Cube(np.stack(planes, -3), size, hertz, origin=origin, frame=self.frame, dra=self.dra, ddec=self.ddec)


@core_kind
@dataclass(eq=False, slots=True)
class RotatingDisk(LineDisc):
    """A flat, optically thin disc that rotates, in one spectral line. Its flux does not depend on `inc`.

    Each field after `radius` is a number, or has one for each radius and is linear between them. In a batch, give such
    a number the shape (walkers, 1). A disc has no derivatives, blur or spectral index.

    Attributes:
        radius: In radians, increasing. The disc is dark inside the first and outside the last.
        intensity: Summed over the line and seen face-on, in Jy/sr × m/s.
        velocity: Of the rotation, in m/s. With an `inc` above 0, the side towards `pa` recedes.
        sigma: The standard deviation of the local line, in m/s.
        rest_frequency: In Hz.
        systemic_velocity: In m/s away from us, in the radio convention.
        inc: The inclination, in radians; 0 is face-on.
        frame: That of the velocities. Data in another frame are Doppler-shifted to it. None takes the data's own.
        oversampling: Makes the pixels that it is drawn on finer by this factor, from 1 to 64.
    """

    radius: Any
    intensity: Any
    velocity: Any
    sigma: Any


@core_kind
@dataclass(eq=False, slots=True)
class FlaredDisk(LineDisc):
    """A rotating disc with two raised surfaces, of which the front one absorbs the light of the back.

    It takes the keywords of a `RotatingDisk`. The side towards `pa` recedes, whatever the sign of `inc`. With `inc`
    between 0 and 90° the front surface is displaced towards the position angle `pa` − 90°, and below 0 the other way.

    Attributes:
        radius, velocity, sigma: As for a `RotatingDisk`.
        intensity, back_intensity: The brightness of the front surface and of the back where they are opaque, in Jy/sr.
        tau: The optical depth of each surface at the line's centre.
        height: Of each surface above the middle plane, in radians. Its slope must be below ``1 / |tan inc|``.
    """

    radius: Any
    intensity: Any
    back_intensity: Any
    tau: Any
    height: Any
    velocity: Any
    sigma: Any


def speeds_of(disc: LineDisc) -> list[Any]:
    """Its rotation, its σ and its systemic velocity in m/s, and its rest frequency in Hz, as arrays."""
    names = ("velocity", "sigma", "systemic_velocity", "rest_frequency")
    return [convert.real(_core.name_for_units(disc._kind, name), getattr(disc, name)) for name in names]
