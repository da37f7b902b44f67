"""`compare` beside closed forms, for points at known places, whose fluxes are linear parameters."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import cittert as ct

from .support import observed

pytestmark = pytest.mark.filterwarnings("ignore::cittert.FitWarning")
PLACES, PRIOR = {"a": 0.0, "b": 1.0, "c": -2.0}, 0.1
MODELS = "a", "ab", "abc"


def points(**fluxes):
    return sum(ct.Point(flux, dra=PLACES[name] * ct.arcsec) for name, flux in fluxes.items())


def fitted(data, names, **options):
    return ct.fit(points, data, dict.fromkeys(names, ct.Parameter(0.01, prior=stats.norm(0, PRIOR))), **options)


def with_weights(data, factors):
    return ct.Visibilities(data.u, data.v, data.vis, data.weights * factors, dataset=np.arange(len(data)) % 2)


def exact_evidence(data, names, scales):
    """The visibilities are jointly Gaussian."""
    fringes = np.exp(2j * np.pi * ct.arcsec * np.outer(data.u, [PLACES[name] for name in names]))
    basis, variances = np.vstack([fringes.real, fringes.imag]), np.tile(1 / (data.weights * scales), 2)
    covariance = np.diag(variances) + PRIOR**2 * basis @ basis.T
    return stats.multivariate_normal(cov=covariance).logpdf(np.append(data.vis.real, data.vis.imag))


DATA = observed(points(a=0.05, b=0.03), rows=200)


@pytest.mark.parametrize("factors", [(1, 1), (4, 4), (3, 0.3)])
def test_all_are_on_the_scale_of_the_closest_fit(factors):
    data = with_weights(DATA, np.tile(factors, 100))
    fits = {names: fitted(data, names) for names in MODELS}
    assert np.all(fits["a"].weight_scale < 0.85 * fits["abc"].weight_scale)
    scales = np.resize(min(fits.values(), key=lambda fit: fit.chi2).weight_scale, 200)
    found = ct.compare({names: fit.sample(seed=0, progress=False) for names, fit in fits.items()})
    assert found.log_evidence == pytest.approx({one: exact_evidence(data, one, scales) for one in MODELS}, abs=0.06)
    assert (found.best, found.notes) == ("ab", ())
    assert found.probability["ab"] > 0.9 and "by evidence: ab is best" in str(found)

    rough = ct.compare(fits)
    for names, fit in fits.items():
        chi2 = np.sum(scales * data.weights * abs(data.vis - ct.sample(fit.model, data.u, data.v)) ** 2)
        bic = len(names) * np.log(400) + chi2 - 2 * np.sum(np.log(scales * data.weights / (2 * np.pi)))
        assert (rough.chi2[names], rough.bic[names]) == pytest.approx((chi2, bic), abs=0.01)
    assert rough.log_evidence["ab"] is None and "by BIC: ab is best" in str(rough)


def test_plans_files_and_pickles_compare_with_fresh_fits(tmp_path):
    fit = fitted(DATA, "ab")
    fit.save(tmp_path / "fit.npz")
    fit.sample(50, seed=0, progress=False).save(tmp_path / "posterior.npz")
    same = [fit, fitted(DATA.plan(), "ab"), pickle.loads(pickle.dumps(fit)), *map(ct.load, tmp_path.iterdir())]
    found = pickle.loads(pickle.dumps(ct.compare(dict(zip("vwxyz", same, strict=True)))))
    assert json.loads(json.dumps(found.to_dict()))["probability"] == pytest.approx(dict.fromkeys("vwxyz", 0.2))
    assert "For the evidence of v, w, x" in str(found)


def test_joint_fits():
    data = {"I": DATA, "Q": with_weights(DATA, 5)}
    found = ct.compare({names: fitted(data, names) for names in MODELS})
    assert (found.best, found.chi2["abc"]) == ("ab", pytest.approx(800, rel=0.1))


def test_what_cannot_be_compared():
    fit = fitted(DATA, "a")
    others = {
        "unlike data: they have 400 and 200": fitted(observed(rows=100), "a"),
        "unlike data: their values": fitted(observed(points(a=0.05, b=0.03), rows=200, seed=1), "a"),
        "unlike data: their keys": fitted({"I": DATA}, "a"),
        "earlier release": ct.load(Path(__file__).with_name("fit-format-1.npz")),
        "must be a Fit or a Posterior": 1.0,
    }
    for message, other in others.items():
        with pytest.raises((ValueError, TypeError), match=message):
            ct.compare({"one": fit, "other": other})
    with pytest.raises(TypeError, match="dictionary"):
        ct.compare([fit, fit])
