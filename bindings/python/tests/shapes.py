"""Galaxies, modes, heights and blurs: one model of each."""

from dataclasses import replace

import numpy as np
from direct_sums import exact
from skies import MODELS

import cittert as ct
from cittert import arcsec, deg

TILT = {"inc": 55 * deg, "pa": 40 * deg, "dra": 0.13 * arcsec, "ddec": -0.07 * arcsec}
RADIUS = np.linspace(0.2, 1.0, 17) * arcsec
INTENSITY = 1e10 * np.exp(-0.5 * ((RADIUS / arcsec - 0.6) / 0.15) ** 2)

SHAPED = {
    "sersic": ct.Sersic(0.3, 0.2 * arcsec, 1.7, **TILT),
    "spergel": ct.Spergel(0.3, 0.2 * arcsec, -0.3, **TILT),
    "blurred galaxy": ct.Sersic(0.3, 0.1 * arcsec, 0.7, **TILT).blur(0.08 * arcsec),
    "lopsided ring": ct.Ring(0.3, 0.6 * arcsec, 0.05 * arcsec, mode=1, mode_angle=0.7, **TILT),
    "thick ring": ct.Ring(0.3, 0.6 * arcsec, 0.05 * arcsec, mode=2, mode_angle=-1.1, aspect=0.2, **TILT),
    "spiral arm": ct.Profile(RADIUS, INTENSITY, mode=3, mode_angle=0.4, **TILT),
    "thick profile": ct.Profile(RADIUS, INTENSITY, aspect=0.15, optically_thin=True, **TILT),
    "all at once": ct.Profile(RADIUS, INTENSITY, mode=1, mode_angle=2.0, aspect=0.1, **TILT).blur(0.05 * arcsec),
    **{f"blurred {name}": MODELS[name].blur(0.07 * arcsec) for name in ["image", "point", "disk", "points"]},
}


def flux(part):
    """That of the promise, which is the flux with no mode."""
    plain = replace(part, mode=0) if hasattr(part, "mode") else part
    return abs(exact(plain, np.zeros(1), np.zeros(1))[0])
