"""Every kind of component as a cloud of points, and what a telescope makes of a cloud, by direct sums."""

import numpy as np
from references import gauss_rule, voltage
from scipy.optimize import brentq
from scipy.special import gamma, gammainccinv, gammaincinv, i0e, kv

import cittert as ct

EARTH = 7.292115e-5
ROUND = ("Gaussian", "Ring", "Disk", "Sphere", "Profile", "mode", "thick", "Sersic", "Spergel")
KINDS = (*ROUND, "Point", "Points", "Image", "blurred Point", "blurred Points", "blurred Image")


def power(beam, east, north, frequency):
    if beam is None:
        return 1.0
    angle = np.hypot(east - beam.dra, north - beam.ddec)
    if isinstance(beam, ct.GaussianBeam):
        return np.exp(-4 * np.log(2) * (angle / beam.fwhm * frequency / (beam.reference_frequency or frequency)) ** 2)
    own = beam.diameter, beam.blockage
    return voltage(angle, frequency, *own) * voltage(angle, frequency, *(beam.other_dish or own))


def annuli(edges, brightness, order=8):
    """Radii, and the flux at each."""
    radius, step = gauss_rule(edges, order)
    return radius, step * 2 * np.pi * radius * brightness(radius)


def spread(east, north, flux, sigma_east, sigma_north, order=9):
    """Each point as a Gaussian."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(order)
    for axis, sigma in enumerate([sigma_east, sigma_north]):
        if np.any(sigma):
            steps = np.multiply.outer(np.broadcast_to(sigma, flux.shape), nodes).ravel()
            east, north, flux = (np.repeat(x, order) for x in (east, north, flux))
            east, north = east + steps * (axis == 0), north + steps * (axis == 1)
            flux = flux * np.resize(weights / weights.sum(), len(flux))
    return east, north, flux


def spergel_scale(nu):
    """The half-light radius over r₀."""
    return brentq(lambda c: (c / 2) ** (nu + 1) * kv(nu + 1, c) / gamma(nu + 1) - 0.25, 1e-3, 30, xtol=1e-15)


def galaxy_annuli(kind, size, index, fringes):
    if kind == "Sersic":
        b = gammaincinv(2 * index, 0.5)
        end = size * (gammainccinv(2 * index, 3e-6) / b) ** index
        peak = b ** (2 * index) / (2 * np.pi * index * gamma(2 * index) * size**2)

        def brightness(r):
            return peak * np.exp(-b * (r / size) ** (1 / index))
    else:
        c = spergel_scale(index) / size
        end = (16 + 2 * index) / c

        def brightness(r):
            return c**2 * (c * r / 2) ** index * kv(index, c * r) / (2 * np.pi * gamma(index + 1))

    edges = np.union1d(np.geomspace(1e-7 * size, end, 30), np.linspace(0, end, int(end * fringes) + 2))
    return annuli(edges, brightness)


def source(kind, size, rng, longest):
    """A component of about this size at the origin, and the east, north and flux of its cloud for these baselines."""
    pa, inc, mode, lift, blur = rng.uniform(0, np.pi), rng.uniform(0, 1.3), 0, 0.0, 0.0
    if kind.startswith("blurred"):
        kind, blur = kind.split()[1], 0.25 * size
    edges, angles = np.linspace(0, size, int(size * longest) + 3), {"inc": inc, "pa": pa}
    if kind == "Point":
        model, (east, north, flux) = ct.Point(1.0, pa=pa), np.array([[0.0], [0.0], [1.0]])
    elif kind == "Points":
        east, north, flux = *rng.uniform(-size, size, (2, 7 if blur else 300)), None
        flux = rng.uniform(0, 2 / len(east), len(east))
        model = ct.Points(east, north, flux, pa=pa)
    elif kind == "Image":
        side, pixel = 2 * int(2.5 * size * longest) + 2, 0.4 / longest
        pixels = np.zeros((side, side))
        rows, columns = rng.integers(side, size=(2, 6))
        rows[0] = columns[0] = 0
        pixels[rows, columns] = 1 / 6
        rows, columns = np.nonzero(pixels)
        east, north, flux = (side // 2 - columns) * pixel, (side // 2 - rows) * pixel, pixels[rows, columns]
        model = ct.Image(pixels, pixel, pa=pa)
    else:
        if kind == "Gaussian":
            model, edges = ct.Gaussian(1.0, size / 2, **angles), 3 * np.linspace(0, size, 3 * len(edges))
            radius, flux = annuli(edges, lambda r: np.exp(-2 * (r / size) ** 2) * 2 / (np.pi * size**2))
        elif kind == "Ring":
            model, sigma = ct.Ring(1.0, size, size / 10, **angles), size / 10
            radius, flux = annuli(
                np.linspace(0.4 * size, 1.6 * size, len(edges) + 3),
                lambda r: np.exp(-0.5 * ((r - size) / sigma) ** 2) * i0e(r * size / sigma**2) / (2 * np.pi * sigma**2),
            )
        elif kind == "Disk":
            model, (radius, flux) = ct.Disk(1.0, size, **angles), annuli(edges, lambda r: 1 / (np.pi * size**2))
        elif kind == "Sphere":
            model, edges = ct.Sphere(1.0, size, **angles), np.union1d(edges, size * (1 - 0.25 ** np.arange(8)))
            radius, flux = annuli(edges, lambda r: 1.5 * np.sqrt(size**2 - r**2) / (np.pi * size**3))
        elif kind in ("Sersic", "Spergel"):
            index = rng.uniform(0.4, 4) if kind == "Sersic" else rng.uniform(-0.6, 3)
            model = getattr(ct, kind)(1.0, size / 4, index, **angles)
            radius, flux = galaxy_annuli(kind, size / 4, index, longest / 2)
        else:
            values = rng.uniform(0, 1, len(edges)) / size**2
            mode, lift = (2 if kind == "mode" else 0), (0.05 if kind == "thick" else 0.0)
            model = ct.Profile(edges, values, mode=mode, aspect=lift, **angles)
            radius, flux = annuli(edges, lambda r: np.cos(inc) * np.interp(r, edges, values))
        counts = (7 * radius * longest + 32).astype(int)
        azimuth = np.concatenate([np.arange(count) * 2 * np.pi / count for count in counts])
        radius, flux = np.repeat(radius, counts), np.repeat(flux / counts, counts) * np.cos(mode * azimuth)
        east, north = radius * np.sin(azimuth) * np.cos(inc), radius * np.cos(azimuth)
        east, north, flux = spread(east, north, flux, lift * radius * np.sin(inc), 0.0)
    east, north, flux = spread(east, north, flux, blur, blur, order=14 + int(blur * longest * 50))
    turned = east * np.cos(pa) + north * np.sin(pa), north * np.cos(pa) - east * np.sin(pa), flux
    return model.blur(blur) if blur else model, turned


def depth(east, north):
    squared = east**2 + north**2
    return -squared / (1 + np.sqrt(1 - squared))


def observe(cloud, place, uvw, frequency, beam=None, smearing=None, *, is_flat=True, index=0.0, orders=(1, 1)):
    """Rows of one frequency. A flat cloud is a patch of the sky at its `place`. `index` is about that frequency."""
    east, north, flux = place[0] + cloud[0], place[1] + cloud[1], cloud[2]
    patch = depth(*place) - (place[0] * cloud[0] + place[1] * cloud[1]) / (1 + depth(*place))
    directions = np.array([east, north, patch if is_flat else depth(east, north)])
    smearing = smearing or ct.Smearing(declination=0.0)
    centre = np.array([smearing.dra, smearing.ddec, depth(smearing.dra, smearing.ddec)])
    pole, total = np.array([0, np.cos(smearing.declination), np.sin(smearing.declination)]), 0
    for across, band_weight in zip(*np.polynomial.legendre.leggauss(orders[0]), strict=True):
        ratio = 1 + across / 2 * smearing.channel_width / frequency
        seen = flux * ratio**index * power(beam, east, north, ratio * frequency)
        for during, time_weight in zip(*np.polynomial.legendre.leggauss(orders[1]), strict=True):
            moved = ratio * (uvw + during / 2 * smearing.integration_time * EARTH * np.cross(pole, uvw))
            turns = moved @ directions - ((moved - uvw) @ centre)[:, None]
            total = total + band_weight * time_weight / 4 * (np.exp(2j * np.pi * turns) @ seen)
    return total
