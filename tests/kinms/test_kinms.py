"""A RotatingDisk has the visibilities of the clouds that KinMS draws for it, to the noise of their finite number."""

import numpy as np
import pytest
from references import LIGHT

import cittert as ct
from cittert import arcsec, deg

kinms = pytest.importorskip("kinms", reason="this needs KinMS; run make test-kinms")

CLOUDS, REST, FLUX = 500_000, 230.538e9, 1.0  # Jy km/s
CHANNELS, WIDTH = 48, 20.0  # km/s
RADIUS = np.linspace(0, 2.5, 2000)  # arcsec
PROFILES = {"exponential": np.exp(-RADIUS / 0.25), "ring": np.exp(-0.5 * ((RADIUS - 0.8) / 0.2) ** 2)}
SPEED = 280 * 2 / np.pi * np.arctan(RADIUS / 0.1)


def clouds_in_channels(u, v, profile, inc, pa, sigma):
    """The clouds are summed where they lie, since KinMS's pixels would add an error of their own."""
    drawer = kinms.KinMS(6, 6, CHANNELS * WIDTH, 0.1, WIDTH, 0.1, nSamps=CLOUDS, cleanOut=True)
    _, places, velocity = drawer.model_cube(
        inc, pa, gasSigma=sigma, sbProf=profile, sbRad=RADIUS, velRad=RADIUS, velProf=SPEED, returnClouds=True
    )
    # As in the FITS files that it writes, x runs to the west.
    east, north = -places[:, 0] * arcsec, places[:, 1] * arcsec
    channel = np.floor(velocity / WIDTH + CHANNELS / 2)
    sums = [
        np.exp(2j * np.pi * (np.outer(u, east[channel == one]) + np.outer(v, north[channel == one]))).sum(axis=1)
        for one in range(CHANNELS)
    ]
    return np.array(sums), np.array([np.sum(channel == one) for one in range(CHANNELS)])


@pytest.mark.parametrize(
    ("name", "inc", "pa", "sigma"), [("exponential", 55, 130, 35.0), ("ring", 30, 290, 8.0), ("ring", 78, 20, 20.0)]
)
def test_the_difference_is_the_clouds_own_noise(name, inc, pa, sigma):
    u, v = np.random.default_rng(0).normal(0, 2.5e5, (2, 60))
    theirs, counts = clouds_in_channels(u, v, PROFILES[name], inc, pa, sigma)

    area = 2 * np.pi * np.sum(PROFILES[name] * RADIUS) * RADIUS[1] * arcsec**2
    fields = RADIUS * arcsec, 1e3 * FLUX * PROFILES[name] / area, 1e3 * SPEED, 1e3 * sigma
    disc = ct.RotatingDisk(*fields, rest_frequency=REST, inc=inc * deg, pa=pa * deg)
    frequency = REST * (1 - 1e3 * WIDTH * (np.arange(CHANNELS)[:, None] - (CHANNELS - 1) / 2) / LIGHT)
    ours = ct.sample(disc, u + 0 * frequency, v + 0 * frequency, frequency=frequency) * CLOUDS * WIDTH / FLUX

    # A sum over a Poisson number of clouds has their number as its variance.
    is_lit = counts > 100
    ratio = np.sqrt(np.mean(abs(ours - theirs)[is_lit] ** 2 / counts[is_lit, None]))
    worst = abs(ours - theirs).max() / counts.max()
    print(f"\nthe difference is {ratio:.2f} times the noise, and at most {worst:.1e} of the brightest channel")
    assert ratio < 1.15
    assert abs(ours[~is_lit]).max() < 200
