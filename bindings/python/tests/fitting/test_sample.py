"""`Fit.sample` beside posteriors that are known exactly."""

import numpy as np
import pytest
from scipy import signal, stats

import cittert as ct
from cittert._fitting.sampler.effective import effective_sizes

from .support import GUESS, TRUTH, exact_ring, observed, ring, scipy_fit

# Bright enough for the posterior to be Gaussian to well within what a thousand samples can tell.
DATA = observed(weight=1e5)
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
    assert posterior.calls < 1700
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
    with pytest.raises(ValueError, match="runs away in free: .* Bound it"):
        fit.sample(**QUIET)


@pytest.mark.filterwarnings("ignore::cittert.FitWarning")
@pytest.mark.parametrize("seed", range(3))
def test_a_faint_source_that_may_grow_until_no_baseline_sees_it(seed):
    data = observed(ct.Gaussian(0.12, 0.05 * ct.arcsec), rows=300, weight=3.0, seed=1)
    guess = {"flux": 0.1, "sigma": ct.Parameter(0.05, low=0)}
    fit = ct.fit(lambda flux, sigma: ct.Gaussian(flux, sigma * ct.arcsec), data, guess, vectorize=True)
    with pytest.raises(ValueError, match="runs away in (flux|sigma)"):
        fit.sample(seed=seed, progress=False)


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


def test_a_checkpoint_goes_on_where_it_stopped(fit, tmp_path):
    path = tmp_path / "chain.npz"
    with pytest.warns(ct.FitWarning, match="interrupted"):
        first = fit_that_will_raise(KeyboardInterrupt, 2500).sample(3000, checkpoint=path, **QUIET)
    # These calls would be too few for a fresh start.
    whole = fit.sample(3000, checkpoint=path, max_calls=2200, **QUIET)
    assert whole.converged and np.isin(first.samples["inc"], whole.samples["inc"]).mean() > 0.9
    assert len(np.unique(whole.samples["inc"])) > 3000
    assert_follows(whole, "inc", stats.norm(fit.values["inc"], fit.errors["inc"]).cdf)
    again = fit.sample(3000, checkpoint=path, **QUIET)
    assert np.array_equal(again.chain, whole.chain) and again.calls < whole.calls + 100


@pytest.mark.filterwarnings("ignore::cittert.FitWarning")
def test_a_checkpoint_of_walkers_on_a_bent_ridge(tmp_path):
    data, path = observed(ct.Point(10 * SIGMA), rows=100), tmp_path / "chain.npz"
    guess = dict.fromkeys("ab", ct.Parameter(3, low=1, high=12))
    fit = ct.fit(lambda a, b: ct.Point(a * b * SIGMA), data, guess, vectorize=True)
    short = fit.sample(max_calls=2000, checkpoint=path, **QUIET)
    assert "autocorrelation times of" in short.notes[0]
    # A shorter chain on so thin a ridge is worth less than it seems.
    posterior = fit.sample(4000, checkpoint=path, **QUIET)
    grid = np.linspace(1, 12, 1000)
    below = np.cumsum(stats.norm.pdf(np.outer(grid, grid), data.vis.real.mean() / SIGMA).sum(axis=1))
    assert posterior.converged
    assert_follows(posterior, "a", lambda a: np.interp(a, grid, below / below[-1]))


def test_a_checkpoint_of_something_else_is_refused_and_kept(fit, tmp_path):
    path = tmp_path / "chain.npz"
    fit.sample(50, checkpoint=path, **QUIET)
    held = path.read_bytes()
    others = {
        "other data": ct.fit(ring, observed(weight=1e5, seed=1), GUESS),
        "other parameters or bounds": ct.fit(ring, DATA, GUESS | {"inc": ct.Parameter(25, low=0)}),
    }
    for message, other in others.items():
        with pytest.raises(ValueError, match=message):
            other.sample(checkpoint=path, **QUIET)
    assert path.read_bytes() == held
    with pytest.raises(ValueError, match="go on from it"):
        ct.load(path)
    fit.save(path)
    with pytest.raises(ValueError, match="not a checkpoint"):
        fit.sample(checkpoint=path, **QUIET)


def test_the_users_exception_is_passed_on():
    with pytest.raises(ValueError, match="^mine$"):
        fit_that_will_raise(ValueError("mine"), 500).sample(**QUIET)


def test_bad_input(fit):
    for name, value in ("effective", 0), ("effective", 0.5), ("max_calls", -1):
        with pytest.raises((ValueError, TypeError), match=name):
            fit.sample(**{name: value}, **QUIET)
    with pytest.raises(ValueError, match="at most 10,000,000"):
        fit.sample(1e9)


@pytest.mark.parametrize("memory", [0, 0.5, 0.9])
def test_the_effective_size_of_an_autoregressive_chain(memory):
    noise = np.random.default_rng(0).standard_normal((2100, 32, 1))
    chain = signal.lfilter([1], [1, -memory], noise, axis=0)[100:]
    assert effective_sizes(chain) == pytest.approx(64_000 * (1 - memory) / (1 + memory), rel=0.12)


def test_walkers_that_never_meet_are_worth_few_samples():
    chain = np.random.default_rng(0).standard_normal((500, 32, 1))
    chain[:, :16] += 10
    assert effective_sizes(chain) < 100
