"""An array whose antennas have gain errors, and the marginal likelihood by dense algebra."""

import numpy as np
from references import LIGHT

import cittert as ct
from cittert import arcsec, deg

FREQUENCY = 230e9


def blob(flux, sigma, dra=0.0):
    return ct.Gaussian(flux, sigma * arcsec, dra=dra * arcsec)


def gaussian(u, v, flux=0.01, sigma=0.2, dra=0.0, ddec=0.0):
    fringe = np.exp(2j * np.pi * arcsec * (u * dra + v * ddec))
    return flux * np.exp(-2 * (np.pi * sigma * arcsec) ** 2 * (u**2 + v**2)) * fringe


def tracks(antennas=40, scans=12, steps=6, extent=290.0):
    """Flat columns, for two hours about transit. A scan's integrations are 30 s apart, and scans 400 s."""
    east, north = np.random.default_rng(7).normal(0, extent * FREQUENCY / LIGHT, (2, antennas))
    first, second = np.triu_indices(antennas, 1)
    east, north = east[first] - east[second], north[first] - north[second]
    hour = np.linspace(-15, 15, scans * steps)[:, None] * deg
    x, y, z = 0.39 * north, east, 0.92 * north
    u, v = x * np.sin(hour) + y * np.cos(hour), -0.64 * (y * np.sin(hour) - x * np.cos(hour)) + 0.77 * z
    scan, step = np.divmod(np.arange(u.size) // len(first), steps)
    ends = {"antenna1": np.resize(first, u.size), "antenna2": np.resize(second, u.size)}
    return {"u": u.ravel(), "v": v.ravel(), "time": 400.0 * scan + 30 * step, **ends}


def true_gains(rows, phase=20 * deg, amplitude=0.0, seed=1, seconds=400):
    """By interval and antenna, and as the factor on each row."""
    interval = np.unique(rows["time"] // seconds, return_inverse=True)[1]
    parts = np.random.default_rng(seed + 100).normal(size=(2, interval.max() + 1, rows["antenna2"].max() + 1))
    gains = np.exp(1j * phase * parts[0] + amplitude * parts[1])
    return gains, gains[interval, rows["antenna1"]] * gains[interval, rows["antenna2"]].conj()


def observed(rows, sky=None, snr=300.0, seed=1, **errors):
    """10 mJy is `snr` times the image's noise. `errors` are as for `true_gains`."""
    sky = gaussian(rows["u"], rows["v"]) if sky is None else sky
    sigma, noise = 0.01 / snr * np.sqrt(len(sky)), np.random.default_rng(seed).normal(size=2 * len(sky)).view(complex)
    vis = sky * true_gains(rows, seed=seed, **errors)[1] + sigma * noise
    return ct.Visibilities(vis=vis, weights=sigma**-2, frequency=FREQUENCY, **rows)


def turned_round(data, rows):
    """With the other antenna first, where `rows` is true."""
    sign, ends = np.where(rows, -1, 1), np.array([data.antenna1, data.antenna2])
    first, second = np.where(rows, ends[::-1], ends)
    vis = np.where(rows, data.vis.conj(), data.vis)
    return data.replace(u=sign * data.u, v=sign * data.v, vis=vis, antenna1=first, antenna2=second)


def with_gains(model, vis, weights, first, second, phase, amplitude):
    """For one interval: χ² with its priors at the best gains, and ln det. The σ may differ by antenna."""
    count = max(first.max(), second.max()) + 1
    one, other = np.eye(count)[first], np.eye(count)[second]
    phase, amplitude = (np.resize(width, count) for width in (phase, amplitude))
    design, x = np.hstack([amplitude * (one + other), 1j * phase * (one - other)]), np.zeros(2 * count)
    for _ in range(500):
        seen = model * np.exp(design @ x)
        slopes = seen[:, None] * design
        curvature = np.eye(2 * count) + np.real(slopes.conj().T * weights @ slopes)
        step = np.linalg.solve(curvature, np.real(slopes.conj().T @ (weights * (vis - seen))) - x)
        if abs(step).max() < 1e-10:
            break
        x += step * min(1, 0.3 / abs(design @ step).max())
    curvature -= np.real(design.T * (weights * (vis - seen).conj() * seen) @ design)
    return np.array([weights @ abs(vis - seen) ** 2 + x @ x, np.linalg.slogdet(curvature)[1]])


def dense_terms(predicted, data, intervals, phase, amplitude):
    """The sums of `with_gains` over the intervals' live rows."""
    columns = predicted, data.vis, data.weights, data.antenna1, data.antenna2
    each = [(intervals == one) & (data.weights > 0) for one in np.unique(intervals)]
    return sum(with_gains(*(column[own] for column in columns), phase, amplitude) for own in each if own.any())
