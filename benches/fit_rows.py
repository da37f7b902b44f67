"""Whole fits of the standard disc, from arrays to errors, with all preparation counted."""

import os
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import cases
import cpu_peers
import numpy as np
from references import TRUTH, standard_disc
from results import Figure, Result, Timing
from scipy.optimize import least_squares
from timing import race, wait_for_idle_threads
from workloads import ARCSEC, alma_uv

import cittert as ct
from cittert._fitting.fit import climb

GUESS = {name: 1.05 * value for name, value in TRUTH.items()}
GEOMETRY = ("inc", "pa", "dra", "ddec")
OUTER_RADIUS = 1.5  # arcsec
# frank has an environment of its own, which `make bench` makes.
FRANK_PYTHON = "CITTERT_FRANK_PYTHON"


def disc(**values):
    return ct.Profile(**standard_disc(**values))


def standard_rows(settings):
    """u, v, vis and weights."""
    data = cases.standard_data(settings.points(1_000_000))
    # Fewer rows are each less noisy, so that the disc is as well seen.
    weights = 10 * data.w * (1_000_000 / data.w.size)
    noise = np.random.default_rng(2).normal(size=2 * weights.size).view(complex) / np.sqrt(weights)
    return data.u, data.v, ct.sample(disc(**TRUTH), data.u, data.v, tolerance=1e-10) + noise, weights


def plan_options(settings):
    return {"device": settings.device, "threads": settings.threads}


def timed(name, role, job, rounds=1):
    """The median time of a job, and its result."""
    times = []
    for _ in range(rounds):
        wait_for_idle_threads()
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return Timing(name, role, 1e3 * statistics.median(times)), result


def our_fit(settings, rows):
    return ct.fit(disc, ct.Visibilities(*rows), GUESS, **plan_options(settings))


def scipy_fit(settings, rows):
    """The values and their errors."""
    u, v, vis, weights = rows
    plan, scales = ct.Plan(u, v, **plan_options(settings)), np.sqrt(weights)

    def residuals(x):
        return (scales * (vis - plan.sample(disc(**dict(zip(GUESS, x, strict=True)))))).view(float)

    found = least_squares(residuals, list(GUESS.values()), x_scale="jac")
    return found.x, np.sqrt(np.diag(np.linalg.inv(found.jac.T @ found.jac)))


def best_fit(settings):
    rows = standard_rows(settings)
    ours, fit = timed("cittert", "ours", partial(our_fit, settings, rows), settings.rounds)
    theirs, (values, errors) = timed("SciPy least_squares on plan.sample", "peer", partial(scipy_fit, settings, rows))
    assert fit.converged and not fit.notes, fit
    np.testing.assert_allclose(list(fit.errors.values()), errors, rtol=0.1)
    apart = np.abs((list(fit.values.values()) - values) / errors).max()
    speed = Figure("speed over SciPy", theirs.ms / ours.ms, "×", True, first=10, goal=25)
    return Result([ours, theirs], [speed, Figure("the furthest that a value is from SciPy's", apart, " σ")])


def checks(settings):
    """One climb with no checks is all that a fit was in release 0.2.0."""
    rows = standard_rows(settings)

    def one_climb():
        return climb(disc, ct.Visibilities(*rows), GUESS, **plan_options(settings))

    ours = timed("cittert", "ours", partial(our_fit, settings, rows), settings.rounds)[0]
    floor = timed("one climb", "floor", one_climb, settings.rounds)[0]
    return Result([ours, floor], [Figure("with the checks, over without", ours.ms / floor.ms, "×", first=2, goal=1.2)])


def fit_of_gains(settings, datasets):
    """A Gaussian, and a gain for each dataset of 1,000 rows but the first."""
    (u, v), random = alma_uv(1000 * datasets), np.random.default_rng(0)
    dataset, gains = np.arange(len(u)) // 1000, np.append(1, random.normal(1, 0.05, datasets - 1))
    blob = 0.1 * np.exp(-2 * (np.pi * 0.1 * ARCSEC) ** 2 * (u**2 + v**2))
    vis = gains[dataset] * blob + 0.05 * random.normal(size=2 * len(u)).view(complex)
    data = ct.Visibilities(u, v, vis, 400.0, dataset=dataset)
    guess = {"flux": 0.09, "sigma": 0.11} | {f"gain{k}": 1.0 for k in range(1, datasets)}

    def sky(flux, sigma, **others):
        return ct.Gaussian(flux, sigma * ARCSEC), ct.Calibration(gain=[1, *others.values()])

    job = partial(ct.fit, sky, data, guess, **plan_options(settings))
    timing, fit = timed(f"{datasets} datasets", "ours", job, settings.rounds)
    assert not fit.doubtful and abs(fit.values["sigma"] - 0.1) < 4 * fit.errors["sigma"], fit
    return timing


