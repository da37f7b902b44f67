"""The visibilities of any model on any rows, from the definitions, with nothing of the library's methods."""

import numpy as np
from clouds import annuli, power, spergel_scale
from references import exact_annuli, exact_points, exact_sersic, facet
from scipy.special import j0, j1, spherical_jn
from workloads import exact_profile, rotate

import cittert as ct


def as_points(part, frequency=None):
    """The east, north and flux of a component's points or lit pixels, in its own frame."""
    if isinstance(part, ct.Points):
        return part.east, part.north, part.flux
    pixels = part.pixels[np.argmin(abs(part.frequency - frequency))] if isinstance(part, ct.Cube) else part.pixels
    row, column = np.nonzero(pixels)
    north = (pixels.shape[0] // 2 - row) * (1 if part.origin == "upper" else -1)
    return (pixels.shape[1] // 2 - column) * part.pixel_size, north * part.pixel_size, pixels[row, column]


def annuli_of(profile, order=12):
    """The radii and fluxes of thin rings that add up to a profile."""
    radius, flux = annuli(profile.radius, lambda r: np.interp(r, profile.radius, profile.intensity), order)
    return radius, flux * (1 if profile.optically_thin else abs(np.cos(profile.inc)))


def _centred(part, u, v):
    """Those of a round component with no offset."""
    is_shaped = any(getattr(part, name, 0) for name in ("mode", "aspect", "optically_thin"))
    shaping = (part.inc, part.pa, part.mode, part.mode_angle, part.aspect) if is_shaped else None
    if isinstance(part, ct.Profile):
        if is_shaped:
            return exact_annuli(*annuli_of(part), u, v, *shaping)
        return exact_profile(part.radius, part.intensity, u, v, part.inc, part.pa)
    across, along = rotate(u, v, part.pa)
    q = np.hypot(across * np.cos(part.inc), along)
    x = np.maximum(2 * np.pi * q * getattr(part, "radius", 0), 1e-30)
    if isinstance(part, ct.Sersic):
        return part.flux * np.array([exact_sersic(each, part.radius, part.index) for each in q])
    if isinstance(part, ct.Spergel):
        return part.flux * (1 + (x / spergel_scale(part.nu)) ** 2) ** -(1 + part.nu)
    if isinstance(part, ct.Sphere):
        return part.flux * 3 * spherical_jn(1, x) / x
    if isinstance(part, ct.Disk):
        return part.flux * 2 * j1(x) / x
    thin = exact_annuli([part.radius], part.flux, u, v, *shaping) if is_shaped else part.flux * j0(x)
    return thin * np.exp(-2 * (np.pi * q * getattr(part, "sigma", 0)) ** 2)


def _of_group(part, u, v, w, frequency, beam, as_cloud):
    if isinstance(part, ct.Image | ct.Cube | ct.Points):
        east, north, flux = as_points(part, frequency)
    elif as_cloud and not isinstance(part, ct.Point):
        east, north, flux = as_cloud(part)
    else:
        patch = facet(lambda u, v: _centred(part, u, v), u, v, w, part.dra, part.ddec)
        return power(beam, part.dra, part.ddec, frequency) * patch
    east, north = rotate(east, north, -part.pa)
    flux = flux * power(beam, east + part.dra, north + part.ddec, frequency)
    if isinstance(part, ct.Points):
        return exact_points(east + part.dra, north + part.ddec, flux, u, v, w)
    return facet(lambda u, v: exact_points(east, north, flux, u, v), u, v, w, part.dra, part.ddec)


def spectrum(part, frequency):
    return 1.0 if part.spectral_index is None else (frequency / part.reference_frequency) ** part.spectral_index


def exact(model, u, v, w=None, frequency=None, beams=None, pointing=None, as_cloud=None):
    """A round component has the beam at its centre, unless `as_cloud` gives it as points in its own frame."""
    shape, columns = np.shape(u), np.broadcast_arrays(u, v, *(0 if x is None else x for x in (w, frequency, pointing)))
    u, v, w, frequency, pointing = map(np.ravel, columns)
    order, total = np.lexsort([frequency, pointing]), np.zeros(u.size, complex)
    for rows in np.split(order, 1 + np.flatnonzero(np.diff([frequency[order], pointing[order]]).any(axis=0))):
        hertz, beam = frequency[rows[0]], beams[pointing[rows[0]]] if beams else None
        for part in model.components:
            blur = np.exp(-2 * (np.pi * (part.blur_sigma or 0) * np.hypot(u[rows], v[rows])) ** 2)
            sharp = _of_group(part, u[rows], v[rows], w[rows], hertz, beam, as_cloud)
            total[rows] += spectrum(part, hertz) * blur * sharp
    return total.reshape(shape)


def calibrated(rows, calibration):
    """What a calibration multiplies the visibilities of these rows by, and the weights that it gives them."""
    dataset = 0 if rows.dataset is None else rows.dataset
    values = (np.atleast_1d(getattr(calibration or ct.Calibration(), name)) for name in ct.Calibration._fields)
    gain, dra, ddec, scale = (own[np.minimum(dataset, len(own) - 1)] for own in values)
    return gain * np.exp(2j * np.pi * (rows.u * dra + rows.v * ddec)), scale * rows.weights
