"""What the examples share: their options, a least-squares fit, an emcee run and the table of results.

Parameters are dictionaries, in the units that `UNITS` gives for the last word of each name.
"""

import argparse

import numpy as np
from scipy.optimize import least_squares, minimize

import cittert as ct
from cittert import arcsec, deg

UNITS = {"inc": "deg", "pa": "deg", "angle": "deg", "peak": "GJy/sr", "flux": "mJy", "mass": "Msun", "velocity": "km/s"}
UNITS |= dict.fromkeys(["dra", "ddec", "east", "north", "radius", "sigma"], "arcsec")


def parser(description, device="cpu"):
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--device", default=device, help="cpu, cuda, cuda:N or auto")
    return options


def geometry(p):
    """A component's keywords, in radians."""
    return {"inc": p["inc"] * deg, "pa": p["pa"] * deg, "dra": p["dra"] * arcsec, "ddec": p["ddec"] * arcsec}


def named(names, values):
    return dict(zip(names, values, strict=True))


def best_fit(data, plan, build, guess):
    """The parameters for which `build` makes the best model, and their standard errors."""

    def residuals(x):
        return (np.sqrt(data.weights) * (data.vis - plan.sample(build(named(guess, x))))).view(float)

    fit = least_squares(residuals, list(guess.values()), x_scale="jac", ftol=1e-12)
    return named(guess, fit.x), named(guess, np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac))))


def most_likely(log_likelihood, guess):
    """The parameters at the peak, and their standard errors from its curvature."""

    def loss(x):
        return -log_likelihood(named(guess, x))

    best = minimize(loss, list(guess.values()), method="Nelder-Mead", options={"adaptive": True, "maxfev": 10_000}).x
    widths = 1e-3 * np.abs(best)

    def second_difference(a, b):
        return loss(best + a + b) - loss(best + a - b) - loss(best - a + b) + loss(best - a - b)

    steps = np.diag(widths)
    curvature = [[second_difference(a, b) for a in steps] for b in steps] / (4 * np.outer(widths, widths))
    return named(guess, best), named(guess, np.sqrt(np.diag(np.linalg.inv(curvature))))


def sample_posterior(chi2, guess, *, walkers=48, steps=900, progress=True):
    """Samples under a flat prior, from the last third of the run. `chi2` gets an array of walkers under each name."""
    import emcee

    def log_probability(positions):
        return -0.5 * chi2(named(guess, positions.T))

    moves = [(emcee.moves.DEMove(), 0.8), (emcee.moves.StretchMove(), 0.2)]
    sampler = emcee.EnsembleSampler(walkers, len(guess), log_probability, moves=moves, vectorize=True)
    centre, random = np.array(list(guess.values())), np.random.RandomState(0)
    ball = centre + 0.02 * (np.abs(centre) + 0.1) * random.normal(size=(walkers, len(guess)))
    sampler.run_mcmc(emcee.State(ball, random_state=random.get_state()), steps, progress=progress)
    return named(guess, sampler.get_chain(discard=2 * steps // 3, flat=True).T)


def summarise(samples):
    """The medians, and half the widths of the central 68%."""
    low, middle, high = np.percentile(list(samples.values()), [16, 50, 84], axis=1)
    return named(samples, middle), named(samples, (high - low) / 2)


def report(expected, values, errors=None, heading="true"):
    print(f"{'':<16}{heading:>10}{'recovered':>14}")
    for name, value in expected.items():
        if error := (errors or {}).get(name):
            digits = max(0, 1 - int(np.floor(np.log10(error))))
            found = f"{values[name]:>13.{digits}f} ± {error:.{digits}f}"
        else:
            found = f"{values[name]:>13.{7 if name == 'chi2' else 5}g}"
        print(f"{name:<16}{value:>10g} {found:<25} {UNITS.get(name.split('_')[-1], '')}".rstrip())


def totals(plan, model):
    return {"flux": 1e3 * ct.sample(model, [0.0], [0.0]).real[0], "chi2": plan.chi2(model)}
