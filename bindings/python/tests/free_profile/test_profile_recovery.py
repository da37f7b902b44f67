"""`fit_profile` finds discs that are known: simulated by the exact definitions, and published."""

import numpy as np
import pytest
import workloads
from files.support import GAUSSIAN_GEOMETRY, public_data
from scipy.integrate import trapezoid
from scipy.signal import find_peaks

import cittert as ct
from cittert import arcsec, deg

from .discs import DATA, GEOMETRY, OUTER, RADIUS, U, V, assert_recovers, disc, exact, intensity, observed

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def held():
    return ct.fit_profile(DATA, OUTER, **GEOMETRY)


@pytest.fixture(scope="module")
def free():
    return ct.fit_profile(DATA, OUTER)


def assert_agree(fit, other, sigmas=0.2):
    assert np.all(np.abs(fit.intensity - other.intensity) <= sigmas * other.error)
    np.testing.assert_allclose(fit.error, other.error, rtol=0.05)
    for name, error in other.geometry_errors.items():
        assert abs(fit.geometry[name] - other.geometry[name]) <= sigmas * error


def test_a_given_geometry_is_held(held):
    assert_recovers(held)
    assert held.geometry == GEOMETRY and not any(held.geometry_errors.values())


def test_the_model_has_the_stated_chi2_and_flux(free):
    vis = workloads.exact_profile(free.radius, free.intensity, np.append(U, 0), np.append(V, 0), **free.geometry)
    assert free.chi2 == pytest.approx(np.sum(DATA.weights * np.abs(DATA.vis - vis[:-1]) ** 2), abs=0.01)
    assert free.chi2 == pytest.approx(DATA.plan().chi2(free.model))
    assert free.flux == pytest.approx(vis[-1].real)
    truth = trapezoid(2 * np.pi * RADIUS * intensity(RADIUS), RADIUS) * np.cos(GEOMETRY["inc"])
    assert abs(free.flux - truth) < 3 * free.flux_error < 0.03 * truth


def test_the_geometry_is_about_as_certain_as_if_the_profile_were_known(free):
    assert_recovers(free)
    steps = {"inc": 1e-5, "pa": 1e-5, "dra": 1e-5 * arcsec, "ddec": 1e-5 * arcsec}

    def vis(**fields):
        return ct.sample(disc(optically_thin=True, **fields), U, V, tolerance=1e-11) * np.cos(GEOMETRY["inc"])

    slopes = np.array([(vis(**{name: GEOMETRY[name] + step}) - vis()) / step for name, step in steps.items()])
    least = np.sqrt(np.diag(np.linalg.inv((DATA.weights * slopes @ slopes.conj().T).real)))
    ratios = np.array(list(free.geometry_errors.values())) / least
    assert np.all(ratios > 0.95) and np.all(ratios[1:] < 1.15) and ratios[0] < 2


def test_a_free_geometry_widens_the_errors(free):
    at_the_same_place = ct.fit_profile(DATA, OUTER, **free.geometry)
    extra = np.linalg.eigvalsh(free.covariance - at_the_same_place.covariance)
    assert extra[0] > -1e-3 * extra[-1]
    assert (free.error[:-1] / at_the_same_place.error[:-1]).max() > 1.02


@pytest.mark.parametrize("names", [["inc"], ["pa"], ["dra"], ["inc", "pa"], ["dra", "ddec"]], ids=" ".join)
def test_any_part_of_the_geometry_can_be_held(names):
    fit = ct.fit_profile(DATA, OUTER, **{name: GEOMETRY[name] for name in names})
    assert_recovers(fit)
    assert [name for name, error in fit.geometry_errors.items() if error == 0] == names


@pytest.mark.parametrize(
    "geometry",
    [{"inc": 20 * deg, "pa": 10 * deg}, {"inc": 82 * deg, "pa": 170 * deg}, {"dra": -7 * arcsec, "ddec": 5 * arcsec}],
    ids=["nearly face-on", "nearly edge-on", "far from the phase centre"],
)
def test_the_geometry_needs_no_guess(geometry):
    assert_recovers(ct.fit_profile(observed(exact(**geometry)), OUTER), **geometry)


def test_a_ring_with_an_empty_middle_is_centred():
    ring = ct.Ring(0.1, 0.8 * arcsec, 0.05 * arcsec, **GEOMETRY)
    fit = ct.fit_profile(observed(ct.sample(ring, U, V)), OUTER)
    assert fit.radius[fit.intensity.argmax()] == pytest.approx(0.8 * arcsec, abs=0.01 * arcsec)
    assert all(abs(fit.geometry[name] - GEOMETRY[name]) < 3.5 * error for name, error in fit.geometry_errors.items())


def test_noise_around_a_compact_disc_does_not_fix_its_geometry():
    compact = ct.sample(ct.Gaussian(0.1, 0.06 * arcsec, **GEOMETRY), U, V)
    fits = [ct.fit_profile(observed(compact, 150, seed), OUTER) for seed in range(4)]
    pulls = [(fit.geometry[x] - GEOMETRY[x]) / fit.geometry_errors[x] for fit in fits for x in ("inc", "pa")]
    assert np.sqrt(np.mean(np.square(pulls))) < 1.7


def test_better_data_are_smoothed_less():
    ring = ct.sample(ct.Ring(0.1, 0.6 * arcsec, 0.02 * arcsec, **GEOMETRY), U, V)
    faint, bright = (ct.fit_profile(observed(ring, sigmas), OUTER, **GEOMETRY) for sigmas in (20, 2000))
    peak = 0.1 / ((2 * np.pi) ** 1.5 * 0.6 * 0.02 * arcsec**2 * np.cos(GEOMETRY["inc"]))
    assert faint.intensity.max() < 0.7 * peak < bright.intensity.max() < 1.05 * peak


