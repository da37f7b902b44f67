"""What a fit checks of itself: its weights, its spectrum, its peak and its errors."""

import pickle

import numpy as np
import pytest
from gains.support import blob
from scipy import stats

import cittert as ct
from cittert import arcsec

from .support import GUESS, TRUTH, assert_agrees, exact_blob, exact_ring, observed, ring, scipy_fit

pytestmark = pytest.mark.filterwarnings("error")
DATA = observed()


def noise(shape, seed=1):
    return np.random.default_rng(seed).normal(size=(*np.atleast_1d(shape), 2)).view(complex)[..., 0]


@pytest.mark.parametrize("factor", [4, 1 / 128, 1e-8])
@pytest.mark.parametrize("form", [lambda data: data, ct.Visibilities.plan])
def test_weights_are_scaled_to_the_scatter(factor, form):
    right, fit = ct.fit(ring, DATA, GUESS), ct.fit(ring, form(DATA.replace(weights=factor * DATA.weights)), GUESS)
    assert right.weight_scale == 1
    assert fit.chi2 == pytest.approx(factor * right.chi2, rel=1e-6)
    assert fit.weight_scale == pytest.approx(fit.dof / fit.chi2, rel=0.002)
    scaled = DATA.replace(weights=fit.weight_scale * factor * DATA.weights)
    assert_agrees(fit, scipy_fit(scaled, exact_ring, TRUTH))
    assert fit.log_likelihood == pytest.approx(scaled.plan().log_likelihood(fit.model), abs=1e-6)
    assert "weights are multiplied by" in str(fit)


def test_each_dataset_has_its_own_scale(device):
    dataset = np.arange(3000) % 3 * 2
    data = observed(rows=3000, dataset=dataset)
    data = data.replace(weights=data.weights * np.array([1, 0, 5, 0, 0.1])[dataset])
    fit = ct.fit(ring, data, GUESS, device=device)
    assert fit.weight_scale[0] == 1
    assert fit.weight_scale[[2, 4]] == pytest.approx([0.2, 10], rel=0.1)
    assert_agrees(fit, scipy_fit(data.replace(weights=data.weights * fit.weight_scale[dataset]), exact_ring, TRUTH))
    assert fit.sample(300, seed=0, progress=False).errors == pytest.approx(fit.errors, rel=0.15)


