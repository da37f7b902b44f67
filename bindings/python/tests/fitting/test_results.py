"""What is done with a fit and a posterior: tables, JSON, files, pickles, ArviZ and the corner plot."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import cittert as ct
from cittert._base.tables import rounded

from .support import GUESS, TRUTH, observed, ring

# Older releases of matplotlib call pyparsing by names that it has since deprecated.
pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning:matplotlib")
HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def fit():
    return ct.fit(lambda **p: ring(**p), observed(), GUESS | {"dra": ct.Parameter(0.03, fixed=True)}, vectorize=True)


@pytest.fixture(scope="module")
def posterior(fit):
    return fit.sample(300, seed=0, progress=False)


@pytest.mark.parametrize(
    ("numbers", "texts"),
    [
        ((34.8912, 0.2013), ["34.89", "0.20"]),
        ((1.0, 0.0996), ["1.00", "0.10"]),
        ((-1e-5, 0.5), ["0.00", "0.50"]),
        ((5.1234e10, 8.8e8), ["5.123e10", "0.088e10"]),
        ((-2.04e-7, 7.3e-9, 1.1e-8), ["-2.040e-7", "0.073e-7", "0.110e-7"]),
        ((83.0, 254.0), ["80", "250"]),
        ((1.5, np.inf), ["1.5", "inf"]),
    ],
)
def test_values_are_rounded_to_their_errors(numbers, texts):
    assert rounded(*numbers) == texts


def test_the_summaries_of_a_posterior(posterior):
    low, median, high = np.percentile(posterior.samples["inc"], [15.8655, 50, 84.1345])
    assert posterior.intervals()["inc"] == pytest.approx((low, high))
    assert posterior.intervals(0.9)["inc"] == pytest.approx(np.percentile(posterior.samples["inc"], [5, 95]))
    assert (posterior.values["inc"], posterior.values["dra"]) == (median, 0.03)
    row = next(line.split() for line in str(posterior).splitlines() if "inc" in line)
    assert list(map(float, row[1:4])) == pytest.approx([median, low - median, high - median], abs=0.05)
    with pytest.raises(ValueError, match="between 0 and 1"):
        posterior.intervals(68)


@pytest.mark.parametrize("vectorize", [False, True])
def test_derived_quantities(posterior, vectorize, tmp_path):
    more = posterior.derive(lambda radius, inc: {"minor": radius * np.cos(inc * ct.deg)}, vectorize=vectorize)
    more = more.derive(lambda **p: {"edge": p["minor"] + p["dra"]}, vectorize=vectorize)
    edge = posterior.samples["radius"] * np.cos(posterior.samples["inc"] * ct.deg) + 0.03
    assert more.samples["edge"] == pytest.approx(edge)
    assert (more.values["edge"], more.errors["edge"]) == pytest.approx((np.median(edge), edge.std()), rel=0.1)
    assert (more.free, more.derived, posterior.derived) == (posterior.free, ("minor", "edge"), ())
    more.save(tmp_path / "more.npz")
    assert "edge" in str(more) == str(ct.load(tmp_path / "more.npz"))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda inc: inc, "must return a dictionary"),
        (lambda inc: {"pa": inc}, "has pa already"),
        (lambda inc: {"pair": [inc, inc]}, "pair must be one real number"),
        (lambda inc: {"lost": np.nan}, "lost is nan at inc="),
    ],
)
def test_what_cannot_be_derived(posterior, function, message):
    with pytest.raises((TypeError, ValueError), match=message):
        posterior.derive(function)


def test_json(fit, posterior):
    for result in fit, posterior:
        read = json.loads(json.dumps(result.to_dict(), allow_nan=False))
        assert (read["values"], read["errors"], read["converged"]) == (result.values, result.errors, True)


def test_a_degenerate_fit_in_json_and_in_a_file(tmp_path):
    with pytest.warns(ct.FitWarning):
        fit = ct.fit(lambda unused, **p: ring(**p), observed(), GUESS | {"unused": 1})
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["errors"]["unused"] is None
    fit.save(tmp_path / "fit.npz")
    assert ct.load(tmp_path / "fit.npz").errors["unused"] == np.inf


def test_files_and_pickles(fit, posterior, tmp_path):
    for result, array in (fit, "covariance"), (posterior, "chain"), (posterior, "log_probability"):
        result.save(tmp_path / "result")
        for again in ct.load(tmp_path / "result"), pickle.loads(pickle.dumps(result)):
            assert (again.to_dict(), str(again)) == (result.to_dict(), str(result))
            assert np.array_equal(getattr(again, array), getattr(result, array))


def test_what_a_copy_of_a_fit_lacks(fit, tmp_path):
    fit.save(tmp_path / "fit.npz")
    with pytest.raises(AttributeError, match="call your function"):
        _ = ct.load(tmp_path / "fit.npz").model
    assert b"_fitting" not in pickle.dumps(fit)
    unpickled = pickle.loads(pickle.dumps(fit))
    assert fit.plan.chi2(unpickled.model) == fit.chi2
    with pytest.raises(AttributeError, match="fit again"):
        unpickled.sample()


def test_files_of_format_1_still_open():
    fit, posterior = ct.load(HERE / "fit-format-1.npz"), ct.load(HERE / "posterior-format-1.npz")
    assert fit.free == posterior.free == ("flux", "radius", "inc", "pa")
    assert (fit.dof, fit.values["dra"], posterior.fixed) == (1996, 0.03, {"dra": 0.03})
    for name in fit.free:
        assert fit.values[name] == pytest.approx(TRUTH[name], abs=3 * fit.errors[name])
        assert posterior.errors[name] == pytest.approx(fit.errors[name], rel=0.2)


def test_files_of_format_2_still_open():
    fit, posterior = ct.load(HERE / "fit-format-2.npz"), ct.load(HERE / "posterior-format-2.npz")
    assert (fit.weight_scale, fit.peaks[0].values) == (pytest.approx(0.5, rel=0.1), fit.values)
    assert posterior.values["diameter"] == 2 * posterior.values["radius"]
    assert posterior.log_evidence == pytest.approx(4062.48, abs=0.01)
    assert ct.compare({"fit": fit, "posterior": posterior}).probability["fit"] == pytest.approx(0.5)


def test_a_checkpoint_of_format_2_goes_on(tmp_path):
    data, path = observed(), shutil.copy(HERE / "checkpoint-format-2.npz", tmp_path)
    guess = {name: ct.Parameter(value, low=0, high=2 * value) for name, value in TRUTH.items()}
    guess["dra"] = ct.Parameter(0.03, fixed=True)
    fit = ct.fit(ring, ct.Visibilities(data.u, data.v, data.vis, 2 * data.weights), guess)
    stored = ct.load(HERE / "posterior-format-2.npz").samples["inc"]
    assert np.isin(stored, fit.sample(seed=1, progress=False, checkpoint=path).samples["inc"]).mean() > 0.9


def test_files_that_are_refused(fit, tmp_path):
    path = tmp_path / "file.npz"
    fit.save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    later = arrays["cittert_result"].item().replace('"format": 2', '"format": 3')
    writers = {
        "later release": lambda: np.savez(path, **arrays | {"cittert_result": later}),
        "allow_pickle": lambda: np.savez(path, **arrays | {"covariance": np.array([{}])}),
        "truncated": lambda: path.write_bytes(whole[: len(whole) // 2]),
        "cittert.read": lambda: observed().write(path),
        "not a saved result": lambda: path.write_bytes(pickle.dumps(fit)),
    }
    for message, write in writers.items():
        write()
        with pytest.raises(ValueError, match=f"file.npz: .*{message}"):
            ct.load(path)


@pytest.mark.filterwarnings("ignore")
def test_arviz_agrees_on_the_effective_size(posterior):
    arviz = pytest.importorskip("arviz")
    converted = posterior.to_arviz()
    assert np.array_equal(converted.posterior["inc"], posterior.chain[:, :, 2].T)
    assert float(arviz.ess(converted)["inc"]) == pytest.approx(posterior.effective["inc"], rel=0.3)


def test_the_corner_plot(posterior, tmp_path):
    pytest.importorskip("corner")
    figure = posterior.corner(["inc", "pa"], truths=TRUTH, labels=["$i$", "PA"])
    figure.savefig(tmp_path / "corner.pdf")
    top, _, joint, _ = figure.axes
    assert (joint.get_xlabel(), joint.get_ylabel()) == ("$i$", "PA")
    assert f"{posterior.values['inc']:.1f}"[:-2] in top.get_title()
    assert any(line.get_xdata()[0] == TRUTH["inc"] for line in top.lines)
    assert len(posterior.corner("flux").axes) == 1
    with pytest.raises(ValueError, match="no samples of dra"):
        posterior.corner(["dra"])
