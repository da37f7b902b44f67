"""emcee on any χ², for the examples whose χ² comes from several processes. Otherwise `Fit.sample` is far quicker."""

import emcee
import numpy as np
from common import named


def sample_posterior(chi2, guess, *, walkers=48, steps=900, progress=True):
    """Samples under a flat prior, from the last third of the run. `chi2` gets an array of walkers under each name."""

    def log_probability(positions):
        return -0.5 * chi2(named(guess, positions.T))

    moves = [(emcee.moves.DEMove(), 0.8), (emcee.moves.StretchMove(), 0.2)]
    sampler = emcee.EnsembleSampler(walkers, len(guess), log_probability, moves=moves, vectorize=True)
    centre, random = np.array(list(guess.values())), np.random.RandomState(0)
    ball = centre + 0.02 * (np.abs(centre) + 0.1) * random.normal(size=(walkers, len(guess)))
    sampler.run_mcmc(emcee.State(ball, random_state=random.get_state()), steps, progress=progress)
    return named(guess, sampler.get_chain(discard=2 * steps // 3, flat=True).T)
