"""The band of `fit_profile` holds the standard disc about as often as it claims to, and so do the geometry's errors."""

import numpy as np
import pytest
import workloads
from references import TRUTH, standard_disc

import cittert as ct

SIMULATIONS, ROWS = 20, 100_000
DISC = standard_disc(**TRUTH)
GEOMETRY = {name: DISC[name] for name in ("inc", "pa", "dra", "ddec")}


@pytest.mark.parametrize("held", [GEOMETRY, {}], ids=["geometry given", "geometry free"])
def test_the_band_holds_the_standard_disc(held):
    rows = workloads.data(ROWS)
    # As sensitive as the standard fit's million rows.
    blank = ct.Visibilities(rows.u, rows.v, np.zeros(ROWS, complex), 10 * rows.w * 1e6 / ROWS)
    shares, pulls = [], []
    for seed in range(SIMULATIONS):
        profile = ct.fit_profile(blank.simulate(ct.Profile(**DISC), seed=seed), DISC["radius"][-1], **held)
        assert profile.notes == ()
        truth = np.interp(profile.radius, DISC["radius"], DISC["intensity"])
        shares.append(np.mean(abs(profile.intensity - truth) <= profile.error))
        free = GEOMETRY.keys() - held.keys()
        pulls += [(profile.geometry[name] - GEOMETRY[name]) / profile.geometry_errors[name] for name in free]
    print(f"held at {np.mean(shares):.1%} of radii, from {min(shares):.1%} to {max(shares):.1%}")
    assert 0.55 < np.mean(shares) < 0.9
    if pulls:
        print(f"the geometry is off by {np.std(pulls):.2f} of its errors")
        assert 0.75 < np.sqrt(np.mean(np.square(pulls))) < 1.25
