"""A small observation, one model of each kind, and their visibilities by independent direct sums."""

from dataclasses import replace

import numpy as np
from scipy.special import j0, j1, spherical_jn
from workloads import alma_uv, disc, exact_profile, rotate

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


def make_plan(**options):
    return ct.Plan(U, V, VIS, WEIGHTS, frequency=FREQUENCY, **options)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def _attenuation(beam, east, north, frequency):
    if beam is None:
        return 1.0
    angle = np.hypot(east - beam.dra, north - beam.ddec)
    if isinstance(beam, ct.AiryBeam):
        x = np.pi * beam.diameter * angle * frequency / 299792458.0
        return (2 * j1(x) / x) ** 2
    fwhm = beam.fwhm * (1 if beam.reference_frequency is None else beam.reference_frequency / frequency)
    return 0.5 ** ((2 * angle / fwhm) ** 2)


def as_points(part, channel):
    if isinstance(part, ct.Points):
        return part.east, part.north, part.flux
    pixels = part.pixels[channel] if isinstance(part, ct.Cube) else part.pixels
    row, column = np.indices(pixels.shape).reshape(2, -1)
    north = (pixels.shape[0] // 2 - row) * (1 if part.origin == "upper" else -1)
    return (pixels.shape[1] // 2 - column) * part.pixel_size, north * part.pixel_size, pixels.ravel()


def centred(part, u, v):
    if isinstance(part, ct.Profile):
        return exact_profile(part.radius, part.intensity, u, v, part.inc, part.pa)
    along, across = rotate(u, v, part.pa)
    k = 2 * np.pi * np.hypot(along * np.cos(part.inc), across)
    if isinstance(part, ct.Sphere):
        y = np.maximum(k * part.radius, 1e-30)
        return part.flux * 3 * spherical_jn(1, y) / y
    if isinstance(part, ct.Disk):
        return part.flux * np.divide(2 * j1(k * part.radius), k * part.radius, np.ones_like(k), where=k > 0)
    return part.flux * j0(k * getattr(part, "radius", 0)) * np.exp(-0.5 * (k * getattr(part, "sigma", 0)) ** 2)


def _exact_channel(part, u, v, channel, beam):
    frequency = CHANNELS[channel]
    scale = 1 if part.spectral_index is None else (frequency / part.reference_frequency) ** part.spectral_index
    if isinstance(part, ct.Image | ct.Cube | ct.Points):
        east, north, flux = as_points(part, channel)
        east, north = rotate(east, north, -part.pa) + np.array([[part.dra], [part.ddec]])
        fringes = np.exp(2j * np.pi * (np.outer(u, east) + np.outer(v, north)))
        return scale * fringes @ (flux * _attenuation(beam, east, north, frequency))
    fringe = np.exp(2j * np.pi * (u * part.dra + v * part.ddec))
    return scale * _attenuation(beam, part.dra, part.ddec, frequency) * centred(part, u, v) * fringe


def exact(model, beam=None, u=U, v=V):
    return sum(np.array([_exact_channel(part, u[k], v[k], k, beam) for k in range(3)]) for part in model.components)


def flux(model):
    """The summed absolute flux in the brightest channel: these models are nowhere negative."""
    return np.abs(exact(model, u=np.zeros((3, 1)), v=np.zeros((3, 1)))).max()


def exact_chi2(model, beam=None):
    return np.sum(WEIGHTS * np.abs(VIS - exact(model, beam)) ** 2)


def assert_within_tolerance(samples, model, plan):
    assert samples.shape == U.shape
    assert np.abs(samples - exact(model, plan.beam)).max() <= plan.tolerance * flux(model)
