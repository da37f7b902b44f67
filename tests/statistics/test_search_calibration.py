"""The rates that a search states, over many seeded simulations on the tracks of an array like ALMA."""

import numpy as np
import pytest
import workloads

import cittert as ct
from cittert import arcsec

RUNS = 1000
CHANCES = np.array([0.3, 0.1, 0.01])
ROWS = 3 * 903
FIELD = {"field_of_view": 1.5 * arcsec}
BEAMS = [ct.GaussianBeam(0.8 * arcsec, dra=east * arcsec) for east in (-0.5, 0, 0.5)]
# Each has a factor on the true weights, and the options of its image.
CASES = {
    "natural": (1, FIELD),
    "Briggs": (1, FIELD | {"robust": 0}),
    "weights too high": (3, FIELD),
    "one beam": (1, {"beam": BEAMS[0]}),
    "mosaic": (1, {"beam": BEAMS, "pointing": np.arange(ROWS) // 903}),
}
DATA = ct.Visibilities(*workloads.alma_uv(ROWS), np.zeros(ROWS), 200 * 2.0 ** (np.arange(ROWS) // 903))

pytestmark = pytest.mark.filterwarnings("ignore:.*scatters? by")


def images(case, sky, runs):
    factor, options = CASES[case]
    vis = DATA.plan(**{name: options[name] for name in ("beam", "pointing") if name in options}).sample(sky)
    for seed in range(runs):
        yield DATA.simulate(vis, seed=seed).replace(weights=factor * DATA.weights).image(**options)


def searches(case, sky, runs):
    return (image.search() for image in images(case, sky, runs))


@pytest.mark.parametrize("case", CASES)
def test_false_alarms_come_at_the_stated_rate(case):
    # Each chance has a search of its own. A lax one fits further peaks of the noise, which can raise the first.
    alarms = np.zeros((RUNS, len(CHANCES)), bool)
    for own, image in zip(alarms, images(case, ct.Point(0.0), RUNS), strict=True):
        own[:] = [bool(image.search(false_alarm=chance).sources) for chance in CHANCES]
    rates = alarms.mean(axis=0)
    print(case, rates)
    # The formula counts peaks as independent, so it errs on the safe side where sidelobes make them come together.
    error = np.sqrt(CHANCES * (1 - CHANCES) / RUNS)
    assert (rates < CHANCES + 3 * error).all() and (rates > 0.75 * CHANCES - 3 * error).all()


@pytest.mark.parametrize("case", CASES)
def test_limits_hold_a_source_too_faint_to_find(case):
    runs, place = 400, {"dra": -0.2 * arcsec, "ddec": 0.1 * arcsec}
    flux = next(searches(case, ct.Point(0.0), 1)).upper_limit(**place)
    found = searches(case, ct.Point(flux, **place), runs)
    held = np.mean([one.upper_limit(sigma=1.2816, **place) > flux for one in found])
    print(case, held)
    assert held == pytest.approx(0.9, abs=3 * np.sqrt(0.9 * 0.1 / runs))


@pytest.mark.filterwarnings("ignore")  # a fit's doubts, and that the weights are off
def test_limits_on_a_fitted_disc_hold():
    """Points of up to 12 times the noise, anywhere on a disc whose six fields are fitted, under wrong weights."""

    def disc(flux, sigma, inc, pa, dra, ddec):
        return ct.Gaussian(flux, sigma * arcsec, inc=inc, pa=pa, dra=dra * arcsec, ddec=ddec * arcsec)

    (u, v), rows, noise = np.random.default_rng(0).normal(0, 4e5, (2, 1000)), 1000, 1e-3
    truth = {"flux": 0.05, "sigma": 0.12, "inc": 0.8, "pa": 0.0, "dra": 0.0, "ddec": 0.0}
    smooth = 0.05 * np.exp(-2 * (np.pi * 0.12 * arcsec) ** 2 * ((u * np.cos(0.8)) ** 2 + v**2))
    exceeded = []
    for seed in range(600):
        random = np.random.default_rng(seed)
        flux, (east, north) = random.uniform(0, 12) * noise / np.sqrt(rows), random.normal(0, 0.08, 2) * arcsec
        vis = smooth + flux * np.exp(2j * np.pi * (u * east + v * north))
        vis += noise * random.normal(size=2 * rows).view(complex)
        data = ct.Visibilities(u, v, vis, random.choice([0.3, 1, 3]) / noise**2)
        model = ct.fit(disc, data, truth, vectorize=True, starts=1).model
        found = data.image(model, field_of_view=2 * arcsec).search()
        exceeded.append([flux > found.upper_limit(dra=east, ddec=north, sigma=sigma) for sigma in (1, 2, 3)])
    ones, twos, threes = np.sum(exceeded, axis=0)
    print(f"of 600, above the limit at 1, 2 and 3 σ: {ones}, {twos}, {threes}; expected at most 95, 14 and 0.8")
    assert 40 < ones < 120 and twos < 25 and threes < 5