def test_small_datasets_share_a_scale():
    data = observed(dataset=np.arange(1000) // 5)
    scales = ct.fit(ring, data.replace(weights=1.5 * data.weights), GUESS).weight_scale
    assert scales == pytest.approx(np.full(200, 1 / 1.5), rel=0.03)


def two_bands(frequency=(230e9, 345e9)):
    """A Gaussian whose index is 2.5, with the same antennas at each frequency."""
    frequency = np.array(frequency)
    u, v = np.random.default_rng(0).normal(0, 1.5e5, (2, 1500, 1)) * frequency / 230e9
    data = ct.Visibilities(u, v, np.zeros(u.shape, complex), 1e4, frequency)
    return data.replace(vis=exact_with_index(data, 0.05, 0.2, 2.5) + 0.01 * noise(u.size))


def exact_with_index(data, flux, sigma, index):
    return exact_blob(data, flux, sigma) * (data.frequency / data.frequency.mean()) ** index


@pytest.mark.parametrize("vectorize", [False, True])
def test_a_wide_band_gets_a_spectral_index(vectorize):
    data = two_bands()
    truth = {"flux": 0.05, "sigma": 0.2, "index": 2.5}
    known = scipy_fit(data, exact_with_index, truth, lambda index, **_: [index / 4])
    fit = ct.fit(blob, data, {"flux": 0.04, "sigma": 0.15}, vectorize=vectorize)
    assert (fit.spectral_index, fit.spectral_index_error) == pytest.approx(known.pop("index"), rel=0.002)
    assert_agrees(fit, known)
    assert (fit.free, fit.dof, fit.reference_frequency) == (("flux", "sigma"), 5997, pytest.approx(287.5e9))
    assert data.plan().chi2(fit.model) == pytest.approx(fit.chi2)


def test_an_index_is_held_or_left_to_the_model():
    data, guess = two_bands(), {"flux": 0.04, "sigma": 0.15}
    held = ct.fit(blob, data, guess, spectral_index=2.5)
    assert_agrees(held, scipy_fit(data, lambda data, **p: exact_with_index(data, index=2.5, **p), guess))

    def own(flux, sigma):
        return ct.Gaussian(flux, sigma * arcsec, spectral_index=2.5, reference_frequency=287.5e9)

    stated = ct.fit(own, data, guess)
    assert (held.spectral_index, stated.spectral_index) == (2.5, None)
    assert stated.values == pytest.approx(held.values, rel=1e-4)
    assert ct.fit(blob, two_bands((230e9, 234e9)), guess).spectral_index is None
    assert ct.fit(blob, data, guess, spectral_index=None).values["sigma"] < 0.19


@pytest.mark.parametrize("radius", [0.05, 0.25, 0.95, 1.4, 2.0])
@pytest.mark.parametrize("weight", [1e2, 1e4])
def test_a_ring_is_found_from_a_radius_that_is_far_off(radius, weight):
    def thin(flux, radius):
        return ct.Ring(flux, radius * arcsec, 0.05 * arcsec)

    data = observed(thin(0.2, 0.6), rows=3000, weight=weight, spread=5e5)
    fit = ct.fit(thin, data, {"flux": 0.1, "radius": radius})
    assert abs(fit.values["radius"] - 0.6) < 3 * fit.errors["radius"] < 0.02
    assert fit.peaks[0].values == fit.values
    assert [peak.chi2 for peak in fit.peaks] == sorted(peak.chi2 for peak in fit.peaks)


def test_one_start_keeps_to_its_peak_and_is_doubtful():
    with pytest.warns(ct.FitWarning, match="residuals hold structure"):
        fit = ct.fit(ring, DATA, GUESS | {"dra": 1.2}, starts=1, check_errors=False)
    assert fit.doubtful
    assert len(fit.peaks) == 1
    assert abs(fit.values["dra"] - TRUTH["dra"]) > 0.3


def test_a_companion_is_found_in_polar_coordinates():
    def pair(flux, apart, angle):
        return ct.Point(0.1) + ct.Point(flux, dra=apart * np.sin(angle) * arcsec, ddec=apart * np.cos(angle) * arcsec)

    fit = ct.fit(pair, observed(pair(0.015, 2.0, 1.0)), {"flux": 0.01, "apart": 1.2, "angle": 2.2})
    assert (fit.values["apart"], fit.values["angle"]) == pytest.approx((2.0, 1.0), abs=0.05)


def test_what_the_function_raises_far_from_the_start_is_no_error():
    def touchy(flux, dra):
        if np.any(abs(dra) > 1):
            raise LookupError
        return ct.Point(flux, dra=dra * arcsec)

    for vectorize in False, True:
        fit = ct.fit(touchy, observed(ct.Point(0.01)), {"flux": 0.01, "dra": 0.0}, vectorize=vectorize)
        assert abs(fit.values["dra"]) < 3 * fit.errors["dra"]


def test_rivals_are_listed_with_their_shares():
    """A binary on a narrow range of baselines, beside a sum over a grid."""
    random = np.random.default_rng(2)
    length, angle = random.uniform(4.6e5, 5.4e5, 600), random.uniform(1.35, 1.79, 600)
    u, v, sigma = length * np.sin(angle), length * np.cos(angle), 1e-4 * np.sqrt(600)
    left = 7e-4 * np.exp(2j * np.pi * u * 0.6 * arcsec) + sigma * noise(600, seed=3)
    apart, flux = np.linspace(0.05, 1.5, 1451), np.linspace(0, 2e-3, 81)[:, None]
    match = (left.conj() * np.exp(2j * np.pi * u * apart[:, None] * arcsec)).real.sum(1)
    density = np.exp((flux * match - 300 * flux**2) / sigma**2).sum(0)

    start = {"apart": ct.Parameter(0.2, low=0.05, high=1.5), "flux": ct.Parameter(5e-4, low=0, high=2e-3)}
    data = ct.Visibilities(u, v, 0.01 + left, sigma**-2)
    with pytest.warns(ct.FitWarning, match="other peaks hold"):
        fit = ct.fit(lambda apart, flux: ct.Point(0.01) + ct.Point(flux, dra=apart * arcsec), data, start)
    assert fit.values["apart"] == pytest.approx(apart[density.argmax()], abs=0.002)
    assert sum(peak.probability for peak in fit.peaks) == pytest.approx(1)
    for peak in fit.peaks:
        share = density[abs(apart - peak.values["apart"]) < 0.2].sum() / density.sum()
        assert peak.probability == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("form", [lambda data: data, lambda data: ct.Plan.from_pieces([data], field_radius=2 * arcsec)])
def test_structure_that_remains_is_doubtful(form, device):
    data = observed(ring(**TRUTH) + ct.Point(0.012, dra=-0.5 * arcsec, ddec=1.0 * arcsec))
    with pytest.warns(ct.FitWarning, match=r"residuals hold structure, of \d+\.\d σ at -0\.[45]\d*, (1|0\.9)"):
        fit = ct.fit(ring, form(data), GUESS)
    image = data.image(fit.model)
    assert fit.residual_peak == pytest.approx(np.sqrt(fit.weight_scale) * image.pixels.max() / image.noise, rel=0.1)
    assert "DOUBTFUL" in str(fit)


def test_faint_and_wide_structure_is_seen():
    data = observed(ct.Point(0.1) + ct.Gaussian(0.1, 1.5 * arcsec), rows=4000)
    with pytest.warns(ct.FitWarning, match="arcsec wide"):
        fit = ct.fit(ct.Point, data, {"flux": 0.1})
    image = data.image(fit.model)
    assert image.pixels.max() / image.noise < 5 < fit.residual_peak


def root_mean_square(grid, log_density, centre):
    return np.sqrt(np.average((grid - centre) ** 2, weights=np.exp(log_density - log_density.max())))


def test_a_prior_with_a_corner():
    data, prior = observed(ct.Point(1.0), rows=200, weight=1), stats.laplace(1, 0.02)
    fit = ct.fit(ct.Point, data, {"flux": ct.Parameter(1.01, prior=prior)})
    grid = np.linspace(0.5, 1.5, 2001)
    log_density = prior.logpdf(grid) - 100 * (grid - data.vis.real.mean()) ** 2
    assert fit.errors["flux"] == pytest.approx(root_mean_square(grid, log_density, fit.values["flux"]), rel=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_a_size_near_zero_has_the_error_of_its_posterior(seed):
    data = observed(blob(0.04, 0.005), seed=seed)
    fit = ct.fit(blob, data, {"flux": 0.03, "sigma": ct.Parameter(0.05, low=0)}, vectorize=True)
    grid = np.linspace(0, 0.15, 600)
    shapes = exact_blob(data, 1.0, grid[:, None])
    overlap, norm = shapes @ (data.weights * data.vis.real), shapes**2 @ data.weights
    known = root_mean_square(grid, overlap**2 / norm / 2 - np.log(norm) / 2, fit.values["sigma"])
    assert fit.errors["sigma"] == pytest.approx(known, rel=0.25)


def test_the_criterion_picks_the_number_of_points():
    def points(**fluxes):
        return ct.Points(np.arange(len(fluxes)) * arcsec, np.zeros(len(fluxes)), list(fluxes.values()))

    data = observed(points(a=0.1, b=0.005))
    fits = [ct.fit(points, data, dict.fromkeys("abc"[:count], 0.01)) for count in (1, 2, 3)]
    assert np.argmin([fit.bic for fit in fits]) == 1
    assert fits[2].bic - fits[1].bic == pytest.approx(fits[2].chi2 - fits[1].chi2 + np.log(2000))


@pytest.mark.parametrize("vectorize", [False, True])
def test_a_joint_fit_is_one_of_all_the_rows(vectorize, tmp_path):
    def stokes(share, **others):
        return {"I": ring(**others), "Q": share * ring(**others)}

    truth, dataset = stokes(0.2, **TRUTH), np.repeat([0, 1], 1000)
    first, second = observed(truth["I"]), observed(truth["Q"], seed=1)
    data = {"I": first.plan(), "Q": second.replace(weights=3 * second.weights)}
    fit = ct.fit(stokes, data, GUESS | {"share": 0.1}, vectorize=vectorize, tolerance=1e-8)
    assert fit.weight_scale == {"I": 1, "Q": pytest.approx(1 / 3, rel=0.1)}

    weights = np.append(first.weights, 3 * fit.weight_scale["Q"] * second.weights)
    both = ct.Visibilities(np.tile(first.u, 2), np.tile(first.v, 2), np.append(first.vis, second.vis), weights)
    known = scipy_fit(both, lambda rows, share, **p: share**dataset * exact_ring(rows, **p), TRUTH | {"share": 0.2})
    assert_agrees(fit, known)
    assert fit.chi2 == pytest.approx(sum(fit.plan[key].chi2(fit.model[key]) for key in data))
    assert fit.sample(300, seed=0, progress=False).errors == pytest.approx(fit.errors, rel=0.15)

    fit.save(tmp_path / "fit.npz")
    for copy in ct.load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit)):
        assert (copy.to_dict(), str(copy)) == (fit.to_dict(), str(fit))
    assert copy.model["Q"].flux == fit.model["Q"].flux


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"starts": 0}, ValueError, "starts"),
        ({"starts": "many"}, ValueError, "starts is 'many'"),
        ({"spectral_index": "dust"}, ValueError, "spectral_index is 'dust'"),
        ({"spectral_index": 2}, ValueError, "frequency"),
        ({"data": {}}, ValueError, "at least one key"),
        ({"data": {"a": DATA, "b": "b.ms"}}, TypeError, r"data\['b'\] must be"),
        ({"data": {"a": DATA, "b": DATA.replace(weights=0)}}, ValueError, "in b, there is nothing to fit"),
        ({"data": {"a": DATA}, "function": lambda **p: {"b": ring(**p)}}, ValueError, r"keys \['b'\]"),
        ({"function": lambda **p: {"b": ring(**p)}}, TypeError, "give the data as a dictionary"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        ct.fit(**{"function": ring, "data": DATA, "parameters": GUESS} | arguments)
