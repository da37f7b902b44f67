"""Small observations whose skies are direct sums."""

import numpy as np
import references

import cittert as ct
from cittert import arcsec

DISH, BAND = 10.7, np.array([200e9, 260e9])
PLACES = np.array([12, -6 + 10j, -6 - 10j]) * arcsec


def array(rows=2000, seed=0, length=2e5, **columns):
    """No sky and no noise, on an elongated Gaussian coverage. An image's noise is about 1 mJy."""
    # A stream of its own, or noise from the same seed would repeat u and v.
    rng = np.random.default_rng([seed, 1])
    u, v = np.array([[1, 0.4], [0, 0.8]]) @ rng.normal(0, length, (2, rows))
    return ct.Visibilities(u, v, np.zeros(rows), rng.uniform(0.2, 1.8, rows) * 1e6 / rows, **columns)


def mosaic(rows=3000):
    """Three pointings of unequal depth in two bands, and the options that image them."""
    pointing = np.arange(rows) % 3
    data = array(rows, length=2e4, frequency=BAND[np.arange(rows) % 2])
    beams = [ct.AiryBeam(DISH, dra=place.real, ddec=place.imag) for place in PLACES]
    return data.replace(weights=data.weights * 3.0**pointing), {"beam": beams, "pointing": pointing}


def points(data, *sources, pointed_at=None):
    """Each is (flux, east, north), in Jy and arcsec."""
    vis = np.zeros(len(data), complex)
    for flux, east, north in sources:
        place = complex(east, north) * arcsec
        seen = 1 if pointed_at is None else references.airy(np.abs(place - pointed_at), data.frequency, DISH)
        vis += seen * references.exact_points(place.real, place.imag, flux, data.u, data.v)
    return vis


def at(image, values, east, north):
    """The pixel of a map that is nearest to an offset in arcsec."""
    to_east, to_north = ct.pixel_coordinates(values.shape, image.pixel_size, dra=image.dra, ddec=image.ddec)
    return values.flat[np.hypot(to_east - east * arcsec, to_north - north * arcsec).argmin()]
