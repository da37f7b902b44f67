"""The discs that `--model` names, from parameters in the command's units."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core import ARCSEC, DEG
from ..._data.columns import SPEED_OF_LIGHT
from ..._engine.discs import FlaredDisk, LineDisc, RotatingDisk
from ..recipe import Field, Values

# In km/s: a circular orbit at 1 au from the Sun.
EARTH_SPEED = 29.7847
_PLANCK, _BOLTZMANN = 6.62607015e-34, 1.380649e-23
_PLACE = {"pa": Field("deg"), "systemic": Field("km/s"), "dra": Field("arcsec"), "ddec": Field("arcsec")}
_ROTATING = {
    "flux": Field("Jy km/s"),
    "scale": Field("arcsec", 1e-6),
    "speed": Field("km/s", 0),
    "turnover": Field("arcsec", 1e-6),
    "sigma": Field("km/s", 1e-3),
    "inc": Field("deg", 1, 88),
    **_PLACE,
}
_KEPLERIAN = {
    "inc": Field("deg", -85, 85),
    **_PLACE,
    "radius": Field("arcsec", 1e-6),
    "taper": Field("", 1, 12),
    "log_tau": Field("", -3, 4),
    "temperature": Field("K", 1, 1e4),
    "cooling": Field("", -1, 2),
    "back_temperature": Field("K", 1, 1e4),
    "sigma": Field("km/s", 1e-3),
    "aspect": Field("", 0, 0.8),
    "flaring": Field("", 1, 2),
}
LINE_MODELS = ("rotating", "keplerian")
# The mean and σ of Gaussian priors, for what only bright and well resolved discs determine.
PRIORS = {
    "taper": (4.0, 2.0),
    "log_tau": (1.0, 1.5),
    "cooling": (0.5, 0.3),
    "back_temperature": (20.0, 15.0),
    "aspect": (0.2, 0.2),
    "flaring": (1.25, 0.25),
}
_RADII, _SCALES_DRAWN, _FAINTEST_TAU, _STEEPEST = 160, 9, 0.003, 0.95


def fields_of(kind: str, has_distance: bool) -> dict[str, Field]:
    if kind == "rotating":
        return _ROTATING
    return ({"mass": Field("Msun", 0)} if has_distance else {"speed": Field("km/s", 0)}) | _KEPLERIAN


def planck(frequency: float, kelvin: Any) -> Any:
    """In Jy/sr."""
    ratio = np.minimum(_PLANCK * frequency / (_BOLTZMANN * kelvin), 500)
    return 2e26 * _PLANCK * frequency**3 / SPEED_OF_LIGHT**2 / np.expm1(ratio)


@dataclass(frozen=True)
class Disc:
    """
    Attributes:
        distance: In parsecs.
    """

    kind: str
    rest_frequency: float
    frame: str | None
    distance: float | None

    @property
    def fields(self) -> dict[str, Field]:
        return fields_of(self.kind, self.distance is not None)

    def reach(self, values: Values) -> float:
        """The radius that it must be drawn to, in arcsec. A fit holds that, so that its likelihood is smooth."""
        if self.kind == "rotating":
            return _SCALES_DRAWN * values["scale"]
        folds = max(np.log(10 ** values["log_tau"] / _FAINTEST_TAU), 3.0)
        return float(values["radius"] * min(1.05 * folds ** (1 / values["taper"]), 4.0))

    def model(self, reach: float, p: Mapping[str, float]) -> LineDisc:
        shared: dict[str, Any] = {"rest_frequency": self.rest_frequency, "frame": self.frame}
        shared |= {"systemic_velocity": 1e3 * p["systemic"], "inc": p["inc"] * DEG, "pa": p["pa"] * DEG}
        shared |= {"dra": p["dra"] * ARCSEC, "ddec": p["ddec"] * ARCSEC}
        # A speed in the source spans less of radio velocity, by its redshift.
        per_km = 1e3 * (1 - shared["systemic_velocity"] / SPEED_OF_LIGHT)
        if self.kind == "rotating":
            r = reach * np.linspace(0, 1, _RADII) ** 2
            intensity = 1e3 * p["flux"] * np.exp(-r / p["scale"]) / (2 * np.pi * (p["scale"] * ARCSEC) ** 2)
            return RotatingDisk(r * ARCSEC, intensity, per_km * rotation_curve(r, p), per_km * p["sigma"], **shared)

        r = reach * np.geomspace(1 / 400, 1, _RADII)
        x = r / p["radius"]
        # Far out, a surface would otherwise grow steep enough to hide itself.
        rises = np.diff(p["aspect"] * p["radius"] * x ** p["flaring"], prepend=0)
        z = np.cumsum(np.minimum(rises, _STEEPEST * np.diff(r, prepend=0) / max(abs(np.tan(shared["inc"])), 1e-3)))
        kelvin = p["temperature"] * x ** -p["cooling"]
        speed = p["speed"] if self.distance is None else EARTH_SPEED * np.sqrt(p["mass"] / self.distance)
        return FlaredDisk(
            radius=r * ARCSEC,
            intensity=planck(self.rest_frequency, kelvin),
            back_intensity=planck(self.rest_frequency, np.minimum(kelvin, p["back_temperature"])),
            tau=10 ** p["log_tau"] / x * np.exp(-(x ** p["taper"])),
            height=z * ARCSEC,
            velocity=per_km * speed * r / np.hypot(r, z) ** 1.5,
            sigma=per_km * p["sigma"] * x ** (-p["cooling"] / 2),
            **shared,
        )


def rotation_curve(radius: Any, p: Mapping[str, float]) -> Any:
    return p["speed"] * 2 / np.pi * np.arctan(radius / p["turnover"])
