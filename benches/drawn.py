"""Slow, plain definitions of the two rotating discs, and the standard cases for them.

They have the units and signs of workloads.py. Velocities are m/s in the radio convention, positive away from us. `east`
and `north` are offsets from the component's centre; `grid` makes them. Each function gives Jy/sr.
"""

import numpy as np
from references import LIGHT
from scipy.special import ndtr
from workloads import ARCSEC, DEG, rotate

AU, GM_SUN, PLANCK, BOLTZMANN = 1.495978707e11, 1.32712440018e20, 6.62607015e-34, 1.380649e-23


def grid(side: int, pixel_size: float) -> tuple[np.ndarray, np.ndarray]:
    """The pixels of workloads.exact_image."""
    offsets = (side // 2 - np.arange(side)) * pixel_size
    return np.meshgrid(offsets, offsets)


def along(r, radius, values, beyond=None):
    """A field is one number, or one for each radius and linear between them."""
    return np.interp(r, radius, np.broadcast_to(values, radius.shape), beyond, beyond)


def thin_disc(east, north, edges, radius, intensity, velocity, sigma, inc, pa, systemic_velocity=0.0) -> np.ndarray:
    """RotatingDisk: the mean brightness between each pair of neighbouring velocities in `edges`.

    `intensity` is summed over the line and seen face-on, in Jy/sr × m/s. The flux does not depend on `inc`.
    """
    across, major = rotate(east, north, pa)
    r = np.maximum(np.hypot(across / np.cos(inc), major), 1e-30)
    centre = systemic_velocity + along(r, radius, velocity) * np.sin(inc) * major / r
    below = ndtr((edges[:, None, None] - centre) / along(r, radius, sigma))
    return along(r, radius, intensity, 0) / abs(np.cos(inc)) * np.diff(below, axis=0) / np.diff(edges)[:, None, None]


def surface_radius(across, major, radius, height, inc):
    """Where each line of sight meets the surface at this signed height, whose slope must be below 1 / |tan inc|."""
    r = np.hypot(across / np.cos(inc), major)
    for _ in range(200):
        last, r = r, np.hypot((across + along(r, radius, height) * np.sin(inc)) / np.cos(inc), major)
        if abs(r - last).max() < 1e-9 * radius[-1]:
            return np.maximum(r, 1e-30)
    raise ValueError("the surface is too steep for this inclination")


def flared_disc(east, north, velocities, radius, intensity, back_intensity, tau, height, velocity, sigma, inc, pa,
                systemic_velocity=0.0) -> np.ndarray:  # fmt: skip
    """FlaredDisk: the brightness at each of these velocities. A channel weights these by references.channel_response.

    `intensity` is that of an opaque surface, and `tau` the depth of each surface at the line's centre.
    With 0 < inc < 90° the front surface is displaced towards the angle pa − 90°, and with inc < 0 the other way.
    """
    across, major = rotate(east, north, pa)
    seen = 0.0
    for side, source in (-1, back_intensity), (1, intensity):
        r = surface_radius(across, major, radius, side * height, inc)
        centre = systemic_velocity + along(r, radius, velocity) * abs(np.sin(inc)) * major / r
        line = np.exp(-0.5 * ((velocities[:, None, None] - centre) / along(r, radius, sigma)) ** 2)
        passed = np.exp(-along(r, radius, tau, 0) * line)
        seen = seen * passed + along(r, radius, source) * (1 - passed)
    return seen


# The standard disc: CO 2–1 round a solar mass at 150 pc, on 64 channels of 160 m/s, with baselines out to 2 Mλ.
CO21 = 230.538e9
DISC_VELOCITIES = 4100 + 160.0 * (np.arange(64) - 31.5)
DISC = {"mass": 1.0, "inc": 35.0, "pa": 70.0, "edge": 250.0, "height": 0.25, "flaring": 1.25, "temperature": 120.0,
        "cooling": 0.5, "width": 260.0, "log_tau": 2.5, "systemic": 4100.0}  # fmt: skip


def standard_disc(mass, inc, pa, edge, height, flaring, temperature, cooling, width, log_tau, systemic) -> dict:
    """The arguments of a FlaredDisk, from solar masses, degrees, au, arcsec at 1″, and K and m/s at 10 au."""
    au = np.geomspace(1, 375, 200)
    z = 150 * height * (au / 150) ** flaring
    kelvin = temperature * (au / 10) ** -cooling
    planck = lambda t: 2e26 * PLANCK * CO21**3 / LIGHT**2 / np.expm1(PLANCK * CO21 / (BOLTZMANN * t))  # noqa: E731
    return {
        "radius": au / 150 * ARCSEC,
        "intensity": planck(kelvin),
        "back_intensity": planck(np.minimum(kelvin, 20)),
        "tau": 10**log_tau * (10 / au) * np.exp(-((au / edge) ** 6)),
        "height": z / 150 * ARCSEC,
        "velocity": np.sqrt(GM_SUN * mass / AU * au**2 / np.hypot(au, z) ** 3),
        "sigma": width / np.sqrt(2) * (au / 10) ** (-cooling / 2),
        "inc": inc * DEG,
        "pa": pa * DEG,
        "systemic_velocity": systemic,
    }


# The standard galaxy: 1 Jy km/s on 48 channels of 20 km/s, with baselines out to 1 Mλ.
GALAXY_EDGES = 20e3 * (np.arange(49) - 24.0)
GALAXY = {
    "flux": 1.0,
    "scale": 0.25,
    "speed": 280.0,
    "turnover": 0.1,
    "sigma": 35.0,
    "inc": 55.0,
    "pa": 130.0,
    "systemic": 12.0,
}


def standard_galaxy(flux, scale, speed, turnover, sigma, inc, pa, systemic) -> dict:
    """The arguments of a RotatingDisk, from Jy km/s, arcsec, km/s and degrees."""
    r = np.linspace(0, 2.5, 250)
    return {
        "radius": r * ARCSEC,
        "intensity": 1e3 * flux * np.exp(-r / scale) / (2 * np.pi * (scale * ARCSEC) ** 2),
        "velocity": 1e3 * speed * 2 / np.pi * np.arctan(r / turnover),
        "sigma": 1e3 * sigma,
        "inc": inc * DEG,
        "pa": pa * DEG,
        "systemic_velocity": 1e3 * systemic,
    }
