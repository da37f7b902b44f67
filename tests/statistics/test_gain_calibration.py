"""The default fit under antenna errors: its values and errors, and how often it finds gains that are not there."""

from itertools import product

import numpy as np
import pytest
from gains.support import blob, gaussian, observed, tracks

import cittert as ct
from cittert import deg

pytestmark = pytest.mark.filterwarnings("ignore::cittert.FitWarning")
ROWS = tracks(steps=2)
TRUTH, GUESS = {"flux": 0.01, "sigma": 0.2}, {"flux": 0.012, "sigma": 0.18}


def pulls_of(fit):
    return [(fit.values[name] - value) / fit.errors[name] for name, value in TRUTH.items()]


def test_flux_and_size_are_unbiased_and_their_intervals_calibrated():
    cases, each = list(product([0, 10, 20, 40], [100, 500, 3000])), 25
    pulls = np.zeros((len(cases), each, 2))
    for place, (phase, snr) in enumerate(cases):
        seeds = range(place * each, (place + 1) * each)
        observations = (observed(ROWS, snr=snr, phase=phase * deg, amplitude=0.05, seed=seed) for seed in seeds)
        fits = [ct.fit(blob, data, GUESS, vectorize=True) for data in observations]
        pulls[place] = list(map(pulls_of, fits))
        found, doubted = (np.mean([bool(getattr(fit, name)) for fit in fits]) for name in ("gains", "doubtful"))
        mean, spread = pulls[place].mean(axis=0).round(2), pulls[place].std(axis=0).round(2)
        print(f"{phase}° at {snr}: pulls {mean} ± {spread}; gains in {found:.0%}, doubt in {doubted:.0%}")
    held = np.mean(abs(pulls) < 1, axis=(0, 1))
    print(f"All: pulls {pulls.mean(axis=(0, 1)).round(2)}; 1 σ holds {held.round(3)}")
    assert abs(pulls.mean(axis=1)).max() < 3.5 / np.sqrt(each)
    assert abs(pulls.mean(axis=(0, 1))).max() < 0.2
    assert ((held > 0.62) & (held < 0.75)).all()


def wrong_sky(kind, rows, random):
    u, v = rows["u"], rows["v"]
    angle, share = random.uniform(0, 2 * np.pi), 10 ** random.uniform(-2, -0.5)
    distance = {
        "nothing": 0,
        "a companion": 10 ** random.uniform(-0.5, 0.8),
        "an asymmetry": random.uniform(0.05, 0.3),
    }[kind]
    sigma = 0.12 if kind == "an asymmetry" else 0.0
    other = gaussian(u, v, 0.01 * share, sigma, distance * np.cos(angle), distance * np.sin(angle))
    return gaussian(u, v) + (kind != "nothing") * other


@pytest.mark.parametrize("kind", ["nothing", "a companion", "an asymmetry"])
def test_no_gains_are_found_where_there_are_none(kind):
    arrays, found = [ROWS, tracks(12, 6, 6), tracks(27, 1, 20)], []
    for seed in range(240):
        random, rows = np.random.default_rng(seed), arrays[seed % 3]
        data = observed(rows, wrong_sky(kind, rows, random), snr=10 ** random.uniform(2, 3.5), phase=0, seed=seed)
        guess = GUESS | ({"dra": 0.0} if seed % 2 else {})
        found += [seed] * bool(ct.fit(blob, data, guess, vectorize=True, starts=1, check_errors=False).gains)
    print(f"With a model that lacks {kind}, gains are found in {len(found)} of 240: {found}")
    assert len(found) < 0.02 * 240
