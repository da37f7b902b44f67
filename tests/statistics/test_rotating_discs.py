"""The standard disc and galaxy are recovered from two executions in TOPO, with errors that hold the truth.

The sky is a direct sum over benches/drawn.py on fine pixels and velocities, and the Doppler shifts are astropy's. A few
hundred baselines have the weight of all of a large programme's.
"""

from dataclasses import replace

import drawn
import numpy as np
import pytest
from lines import ALMA, CENTRE, DAY, REST, disc_of, fine_visibilities, hertz, in_channels, topo_to_lsrk
from references import LIGHT
from scipy.linalg import toeplitz
from scipy.ndimage import convolve1d
from workloads import alma_uv

import cittert as ct

SIMULATIONS, BASELINES, TIMES = 400, 400, 20
IMAGE_NOISE = {"disc": 1e-3, "galaxy": 5e-5}  # Jy, in one channel
# The fields, their truth, the channels' velocities and binning, the longest baseline, and the steps to a channel.
CASES = {
    "disc": (drawn.standard_disc, drawn.DISC, drawn.DISC_VELOCITIES, 1, 2e6, 5),
    "galaxy": (drawn.standard_galaxy, drawn.GALAXY, drawn.GALAXY_EDGES[1:] - 10e3, 0, 1e6, 8),
}


class Observation:
    """Two executions of 90 minutes about transit, 90 days apart, whose channels interleave."""

    def __init__(self, case):
        self.fields, self.truth, velocities, self.binning, longest, steps = CASES[case]
        chosen = np.random.default_rng(0).choice(20_000, BASELINES, replace=False)
        u, v = np.array(alma_uv(20_000))[:, chosen]
        u, v = np.array([u, v]) * longest / np.hypot(u, v).max()
        width = velocities[1] - velocities[0]
        edges = velocities[0] + width * np.arange(-5 * steps, (len(velocities) + 5) * steps) / steps
        fine = fine_visibilities(self.fields(**self.truth), u, v, edges, rings=500)

        self.parts = []
        for day, offset, rows in zip([57960.0, 58049.8], [0.0, 0.37], np.split(np.arange(BASELINES), 2), strict=True):
            times = (day + np.linspace(0, 1.5 / 24, TIMES)) * DAY
            time, factor = (np.repeat(each, len(rows) // TIMES) for each in (times, topo_to_lsrk(times)))
            assert LIGHT * np.ptp(factor) > 100
            frequency = hertz(velocities + offset * width) / factor.mean()
            vis = []
            for row, own in zip(rows, factor, strict=True):
                seen = LIGHT * (1 - frequency * own / REST)
                vis.append(in_channels(fine[:, row], edges, seen, width * own / factor.mean(), self.binning))
            labels = {"time": time[:, None], "antenna1": 0, "antenna2": 1 + rows[:, None]}
            labels |= {"channel": np.arange(len(frequency)), "frame": "TOPO", "site": ALMA, "phase_centre": CENTRE}
            baselines = (np.broadcast_to(each[rows, None], np.shape(vis)) for each in (u, v))
            response = ct.Hanning() if self.binning else None
            weight = 1 / (BASELINES * IMAGE_NOISE[case] ** 2)
            self.parts.append(ct.Visibilities(*baselines, vis, weight, frequency, spectral_response=response, **labels))
        self.exact, self.channels = ct.Visibilities.join(*self.parts), len(velocities)

    def model(self, **values):
        return disc_of(self.fields(**values))

    def noisy(self, seed):
        white = np.random.default_rng(seed).normal(size=(BASELINES, 2 * self.channels + 4)).view(complex)
        noise = convolve1d(white, [0.25, 0.5, 0.25], axis=1) / np.sqrt(0.375) if self.binning else white
        return self.exact.replace(vis=self.exact.vis + noise[:, 1:-1].ravel() / np.sqrt(self.exact.weights))


@pytest.fixture(scope="module", params=CASES)
def fitted(request):
    observation = Observation(request.param)
    start = {name: 1.02 * value for name, value in observation.truth.items()}
    return observation, ct.fit(observation.model, observation.noisy(100), start)


def test_default_options_recover_every_parameter(fitted):
    observation, fit = fitted
    pulls = {name: (fit.values[name] - true) / fit.errors[name] for name, true in observation.truth.items()}
    print(f"\n{fit}\nin σ from the truth:", {name: round(float(pull), 2) for name, pull in pulls.items()})
    assert max(map(abs, pulls.values())) < 3
    assert not [note for note in fit.notes if "oversampling was multiplied" not in note]


def test_the_errors_are_calibrated(fitted):
    """A fit moves so little that one Gauss–Newton step from the truth, counted in the fit's errors, stands for it."""
    observation, fit = fitted

    def model(**changes):
        return replace(observation.model(**observation.truth | changes), oversampling=fit.model.oversampling)

    moved = ct.stack([model(**{name: true + 0.1 * fit.errors[name]}) for name, true in observation.truth.items()])
    exact, first = observation.exact, observation.noisy(0)
    bias, own = (
        0.1 * np.linalg.solve(*data.plan().normal_equations(moved, model(), differences=True))
        for data in (exact, first)
    )
    # The step is linear in the noise, so one matrix gives it for every simulation.
    slopes = (exact.plan().sample(moved) - exact.plan().sample(model())) / 0.1
    near = [1, 2 / 3, 1 / 6] if observation.binning else [1, 0, 0]
    correlation = toeplitz(np.pad(near, (0, observation.channels - 3)))
    weighted = (slopes.reshape(-1, observation.channels) @ np.linalg.inv(correlation)).reshape(slopes.shape).conj()
    noises = np.array([observation.noisy(n).vis - exact.vis for n in range(SIMULATIONS)])
    pulls = bias + np.linalg.solve((weighted @ slopes.T).real, (weighted @ noises.T).real).T
    np.testing.assert_allclose(pulls[0], own, atol=0.02)
    print(f"\nin σ, the bias is {bias.round(2)}, and the scatter {pulls.std(axis=0, ddof=1).round(2)}")
    print(f"1 σ holds the truth in {np.mean(abs(pulls) < 1):.1%}")
    assert abs(bias).max() < 0.5
    assert abs(pulls.std(axis=0, ddof=1) - 1).max() < 3 / np.sqrt(2 * SIMULATIONS)
    assert 0.62 < np.mean(abs(pulls) < 1) < 0.74
