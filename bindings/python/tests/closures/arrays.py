"""Simulated arrays, and closure quantities by the textbook: every triangle and quadrangle, and a pseudo-inverse."""

from itertools import combinations

import numpy as np

import cittert as ct

UAS = 1e-6 * ct.arcsec


def binary(ratio=0.4, east=30.0, north=-18.0, size=8.0, flux=1.0, dra=0.0):
    """No baseline is near a null, and closure phases are far from 0."""
    pair = ct.Gaussian(flux, size * UAS) + ct.Point(flux * ratio, dra=east * UAS, ddec=north * UAS)
    return pair.shift(dra=dra * UAS)


def observe(model, *, stations=6, times=range(0, 4800, 600), noise=0.01, kept=1.0, seed=0):
    """The baselines' noise differs tenfold, and a share of them is `kept` at each time."""
    rng = np.random.default_rng(seed)
    places = rng.normal(0, 1.5e9, 2 * stations).view(complex)
    first, second = np.triu_indices(stations, 1)
    uv = np.outer(np.exp(2j * np.pi * np.asarray(times) / 86400), places[first] - places[second])
    weights = (noise * 10 ** rng.uniform(-0.5, 0.5, uv.shape)) ** -2 * (rng.random(uv.shape) < kept)
    labels = {"time": np.asarray(times)[:, None], "antenna1": first, "antenna2": second}
    blank = ct.Visibilities(uv.real, uv.imag, np.zeros(uv.shape), weights, **labels)
    return blank.simulate(model, seed=seed + 1)


def with_gains(data, seed=0, scatter=0.5):
    """New gains at each time. They scale the noise with the signal, so the weights follow them."""
    rng = np.random.default_rng(seed)
    moment = np.unique(data.time, return_inverse=True)[1]
    shape = moment.max() + 1, max(data.antenna1.max(), data.antenna2.max()) + 1
    gains = np.exp(rng.normal(0, scatter, shape) + 2j * np.pi * rng.random(shape))
    products = gains[moment, data.antenna1] * gains[moment, data.antenna2].conj()
    return data.replace(vis=data.vis * products, weights=data.weights / abs(products) ** 2)


def every_loop(data):
    """For the rows of one time: the matrices of all its triangles, and of all its quadrangles."""
    unit = dict(zip(zip(data.antenna1, data.antenna2, strict=True), np.eye(len(data)), strict=True))
    stations = sorted({*data.antenna1, *data.antenna2})
    triangles = [unit[a, b] + unit[b, c] - unit[a, c] for a, b, c in combinations(stations, 3)]
    quadrangles = []
    for a, b, c, d in combinations(stations, 4):
        pairings = unit[a, b] + unit[c, d], unit[a, c] + unit[b, d], unit[a, d] + unit[b, c]
        quadrangles += [one - other for one, other in combinations(pairings, 2)]
    return np.reshape(triangles, (-1, len(data))), np.reshape(quadrangles, (-1, len(data)))


def whatever_gains_miss(data):
    """The same for any set of baselines: all combinations that no station's phase, or amplitude, changes."""
    from scipy.linalg import null_space

    stations = np.eye(max(data.antenna1.max(), data.antenna2.max()) + 1)
    first, second = stations[data.antenna1], stations[data.antenna2]
    return null_space((first - second).T).T, null_space((first + second).T).T


def dense_chi2(data, model, loops=every_loop, systematic=0.0):
    """The χ² and the rank, for phases and for amplitudes. The data must have no gains, so that nothing wraps."""
    data = data.select(data.weights > 0)
    chi2, ranks = np.zeros(2), np.zeros(2, int)
    for time in np.unique(data.time):
        rows = data.select(data.time == time)
        ratios = np.log(rows.vis / ct.sample(model, rows.u, rows.v))
        variances = 1 / (rows.weights * abs(rows.vis) ** 2) + systematic**2
        for kind, (matrix, residuals) in enumerate(zip(loops(rows), (ratios.imag, ratios.real), strict=True)):
            if len(matrix):
                inverse = np.linalg.pinv(matrix * variances @ matrix.T, 1e-11, hermitian=True)
                chi2[kind] += (matrix @ residuals) @ inverse @ (matrix @ residuals)
                ranks[kind] += np.linalg.matrix_rank(matrix)
    return chi2, ranks


def listed_chi2(closures, model):
    """rᵀ C⁻¹ r of the quantities that `closures` list."""
    pairs = zip([closures.phases, closures.log_amplitudes], closures.residuals(model), strict=True)
    return sum(one @ np.linalg.solve(kind.covariance.toarray(), one) for kind, one in pairs if len(one))