def test_a_positive_profile_is_nearer_the_truth(held):
    fit = ct.fit_profile(DATA, OUTER, positive=True, **GEOMETRY)
    assert held.intensity.min() < 0 == fit.intensity.min()
    assert 0 < fit.chi2 - held.chi2 < 20
    outside = fit.radius > 0.35 * arcsec
    misses = [np.linalg.norm((one.intensity - intensity(one.radius))[outside]) for one in (fit, held)]
    assert misses[0] < misses[1]
    np.testing.assert_allclose(fit.error, held.error)


@pytest.mark.parametrize(("flux", "angle"), [(1e-6, 1.0), (1e4, 1e-4), (1.0, 100.0)])
def test_the_scales_of_flux_and_angle_do_not_matter(free, flux, angle):
    fit = ct.fit_profile(ct.Visibilities(U / angle, V / angle, flux * DATA.vis, DATA.weights / flux**2), angle * OUTER)
    assert np.all(np.abs(fit.intensity * angle**2 / flux - free.intensity) <= 0.1 * free.error)
    assert fit.geometry["dra"] / angle == pytest.approx(free.geometry["dra"], abs=0.1 * free.geometry_errors["dra"])


def test_rows_of_no_weight_change_nothing(free):
    flagged = ct.Visibilities([1e9, 1e3], [0, 0], [np.nan, 50], [0, 0])
    fit = ct.fit_profile(flagged.join(DATA), OUTER)
    assert_agree(fit, free, 0.01)
    assert fit.rows == len(DATA)


def test_a_plan_on_any_device_and_in_any_precision(free, device, precision):
    assert_agree(ct.fit_profile(DATA.plan(device=device, precision=precision), OUTER), free)


def test_many_rows_are_compressed_to_the_same_answer(free, precision):
    copies = 10
    many = ct.Visibilities(*(np.tile(x, copies) for x in (U, V, DATA.vis, DATA.weights / copies)))
    with pytest.warns(ct.FitWarning, match="reduced χ² is 0.0?[19]"):
        fit = ct.fit_profile(many, OUTER, trust_weights=True, precision=precision)
    assert_agree(fit, free)
    assert fit.chi2 == pytest.approx(free.chi2, abs=0.2)


def test_a_plan_that_keeps_no_rows(held):
    lean = ct.Plan.from_pieces([DATA], field_radius=2 * arcsec)
    fit = ct.fit_profile(lean, OUTER, **GEOMETRY)
    assert_agree(fit, held)
    assert fit.rows == len(DATA)
    with pytest.raises(ValueError, match="keeps no rows"):
        ct.fit_profile(lean, OUTER)


def test_a_mosaic_is_corrected_for_its_beams():
    beams = [ct.GaussianBeam(3 * arcsec, dra=east * arcsec) for east in (-1, 1)]
    options = {"beam": beams, "pointing": np.arange(len(U)) % 2, "exact_beam": True}
    tilt = {name: GEOMETRY[name] for name in ("inc", "pa")}
    assert_recovers(ct.fit_profile(observed(ct.sample(disc(), U, V, **options)), OUTER, **tilt, **options))


def test_two_bands_get_a_spectral_index():
    frequency = np.where(np.arange(len(U)) % 2, 100e9, 140e9)
    data = observed(exact() * (frequency / frequency.mean()) ** 2.5, frequency=frequency)
    held, fitted = ct.fit_profile(data, OUTER, spectral_index=2.5), ct.fit_profile(data, OUTER)
    for fit in held, fitted, ct.fit_profile(data, OUTER, **GEOMETRY):
        assert_recovers(fit)
        assert fit.model.reference_frequency == pytest.approx(frequency.mean())
        assert abs(fit.spectral_index - 2.5) <= 3 * fit.spectral_index_error
    # The two bands give a slope in ln V over half of ln 1.4, from a source of 300 σ.
    assert fitted.spectral_index_error == pytest.approx(2 / np.log(1.4) / 300, rel=0.5)


def test_as209_has_its_published_rings_and_geometry():
    fit = ct.fit_profile(ct.read(public_data("as209.npz")), 1.6 * arcsec)
    assert fit.weight_scale == pytest.approx(1 / 1.2, rel=0.01)
    # Guzmán et al. (2018) give these angles, and rings at 74 and 120 au for a distance of 121 pc.
    for name, value, error in ("inc", 34.88, 0.2), ("pa", 85.76, 0.38):
        assert fit.geometry[name] / deg == pytest.approx(value, abs=2 * error)
        assert fit.geometry_errors[name] / deg == pytest.approx(error / fit.weight_scale**0.5, rel=0.2)
    rings = fit.radius[find_peaks(fit.intensity, prominence=0.1 * fit.intensity.max())[0]]
    assert rings / arcsec == pytest.approx([0.612, 0.997], abs=0.015)
    assert fit.flux == pytest.approx(0.262, abs=0.002)


def test_galarios_table_gives_its_gaussian():
    data = ct.read(public_data("galario_uvtable.txt"), wavelength=1e-3)
    with pytest.warns(ct.FitWarning, match="reduced χ² is 0.647"):
        fit = ct.fit_profile(data, 1.5 * arcsec, trust_weights=True)
    for name, (value, error) in GAUSSIAN_GEOMETRY.items():
        unit = deg if name in ("inc", "pa") else arcsec
        assert fit.geometry[name] / unit == pytest.approx(value, abs=error)
        assert fit.geometry_errors[name] / unit == pytest.approx(error, rel=0.15)
    gaussian = 10**10.7084 * np.exp(-0.5 * (fit.radius / (0.285 * arcsec)) ** 2)
    assert np.abs(fit.intensity - gaussian).max() < 0.08 * gaussian[0]
