"""Galaxies, modes, heights and blurs: one model of each, and their visibilities from the definitions."""

from dataclasses import replace

import numpy as np
from references import exact_annuli, exact_sersic
from scipy.optimize import brentq
from scipy.special import gamma, kv
from skies import MODELS, as_points, centred
from workloads import rotate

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


def spergel_scale(nu):
    """The half-light radius over r₀."""
    return brentq(lambda c: (c / 2) ** (nu + 1) * kv(nu + 1, c) / gamma(nu + 1) - 0.25, 1e-3, 30, xtol=1e-15)


def annuli(profile, steps=12):
    """Thin rings that add up to a profile, by Gauss's rule between its radii."""
    nodes, weights = np.polynomial.legendre.leggauss(steps)
    half = np.diff(profile.radius)[:, None] / 2
    radius = (profile.radius[:-1, None] + half * (1 + nodes)).ravel()
    flux = 2 * np.pi * radius * np.interp(radius, profile.radius, profile.intensity) * (half * weights).ravel()
    return radius, flux * (1 if profile.optically_thin else abs(np.cos(profile.inc)))


def _sharp(part, u, v):
    if isinstance(part, ct.Image | ct.Points):
        east, north, flux = as_points(part, 0)
        east, north = rotate(east, north, -part.pa)
        return np.exp(2j * np.pi * (np.outer(u, east) + np.outer(v, north))) @ flux
    across, along = rotate(u, v, part.pa)
    q = np.hypot(across * np.cos(part.inc), along)
    if isinstance(part, ct.Sersic):
        return part.flux * np.array([exact_sersic(each, part.radius, part.index) for each in q])
    if isinstance(part, ct.Spergel):
        return part.flux * (1 + (2 * np.pi * q * part.radius / spergel_scale(part.nu)) ** 2) ** -(1 + part.nu)
    if not isinstance(part, ct.Profile | ct.Ring):
        return centred(part, u, v)
    shaping = (part.inc, part.pa, part.mode, part.mode_angle, part.aspect)
    if isinstance(part, ct.Profile):
        return exact_annuli(*annuli(part), u, v, *shaping)
    return exact_annuli([part.radius], part.flux, u, v, *shaping) * np.exp(-2 * (np.pi * part.sigma * q) ** 2)


def exact(model, u, v):
    """With no beam, on flat baselines."""
    total = 0
    for part in model.components:
        blur = np.exp(-2 * (np.pi * (part.blur_sigma or 0) * np.hypot(u, v)) ** 2)
        total = total + _sharp(part, u, v) * blur * np.exp(2j * np.pi * (u * part.dra + v * part.ddec))
    return total


def flux(part):
    """That of the promise, which is the flux with no mode."""
    plain = replace(part, mode=0) if hasattr(part, "mode") else part
    return abs(exact(plain, np.zeros(1), np.zeros(1))[0])
