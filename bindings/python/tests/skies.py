"""A small observation, one model of each kind, and their visibilities by independent direct sums."""

from dataclasses import replace

import direct_sums
import numpy as np
from workloads import alma_uv, disc

import cittert as ct
from cittert import arcsec, deg

_rng = np.random.default_rng(7)

CHANNELS = np.array([220e9, 230e9, 240e9])
U, V = (baselines[None, ::9] * CHANNELS[:, None] / 1e12 for baselines in alma_uv(450))
FREQUENCY = CHANNELS[:, None]
VIS = _rng.normal(0, 0.1, U.shape) + 1j * _rng.normal(0, 0.1, U.shape)
WEIGHTS = _rng.uniform(50, 150, U.shape)
PIXEL = 1 / (5 * np.hypot(U, V).max())

_PLACE = {"pa": 86 * deg, "dra": 0.13 * arcsec, "ddec": -0.07 * arcsec}
_TILT = {"inc": 35 * deg, **_PLACE}
_RADIUS = np.geomspace(0.01, 1.3, 40) * arcsec

MODELS = {
    "image": ct.Image(_rng.random((13, 18)) / 400, PIXEL, **_PLACE),
    "lower": ct.Image(_rng.random((12, 7)) / 100, PIXEL, origin="lower", **_PLACE),
    "cube": ct.Cube(_rng.random((3, 9, 8)) / 100, PIXEL, CHANNELS, **_PLACE),
    "profile": ct.Profile(_RADIUS, disc(_RADIUS), **_TILT),
    "point": ct.Point(0.1, **_PLACE),
    "gaussian": ct.Gaussian(0.2, 0.1 * arcsec, **_TILT),
    "disk": ct.Disk(0.2, 0.4 * arcsec, **_TILT),
    "sphere": ct.Sphere(0.2, 0.5 * arcsec, **_TILT),
    "ring": ct.Ring(0.3, 0.6 * arcsec, 0.05 * arcsec, spectral_index=2.5, reference_frequency=200e9, **_TILT),
    "points": ct.Points(*_rng.normal(0, 0.5 * arcsec, (2, 30)), _rng.random(30) / 50, **_PLACE),
}
MODELS["sum"] = MODELS["profile"] + MODELS["image"] + replace(MODELS["point"], dra=-0.4 * arcsec) + MODELS["ring"]
IMAGE, PROFILE = MODELS["image"], MODELS["profile"]

# Galaxies, modes, heights and blurs.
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


def make_plan(**options):
    return ct.Plan(U, V, VIS, WEIGHTS, frequency=FREQUENCY, **options)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def exact(model, beam=None, u=U, v=V):
    return direct_sums.exact(model, u, v, frequency=FREQUENCY, beams=[beam])


def flux(model):
    """The summed absolute flux in the brightest channel: these models are nowhere negative."""
    return np.abs(exact(model, u=np.zeros((3, 1)), v=np.zeros((3, 1)))).max()


def exact_chi2(model, beam=None):
    return np.sum(WEIGHTS * np.abs(VIS - exact(model, beam)) ** 2)


def assert_within_tolerance(samples, model, plan):
    assert samples.shape == U.shape
    assert np.abs(samples - exact(model, plan.beam)).max() <= plan.tolerance * flux(model)
