"""Limits and fluxes on a model that was taken from the data, beside least squares on closed forms."""

import pickle

import numpy as np
import pytest
from gains.support import blob
from scipy import stats

import cittert as ct
from cittert import arcsec, deg

pytestmark = pytest.mark.filterwarnings("error")
U, V = np.random.default_rng(0).normal(0, 4e5, (2, 3000))
NOISE, FIELD = 2e-3, {"field_of_view": 2 * arcsec}
DISC = ct.Gaussian(0.05, 0.1 * arcsec)
SHAPE = np.exp(-2 * (np.pi * 0.1 * arcsec) ** 2 * (U**2 + V**2))


def fringe(east):
    return np.exp(2j * np.pi * U * east * arcsec)


def observed(vis):
    return ct.Visibilities(U, V, vis + NOISE * np.random.default_rng(1).normal(size=6000).view(complex), NOISE**-2)


def least_squares(data, east):
    """A point's flux and its error, beside an elliptical Gaussian's six derivatives."""
    slopes = [SHAPE * x / abs(x).max() for x in (1 + 0 * U, 1j * U, 1j * V, U**2, V**2, U * V)]
    basis = np.array([fringe(east), *slopes])
    covariance = np.linalg.inv((basis.conj() @ basis.T).real) * NOISE**2
    return (covariance @ (basis.conj() @ data.vis).real)[0] / NOISE**2, np.sqrt(covariance[0, 0])


def limit(flux, error):
    return stats.truncnorm(-flux / error, np.inf, flux, error).ppf(stats.norm.cdf(3))


@pytest.mark.parametrize("east", [0.0, 0.15, 0.8])
@pytest.mark.parametrize("is_fitted", [False, True])
def test_a_limit_allows_for_the_fields(east, is_fitted, device):
    data = observed(0.05 * SHAPE + 1e-4 * fringe(east))
    fit = ct.fit(blob, data, {"flux": 0.04, "sigma": 0.12})
    image = data.image(fit.model if is_fitted else DISC, pixel_size=0.05 * arcsec, device=device, **FIELD)
    found, known = image.search(), limit(*least_squares(data, east))
    middle = len(image.pixels) // 2
    assert found.upper_limit(dra=east * arcsec, ddec=0.0) == pytest.approx(known, rel=0.02)
    assert found.upper_limit_map()[middle, middle - round(east / 0.05)] == pytest.approx(known, rel=0.02)
    assert pickle.loads(pickle.dumps(found)).upper_limit() == pytest.approx(found.upper_limit(), rel=1e-12)
    assert pickle.loads(pickle.dumps(image)).search().upper_limit() == pytest.approx(found.upper_limit(), rel=1e-12)


@pytest.mark.parametrize("options", [{}, {"beam": ct.GaussianBeam(4 * arcsec, dra=1.5 * arcsec)}])
@pytest.mark.parametrize("robust", [None, 0])
def test_the_map_agrees_with_the_rows(robust, options):
    data = observed(ct.sample(DISC, U, V, **options))
    found = data.image(DISC, pixel_size=0.02 * arcsec, robust=robust, **FIELD, **options).search()
    limits = found.upper_limit_map()
    for column in 0, 5, 20:
        known = found.upper_limit(dra=column * 0.02 * arcsec, ddec=0.0)
        assert limits[len(limits) // 2, len(limits) // 2 - column] == pytest.approx(known, rel=0.01)


def test_a_source_on_the_model_has_its_whole_flux():
    data = observed(0.05 * SHAPE + 1e-3 * fringe(0.2))
    with pytest.warns(ct.FitWarning, match="structure"):
        model = ct.fit(blob, data, {"flux": 0.04, "sigma": 0.12, "dra": 0}).model
    found = data.image(model, **FIELD).search()
    (source,) = found.sources + found.negative
    assert source.flux == pytest.approx(1e-3, abs=2.5 * source.flux_error)
    assert source.dra == pytest.approx(0.2 * arcsec, abs=2.5 * source.dra_error)
    assert source.flux_error > least_squares(data, 0.2)[1]
    assert data.residuals(model).image(**FIELD).search().sources[0].flux < 0.85e-3


@pytest.mark.parametrize(
    "model",
    [
        ct.Point(0.01) + ct.Point(0.02, dra=0.6 * arcsec) + ct.Sersic(0.01, 0.1 * arcsec, 6, ddec=0.5 * arcsec),
        ct.Profile(np.linspace(0, 0.4, 50) * arcsec, np.linspace(1e10, 0, 50), inc=40 * deg),
        ct.Gaussian(0.01, 0.03 * arcsec).to_image(64, 0.02 * arcsec),
    ],
    ids=["points", "profile", "image"],
)
def test_where_a_model_could_stand_in_for_a_point(model):
    data = observed(ct.sample(model, U, V))
    found, exact = data.image(model, **FIELD).search(), data.residuals(model).image(**FIELD).search()
    centre, far = {"dra": 0.0, "ddec": 0.0}, {"dra": -0.9 * arcsec, "ddec": -0.9 * arcsec}
    assert 3 * exact.upper_limit(**centre) < found.upper_limit(**centre) < 0.2
    assert found.upper_limit(**far) == pytest.approx(exact.upper_limit(**far), rel=0.1)
    assert "could not have absorbed" in str(found)
