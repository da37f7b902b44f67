"""From rough starts, and with wrong weights, a fit is right within its errors or else says that it is doubtful."""

import numpy as np
import pytest
import workloads
from scipy.special import j0, j1

import cittert as ct
from cittert import arcsec, deg

pytestmark = pytest.mark.filterwarnings("ignore::cittert.FitWarning")
PROBLEMS, ROWS = 300, 2 * 903
KINDS = "ring", "thin ring", "gaussian", "small gaussian", "disk", "companion"
BOUNDS = {"flux": (0, None), "radius": (0, 5), "sigma": (0, 5), "inc": (0, 90), "pa": (0, 180)}


def coverage(rows, seed):
    """Tracks that crowd the short baselines, as ALMA's do, or an even spread."""
    if seed % 2:
        return workloads.alma_uv(rows, seed)
    return np.random.default_rng([seed, 1]).normal(0, [[5e5], [3.5e5]], (2, rows))


def model_of(kind):
    def sky(flux, dra, ddec, inc=0.0, pa=0.0, **sizes):
        place = {"dra": dra * arcsec, "ddec": ddec * arcsec}
        if kind == "companion":
            return ct.Point(1.0 + 0 * flux) + ct.Point(flux, **place)
        shape = getattr(ct, kind.split()[-1].title())
        return shape(flux, **{name: x * arcsec for name, x in sizes.items()}, inc=inc * deg, pa=pa * deg, **place)

    return sky


def exact(kind, u, v, flux, dra, ddec, inc=0.0, pa=0.0, radius=0.0, sigma=0.0):
    across, along = workloads.rotate(u, v, pa * deg)
    q = 2 * np.pi * arcsec * np.hypot(across * np.cos(inc * deg), along)
    shape = 2 * j1(q * radius) / (q * radius) if kind == "disk" else j0(q * radius) * np.exp(-((q * sigma) ** 2) / 2)
    return (kind == "companion") + flux * shape * np.exp(2j * np.pi * arcsec * (u * dra + v * ddec))


def problem(seed):
    """Half of the sources are 30 to 60 σ. Starts are off by up to a factor of 2.5, 90° and three beams."""
    random, kind, (u, v) = np.random.default_rng([seed, 3]), KINDS[seed // 2 % len(KINDS)], coverage(ROWS, seed)
    beam = 0.5 / np.sqrt(np.mean(u**2 + v**2)) / arcsec

    def spread(low, high):
        return np.exp(random.uniform(np.log(low), np.log(high)))

    size = spread(1.5, 6) * beam
    truth = {
        "ring": {"radius": size, "sigma": spread(0.1, 0.3) * size},
        "thin ring": {"radius": size, "sigma": spread(0.02, 0.15) * beam},
        "gaussian": {"sigma": size / 3},
        "small gaussian": {"sigma": spread(0.05, 0.4) * beam},
        "disk": {"radius": size},
        "companion": {},
    }[kind]
    start = {name: value * spread(0.4, 2.5) for name, value in truth.items()}
    if truth:
        truth |= {"inc": np.arccos(random.uniform(0.25, 1)) / deg, "pa": random.uniform(0, 180)}
        start |= {"inc": random.uniform(10, 70), "pa": random.uniform(10, 170)}
    for name in "dra", "ddec":
        truth[name] = random.choice([-1, 1]) * random.uniform(1, 6) * beam
        start[name] = truth[name] + random.uniform(-3, 3) * beam / np.sqrt(2)
    truth["flux"] = 0.1
    start["flux"] = 0.1 * spread(0.4, 2.5)

    vis = exact(kind, u, v, **truth)
    significance = spread(30, 60) if random.random() < 0.5 else spread(60, 1000)
    noise = np.linalg.norm(vis - (kind == "companion")) / significance
    vis += noise * random.normal(size=2 * ROWS).view(complex)
    limits = {name: dict(zip(("low", "high"), BOUNDS.get(name, (None, None)), strict=True)) for name in start}
    guess = {name: ct.Parameter(value, **limits[name]) for name, value in start.items()}
    return kind, ct.Visibilities(u, v, vis, spread(0.25, 4) / noise**2), truth, guess


def pulls(values, errors, truth):
    misses = {name: values[name] - truth[name] for name in truth}
    misses |= {name: (miss + 90) % 180 - 90 for name, miss in misses.items() if name.endswith("pa")}
    return np.array([misses[name] / errors[name] for name in truth])


def test_rough_starts():
    wrong, doubted, held = [], [], []
    for seed in range(PROBLEMS):
        kind, data, truth, guess = problem(seed)
        fit = ct.fit(model_of(kind), data, guess, vectorize=True)
        off = abs(pulls(fit.values, fit.errors, truth))
        if off.max() > 5:
            wrong.append((seed, fit.doubtful))
        else:
            doubted += [seed] * fit.doubtful
            held += list(off < 1)
    unnoticed = [seed for seed, is_doubtful in wrong if not is_doubtful]
    print(f"{len(wrong)} are wrong, unnoticed {unnoticed}; right but doubted {doubted}; held {np.mean(held):.1%}")
    assert len(unnoticed) < 0.01 * PROBLEMS
    assert len(doubted) < 0.03 * (PROBLEMS - len(wrong))
    assert len(wrong) < 0.03 * PROBLEMS
    assert 0.62 < np.mean(held) < 0.78


def test_weights_that_are_off_in_each_dataset():
    truth = {"flux": 0.2, "radius": 0.6, "sigma": 0.08, "inc": 35.0, "pa": 86.0, "dra": 0.03, "ddec": -0.02}
    (u, v), held = workloads.alma_uv(ROWS), []
    # Each dataset has baselines of its own lengths, so that no one factor would mend all the errors.
    dataset = np.argsort(np.argsort(np.hypot(u, v))) * 3 // ROWS
    for seed in range(200):
        random = np.random.default_rng(seed)
        sigma = 0.02 * np.exp(random.uniform(-0.5, 0.5, 3))[dataset]
        vis = exact("ring", u, v, **truth) + sigma * random.normal(size=2 * ROWS).view(complex)
        data = ct.Visibilities(u, v, vis, 10 ** random.uniform(-1, 1, 3)[dataset] / sigma**2, dataset=dataset)
        fit = ct.fit(model_of("ring"), data, {name: 1.05 * value for name, value in truth.items()}, vectorize=True)
        held.append(abs(pulls(fit.values, fit.errors, truth)) < 1)
    print(f"held: {np.mean(held):.1%}, by parameter {np.mean(held, axis=0)}")
    assert 0.62 < np.mean(held) < 0.75
