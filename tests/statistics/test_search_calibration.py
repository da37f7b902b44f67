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


def searches(case, sky, runs, **settings):
    factor, options = CASES[case]
    vis = DATA.plan(**{name: options[name] for name in ("beam", "pointing") if name in options}).sample(sky)
    for seed in range(runs):
        yield DATA.simulate(vis, seed=seed).replace(weights=factor * DATA.weights).image(**options).search(**settings)


@pytest.mark.parametrize("case", CASES)
def test_false_alarms_come_at_the_stated_rate(case):
    found = searches(case, ct.Point(0.0), RUNS, false_alarm=CHANCES[0])
    least = np.array([min((source.false_alarm for source in one.sources), default=1) for one in found])
    rates = (least[:, None] <= CHANCES).mean(axis=0)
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
