"""A disc's geometry, in coordinates that stay regular when it is face-on.

The flattening −ln cos inc and twice the position angle are the polar coordinates of a plane whose origin is face-on.
A step for `inc` runs outwards in that plane, and one for `pa` runs at right angles to it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._fitting.spectrum import INDEX_PRIOR_SIGMA
from .basis import Floats

NAMES = ("inc", "pa", "dra", "ddec")
INDEX = "spectral_index"
STEEPEST = np.radians(89.0)


def flattening_of(inc: float) -> float:
    return float(-np.log(abs(np.cos(inc))))


def inclination_of(flattening: float) -> float:
    return float(min(np.arccos(np.exp(-max(flattening, 0.0))), STEEPEST))


@dataclass(frozen=True)
class Geometry:
    """A spectral index, if the disc has one, is among the values too, since it is fitted by the same steps."""

    values: dict[str, float]
    free: tuple[str, ...]

    @property
    def flattening(self) -> float:
        return flattening_of(self.values["inc"])

    def lengths(self, outer_radius: float) -> Floats:
        """For each free coordinate, the step that moves the disc's edge by about its radius; or a prior's σ."""
        lengths = {"dra": outer_radius, "ddec": outer_radius, INDEX: INDEX_PRIOR_SIGMA}
        return np.array([lengths.get(name, 1.0) for name in self.free])

    def moved(self, step: Floats) -> Geometry:
        by = dict.fromkeys(NAMES, 0.0) | dict(zip(self.free, map(float, step), strict=True))
        outwards, sideways = self.flattening + by["inc"], by["pa"]
        new = {
            "inc": inclination_of(np.hypot(outwards, sideways) if "pa" in self.free else outwards),
            "pa": float((self.values["pa"] + np.arctan2(sideways, outwards) / 2) % np.pi),
            "dra": self.values["dra"] + by["dra"],
            "ddec": self.values["ddec"] + by["ddec"],
            INDEX: self.values.get(INDEX, 0.0) + by.get(INDEX, 0.0),
        }
        return Geometry(self.values | {name: new[name] for name in self.free}, self.free)

    def errors(self, covariance: Floats) -> dict[str, float]:
        """The errors of the values, from the covariance of a step. One that is held has 0."""
        errors = dict.fromkeys(NAMES, 0.0) | dict(zip(self.free, np.sqrt(np.diag(covariance)).tolist(), strict=True))
        if errors["inc"]:
            # Near face-on the interval is lopsided, and this is its longer side.
            ends = (inclination_of(self.flattening + sign * errors["inc"]) for sign in (-1, 1))
            errors["inc"] = max(abs(end - self.values["inc"]) for end in ends)
        if errors["pa"]:
            of_any_angle = np.pi / np.sqrt(12)
            errors["pa"] /= float(max(2 * self.flattening, errors["pa"] / of_any_angle))
        return errors
