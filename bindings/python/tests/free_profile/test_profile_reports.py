"""What `fit_profile` says: its errors for bad input, its warnings, and its result as a table, JSON and a figure."""

import json
import pickle

import numpy as np
import pytest

import cittert as ct
from cittert import arcsec, deg
from cittert._free_profile import solver

from .discs import DATA, GEOMETRY, OUTER, U, V, exact, observed

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def fit():
    return ct.fit_profile(DATA, OUTER, inc=GEOMETRY["inc"])


def warned(pattern, *arguments, **keywords):
    with pytest.warns(ct.FitWarning) as caught:
        fit = ct.fit_profile(*arguments, **keywords)
    assert fit.notes == tuple(str(warning.message) for warning in caught)
    assert {warning.filename for warning in caught} == {__file__}
    assert any(pattern in note for note in fit.notes) and pattern in str(fit)
    return fit


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"outer_radius": 1.2}, ValueError, "multiply it by cittert.arcsec"),
        ({"outer_radius": 0}, ValueError, "must be positive"),
        ({"outer_radius": -OUTER}, ValueError, "must be positive"),
        ({"outer_radius": np.nan}, ValueError, "outer_radius"),
        ({"outer_radius": 60 * arcsec}, ValueError, "fringes of the longest baseline"),
        ({"outer_radius": "1.2"}, TypeError, "outer_radius"),
        ({"inc": 50}, ValueError, "multiply it by cittert.deg"),
        ({"inc": 90 * deg}, ValueError, "edge-on"),
        ({"pa": 115}, ValueError, "multiply it by cittert.deg"),
        ({"dra": 0.25}, ValueError, "multiply it by cittert.arcsec"),
        ({"ddec": np.inf}, ValueError, "ddec"),
        ({"incl": 0.5}, TypeError, "incl"),
        ({"spectral_index": 2}, ValueError, "needs each row's frequency"),
        ({"data": "disc.npz"}, TypeError, "Visibilities or a Plan"),
        ({"data": DATA.replace(weights=0.0)}, ValueError, "nothing to fit"),
        ({"data": ct.Plan(U, V)}, ValueError, "no vis and weights"),
        ({"data": DATA.plan(), "threads": 1}, TypeError, "threads cannot be given with a Plan"),
        ({"beam": ct.GaussianBeam(arcsec, dra=300 * arcsec), **GEOMETRY}, ValueError, "outside every beam"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        ct.fit_profile(**{"data": DATA, "outer_radius": OUTER} | arguments)


def test_quantities(fit):
    units = pytest.importorskip("astropy.units")
    same = ct.fit_profile(DATA, 1.2 * units.arcsec, inc=50 * units.deg)
    assert np.all(np.abs(same.intensity - fit.intensity) <= 0.01 * fit.error)


def test_noise_is_no_source():
    empty = warned("nothing is detected", DATA.simulate(np.zeros(len(DATA)), seed=1), OUTER)
    assert not empty.detected and set(empty.geometry_errors.values()) == {np.inf}
    assert "not found" in str(empty)
    assert json.loads(json.dumps(empty.to_dict(), allow_nan=False))["geometry_errors"]["inc"] is None


@pytest.mark.parametrize("outer_radius", [0.45, 0.7], ids=["inside the gap", "on the ring"])
def test_a_circle_that_is_too_small(outer_radius):
    warned("reach past outer_radius", DATA, outer_radius * arcsec, **GEOMETRY)


@pytest.mark.parametrize("factors", [[3, 3], [1e-4, 1e-4], [0.2, 6]])
def test_wrong_weights_are_scaled(fit, factors):
    dataset = np.arange(len(DATA)) % 2
    data = DATA.replace(weights=np.take(factors, dataset) * DATA.weights, dataset=dataset)
    scaled = ct.fit_profile(data, OUTER, inc=GEOMETRY["inc"])
    assert scaled.weight_scale * factors == pytest.approx([1, 1], abs=0.07)
    assert scaled.chi2 == pytest.approx(data.plan().chi2(scaled.model))
    assert scaled.geometry_errors == pytest.approx(fit.geometry_errors, rel=0.05)
    assert np.all(np.abs(scaled.intensity - fit.intensity) <= 0.3 * fit.error)


def test_trusted_weights_that_are_wrong():
    data = DATA.replace(weights=3 * DATA.weights)
    assert len(warned("weights are too large", data, OUTER, trust_weights=True, **GEOMETRY).notes) == 1


@pytest.mark.parametrize(("mode", "share"), [(1, 0.9), (1, 0.25), (3, 0.25)])
def test_a_disc_that_is_not_axisymmetric(mode, share):
    ripple = ct.Ring(share * 0.07, 0.7 * arcsec, 0.08 * arcsec, mode=mode, mode_angle=1.0, **GEOMETRY)
    assert warned("not an axisymmetric disc", observed(exact() + ct.sample(ripple, U, V)), OUTER).doubtful


def test_a_neighbour():
    neighbour = 0.004 * np.exp(2j * np.pi * V * 1.1 * arcsec)
    assert warned("another source", observed(exact() + neighbour), OUTER, **GEOMETRY).residual_peak > 8


def test_a_face_on_disc_has_no_position_angle():
    data = observed(exact(inc=0.0))
    assert warned("face-on", data, OUTER).geometry["inc"] < 10 * deg
    assert ct.fit_profile(data, OUTER, inc=0).geometry_errors["pa"] == 0


def test_a_faint_disc_has_rough_errors():
    warned("errors may be too small", observed(exact(), 25), OUTER, inc=GEOMETRY["inc"], pa=GEOMETRY["pa"])


def test_running_out_of_steps(monkeypatch):
    monkeypatch.setattr(solver, "_MOST_STEPS", 0)
    assert not warned("has not converged", observed(exact(), 3000), OUTER).converged


def test_the_table(fit):
    rows = {line.split()[0]: line.split()[1:] for line in str(fit).splitlines()}
    assert rows["inc"] == ["50", "held", "deg"]
    for name, unit, scale in ("pa", "deg", deg), ("dra", "arcsec", arcsec):
        error = fit.geometry_errors[name] / scale
        assert float(rows[name][0]) == pytest.approx(fit.geometry[name] / scale, abs=0.06 * error)
        assert float(rows[name][2]) == pytest.approx(error, rel=0.06) and rows[name][3] == unit


def test_json_and_pickle(fit):
    stored = json.loads(json.dumps(fit.to_dict(), allow_nan=False))
    rebuilt = ct.Profile(stored["radius"], stored["intensity"], **stored["geometry"])
    assert DATA.plan().chi2(rebuilt) == pytest.approx(stored["chi2"])
    assert stored["error"] == fit.error.tolist()
    assert pickle.loads(pickle.dumps(fit)).to_dict() == stored


def test_the_plot_is_in_the_units_of_its_labels(fit):
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    assert fit.plot(ax=ax, color="green", label="Band 3") is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Radius (arcsec)", "Intensity (Jy arcsec$^{-2}$)")
    line, band = ax.lines[0], ax.collections[0].get_paths()[0].vertices
    np.testing.assert_allclose(line.get_xydata().T, [fit.radius / arcsec, fit.intensity * arcsec**2])
    assert band[:, 1].max() == pytest.approx((fit.intensity + fit.error).max() * arcsec**2)
    assert (line.get_color(), line.get_label()) == ("green", "Band 3")


def test_the_geometry_settles_under_errors_that_grow_with_the_baseline():
    u, v = np.random.default_rng(0).normal(0, 8e5, (2, 10_000))
    geometry = {"inc": 40 * deg, "pa": 70 * deg, "dra": 0.1 * arcsec}
    sky = ct.Gaussian(0.05, 0.12 * arcsec, **geometry) + ct.Ring(0.15, 0.7 * arcsec, 0.06 * arcsec, **geometry)
    errors = (u + 1j * v) / 8e5 / np.sqrt(2e3)
    fit = warned("not an axisym", ct.Visibilities(u, v, ct.sample(sky, u, v) + errors, 2e3), 1.2 * arcsec)
    assert fit.converged and fit.geometry["inc"] == pytest.approx(40 * deg, abs=1 * deg)
