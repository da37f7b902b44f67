"""A simulated telescope, and the ringed disc that several examples point it at."""

import numpy as np
from common import geometry

import cittert as ct
from cittert import arcsec

LIGHT = 299_792_458.0
RADIUS = np.linspace(0, 1.4, 281)  # arcsec

TRUTH = {
    **{"core_peak": 20, "core_sigma": 0.1},
    **{"inner_peak": 7, "inner_radius": 0.42, "inner_sigma": 0.05},
    **{"outer_peak": 4, "outer_radius": 0.85, "outer_sigma": 0.07},
    **{"inc": 46, "pa": 125, "dra": 0.03, "ddec": -0.02},
}
# As one would read it off an image.
GUESS = {
    **{"core_peak": 15, "core_sigma": 0.12},
    **{"inner_peak": 5, "inner_radius": 0.45, "inner_sigma": 0.07},
    **{"outer_peak": 5, "outer_radius": 0.8, "outer_sigma": 0.1},
    **{"inc": 40, "pa": 120, "dra": 0, "ddec": 0},
}


def ringed_disc(**p):
    """A core and two rings. When the parameters are arrays of walkers, the model is a batch."""
    radius = RADIUS.reshape(-1, *[1] * np.ndim(p["inc"]))
    intensity = sum(
        p[f"{ring}_peak"] * np.exp(-0.5 * ((radius - p.get(f"{ring}_radius", 0)) / p[f"{ring}_sigma"]) ** 2)
        for ring in ("core", "inner", "outer")
    )
    return ct.Profile(RADIUS * arcsec, 1e9 * intensity.T, **geometry(p))


def observe(model, *, frequencies=(230e9,), times=20, noise=0.004, reach=2500):
    """Noisy visibilities from 40 antennas within `reach` metres, which the Earth turns by 60° under the source."""
    rng = np.random.default_rng(0)
    antennas = reach * np.linspace(0.1, 1, 40) ** 2 * np.exp(2j * np.pi * rng.random(40))
    first, second = np.triu_indices(antennas.size, 1)
    metres = np.outer(np.exp(1j * np.linspace(0, np.pi / 3, times)), antennas[first] - antennas[second]).ravel()
    uv, frequency = np.outer(frequencies, metres).ravel() / LIGHT, np.repeat(frequencies, metres.size)
    vis = ct.sample(model, uv.real, uv.imag, frequency=frequency) + rng.normal(0, noise, 2 * uv.size).view(complex)
    return ct.Visibilities(uv.real, uv.imag, vis, np.full(uv.size, noise**-2), frequency)