def many_gains(settings):
    many, few = (fit_of_gains(settings, datasets) for datasets in (100, 10))
    return Result([many, few], [Figure("100 datasets over 10", many.ms / few.ms, "×", first=20, goal=12)])


def posterior(settings):
    rows, effective = standard_rows(settings), 100 if settings.quick else 1000

    def sample():
        return our_fit(settings, rows).sample(effective, seed=0, progress=False)

    ours, samples = timed("cittert", "ours", sample, settings.rounds)
    assert samples.converged, samples
    figures = [Figure("models tried", samples.calls, "")]
    for call in race(settings, cpu_peers.galario(settings, cases.profile(settings), settings.side(4096))):
        figures.append(Figure("time in calls of galario", ours.ms / call.ms, "", first=100, goal=10))
    return Result([ours], figures)


def frank(settings, rows, is_given):
    """Its time, and its profile's radii in arcsec and intensities."""
    geometry = ["--geometry", *(str(TRUTH[name]) for name in GEOMETRY)] if is_given else []
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(settings.threads))
    with tempfile.TemporaryDirectory() as folder:
        data, result = Path(folder, "data.npz"), Path(folder, "result.npz")
        np.savez(data, **dict(zip(["u", "v", "vis", "weights"], rows, strict=True)))
        script = Path(__file__).with_name("frank_peer.py")
        command = [os.environ[FRANK_PYTHON], script, data, result, str(OUTER_RADIUS), *geometry]
        subprocess.run(command, env=os.environ | threads, check=True)
        with np.load(result) as found:
            seconds = float(found["geometry_seconds"] + found["profile_seconds"])
            return Timing("frank with 300 radii", "peer", 1e3 * seconds), found["radius"], found["intensity"]


def rms_error(name, radius, intensity):
    truth = standard_disc(**TRUTH)
    misfit = np.interp(truth["radius"], radius, intensity) - truth["intensity"]
    return Figure(f"rms error of {name}", 1e-6 * np.sqrt(np.mean(misfit**2)), " MJy/sr")


def free_profile(settings, is_given):
    rows, truth = standard_rows(settings), standard_disc(**TRUTH)
    options = plan_options(settings) | {"check_residuals": False} | {name: truth[name] for name in GEOMETRY if is_given}

    def fit():
        return ct.fit_profile(ct.Visibilities(*rows), OUTER_RADIUS * ARCSEC, **options)

    ours, profile = timed("cittert", "ours", fit, settings.rounds)
    result = Result([ours], [rms_error("our profile", profile.radius, profile.intensity)])
    if os.environ.get(FRANK_PYTHON):
        theirs, radius, intensity = frank(settings, rows, is_given)
        result.timings.append(theirs)
        result.figures.append(rms_error("frank's", radius * ARCSEC, intensity))
        result.figures.append(Figure("speed over frank", theirs.ms / ours.ms, "×", True, first=30, goal=100))
    return result


ROWS = {
    "fit": (f"Best fit and errors, {len(TRUTH)} parameters", best_fit),
    "fit-posterior": ("The same, and 1,000 effective samples", posterior),
    "fit-checks": ("A fit's checks, beside one climb", checks),
    "fit-gains": ("A gain for each of 100 datasets", many_gains),
    "fit-profile": ("Free profile, geometry given", partial(free_profile, is_given=True)),
    "fit-profile-free": ("Free profile, geometry free", partial(free_profile, is_given=False)),
}
# For the peers of these rows.
EXTRA_SECONDS = {"fit": 120, "fit-profile": 900, "fit-profile-free": 1800, "line-posterior": 1800}
