"""The known fits to the public data come from compressed χ² too."""

import numpy as np
import pytest
from scipy.optimize import minimize

import cittert as ct
from cittert import arcsec, deg

from .support import public_data

pytestmark = pytest.mark.filterwarnings("error")


def geometry(inc, pa, dra, ddec):
    return {"inc": inc * deg, "pa": pa * deg, "dra": dra * arcsec, "ddec": ddec * arcsec}


def as209(inc, pa, dra, ddec, fifth, seventh, *peaks):
    radius = np.linspace(0, 1.6, 801)
    centres = np.array([0, 0.125, 0.224, 0.342, fifth, 0.758, seventh, 1.149])
    sigmas = np.array([0.028, 0.026, 0.041, 0.061, 0.026, 0.082, 0.035, 0.081])
    intensity = 1e9 * np.exp(-0.5 * ((radius[:, None] - centres) / sigmas) ** 2) @ peaks
    return ct.Profile(radius * arcsec, intensity, **geometry(inc, pa, dra, ddec))


def gaussian(inc, pa, dra, ddec, sigma, log10_peak):
    flux = 10**log10_peak * 2 * np.pi * (sigma * arcsec) ** 2 * np.cos(inc * deg)
    return ct.Gaussian(flux, sigma * arcsec, **geometry(inc, pa, dra, ddec))


# The model, the field's radius, χ², and each parameter's known value and error.
CASES = {
    "as209.npz": (
        as209,
        1.65,
        15637.9,
        [(34.89, 0.2), (85.4, 0.38), (-0.2e-3, 0.73e-3), (-0.23e-3, 0.6e-3), (0.6123, 0.0015), (0.9968, 0.0017)],
    ),
    "galario_uvtable.txt": (
        gaussian,
        2.8,
        18012.5,
        [(73.21, 0.36), (59.17, 0.3), (-0.3427, 0.0017), (-0.0806, 0.0013), (0.285, 0.0022), (10.7084, 0.0075)],
    ),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("copies", [1, 100], ids=["as they are", "each row in 100 parts"])
def test_best_fit(name, copies, device):
    (build, radius, chi2, known), data = (
        CASES[name],
        ct.read(public_data(name), **({"wavelength": 1e-3} if "txt" in name else {})),
    )
    columns = (np.tile(column, copies) for column in (data.u, data.v, data.vis, data.weights / copies))
    plan = ct.Plan(*columns, field_radius=radius * arcsec, device=device)
    assert copies == 1 or plan.nodes < copies * len(data) / 3
    values, errors = np.transpose(known)
    start, scales = values + 3 * errors, errors
    if build is as209:
        start, scales = np.append(start, [5.0] * 8), np.append(scales, [1, 0.3, *[0.1] * 6])
    best = minimize(lambda steps: plan.chi2(build(*start + scales * steps)), 0 * start, options={"eps": 1e-4})
    assert np.abs(((start + scales * best.x)[:6] - values) / errors).max() < 0.1
    assert best.fun == pytest.approx(chi2, abs=0.1)
