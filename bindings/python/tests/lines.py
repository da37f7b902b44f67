"""Lines in channels, as direct sums over fine pixels and fine steps of velocity."""

import drawn
import numpy as np
from references import LIGHT, channel_response

import cittert as ct

REST = drawn.CO21
ALMA, CENTRE, DAY = (2225142.18, -5440307.37, -2481029.85), (4.4, -0.25), 86400.0


def hertz(velocity):
    return REST * (1 - np.asarray(velocity) / LIGHT)


def topo_to_lsrk(seconds, site=ALMA, centre=CENTRE):
    """The factors on the frequencies, from astropy's frames and the IERS's tables that it brings."""
    from astropy import coordinates, time, units
    from astropy.utils import iers

    with iers.conf.set_temp("auto_download", False):
        place = coordinates.EarthLocation(*site, unit="m")
        observer = place.get_gcrs(time.Time(seconds / DAY, format="mjd")).transform_to(coordinates.LSRK())
    target = coordinates.SkyCoord(*centre, unit="rad").cartesian.xyz.value
    beta = target @ observer.velocity.d_xyz.to_value(units.m / units.s) / LIGHT
    return np.sqrt((1 - beta) / (1 + beta))


def disc_of(fields, **more):
    return (ct.FlaredDisk if "tau" in fields else ct.RotatingDisk)(**fields, rest_frequency=REST, **more)


def baselines(rng, longest, count):
    length, angle = longest * np.linspace(0, 1, count) ** 2, rng.uniform(0, 2 * np.pi, count)
    return length * np.cos(angle), length * np.sin(angle)


def fine_visibilities(fields, u, v, edges, rings, weight=None):
    """In each step of velocity, on baselines that are the same for all. `weight(east, north)` is a beam."""
    middles, reach = (edges[1:] + edges[:-1]) / 2, 1.02 * (fields["radius"][-1] + np.max(fields.get("height", 0)))
    # The rings of points crowd towards the centre, and each is turned, so that no line of them stands out.
    steps, spokes = (np.arange(rings) + 0.5) / rings, 2 * rings
    total = np.zeros((len(middles), len(u)), complex)
    for ring, step in enumerate(steps):
        angle = 2 * np.pi * (np.arange(spokes)[None] + 0.618034 * ring) / spokes
        east, north = reach * step**2 * np.sin(angle), reach * step**2 * np.cos(angle)
        if "tau" in fields:
            sky = drawn.flared_disc(east, north, middles, **fields)
        else:
            sky = drawn.thin_disc(east, north, edges, **fields)
        fringes = np.exp(2j * np.pi * (east.T * u + north.T * v)) * (1 if weight is None else weight(east, north).T)
        total += step**3 * (sky[:, 0] @ fringes.view(float)).view(complex)
    return total * 4 * np.pi * reach**2 / (rings * spokes)


def in_channels(fine, edges, velocities, width, binning):
    """Channels of this width at these velocities. An unsmoothed one takes the part of each step that it overlaps."""
    if binning:
        middles = (edges[1:] + edges[:-1]) / 2
        return channel_response((velocities[:, None] - middles) / width, binning) * np.diff(edges) / width @ fine
    return np.diff(np.clip((edges - velocities[:, None]) / width, -0.5, 0.5)) @ fine
