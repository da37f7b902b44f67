"""A real emcee run: the standard disc's rings and geometry, fitted by 128 walkers."""

import time
from importlib.util import find_spec

import cases
import numpy as np
from results import Figure, Result
from workloads import ARCSEC, DDEC, DRA, INC, PA, RINGS

import cittert as ct

WALKERS = 128
RADIUS = np.linspace(0, 1.5, 300)
TRUTH = np.concatenate([[INC, PA, DRA / ARCSEC, DDEC / ARCSEC], np.ravel(RINGS)])


def discs(walkers):
    inc, pa, dra, ddec = walkers.T[:4]
    rings = walkers.T[4:].reshape(len(RINGS), 3, -1, 1)
    intensity = sum(peak * np.exp(-0.5 * ((RADIUS - centre) / width) ** 2) for peak, centre, width in rings)
    return ct.Profile(RADIUS * ARCSEC, intensity, inc=inc, pa=pa, dra=dra * ARCSEC, ddec=ddec * ARCSEC)


def run(settings):
    if not find_spec("emcee"):
        return Result(skipped="emcee is not installed")
    import emcee

    noise = cases.profile(settings)
    data, options = noise.data, {"device": settings.device, "threads": settings.threads}
    vis = noise.vis + ct.sample(discs(TRUTH[None]), data.u, data.v, **options)[0]
    plan, inside = ct.Plan(data.u, data.v, vis, data.w, **options), []

    def log_probability(walkers):
        model = discs(walkers)
        start = time.perf_counter()
        chi2 = plan.chi2(model)
        inside.append(time.perf_counter() - start)
        return -0.5 * chi2

    ball = TRUTH + 1e-3 * np.maximum(np.abs(TRUTH), 0.1) * np.random.default_rng(0).normal(size=(WALKERS, TRUTH.size))
    sampler = emcee.EnsembleSampler(WALKERS, TRUTH.size, log_probability, vectorize=True)
    state = sampler.run_mcmc(ball, 1)
    inside.clear()
    models, start = plan.stats().models, time.perf_counter()
    for _ in sampler.sample(state, iterations=2 if settings.quick else 2000):
        if (elapsed := time.perf_counter() - start) > 3:
            break
    return Result(
        figures=[
            Figure("evaluations", (plan.stats().models - models) / elapsed, " a second"),
            Figure("cittert's share of the time", 100 * sum(inside) / elapsed, "%"),
        ]
    )


ROW = f"emcee with {WALKERS} walkers, {TRUTH.size} parameters and {RADIUS.size} radii", run
