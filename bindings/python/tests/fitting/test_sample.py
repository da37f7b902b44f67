"""`Fit.sample` beside posteriors that are known exactly."""

import numpy as np
import pytest
from scipy import signal, stats

import cittert as ct
from cittert._fitting.effective import effective_sizes

from .support import GUESS, TRUTH, exact_ring, observed, ring, scipy_fit

DATA = observed()
QUIET = {"seed": 0, "progress": False}
# The flux of a point in these has a Gaussian likelihood.
BLANK = observed(ct.Point(0.0), rows=100, seed=3)
MEAN, SIGMA = BLANK.vis.real.mean(), BLANK.weights.sum() ** -0.5


@pytest.fixture(scope="module")
def fit():
    return ct.fit(ring, DATA, GUESS, vectorize=True)


def assert_follows(posterior, name, cdf):
    """By Kolmogorov's test at about 0.1%."""
    assert stats.kstest(posterior.samples[name], cdf).statistic < 1.95 / posterior.effective[name] ** 0.5


@pytest.mark.parametrize("vectorize", [False, True])
def test_a_nearly_gaussian_posterior(vectorize, device, precision):
    fit = ct.fit(ring, DATA, GUESS, vectorize=vectorize, device=device, precision=precision)
    posterior = fit.sample(**QUIET)
    assert (posterior.converged, posterior.notes) == (True, ())
    assert min(posterior.effective.values()) >= 1000
    assert posterior.calls < 8000
    for name, (value, error) in scipy_fit(DATA, exact_ring, TRUTH).items():
        assert_follows(posterior, name, stats.norm(value, error).cdf)
        assert posterior.errors[name] == pytest.approx(error, rel=0.1)


@pytest.mark.filterwarnings("ignore::cittert.FitWarning")
@pytest.mark.parametrize("by", ["a bound", "a prior", "an invalid model"])
def test_a_posterior_that_is_cut_off(by):
    low = MEAN + SIGMA
    limits = {"a bound": {"low": low}, "a prior": {"prior": stats.uniform(low, 1)}, "an invalid model": {}}[by]
    fit = ct.fit(lambda flux: ct.Point(flux if flux >= low else np.nan), BLANK, {"flux": ct.Parameter(0.1, **limits)})
    assert_follows(fit.sample(**QUIET), "flux", stats.truncnorm(1, np.inf, MEAN, SIGMA).cdf)


@pytest.mark.filterwarnings("ignore::cittert.FitWarning")
def test_parameters_that_the_data_ignore_follow_their_priors():
    skewed = stats.gamma(2, scale=1e-7)
    guess = {"flux": 0, "skewed": ct.Parameter(3e-7, prior=skewed), "flat": ct.Parameter(2e9, low=1e9, high=1e10)}
    posterior = ct.fit(lambda flux, **_: ct.Point(flux), BLANK, guess, vectorize=True).sample(**QUIET)
    for name, known in {"flux": stats.norm(MEAN, SIGMA), "skewed": skewed, "flat": stats.uniform(1e9, 9e9)}.items():
        assert_follows(posterior, name, known.cdf)


def test_the_scale_of_a_few_weights_follows_a_gamma_distribution():
    data = observed(ct.Point(0.0), rows=4)
    fit = ct.fit(lambda scale: (ct.Point(0.0), ct.Calibration(weight_scale=scale)), data, {"scale": 1})
    known = stats.gamma(5, scale=2 / np.sum(data.weights * abs(data.vis) ** 2))
    posterior = fit.sample(**QUIET)
    assert_follows(posterior, "scale", known.cdf)
    assert posterior.calls < 6000


def test_a_seed_fixes_the_samples(fit):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first, again, other = (fit.sample(50, seed=seed, progress=False).chain for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first[0], other[0])
    assert np.array_equal(before, np.random.get_state()[1])  # noqa: NPY002


def test_the_progress_bar(fit, capsys):
    fit.sample(50, seed=0)
    assert "50/50 effective" in capsys.readouterr().err
    fit.sample(50, **QUIET)
    assert capsys.readouterr() == ("", "")


def test_falling_short_is_said(fit):
    with pytest.warns(ct.FitWarning, match=r"max_calls=1500.* of the 5000 effective samples"):
        posterior = fit.sample(5000, max_calls=1500, **QUIET)
    assert not posterior.converged
    assert posterior.calls <= 1500
    assert "NOT converged" in str(posterior)


def test_walkers_that_nothing_holds():
    with pytest.warns(ct.FitWarning, match="degenerate"):
        fit = ct.fit(lambda flux, free: ct.Point(flux), BLANK, {"flux": 0, "free": 1}, vectorize=True)
    with pytest.warns(ct.FitWarning, match="ran away in free"):
        assert not fit.sample(**QUIET).converged


def fit_that_will_raise(error, after):
    calls = []

    def failing(**values):
        if calls and calls.pop():
            raise error
        return ring(**values)

    fit = ct.fit(failing, DATA, GUESS)
    calls += [True] + [False] * after
    return fit


@pytest.mark.parametrize(("after", "note"), [(200, "may be biased"), (1500, "effective samples wanted$")])
def test_ctrl_c_keeps_the_samples(after, note, fit, capsys):
    with pytest.warns(ct.FitWarning, match=f"interrupted.*{note}"):
        posterior = fit_that_will_raise(KeyboardInterrupt, after).sample(5000, **QUIET)
    assert not posterior.converged
    assert posterior.errors == pytest.approx(fit.errors, rel=0.4)
    assert capsys.readouterr() == ("", "")


def test_the_users_exception_is_passed_on():
    with pytest.raises(ValueError, match="^mine$"):
        fit_that_will_raise(ValueError("mine"), 500).sample(**QUIET)


@pytest.mark.parametrize("options", [{"effective": 0}, {"effective": 0.5}, {"max_calls": -1}])
def test_bad_input(fit, options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        fit.sample(**options, **QUIET)


@pytest.mark.parametrize("memory", [0, 0.5, 0.9])
def test_the_effective_size_of_an_autoregressive_chain(memory):
    noise = np.random.default_rng(0).standard_normal((2100, 32, 1))
    chain = signal.lfilter([1], [1, -memory], noise, axis=0)[100:]
    assert effective_sizes(chain) == pytest.approx(64_000 * (1 - memory) / (1 + memory), rel=0.12)


def test_walkers_that_never_meet_are_worth_few_samples():
    chain = np.random.default_rng(0).standard_normal((500, 32, 1))
    chain[:, :16] += 10
    assert effective_sizes(chain) < 100
