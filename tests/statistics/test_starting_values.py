"""`cittert fit` finds random skies with no guess. It has found one if it fits at least as well as the truth."""

import json

import numpy as np
import pytest
import workloads

import cittert as ct
from cittert import arcsec, deg
from cittert._command.main import main

RUNS, ROWS = 20, 3 * 903
MODELS = [
    *("point", "gaussian", "disk", "ring", "sphere", "sersic", "spergel"),
    *("point+point+point", "ring+point", "sersic+point", "gaussian+gaussian", "ring+gaussian"),
    *("ring+ring --concentric", "gaussian+ring+point --concentric"),
]


def coverage(seed):
    """Tracks that crowd the short baselines, as ALMA's do, or an even spread."""
    if seed % 2:
        return workloads.alma_uv(ROWS, seed)
    return np.random.default_rng([seed, 1]).normal(0, [[5e5], [3.5e5]], (2, ROWS))


def random_sky(kinds, is_concentric, empty, rng):
    """Each component is 15 to 300 times the noise. Half of the sums share a geometry, told or not."""

    def spread(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high)))

    def geometry():
        dra, ddec = middle + rng.uniform(-0.8, 0.8, 2) * arcsec
        return {"inc": np.arccos(rng.uniform(0.2, 1)), "pa": rng.uniform(0, 180) * deg, "dra": dra, "ddec": ddec}

    middle = rng.uniform(-3, 3, 2) * arcsec
    shared, is_shared, parts = geometry(), is_concentric or rng.random() < 0.5, []
    for kind in kinds:
        size = spread(0.15, 1.2) * arcsec
        shape = {
            "point": [],
            "gaussian": [size / 2],
            "ring": [size, spread(0.04, 0.3) * size],
            "sersic": [size / 2, rng.uniform(0.6, 4)],
            "spergel": [size / 2, rng.uniform(-0.6, 2)],
        }.get(kind, [size])
        part = getattr(ct, kind.title())(1.0, *shape, **(shared if is_shared and shape else geometry()))
        parts.append(spread(15, 300) / np.sqrt(empty.plan().chi2(part)) * part)
    return sum(parts)


@pytest.mark.parametrize("model", MODELS)
def test_random_skies_are_found(model, tmp_path):
    missed = {}
    for seed in range(RUNS):
        empty = ct.Visibilities(*coverage(seed), np.zeros(ROWS), 1e4)
        rng = np.random.default_rng([seed, MODELS.index(model), 2])
        sky = random_sky(model.split()[0].split("+"), "concentric" in model, empty, rng)
        data = empty.simulate(sky, seed=rng)
        data.write(tmp_path / "sky.npz")
        assert not main(["fit", f"{tmp_path}/sky.npz", "--no-figures", "-o", str(tmp_path), "--model", *model.split()])
        excess = json.loads((tmp_path / "sky/fit.json").read_text())["chi2"] - data.plan().chi2(sky)
        if excess > 0.1:
            missed[seed] = round(excess, 1)
    print("missed", model, missed)
    assert len(missed) <= RUNS // 20
