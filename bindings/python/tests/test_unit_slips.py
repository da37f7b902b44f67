"""A frequency below 1 MHz is refused, though what was stored with one opens. An angle in degrees only warns."""

import pickle
import struct

import numpy as np
import pytest

import cittert as ct
from cittert import arcsec, deg

U, V = np.array([1e5, -2e5]), np.array([0.0, 3e5])
DATA = ct.Visibilities(U, V, [1, 2j], 1.0, 230e9)
BLOB = ct.Gaussian(1.0, 0.1 * arcsec, spectral_index=2.0, reference_frequency=230e9)
IN_HZ = "below 1 MHz.* in Hz"


def sample(model, **options):
    return ct.sample(model, U, V, frequency=230e9, **options)


USES = {
    "plan": lambda hertz: ct.Plan(U, V, frequency=[230e9, hertz]),
    "visibilities": lambda hertz: ct.Visibilities(U, V, [1, 1], 1.0, hertz),
    "replace": lambda hertz: DATA.replace(frequency=hertz),
    "reference": lambda hertz: sample(ct.Point(1.0, spectral_index=2.0, reference_frequency=hertz)),
    "batch": lambda hertz: sample(ct.Point(1.0, spectral_index=2.0, reference_frequency=[230e9, hertz])),
    "cube": lambda hertz: sample(ct.Cube(np.ones((2, 2, 2)), 1e-7, [hertz, 230e9])),
    "beam": lambda hertz: sample(ct.Point(1.0), beam=ct.GaussianBeam(1.0, hertz)),
    "image": lambda hertz: BLOB.to_image(8, 1e-7, frequency=hertz),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_frequency_must_be_in_hertz(use):
    use(1e6)
    for slip in 230.0, 345e3:
        with pytest.raises(ValueError, match=IN_HZ):
            use(slip)


def test_baselines_in_metres_are_not_scaled_by_such_a_frequency(tmp_path):
    (tmp_path / "table.txt").write_text("# u[m] v[m] re[Jy] im[Jy] weight freq[Hz]\n10 20 1 0 1 230\n")
    with pytest.raises(ValueError, match="230 Hz, which is below 1 MHz"):
        ct.read(tmp_path / "table.txt")


def stored_in_gigahertz(value):
    """Unpickles the value with 230 wherever it had 230e9, as a release that took such frequencies pickled it."""
    stored = pickle.dumps(value)
    for order in "<d", ">d":
        stored = stored.replace(struct.pack(order, 230e9), struct.pack(order, 230.0))
    return pickle.loads(stored)


@pytest.mark.parametrize("name", [None, "data.npz", "data.txt"])
def test_stored_visibilities_open_and_can_be_mended(name, tmp_path):
    data = stored_in_gigahertz(DATA)
    if name:
        data.write(tmp_path / name)
        data = ct.read(tmp_path / name)
    np.testing.assert_allclose(data.frequency, [230, 230], rtol=1e-15)
    with pytest.raises(ValueError, match=IN_HZ):
        data.plan()
    assert data.replace(frequency=data.frequency * 1e9).plan().chi2(BLOB) == pytest.approx(DATA.plan().chi2(BLOB))


@pytest.mark.parametrize("options", [{"frequency": 230e9}, {"frequency": 1e11, "beam": ct.GaussianBeam(1e-4, 230e9)}])
def test_a_stored_plan_opens_beside_other_results(options):
    plan, chi2 = stored_in_gigahertz((ct.Plan(U, V, [1, 1], 1.0, **options), 3.0))
    assert chi2 == 3.0
    for opened in plan, pickle.loads(pickle.dumps(plan)):
        assert "below 1 MHz" in repr(opened)
        with pytest.raises(ValueError, match=IN_HZ):
            opened.chi2(ct.Point(1.0))


def test_a_stored_model_opens():
    model = stored_in_gigahertz(BLOB)
    assert model.reference_frequency == 230
    with pytest.raises(ValueError, match=IN_HZ):
        sample(model)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ct.Disk(1.0, arcsec, inc=35.0), "inc of the Disk .* degrees"),
        (ct.Point(1.0) + ct.Ring(1.0, arcsec, 0.0, inc=[0.5, -60.0]), r"inc of component 1 \(Ring\) .* degrees"),
        (ct.Image(np.ones((2, 2)), 1e-7, pa=86.0), "pa of the Image .* degrees"),
    ],
)
def test_each_call_warns_of_a_slip_in_the_model(model, message):
    plan = ct.Plan(U, V, [1, 1], 1.0, frequency=230e9)
    for call in plan.chi2, plan.sample, plan.gradient, lambda model: plan.dirty_image(4, 1e-7, model):
        with pytest.warns(UserWarning, match=message) as caught:
            call(model)
        assert [warning.filename for warning in caught] == [__file__]


def test_an_angle_that_warns_is_still_taken_as_radians():
    with pytest.warns(UserWarning, match="degrees"):
        samples = ct.sample(ct.Gaussian(1.0, 0.1 * arcsec, inc=35.0), U, V)
    expected = np.exp(-2 * (np.pi * 0.1 * arcsec * np.hypot(U * np.cos(35.0), V)) ** 2)
    np.testing.assert_allclose(samples, expected, atol=1e-6)
    with pytest.warns(UserWarning, match="degrees"):
        ct.Gaussian(1.0, 0.1 * arcsec, inc=35.0).to_image(8, 1e-7)


@pytest.mark.filterwarnings("error")
def test_what_a_fit_may_reach_does_not_warn():
    wandering = ct.Disk(1.0, arcsec, inc=np.array([-10, 185]) * deg, pa=np.array([-365, 400]) * deg)
    assert np.isfinite(ct.sample(wandering, U, V, frequency=15e6)).all()
