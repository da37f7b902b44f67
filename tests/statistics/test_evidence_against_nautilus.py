"""The evidence and the posterior of ten parameters, beside those of a nested sampler that starts from the prior."""

import numpy as np
import pytest
import workloads

import cittert as ct
from cittert import arcsec, deg

nautilus = pytest.importorskip("nautilus")

# The truth, and the bounds.
PARAMETERS = {
    "flux": (0.2, 0, 0.5),
    "radius": (0.6, 0.4, 0.8),
    "sigma": (0.08, 0, 0.2),
    "inc": (35, 0, 70),
    "pa": (86, 30, 150),
    "dra": (0.03, -0.2, 0.2),
    "ddec": (-0.02, -0.2, 0.2),
    "core": (0.03, 0, 0.1),
    "core_sigma": (0.05, 0, 0.3),
    "gap": (0.0, -0.1, 0.1),
}


def disc(flux, radius, sigma, inc, pa, dra, ddec, core, core_sigma, gap):
    geometry = {"inc": inc * deg, "pa": pa * deg, "ddec": ddec * arcsec}
    ring = ct.Ring(flux, radius * arcsec, sigma * arcsec, dra=dra * arcsec, **geometry)
    return ring + ct.Gaussian(core, core_sigma * arcsec, dra=(dra + gap) * arcsec, **geometry)


@pytest.mark.filterwarnings("ignore::cittert.FitWarning")
@pytest.mark.parametrize("weight", [1e4, 3e2], ids=["bright", "faint"])
def test_a_ring_and_its_core(weight):
    truth, low, high = np.array(list(PARAMETERS.values()), float).T
    data = ct.Visibilities(*workloads.alma_uv(300), np.zeros(300, complex), weight).simulate(disc(*truth), seed=0)
    guess = {name: ct.Parameter(start, low=a, high=b) for name, (start, a, b) in PARAMETERS.items()}
    posterior = ct.fit(disc, data, guess, vectorize=True, trust_weights=True).sample(seed=0, progress=False)

    plan = data.plan()
    options = {"n_dim": len(truth), "vectorized": True, "n_live": 1000, "n_networks": 1, "seed": 0}
    nested = nautilus.Sampler(lambda x: low + x * (high - low), lambda x: plan.log_likelihood(disc(*x.T)), **options)
    nested.run(n_eff=3000, discard_exploration=True)
    print(f"{posterior.log_evidence:.3f} from {posterior.calls} calls")
    print(f"nautilus: {nested.log_z:.3f} from {nested.n_like}")
    assert posterior.converged
    assert abs(posterior.log_evidence - nested.log_z) < 0.15
    points, log_weights, _ = nested.posterior()
    for (name, ours), theirs in zip(posterior.samples.items(), points.T, strict=True):
        assert np.exp(log_weights) @ (theirs < np.median(ours)) == pytest.approx(0.5, abs=0.06), name
