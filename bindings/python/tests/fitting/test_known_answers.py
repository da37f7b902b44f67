"""Fits to the public data from rough guesses, beside values and errors that were found without cittert."""

import numpy as np
import pytest
from files.support import AS209, GAUSSIAN, public_data
from scipy.optimize import minimize

import cittert as ct
from cittert import arcsec, deg

from .support import assert_agrees

# Half a unit in the last digit that is known is up to 4% of an error.
ROUNDING = {"sigmas": 0.05, "share": 0.04}


def geometry(inc, pa, dra, ddec):
    return {"inc": inc * deg, "pa": pa * deg, "dra": dra * arcsec, "ddec": ddec * arcsec}


def rings(inc, pa, dra, ddec, ring5_radius, ring7_radius, **peaks):
    r = np.linspace(0, 1.6, 801)[:, None]
    centres = [0, 0.125, 0.224, 0.342, ring5_radius, 0.758, ring7_radius, 1.149]
    shapes = np.exp(-0.5 * ((r - centres) / [0.028, 0.026, 0.041, 0.061, 0.026, 0.082, 0.035, 0.081]) ** 2)
    return ct.Profile(r[:, 0] * arcsec, shapes @ list(peaks.values()), **geometry(inc, pa, dra, ddec))


def gaussian(log10_f0, sigma, inc, pa, dra, ddec):
    flux = 10**log10_f0 * 2 * np.pi * (sigma * arcsec) ** 2 * np.cos(inc * deg)
    return ct.Gaussian(flux, sigma * arcsec, **geometry(inc, pa, dra, ddec))


def test_as209(device):
    guess = {"inc": 30, "pa": 80, "dra": 0, "ddec": 0, "ring5_radius": 0.6, "ring7_radius": 1}
    guess |= {f"peak{k}": 1e9 for k in range(8)}
    with pytest.warns(ct.FitWarning, match="reduced χ² is 1.2"):
        fit = ct.fit(rings, ct.read(public_data("as209.npz")), guess, trust_weights=True, device=device)

    assert_agrees(fit, AS209, **ROUNDING)
    assert fit.converged
    assert fit.chi2 == pytest.approx(15637.9, abs=0.1)
    assert ct.sample(fit.model, [0], [0]).real == pytest.approx(0.262, abs=0.0005)


def test_galarios_table(device):
    data = ct.read(public_data("galario_uvtable.txt"), wavelength=1e-3)
    guess = {"log10_f0": 10, "sigma": 0.5, "inc": 45, "pa": 45, "dra": 0, "ddec": 0}
    with pytest.warns(ct.FitWarning, match="weights are too small"):
        fit = ct.fit(gaussian, data, guess, trust_weights=True, device=device)

    assert_agrees(fit, GAUSSIAN, **ROUNDING)
    assert fit.converged
    assert fit.chi2 == pytest.approx(18012.5, abs=0.1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "build", "radius", "chi2", "known"),
    [("as209.npz", rings, 1.65, 15637.9, AS209), ("galario_uvtable.txt", gaussian, 2.8, 18012.5, GAUSSIAN)],
    ids=["as209", "table"],
)
@pytest.mark.parametrize("copies", [1, 100], ids=["as they are", "each row in 100 parts"])
def test_scipy_finds_them_on_a_plan_with_a_field(name, build, radius, chi2, known, copies, device):
    data = ct.read(public_data(name), **({"wavelength": 1e-3} if "txt" in name else {}))
    columns = (np.tile(column, copies) for column in (data.u, data.v, data.vis, data.weights / copies))
    plan = ct.Plan(*columns, field_radius=radius * arcsec, device=device)
    assert copies == 1 or plan.nodes < copies * len(data) / 3

    # Each parameter's start, and the unit of its steps.
    starts = {name: (value + 3 * error, error) for name, (value, error) in known.items()}
    if build is rings:
        starts |= {f"peak{k}": (5e9, 1e9 * scale) for k, scale in enumerate([1, 0.3, *[0.1] * 6])}

    def values(steps):
        return {name: start + unit * step for (name, (start, unit)), step in zip(starts.items(), steps, strict=True)}

    best = minimize(lambda steps: plan.chi2(build(**values(steps))), np.zeros(len(starts)), options={"eps": 1e-4})
    assert all(abs(values(best.x)[name] - value) < 0.1 * error for name, (value, error) in known.items())
    assert best.fun == pytest.approx(chi2, abs=0.1)
