"""Fits to the public data from rough guesses, beside values and errors that were found without cittert."""

import numpy as np
import pytest
from files.support import public_data

import cittert as ct
from cittert import arcsec, deg

from .support import assert_agrees

# Half a unit in the last digit that is known is up to 4% of an error.
ROUNDING = {"sigmas": 0.05, "share": 0.04}


def test_as209(device):
    def disc(inc, pa, dra, ddec, fifth, seventh, **peaks):
        r = np.linspace(0, 1.6, 801)[:, None]
        centres = [0, 0.125, 0.224, 0.342, fifth, 0.758, seventh, 1.149]
        rings = np.exp(-0.5 * ((r - centres) / [0.028, 0.026, 0.041, 0.061, 0.026, 0.082, 0.035, 0.081]) ** 2)
        geometry = {"inc": inc * deg, "pa": pa * deg, "dra": dra * arcsec, "ddec": ddec * arcsec}
        return ct.Profile(r[:, 0] * arcsec, rings @ list(peaks.values()), **geometry)

    guess = {"inc": 30, "pa": 80, "dra": 0, "ddec": 0, "fifth": 0.6, "seventh": 1} | {f"peak{k}": 1e9 for k in range(8)}
    with pytest.warns(ct.FitWarning, match="reduced χ² is 1.2"):
        fit = ct.fit(disc, ct.read(public_data("as209.npz")), guess, trust_weights=True, device=device)

    known = {"inc": (34.89, 0.20), "pa": (85.40, 0.38), "fifth": (0.6123, 0.0015), "seventh": (0.9968, 0.0017)}
    assert_agrees(fit, known | {"dra": (-0.20e-3, 0.73e-3), "ddec": (-0.23e-3, 0.60e-3)}, **ROUNDING)
    assert fit.converged
    assert fit.chi2 == pytest.approx(15637.9, abs=0.1)
    assert ct.sample(fit.model, [0], [0]).real == pytest.approx(0.262, abs=0.0005)


def test_galarios_table(device):
    def disc(log10_f0, sigma, inc, pa, dra, ddec):
        flux = 10**log10_f0 * 2 * np.pi * (sigma * arcsec) ** 2 * np.cos(inc * deg)
        return ct.Gaussian(flux, sigma * arcsec, inc=inc * deg, pa=pa * deg, dra=dra * arcsec, ddec=ddec * arcsec)

    data = ct.read(public_data("galario_uvtable.txt"), wavelength=1e-3)
    guess = {"log10_f0": 10, "sigma": 0.5, "inc": 45, "pa": 45, "dra": 0, "ddec": 0}
    with pytest.warns(ct.FitWarning, match="weights are too small"):
        fit = ct.fit(disc, data, guess, trust_weights=True, device=device)

    known = {"log10_f0": (10.7084, 0.0075), "sigma": (0.2850, 0.0022), "inc": (73.21, 0.36), "pa": (59.17, 0.30)}
    assert_agrees(fit, known | {"dra": (-0.3427, 0.0017), "ddec": (-0.0806, 0.0013)}, **ROUNDING)
    assert fit.converged
    assert fit.chi2 == pytest.approx(18012.5, abs=0.1)
