"""`cittert fit` finds random skies with no guess, or else says that its fit is doubtful."""

from itertools import permutations

import numpy as np
from command.support import fitted
from test_fit_checks import coverage

import cittert as ct
from cittert import arcsec, deg
from cittert._command.recipe import FIELDS, UNITS, Recipe

RUNS, ROWS = 29, 3 * 903
MODELS = [
    *("point", "gaussian", "disk", "ring", "sphere", "sersic", "spergel"),
    *("point+point+point", "ring+point", "sersic+point", "gaussian+gaussian", "ring+gaussian"),
    *("ring+ring --concentric", "gaussian+ring+point --concentric"),
]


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


def furthest(recipe, sky, found):
    """How many errors the worst parameter is from the truth, with equal parts matched as suits best."""

    def pull(name, true, one):
        miss = one["value"] - true / UNITS[FIELDS[name].unit]
        return abs((miss + 90) % 180 - 90 if name == "pa" else miss) / (one["error"] or np.inf)

    kinds = [part.kind for part in recipe.parts]
    orders = (order for order in permutations(sky.components) if [type(x).__name__.lower() for x in order] == kinds)
    return min(
        max(
            pull(name, getattr(part, name), found[full])
            for part, own in zip(order, recipe.names, strict=True)
            for name, full in own.items()
        )
        for order in orders
    )


def tried(model, seed, folder):
    """The furthest parameter in σ, the χ² above the truth's, and the notes. Weights are up to four times off."""
    empty = ct.Visibilities(*coverage(ROWS, seed), np.zeros(ROWS), 1e4)
    rng = np.random.default_rng([seed, MODELS.index(model), 2])
    recipe = Recipe.parse(model.split()[0], {}, "concentric" in model)
    sky = random_sky([part.kind for part in recipe.parts], recipe.concentric, empty, rng)
    data, factor = empty.simulate(sky, seed=rng), 4 ** rng.uniform(-1, 1)
    data.replace(weights=factor * data.weights).write(folder / "sky.npz")
    facts = fitted(folder / "sky.npz", f"--model {model}", folder)
    return furthest(recipe, sky, facts["parameters"]), facts["chi2"] / factor - data.plan().chi2(sky), facts["notes"]


def test_random_skies(tmp_path, capsys):
    results = {(model, seed): tried(model, seed, tmp_path) for model in MODELS for seed in range(RUNS)}
    capsys.readouterr()
    missed = [case for case, (_, excess, _) in results.items() if excess > 0.1]
    wrong = [case for case, (off, _, _) in results.items() if off > 5]
    unnoticed = [case for case in wrong if not results[case][2]]
    doubted = [case for case, (_, _, notes) in results.items() if notes and case not in wrong]
    print(f"of {len(results)}: missed {missed}\nwrong {wrong}\nunnoticed {unnoticed}\nright but doubted {doubted}")
    assert len(unnoticed) < 0.01 * len(results)
    assert len(doubted) < 0.03 * (len(results) - len(wrong))
    assert len(missed) < 0.02 * len(results)
